//! What deleting a folder would lose.

use berth_model::review::{ReviewProblem, Unpushed, UnsavedWork};

use crate::{
    Folder, Result,
    output::{number, path, paths, records, text},
    runner::{Rights, Runner, os},
};

impl Folder<'_> {
    /// One entry for each of the project, its worktrees and their nested repositories that holds
    /// such work. Empty if deleting them all loses nothing but dependencies and build output.
    pub async fn unsaved_work(&self) -> Result<Vec<UnsavedWork>> {
        let mut runner = self.start(Rights::Read).await?;
        let mut work = runner.unsaved_below(self.directory(), true).await?;
        if runner.enter(self.directory()).await.is_ok() && runner.enter_guarded().await.is_ok() {
            for worktree in runner.worktrees().await? {
                if !work
                    .iter()
                    .any(|known| known.directory == worktree.directory)
                {
                    work.extend(runner.unsaved_below(&worktree.directory, false).await?);
                }
            }
        }
        Ok(work)
    }
}

impl Runner {
    /// A worktree does not own its branches and stashes: they outlive it.
    pub async fn unsaved_below(
        &mut self,
        directory: &str,
        owns_branches: bool,
    ) -> Result<Vec<UnsavedWork>> {
        match self.enter(directory).await {
            Err(ReviewProblem::NotFound) => return Ok(Vec::new()),
            entered => entered?,
        }
        let mut work = vec![self.unsaved_here(directory.into(), owns_branches).await?];
        // It fails for a folder that it cannot read, and still lists the others.
        let find = self.command(r"find . -name .git -prune ! -path ./.git -printf %h\0");
        for nested in records(&find.attempt().await?.output) {
            let nested = [directory.as_bytes(), b"/", path(nested)?.as_bytes()].concat();
            self.enter(os(&nested)).await?;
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
        if let Err(problem) = self.enter_guarded().await {
            if problem != ReviewProblem::NoRepository {
                return Err(problem);
            }
            let names = self
                .command("find . -mindepth 1 -maxdepth 1 -print0")
                .output()
                .await?;
            work.uncommitted = records(&names).map(path).collect::<Result<_>>()?;
            work.uncommitted.sort();
            work.no_repository = true;
            return Ok(work);
        }
        work.uncommitted = self.status().await?.uncommitted;
        let ignored =
            self.command("git ls-files -z --others --ignored --exclude-standard --directory");
        work.ignored = self
            .not_made(paths(records(&ignored.output().await?))?)
            .await?;
        work.detached_commits = self.detached_commits().await?;
        if owns_branches {
            let stashes = self.command("git rev-list --walk-reflogs --count refs/stash --");
            let stashes = stashes.line_if_any().await?;
            work.stashes = stashes.map_or(Ok(0), |count| number(count.as_bytes()))?;
            let branches = self.command("git for-each-ref --format=%(refname) refs/heads");
            for reference in branches.output().await?.split(|byte| *byte == b'\n') {
                let Some(branch) = reference.strip_prefix(b"refs/heads/") else {
                    continue;
                };
                let count = self.command("git rev-list --count").arg(os(reference));
                work.unpushed.push(Unpushed {
                    branch: text(branch),
                    commits: number(&count.args(["--not", "--remotes", "--"]).output().await?)?,
                });
            }
            work.unpushed.retain(|branch| branch.commits > 0);
        }
        Ok(work)
    }

    pub async fn detached_commits(&self) -> Result<u32> {
        if !self.has_commits().await? {
            return Ok(0);
        }
        let count = self.command("git rev-list --count HEAD --not --branches --remotes");
        number(&count.output().await?)
    }
}
