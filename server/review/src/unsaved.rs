//! What deleting a folder would lose.

use berth_model::review::{ReviewProblem, Unpushed, UnsavedWork};

use crate::{
    Folder, Result,
    output::{fields, number, path, records, text},
    shell::{Reach, Shell},
};

impl Folder<'_> {
    /// One entry for each of the project, its worktrees and their nested repositories that holds
    /// such work. Empty if deleting them all loses nothing but ignored files.
    pub async fn unsaved_work(&self) -> Result<Vec<UnsavedWork>> {
        let mut shell = self.start(Reach::Read).await?;
        let mut work = shell.unsaved_below(self.directory(), true).await?;
        if shell.enter(self.directory().as_bytes()).await.is_ok()
            && shell.enter_repository("guarded").await.is_ok()
        {
            for worktree in shell.worktrees().await? {
                if !work
                    .iter()
                    .any(|known| known.directory == worktree.directory)
                {
                    work.extend(shell.unsaved_below(&worktree.directory, false).await?);
                }
            }
        }
        Ok(work)
    }
}

impl Shell {
    /// A worktree does not own its branches and stashes: they outlive it.
    pub async fn unsaved_below(
        &mut self,
        directory: &str,
        owns_branches: bool,
    ) -> Result<Vec<UnsavedWork>> {
        match self.enter(directory.as_bytes()).await {
            Err(ReviewProblem::NotFound) => return Ok(Vec::new()),
            entered => entered?,
        }
        let mut work = vec![self.unsaved_here(directory.into(), owns_branches).await?];
        for nested in records(&self.run(&["nested_repositories"]).await?) {
            let nested = [directory.as_bytes(), b"/", path(nested)?.as_bytes()].concat();
            self.enter(&nested).await?;
            work.push(self.unsaved_here(text(&nested), true).await?);
        }
        work.retain(|work| !work.is_empty());
        Ok(work)
    }

    async fn unsaved_here(
        &mut self,
        directory: String,
        owns_branches: bool,
    ) -> Result<UnsavedWork> {
        let mut work = UnsavedWork {
            directory,
            ..UnsavedWork::default()
        };
        if let Err(problem) = self.enter_repository("guarded").await {
            if problem != ReviewProblem::NoRepository {
                return Err(problem);
            }
            let names = self
                .run(&["find", ".", "-mindepth", "1", "-maxdepth", "1", "-print0"])
                .await?;
            work.uncommitted = records(&names).map(path).collect::<Result<_>>()?;
            work.uncommitted.sort();
            work.no_repository = true;
            return Ok(work);
        }
        work.uncommitted = self.status().await?.uncommitted;
        work.detached_commits = number(&self.run(&["detached_commits"]).await?)?;
        if owns_branches {
            work.stashes = number(&self.run(&["stashes"]).await?)?;
            for record in records(&self.run(&["unpushed"]).await?) {
                let [commits, branch] = fields(record, b' ')?;
                work.unpushed.push(Unpushed {
                    branch: text(branch),
                    commits: number(commits)?,
                });
            }
            work.unpushed.retain(|branch| branch.commits > 0);
        }
        Ok(work)
    }
}
