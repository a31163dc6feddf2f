//! A project's linked worktrees. Call these on the project.

use berth_model::{
    ChatId,
    review::{ReviewProblem, UnsavedWork, Worktree},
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
    /// Whether [`Self::add_worktree`] may make a branch of this name.
    pub async fn check_new_worktree(&self, branch: &str) -> Result<()> {
        let runner = self.open_repository(Rights::Read).await?;
        runner.require_new_branch(branch).await?;
        runner
            .has_commits()
            .await?
            .then_some(())
            .ok_or(ReviewProblem::NoCommits)
    }

    /// On a new branch from `commit` or else the current one, at [`worktree_directory`], with the ignored files
    /// that `.worktreeinclude` lists. After a failure, call [`Self::abandon_worktree`].
    pub async fn add_worktree(
        &self,
        chat: ChatId,
        branch: &str,
        commit: Option<&str>,
    ) -> Result<Worktree> {
        let directory = worktree_directory(chat);
        let runner = self.open_trusting().await?;
        runner.require_new_branch(branch).await?;
        let resolved = runner.guest.resolve(in_workspace(&directory)).await;
        if resolved.map_err(problem)? != *directory {
            return Err(ReviewProblem::OutsideWorkspace);
        }
        // The lock keeps git from pruning it where its folder is out of sight, as on the host.
        let add = runner.command("git worktree add -q --lock --reason Berth -b");
        add.args([branch, "--", &directory, commit.unwrap_or("HEAD")])
            .run()
            .await?;
        runner.copy_included(&directory).await?;
        Ok(Worktree {
            directory,
            branch: Some(branch.into()),
        })
    }

    /// Removes whatever [`Self::add_worktree`] has made so far, in which nobody has worked.
    pub async fn abandon_worktree(&self, chat: ChatId, branch: &str) -> Result<()> {
        let runner = self.open_repository(Rights::Write).await?;
        runner.erase_worktree(&worktree_directory(chat)).await?;
        let _ = self.require_unlocked(&runner).await;
        // Git refuses if the branch has a commit of its own, or is checked out.
        runner
            .command("git branch -q -d --")
            .arg(branch)
            .attempt()
            .await
            .map(drop)
    }

    /// The linked worktrees that lie in the workspace.
    pub async fn worktrees(&self) -> Result<Vec<Worktree>> {
        self.open_repository(Rights::Read).await?.worktrees().await
    }

    /// Gives a worktree its `.git` file back.
    pub async fn repair_worktrees(&self) -> Result<()> {
        let runner = self.open_repository(Rights::Write).await?;
        runner
            .command("git worktree repair")
            .attempt()
            .await
            .map(drop)
    }

    /// What removing it would lose. Its branch and that one's commits stay.
    pub async fn unsaved_in_worktree(&self, directory: &str) -> Result<Vec<UnsavedWork>> {
        let mut runner = self.open_repository(Rights::Read).await?;
        if !runner
            .worktrees()
            .await?
            .iter()
            .any(|it| it.directory == directory)
        {
            return Err(ReviewProblem::NotFound);
        }
        runner.unsaved_below(directory, false).await
    }

    /// Repeating it does no harm.
    pub async fn remove_worktree(&self, directory: &str) -> Result<()> {
        self.open_repository(Rights::Write)
            .await?
            .erase_worktree(directory)
            .await
    }
}

impl Runner {
    /// Git would refuse one that is half made or half removed.
    async fn erase_worktree(&self, directory: &str) -> Result<()> {
        self.command("chmod -Rf u+rwX --")
            .arg(directory)
            .attempt()
            .await?;
        self.run("rm -rf --", &[directory]).await?;
        let name = directory.rsplit('/').next().unwrap_or_default();
        if name.parse::<ChatId>().is_ok() {
            return self
                .run(
                    "rm -rf --",
                    &[self.git_path(&format!("worktrees/{name}")).await?],
                )
                .await;
        }
        // Twice, for the lock.
        self.command("git worktree remove --force --force --")
            .arg(directory)
            .attempt()
            .await
            .map(drop)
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
