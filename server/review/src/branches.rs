//! Branches.

use std::collections::BTreeMap;

use berth_model::review::{Branch, ReviewProblem, UnsavedWork};

use crate::{
    Folder, Result,
    runner::{Rights, Runner},
};

impl Folder<'_> {
    /// By name. None is current on a detached head.
    pub async fn branches(&self) -> Result<Vec<Branch>> {
        let runner = self.open_repository(Rights::Read).await?;
        let head = runner.head().await?.unwrap_or_default();
        let list = runner.command("git for-each-ref --format=%(refname) refs/heads refs/remotes");
        let references = list.line().await?;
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
        let runner = self.open_trusting().await?;
        runner.require_new_branch(name.trim()).await?;
        runner.run("git switch -q -c", &[name.trim()]).await
    }

    /// Uncommitted work comes along. Refuses to overwrite it, or to abandon a detached head's commits.
    pub async fn switch_branch(&self, name: &str) -> Result<()> {
        let runner = self.open_trusting().await?;
        let detached_commits = runner.detached_commits().await?;
        if detached_commits > 0 {
            let work = UnsavedWork {
                directory: self.directory().into(),
                detached_commits,
                ..UnsavedWork::default()
            };
            return Err(ReviewProblem::WouldLoseWork(vec![work]));
        }
        runner.require_branch_name(name.trim()).await?;
        runner.require_no_operation().await?;
        self.require_unlocked(&runner).await?;
        let switch = runner.command("git switch -q --guess --no-overwrite-ignore");
        let answer = switch.arg(name.trim()).attempt().await?;
        let detail = answer.complaint();
        if answer.mentions(&["would be overwritten", "would lose untracked"]) {
            Err(ReviewProblem::LocalChangesInTheWay { detail })
        } else if answer.mentions(&["already used by worktree", "already checked out"]) {
            Err(ReviewProblem::BranchInUse)
        } else if answer.mentions(&["invalid reference", "a branch is expected"]) {
            Err(ReviewProblem::NoSuchBranch)
        } else {
            answer.success().map(drop)
        }
    }
}

impl Runner {
    /// The full name of the current branch, or `None` on a detached head.
    pub async fn head(&self) -> Result<Option<String>> {
        self.command("git symbolic-ref -q HEAD").line_if_any().await
    }

    /// Returns the branch's full name.
    async fn require_branch_name(&self, name: &str) -> Result<String> {
        let reference = format!("refs/heads/{name}");
        let check = self.command("git check-ref-format").arg(&reference);
        let is_special =
            name.starts_with('-') || name.contains('\0') || matches!(name, "HEAD" | "@");
        if is_special || !check.succeeds().await? {
            return Err(ReviewProblem::BadBranchName);
        }
        Ok(reference)
    }

    pub async fn require_new_branch(&self, name: &str) -> Result<()> {
        let reference = self.require_branch_name(name).await?;
        let find = self.command("git show-ref -q --verify").arg(reference);
        match find.succeeds().await? {
            true => Err(ReviewProblem::BranchExists),
            false => Ok(()),
        }
    }
}
