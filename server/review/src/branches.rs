//! Branches and worktrees.

use std::collections::BTreeMap;

use berth_model::{
    ChatId,
    review::{Branch, ReviewProblem, UnsavedWork, Worktree},
};
use berth_workspace::PROJECTS;

use crate::{
    Folder, Result,
    output::{records, text},
    runner::{Rights, Runner, in_workspace, problem},
};

/// Where a chat's worktree goes. No project's name starts with a dot.
pub fn worktree_directory(chat: ChatId) -> String {
    format!("{PROJECTS}/.worktrees/{chat}")
}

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

    /// On a new branch from the current commit, at [`worktree_directory`], with the ignored files
    /// that `.worktreeinclude` lists.
    pub async fn add_worktree(&self, chat: ChatId, branch: &str) -> Result<Worktree> {
        let directory = worktree_directory(chat);
        let branch = branch.trim();
        let runner = self.open_trusting().await?;
        runner.require_new_branch(branch).await?;
        if !runner.has_commits().await? {
            return Err(ReviewProblem::NoCommits);
        }
        if runner.exists(&directory).await? {
            return Err(ReviewProblem::AlreadyExists);
        }
        let resolved = runner.guest.resolve(in_workspace(&directory)).await;
        if resolved.map_err(problem)? != *directory {
            return Err(ReviewProblem::OutsideWorkspace);
        }
        // The lock keeps git from pruning it where its folder is out of sight, as on the host.
        let add = runner.command("git worktree add -q --lock --reason Berth -b");
        add.args([branch, "--", &directory, "HEAD"]).run().await?;
        runner.copy_included(&directory).await?;
        Ok(Worktree {
            directory,
            branch: Some(branch.into()),
        })
    }

    /// The linked worktrees that lie in the workspace.
    pub async fn worktrees(&self) -> Result<Vec<Worktree>> {
        self.open_repository(Rights::Read).await?.worktrees().await
    }

    /// Call it on the project. The branch and its commits stay. Without `force`, refuses if there
    /// are uncommitted files, or commits that only the worktree has.
    pub async fn remove_worktree(&self, directory: &str, force: bool) -> Result<()> {
        let mut runner = self.open_repository(Rights::Write).await?;
        let worktrees = runner.worktrees().await?;
        if !worktrees.iter().any(|it| it.directory == directory) {
            return Err(ReviewProblem::NotFound);
        }
        if !force {
            let work = runner.unsaved_below(directory, false).await?;
            if !work.is_empty() {
                return Err(ReviewProblem::WouldLoseWork(work));
            }
            runner.enter(self.directory()).await?;
        }
        // Twice, for the lock.
        let remove = runner.command("git worktree remove --force --force --");
        remove.arg(directory).run().await
    }
}

impl Runner {
    /// The full name of the current branch, or `None` on a detached head.
    pub async fn head(&self) -> Result<Option<String>> {
        self.command("git symbolic-ref -q HEAD").line_if_any().await
    }

    async fn copy_included(&self, worktree: &str) -> Result<()> {
        if !self.exists(".worktreeinclude").await? {
            return Ok(());
        }
        let list = "git ls-files -z --others --ignored --exclude-from=.worktreeinclude";
        let listed = self.command(list).output().await?;
        // It exits with 1 if none is ignored.
        let ignored = self.command("git check-ignore -z --stdin").input(&listed);
        let ignored = ignored.attempt().await?.output;
        let copy = self.command("xargs -0r cp -a --parents --reflink=auto -t");
        copy.args([worktree, "--"]).input(&ignored).run().await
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

    async fn require_new_branch(&self, name: &str) -> Result<()> {
        let reference = self.require_branch_name(name).await?;
        let find = self.command("git show-ref -q --verify").arg(reference);
        match find.succeeds().await? {
            true => Err(ReviewProblem::BranchExists),
            false => Ok(()),
        }
    }

    pub async fn worktrees(&self) -> Result<Vec<Worktree>> {
        let mut worktrees = Vec::new();
        let list = self.command("git worktree list --porcelain -z");
        for record in records(&list.output().await?) {
            if let Some(directory) = record.strip_prefix(b"worktree ") {
                worktrees.push(Worktree {
                    directory: text(directory),
                    branch: None,
                });
            } else if let Some(name) = record.strip_prefix(b"branch refs/heads/")
                && let Some(last) = worktrees.last_mut()
            {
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
