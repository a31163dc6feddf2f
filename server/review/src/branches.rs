//! Branches and worktrees.

use std::collections::BTreeMap;

use berth_model::{
    ChatId,
    review::{Branch, ReviewProblem, UnsavedWork, Worktree},
};
use berth_workspace::PROJECTS;

use crate::{
    Folder, Result,
    output::{number, records, text},
    shell::{Reach, Shell},
};

/// Where a chat's worktree goes. No project's name starts with a dot.
pub fn worktree_directory(chat: ChatId) -> String {
    format!("{PROJECTS}/.worktrees/{chat}")
}

impl Folder<'_> {
    /// By name. None is current on a detached head.
    pub async fn branches(&self) -> Result<Vec<Branch>> {
        let mut shell = self.open_repository(Reach::Read).await?;
        let head = shell
            .attempt(&["git", "symbolic-ref", "-q", "HEAD"], b"")
            .await?;
        let head = text(head.output.trim_ascii_end());
        let list = [
            "git",
            "for-each-ref",
            "--format=%(refname)",
            "refs/heads",
            "refs/remotes",
        ];
        let references = shell.line(&list, b"").await?;
        let mut branches = BTreeMap::new();
        // The head may name a branch that has no commit yet.
        for reference in references.lines().chain([head.as_str()]) {
            let (name, remote_only) = match reference.splitn(4, '/').collect::<Vec<_>>()[..] {
                ["refs", "heads", ..] => (&reference["refs/heads/".len()..], false),
                ["refs", "remotes", _, name] if name != "HEAD" && !branches.contains_key(name) => {
                    (name, true)
                }
                _ => continue,
            };
            branches.insert(
                name,
                Branch {
                    name: name.into(),
                    current: reference == head,
                    remote_only,
                },
            );
        }
        Ok(branches.into_values().collect())
    }

    /// Starts a branch at the current commit and switches to it.
    pub async fn create_branch(&self, name: &str) -> Result<()> {
        self.open_trusting()
            .await?
            .run(&["create_branch", name.trim()])
            .await
            .map(drop)
    }

    /// Uncommitted work comes along. Refuses to overwrite it, or to abandon a detached head's commits.
    pub async fn switch_branch(&self, name: &str) -> Result<()> {
        let mut shell = self.open_trusting().await?;
        let detached_commits = number(&shell.run(&["detached_commits"]).await?)?;
        if detached_commits > 0 {
            let work = UnsavedWork {
                directory: self.directory().into(),
                detached_commits,
                ..UnsavedWork::default()
            };
            return Err(ReviewProblem::WouldLoseWork(vec![work]));
        }
        let answer = shell.attempt(&["switch_branch", name.trim()], b"").await?;
        if answer.mentions(&["would be overwritten", "would lose untracked"]) {
            Err(ReviewProblem::LocalChangesInTheWay {
                detail: answer.complaint,
            })
        } else if answer.mentions(&["already used by worktree", "already checked out"]) {
            Err(ReviewProblem::BranchInUse)
        } else if answer.mentions(&["invalid reference", "a branch is expected"]) {
            Err(ReviewProblem::NoSuchBranch)
        } else {
            answer.success().map(drop)
        }
    }

    /// On a new branch from the current commit, at [`worktree_directory`].
    pub async fn add_worktree(&self, chat: ChatId, branch: &str) -> Result<Worktree> {
        let (directory, branch) = (worktree_directory(chat), branch.trim());
        self.open_trusting()
            .await?
            .run(&["add_worktree", &directory, branch])
            .await?;
        Ok(Worktree {
            directory,
            branch: Some(branch.into()),
        })
    }

    /// The linked worktrees that lie in the workspace.
    pub async fn worktrees(&self) -> Result<Vec<Worktree>> {
        self.open_repository(Reach::Read).await?.worktrees().await
    }

    /// Call it on the project. The branch and its commits stay. Without `force`, refuses if there
    /// are uncommitted files, or commits that only the worktree has.
    pub async fn remove_worktree(&self, directory: &str, force: bool) -> Result<()> {
        let mut shell = self.open_repository(Reach::Write).await?;
        if !shell
            .worktrees()
            .await?
            .iter()
            .any(|worktree| worktree.directory == directory)
        {
            return Err(ReviewProblem::NotFound);
        }
        if !force {
            let work = shell.unsaved_below(directory, false).await?;
            if !work.is_empty() {
                return Err(ReviewProblem::WouldLoseWork(work));
            }
            shell.enter(self.directory().as_bytes()).await?;
        }
        // Twice, for the lock.
        shell
            .run(&[
                "git", "worktree", "remove", "--force", "--force", "--", directory,
            ])
            .await
            .map(drop)
    }
}

impl Shell {
    pub async fn worktrees(&mut self) -> Result<Vec<Worktree>> {
        let mut worktrees = Vec::new();
        for record in records(
            &self
                .run(&["git", "worktree", "list", "--porcelain", "-z"])
                .await?,
        ) {
            if let Some(directory) = record.strip_prefix(b"worktree ") {
                worktrees.push(Worktree {
                    directory: text(directory),
                    branch: None,
                });
            } else if let (Some(name), Some(last)) = (
                record.strip_prefix(b"branch refs/heads/"),
                worktrees.last_mut(),
            ) {
                last.branch = Some(text(name));
            }
        }
        let inside = format!("{PROJECTS}/");
        Ok(worktrees
            .into_iter()
            .skip(1)
            .filter(|worktree| worktree.directory.starts_with(&inside))
            .collect())
    }
}
