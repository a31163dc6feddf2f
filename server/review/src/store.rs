//! Snapshots. Each is a commit in the folder's store, whose message notes what was left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use berth_model::{
    ChatId,
    review::{Change, FilePath, ReviewProblem, SnapshotId, TurnSnapshots},
};
use berth_workspace::{Failure, HOME, Location, Position};
use serde::{Deserialize, Serialize};

use crate::{
    Folder, Result, failed, hex_digest,
    output::{path, records},
    runner::{Rights, Runner, os, scratch_path},
};

const ATTEMPTS: usize = 3;
/// Checked each time that a store is opened, since the agent can edit them.
const STORE_FILES: [(&str, &str); 3] = [
    ("HEAD", "ref: refs/heads/none\n"),
    (
        "config",
        "[core]\nlooseCompression = 1\nprotectNTFS = false\n[pack]\ncompression = 1\n[index]\nskipHash = true\n",
    ),
    (
        "info/attributes",
        "* -text -eol -filter -ident -working-tree-encoding !diff\n",
    ),
];
const STORE_VARIABLES: [&str; 4] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_CONFIG_GLOBAL",
];

/// A runner whose git works on the folder's snapshots: a repository in the home that shares nothing
/// with the user's.
pub struct Store {
    pub runner: Runner,
    path: String,
}

/// Paths as git prints them, each ended by NUL.
struct Survey {
    wanted: Vec<u8>,
    ignored: Vec<u8>,
}

/// What existed but is not in a snapshot, so that its absence is never taken for a deletion.
#[derive(Default, Serialize, Deserialize)]
pub struct LeftOut {
    ignored: BTreeSet<FilePath>,
    /// Files that are too large or unreadable, with their stamps.
    pub uncaptured: BTreeMap<FilePath, String>,
}

impl LeftOut {
    pub fn ignores(&self, path: &FilePath) -> bool {
        self.ignored.contains(path) || path.folders().any(|folder| self.ignored.contains(&folder))
    }

    pub fn hides(&self, path: &FilePath) -> bool {
        self.uncaptured.contains_key(path) || self.ignores(path)
    }
}

impl Folder<'_> {
    /// Records the folder, and keeps the record until [`Folder::forget`]. The first snapshot of a
    /// folder reads every file; later ones read only what changed.
    pub async fn snapshot(&self, chat: ChatId) -> Result<SnapshotId> {
        self.open_store(Rights::Read).await?.snapshot(chat).await
    }

    /// The snapshot after a turn and the turn's changes, in one container.
    pub async fn finish_turn(
        &self,
        chat: ChatId,
        before: SnapshotId,
    ) -> Result<(TurnSnapshots, Vec<Change>)> {
        let store = self.open_store(Rights::Read).await?;
        let turn = TurnSnapshots {
            before,
            after: store.snapshot(chat).await?,
        };
        let compared = store
            .runner
            .compare_turns(std::slice::from_ref(&turn))
            .await?;
        Ok((turn, compared.into_iter().map(|file| file.change).collect()))
    }

    /// Drops the chat's snapshots and frees their space. The folder need not exist any more.
    pub async fn forget(&self, chat: ChatId) -> Result<()> {
        let Store { runner, path } = self.enter_store(self.start(Rights::Read).await?).await?;
        let stale_locks = [&path, "-name", "*.lock", "-delete"];
        runner.command("find").args(stale_locks).attempt().await?;
        let list = runner
            .command("git for-each-ref")
            .arg("--format=delete %(refname)");
        let deletions = list.arg(format!("refs/chats/{chat}")).output().await?;
        runner
            .command("git update-ref --stdin")
            .input(&deletions)
            .run()
            .await?;
        let remaining = runner
            .command("git for-each-ref --count=1")
            .output()
            .await?;
        if remaining.is_empty() {
            return runner.run("rm -rf", &[path]).await;
        }
        let collect =
            "git -c gc.packRefs=false -c gc.writeCommitGraph=false gc -q --force --prune=now";
        runner.command(collect).run().await
    }

    pub(crate) async fn open_store(&self, rights: Rights) -> Result<Store> {
        self.enter_store(self.open(rights).await?).await
    }

    async fn enter_store(&self, mut runner: Runner) -> Result<Store> {
        let name = hex_digest(self.directory().trim_end_matches('/').as_bytes());
        let path = format!("{HOME}/.local/state/berth/snapshots/{name}");
        runner
            .lock(Location::anywhere(format!("{path}.lock")))
            .await?;
        runner.set("GIT_DIR", &path);
        runner.set("GIT_COMMON_DIR", &path);
        runner.set("GIT_WORK_TREE", runner.directory.clone());
        runner.set("GIT_CONFIG_GLOBAL", "/dev/null");
        runner.configure("core.hooksPath", "/dev/null");
        runner.configure("core.fsmonitor", "false");
        runner.identify("Berth", "berth@workspace.invalid");
        runner.set("GIT_AUTHOR_DATE", "@0 +0000");
        runner.set("GIT_COMMITTER_DATE", "@0 +0000");
        let store = Store { runner, path };
        store.repair().await?;
        Ok(store)
    }
}

impl Store {
    fn file(&self, name: &str) -> Location {
        Location::anywhere(format!("{}/{name}", self.path))
    }

    /// Creates what is missing, and undoes what the agent or a killed git has left.
    async fn repair(&self) -> Result<()> {
        let guest = &self.runner.guest;
        for (name, text) in STORE_FILES {
            let found = guest.read_file(self.file(name), Position::Byte(0), 4096);
            let content = text.as_bytes();
            if !found.await.is_ok_and(|(_, found)| found == content) {
                self.runner.write(self.file(name), None, content).await?;
            }
        }
        for name in ["objects", "refs"] {
            match guest.create_folder(self.file(name)).await {
                Err(Failure::AlreadyExists) => {}
                created => created.map_err(failed)?,
            }
        }
        self.remove_stale_lock("index").await
    }

    /// The kernel frees the store's lock when its holder dies, so one of git's found under it is stale.
    async fn remove_stale_lock(&self, name: &str) -> Result<()> {
        let lock = self.file(&format!("{name}.lock"));
        match self.runner.guest.remove(lock).await {
            Err(Failure::NotFound) => Ok(()),
            removed => removed.map_err(failed),
        }
    }

    /// Git gives up on a file that shrinks or moves under it, as when another chat is at work.
    async fn snapshot(&self, chat: ChatId) -> Result<SnapshotId> {
        for _ in 1..ATTEMPTS {
            match self.capture(chat).await {
                Err(ReviewProblem::Failed { .. }) => {}
                outcome => return outcome,
            }
        }
        self.capture(chat).await
    }

    async fn capture(&self, chat: ChatId) -> Result<SnapshotId> {
        let runner = &self.runner;
        let root = FilePath::default();
        let (stale, held, mut survey) = tokio::try_join!(
            runner.command("git diff-files -z --name-only").output(),
            runner.command("git ls-files -z").output(),
            self.survey(&root)
        )?;
        let held: BTreeSet<_> = records(&held).collect();
        let mut entered = BTreeSet::new();
        loop {
            let wanted: BTreeSet<_> = records(&survey.wanted).collect();
            let unlisted = paths(held.difference(&wanted).copied())?;
            let new = wanted.difference(&held).copied();
            let mut changed = &paths(records(&stale).chain(new))? - &unlisted;
            let found = runner.look_at(&changed).await?;

            // Git lists a submodule or nested repository as a folder, without its files.
            let folders = changed.iter().filter(|path| found.is_folder(path));
            let nested: Vec<_> = folders
                .filter(|&path| entered.insert(path.clone()))
                .collect();
            if !nested.is_empty() {
                for folder in nested {
                    let inner = self.survey(folder).await?;
                    survey.wanted.extend(inner.wanted);
                    survey.ignored.extend(inner.ignored);
                }
                continue;
            }

            let mut ignored = paths(records(&survey.ignored))?;
            // Git also names a folder that is not ignored itself, if all that it holds is.
            let holders: BTreeSet<_> = ignored.iter().flat_map(FilePath::folders).collect();
            ignored.retain(|path| !holders.contains(path));
            let stamped = |path: &FilePath| found.stamp(path).map(|stamp| (path.clone(), stamp));
            let uncaptured = changed.iter().filter_map(stamped).collect();
            changed.extend(unlisted);
            runner.stage(&changed, &found).await?;
            let tree = runner.command("git write-tree").line().await?;
            let left_out = LeftOut {
                ignored,
                uncaptured,
            };
            return self.keep(chat, &tree, &left_out).await;
        }
    }

    /// Lists a folder by its own repository's rules, or else by its `.gitignore` files alone.
    async fn survey(&self, folder: &FilePath) -> Result<Survey> {
        let runner = &self.runner;
        let directory = PathBuf::from_iter(runner.directory.join(os(folder.as_bytes())).iter());
        let in_folder = |words| {
            let command = runner.command(words).without(&STORE_VARIABLES);
            command.directory(&directory)
        };
        let is_repository = runner.exists(directory.join(".git")).await?
            && in_folder("git rev-parse --git-dir").succeeds().await?;
        let list = || {
            let list = in_folder("git ls-files -z --others --exclude-standard");
            match is_repository {
                true => list,
                false => list
                    .env("GIT_DIR", &self.path)
                    .env("GIT_WORK_TREE", &directory)
                    .env("GIT_INDEX_FILE", scratch_path()),
            }
        };
        let (mut wanted, ignored) = tokio::try_join!(
            list().arg("--cached").attempt(),
            list().args(["--ignored", "--directory"]).output()
        )?;
        if wanted.code != 0 {
            return Err(failed(wanted.complaint()));
        }
        // A folder that cannot be read counts as ignored, not as empty.
        let unreadable = wanted
            .errors
            .split(|byte| *byte == b'\n')
            .filter_map(|warning| {
                let rest = warning.strip_prefix(b"warning: could not open directory '")?;
                rest.strip_suffix(b"': Permission denied")
            });
        let prefix = [folder.as_bytes(), if folder.is_root() { b"" } else { b"/" }].concat();
        let prefixed = |name: &[u8]| [&prefix, name, b"\0"].concat();
        let ignored = records(&ignored)
            .filter(|name| *name != b"./")
            .chain(unreadable);
        if !folder.is_root() {
            wanted.output = records(&wanted.output).flat_map(prefixed).collect();
        }
        Ok(Survey {
            ignored: ignored.flat_map(prefixed).collect(),
            wanted: wanted.output,
        })
    }

    /// Makes a commit of the tree, and keeps it for the chat.
    pub async fn keep(&self, chat: ChatId, tree: &str, left_out: &LeftOut) -> Result<SnapshotId> {
        let note = serde_json::to_vec(left_out).map_err(failed)?;
        let commit = self.runner.command("git commit-tree").arg(tree);
        let commit = commit.input(&note).line().await?;
        let reference = format!("refs/chats/{chat}/{commit}");
        if !self.runner.exists(self.file(&reference).path).await? {
            self.remove_stale_lock(&reference).await?;
            self.runner
                .run("git update-ref", &[&reference, &commit])
                .await?;
        }
        Ok(SnapshotId(commit))
    }
}

impl Runner {
    /// Also checks that the id names a snapshot, and so is safe to hand to git.
    pub async fn left_out(&self, SnapshotId(id): &SnapshotId) -> Result<LeftOut> {
        if id.len() != 40 || !id.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err(ReviewProblem::SnapshotGone);
        }
        let print = self.command("git cat-file commit").arg(id);
        let commit = print.attempt().await?.output;
        let note = commit.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
        serde_json::from_slice(note.unwrap_or_default()).map_err(|_| ReviewProblem::SnapshotGone)
    }
}

fn paths<'a>(printed: impl Iterator<Item = &'a [u8]>) -> Result<BTreeSet<FilePath>> {
    // With everything ignored, git may name the folder itself.
    printed.filter(|name| *name != b"./").map(path).collect()
}
