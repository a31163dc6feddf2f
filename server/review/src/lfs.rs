//! Whether a repository uses Git LFS, and whether the container has it.

use std::path::Path;

use berth_model::review::ReviewProblem;
use berth_workspace::COMMON_TOOLS;

use crate::{
    Folder, Result,
    runner::{Rights, Runner},
};

impl Folder<'_> {
    pub async fn require_lfs_if_used(&self) -> Result<()> {
        let runner = self.open_repository(Rights::Read).await?;
        runner.require_lfs_if_used().await
    }
}

impl Runner {
    /// Looking for the file is ten times quicker than starting the program.
    pub async fn has_lfs(&self) -> Result<bool> {
        let folders = ["/usr/bin", "/usr/local/bin", COMMON_TOOLS];
        let places = folders.map(|folder| format!("{folder}/git-lfs").into());
        Ok(self.stat(&places).await?.iter().any(Option::is_some))
    }

    pub async fn require_lfs(&self) -> Result<()> {
        let detail = String::new();
        (self.has_lfs().await?.then_some(())).ok_or(ReviewProblem::NeedsLfs { detail })
    }

    pub async fn require_lfs_if_used(&self) -> Result<()> {
        match self.has_lfs().await? || !self.uses_lfs(&self.directory, "HEAD").await? {
            true => Ok(()),
            false => self.require_lfs().await,
        }
    }

    pub async fn uses_lfs(&self, repository: &Path, commit: &str) -> Result<bool> {
        let search = self.command("git grep -q --no-textconv ^[^#]*filter=lfs");
        let search = search.args([commit, "--", ":(glob)**/.gitattributes"]);
        search.directory(repository).succeeds().await
    }
}
