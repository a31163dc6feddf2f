//! Takes a snapshot. The first of a folder reads every file, and later ones only what changed.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::{
    ChatId,
    review::{FilePath, ReviewProblem, SnapshotId},
};

use crate::{
    Result, failed,
    git_moves::Heads,
    note::Note,
    output::{joined, path, paths, records},
    runner::scratch_path,
    store::Store,
};

const ATTEMPTS: usize = 3;

#[derive(Default)]
struct Survey {
    /// As git prints them, each ended by NUL.
    wanted: Vec<u8>,
    ignored: BTreeSet<FilePath>,
    heads: BTreeMap<FilePath, Heads>,
}

impl Store {
    /// Git gives up on a file that shrinks or moves under it, as when another chat is at work.
    pub async fn snapshot(&self, chats: &[ChatId]) -> Result<SnapshotId> {
        for _ in 1..ATTEMPTS {
            match self.capture(chats).await {
                Err(ReviewProblem::Failed { .. }) => {}
                outcome => return outcome,
            }
        }
        self.capture(chats).await
    }

    async fn capture(&self, chats: &[ChatId]) -> Result<SnapshotId> {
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
            let handmade =
                runner.take_handmade(&mut survey.ignored, |it| held.contains(it.as_bytes()));
            survey.wanted.extend(joined(&handmade.await?));
            let wanted: BTreeSet<_> = records(&survey.wanted).collect();
            let unlisted = paths(held.difference(&wanted).copied())?;
            let new = wanted.difference(&held).copied();
            let mut changed = &paths(records(&stale).chain(new))? - &unlisted;
            let found = runner.look_at(&changed).await?;
            // Git lists a submodule or nested repository as a folder, without its files.
            let folders = changed.iter().filter(|path| found.is_folder(path));
            let nested = Vec::from_iter(folders.filter(|&path| entered.insert(path.clone())));
            if !nested.is_empty() {
                for folder in nested {
                    let inner = self.survey(folder).await?;
                    survey.wanted.extend(inner.wanted);
                    survey.ignored.extend(inner.ignored);
                    survey.heads.extend(inner.heads);
                }
                continue;
            }
            let stamped = |path: &FilePath| found.stamp(path).map(|stamp| (path.clone(), stamp));
            let uncaptured = changed.iter().filter_map(stamped).collect();
            changed.extend(unlisted);
            let all = Vec::from_iter(held.iter().copied())
                .into_iter()
                .flat_map(path);
            let modes = self.update_modes(&changed, all).await?;
            runner.stage(&changed, &found).await?;
            let tree = runner.command("git write-tree").line().await?;
            let note = Note {
                ignored: survey.ignored,
                uncaptured,
                modes: Some(modes),
                heads: survey.heads,
            };
            return self.keep(chats, &tree, &note).await;
        }
    }

    /// Lists a folder by its own repository's rules, or else by its `.gitignore` files alone.
    async fn survey(&self, folder: &FilePath) -> Result<Survey> {
        let runner = &self.runner;
        let heads = runner.heads(folder).await?;
        let list = || {
            let list = runner.in_repository(folder, "git ls-files -z --others --exclude-standard");
            match heads {
                Some(_) => list,
                None => list
                    .env("GIT_DIR", &self.path)
                    .env("GIT_WORK_TREE", runner.directory_of(folder))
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
        let ignored = Vec::from_iter(ignored.flat_map(prefixed));
        if !folder.is_root() {
            wanted.output = records(&wanted.output).flat_map(prefixed).collect();
        }
        Ok(Survey {
            ignored: paths(records(&ignored))?,
            wanted: wanted.output,
            heads: BTreeMap::from_iter(heads.map(|heads| (folder.clone(), heads))),
        })
    }
}
