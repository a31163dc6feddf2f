//! What a pull, a merge or a switch of branches has brought into a folder, which is no edit of the agent's.

use std::collections::{BTreeMap, BTreeSet};

use berth_model::review::FilePath;
use serde::{Deserialize, Serialize};

use crate::{
    Result,
    runner::Runner,
    store::Pairs,
    trees::{Blob, Compared, same_content},
};

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";
/// How entries of the reflog begin that change the files as they change the commit.
const CHECKOUTS: [&str; 8] = [
    "am",
    "checkout",
    "cherry-pick",
    "commit (cherry-pick)",
    "commit (merge)",
    "merge",
    "pull",
    "rebase",
];

/// Where a repository stands.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Heads {
    pub commit: Option<String>,
    merging: Option<String>,
    stash: Option<String>,
    /// Where the last merge, reset or rebase began.
    origin: Option<String>,
    /// How many entries the reflog has.
    logged: Option<usize>,
}

struct Move {
    from: String,
    to: String,
    /// Otherwise the files may have stayed, as after `git reset`.
    checks_out: bool,
}

impl Runner {
    /// `None` if the folder is no repository.
    pub async fn heads(&self, folder: &FilePath) -> Result<Option<Heads>> {
        if !self.exists(self.directory_of(folder).join(".git")).await? {
            return Ok(None);
        }
        let ask = self.in_repository(folder, "git cat-file --batch-check=%(objectname)");
        let count = self.in_repository(folder, "git rev-list --walk-reflogs --count HEAD --");
        let (ids, logged) = tokio::try_join!(
            ask.input(b"HEAD\nMERGE_HEAD\nrefs/stash\nORIG_HEAD\n")
                .line_if_any(),
            count.line_if_any()
        )?;
        Ok(ids.map(|ids| {
            // For what is missing, git repeats the name.
            let mut ids = ids.lines().map(|id| {
                id.bytes()
                    .all(|it| it.is_ascii_hexdigit())
                    .then(|| id.to_owned())
            });
            let mut next = || ids.next().flatten();
            Heads {
                commit: next(),
                merging: next(),
                stash: next(),
                origin: next(),
                logged: logged.and_then(|it| it.parse().ok()),
            }
        }))
    }

    /// Leaves in `pairs` what is not git's doing. Returns the files for which that cannot be told.
    pub async fn leave_out_git(
        &self,
        pairs: &mut Pairs,
        earlier: &BTreeMap<FilePath, Heads>,
        later: &BTreeMap<FilePath, Heads>,
    ) -> BTreeSet<FilePath> {
        let mut unclear = BTreeSet::new();
        for (folder, was) in earlier {
            if let Some(is) = later.get(folder).filter(|_| !pairs.is_empty())
                && self
                    .leave_out_of(folder, was, is, pairs, &mut unclear)
                    .await
                    .is_err()
            {
                unclear.extend(
                    pairs
                        .keys()
                        .filter(|it| folder.is_root() || it.is_below(folder))
                        .cloned(),
                );
            }
        }
        unclear
    }

    async fn leave_out_of(
        &self,
        folder: &FilePath,
        was: &Heads,
        is: &Heads,
        pairs: &mut Pairs,
        unclear: &mut BTreeSet<FilePath>,
    ) -> Result<()> {
        let mut doubted = Vec::new();
        if let (Some(commit), Some(other), true) =
            (&is.commit, &is.merging, is.merging != was.merging)
        {
            doubted.extend(
                self.diff_in(folder, ["--merge-base", commit, other])
                    .await?,
            );
        }
        if is.origin.is_some() && (is.origin != was.origin || is.origin == was.commit) {
            doubted.extend(self.squashed(folder, pairs).await?);
        }
        // A stash that has gone may have been applied, and it was there before the agent.
        if let (Some(stash), true) = (&was.stash, is.stash != was.stash) {
            let stashes = self.in_repository(folder, "git rev-list --walk-reflogs refs/stash --");
            if !stashes
                .line_if_any()
                .await?
                .is_some_and(|all| all.contains(stash))
            {
                doubted.extend(
                    self.diff_in(folder, ["-r", &format!("{stash}^1"), stash])
                        .await?,
                );
                let untracked = self
                    .diff_in(folder, ["--root", "--no-commit-id", &format!("{stash}^3")])
                    .await;
                doubted.extend(untracked.unwrap_or_default());
            }
        }
        for Move {
            from,
            to,
            checks_out,
        } in self.moves(folder, was, is).await?
        {
            let brought = self.diff_in(folder, ["-r", &from, &to]).await?;
            if !checks_out {
                doubted.extend(brought);
                continue;
            }
            for (path, [from, to]) in brought {
                let Some([old, new]) = pairs.get_mut(&path) else {
                    continue;
                };
                if same_content(&to, new) && (same_content(old, &from) || old.is_none()) {
                    old.clone_from(new);
                    continue;
                }
                let (from, to) = (
                    self.import(folder, from, old).await?,
                    self.import(folder, to, old).await?,
                );
                match (&*old, &from, &to) {
                    _ if same_content(old, &to) => {}
                    (Some(_), _, _) if same_content(old, &from) => *old = to,
                    (Some(ours), Some(from), Some(to))
                        if let Some(merged) = self.merge(ours, from, to).await? =>
                    {
                        *old = Some(merged)
                    }
                    // A new file may differ from its commit by a filter or its line ends alone.
                    _ => drop(unclear.insert(path)),
                }
            }
        }
        unclear.extend(doubted.into_iter().map(|(path, _)| path));
        pairs.retain(|_, [old, new]| old != new);
        Ok(())
    }

    /// A squash leaves no trace of its branch, so this takes any that the new files agree with.
    async fn squashed(&self, folder: &FilePath, pairs: &Pairs) -> Result<Pairs> {
        let list = self.in_repository(folder, "git for-each-ref --no-merged=HEAD --count=10");
        let list = list.args([
            "--sort=-committerdate",
            "--format=%(objectname)",
            "refs/heads",
            "refs/remotes",
        ]);
        let mut squashed = Pairs::new();
        for branch in list.line().await?.lines() {
            let brought = self.diff_in(folder, ["--merge-base", "HEAD", branch]).await;
            let brought = brought.unwrap_or_default();
            let agrees = |(path, [_, to]): (&FilePath, &[Option<Blob>; 2])| {
                pairs
                    .get(path)
                    .is_some_and(|[_, new]| same_content(to, new))
            };
            if brought.iter().any(agrees) {
                squashed.extend(brought);
            }
        }
        Ok(squashed)
    }

    /// Oldest first, and without the commits that were made here.
    async fn moves(&self, folder: &FilePath, was: &Heads, is: &Heads) -> Result<Vec<Move>> {
        let Some(now) = is.commit.as_deref().filter(|_| was.commit != is.commit) else {
            return Ok(Vec::new());
        };
        let log = self
            .in_repository(folder, "git reflog show --no-show-signature -n1000")
            .args(["--format=%H %gs", "HEAD", "--"]);
        let log = log.line().await?;
        let entries = log
            .lines()
            .map(|line| line.split_once(' ').unwrap_or((line, "")));
        let entries = Vec::from_iter(entries.skip_while(|(id, _)| *id != now));
        // The head may have been back at its first commit on the way.
        let added = is
            .logged
            .zip(was.logged)
            .and_then(|(is, was)| is.checked_sub(was));
        let count = match &was.commit {
            Some(then) => (added
                .filter(|count| entries.get(*count).is_some_and(|(id, _)| id == then)))
            .or_else(|| entries.iter().position(|(id, _)| id == then)),
            None => Some(entries.len()).filter(|count| *count > 0),
        };
        let mut from = was.commit.as_deref().unwrap_or(EMPTY_TREE);
        let Some(count) = count else {
            return Ok(vec![Move {
                from: from.into(),
                to: now.into(),
                checks_out: false,
            }]);
        };
        let mut moves = Vec::<Move>::new();
        for (to, message) in entries[..count]
            .iter()
            .rev()
            .filter(|(_, message)| *message != "reset: moving to HEAD")
        {
            let checks_out = CHECKOUTS.iter().any(|it| message.starts_with(it));
            match moves.last_mut() {
                _ if !checks_out && message.starts_with("commit") => {}
                // A rebase takes the own commits away and brings them back.
                Some(last) if checks_out && last.checks_out && last.to == from => {
                    last.to = (*to).into()
                }
                _ => moves.push(Move {
                    from: from.into(),
                    to: (*to).into(),
                    checks_out,
                }),
            }
            from = to;
        }
        Ok(moves)
    }

    async fn diff_in(&self, folder: &FilePath, arguments: [&str; 3]) -> Result<Pairs> {
        let diff = self
            .in_repository(folder, "git diff-tree -r -z --raw --no-renames")
            .args(arguments);
        let files = Compared::parse(&diff.arg("--").output().await?)?.into_iter();
        files
            .map(|it| Ok((folder.join(it.change.path.as_bytes())?, [it.old, it.new])))
            .collect()
    }

    /// Copies a blob of the user's repository into the store, with the mode of the file `like`.
    async fn import(
        &self,
        folder: &FilePath,
        blob: Option<Blob>,
        like: &Option<Blob>,
    ) -> Result<Option<Blob>> {
        let Some(Blob { mode, id }) = blob else {
            return Ok(None);
        };
        let content = self
            .in_repository(folder, "git cat-file blob")
            .arg(id)
            .output()
            .await?;
        let id = self
            .command("git hash-object -w --no-filters --stdin")
            .input(&content)
            .line()
            .await?;
        let like = like
            .as_ref()
            .map(|it| it.mode)
            .filter(|like| like & !0o077 | 0o600 == mode & !0o077);
        Ok(Some(Blob {
            mode: like.unwrap_or(mode),
            id,
        }))
    }
}
