//! A folder's snapshots. Each is a commit in a repository that no agent's container has.

use std::collections::BTreeMap;
use std::path::PathBuf;

use berth_model::{
    ChatId,
    review::{FilePath, ReviewProblem, SnapshotId, TurnSnapshots},
};
use berth_workspace::{Failure, Location, Position, Private};

use crate::{
    Folder, Result, failed, hex_digest,
    modes::Modes,
    note::Note,
    runner::{Invocation, Rights, Runner, os, scratch_path},
    trees::{Blob, LINK},
};

/// Checked each time that a store is opened, since agents could edit those of data format 1.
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
pub const STORE_VARIABLES: [&str; 4] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_CONFIG_GLOBAL",
];

/// A runner whose git works on the folder's snapshots, and shares nothing with the user's repository.
pub struct Store {
    pub runner: Runner,
    pub path: String,
}

/// Some files as they were and as they became.
pub type Pairs = BTreeMap<FilePath, [Option<Blob>; 2]>;

impl Folder<'_> {
    /// Drops the chat's snapshots and frees their space. The folder need not exist any more.
    pub async fn forget(&self, chat: ChatId) -> Result<()> {
        let Store { runner, path } = self.open_store(Rights::Read).await?;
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

    /// A folder that is gone counts as empty.
    pub(crate) async fn open_store(&self, rights: Rights) -> Result<Store> {
        let mut runner = self.start_with(rights, Some(Private::Snapshots)).await?;
        match runner.enter(self.directory()).await {
            Err(ReviewProblem::NotFound | ReviewProblem::OutsideWorkspace) => {
                runner.directory = scratch_path().into();
                runner.is_gone = true;
                let created = runner
                    .guest
                    .create_folder(Location::anywhere(&runner.directory));
                created.await.map_err(failed)?;
            }
            entered => entered?,
        }
        let name = hex_digest(self.directory().trim_end_matches('/').as_bytes());
        let path = format!("{}/{name}", Private::SNAPSHOTS);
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
    pub fn file(&self, name: &str) -> Location {
        Location::anywhere(format!("{}/{name}", self.path))
    }

    /// Creates what is missing, and undoes what a killed git has left.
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

    /// Makes a commit of the tree, and keeps it for each chat until [`Folder::forget`].
    pub async fn keep(&self, chats: &[ChatId], tree: &str, note: &Note) -> Result<SnapshotId> {
        let note = serde_json::to_vec(note).map_err(failed)?;
        let commit = self.runner.command("git commit-tree").arg(tree);
        let commit = commit.input(&note).line().await?;
        for chat in chats {
            let reference = format!("refs/chats/{chat}/{commit}");
            if self
                .runner
                .guest
                .read_file(self.file(&reference), Position::Byte(0), 0)
                .await
                .is_err()
            {
                self.remove_stale_lock(&reference).await?;
                self.runner
                    .run("git update-ref", &[&reference, &commit])
                    .await?;
            }
        }
        Ok(SnapshotId(commit))
    }

    /// Two snapshots that hold only these files.
    pub async fn keep_pairs(
        &self,
        chat: ChatId,
        pairs: &Pairs,
        notes: [Note; 2],
    ) -> Result<TurnSnapshots> {
        let [before, after] = notes;
        Ok(TurnSnapshots {
            before: self
                .keep_side(chat, pairs, |[old, _]| old.as_ref(), before)
                .await?,
            after: self
                .keep_side(chat, pairs, |[_, new]| new.as_ref(), after)
                .await?,
        })
    }

    async fn keep_side(
        &self,
        chat: ChatId,
        pairs: &Pairs,
        side: fn(&[Option<Blob>; 2]) -> Option<&Blob>,
        note: Note,
    ) -> Result<SnapshotId> {
        let mut modes = Modes::default();
        for (path, pair) in pairs {
            modes.set(
                path,
                side(pair)
                    .filter(|it| it.mode != LINK)
                    .map(|it| it.mode & 0o777),
            );
        }
        let tree = self.runner.tree(pairs, side).await?;
        self.keep(
            &[chat],
            &tree,
            &Note {
                modes: Some(modes),
                ..note
            },
        )
        .await
    }
}

impl Runner {
    pub fn directory_of(&self, folder: &FilePath) -> PathBuf {
        PathBuf::from_iter(self.directory.join(os(folder.as_bytes())).iter())
    }

    /// A command for the user's repository in that folder, and not for the store.
    pub fn in_repository(&self, folder: &FilePath, words: &'static str) -> Invocation<'_> {
        self.command(words)
            .without(&STORE_VARIABLES)
            .directory(&self.directory_of(folder))
    }
}
