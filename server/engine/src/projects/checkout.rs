//! Brings in submodules and Git LFS files after whatever changes a checkout.

use berth_model::{
    BotId, Network, Problem, Topic,
    review::{Place, ReviewProblem},
};

use super::Projects;
use crate::{
    Result,
    network::{Allowance, KeptHosts},
};

impl Projects {
    /// `before` is the commit that was checked out until now. A failure is also noted on the project,
    /// until a later try succeeds.
    pub async fn complete(
        &self,
        bot: BotId,
        place: &Place,
        before: Option<&str>,
        kept_hosts: KeptHosts,
    ) -> Result<()> {
        let has_parts = self.folder(bot, place).await?.has_outside_parts().await;
        let outcome = match has_parts {
            Ok(true) => self.fetch_parts(bot, place, before, kept_hosts).await,
            _ => Ok(()),
        };
        let detail = outcome.as_ref().err().map(|problem| match problem {
            Problem::Review(
                ReviewProblem::Incomplete { detail } | ReviewProblem::NeedsLfs { detail },
            ) => detail.clone(),
            other => other.to_string(),
        });
        let update = "UPDATE projects SET incomplete = $2 WHERE id = $1 AND COALESCE(incomplete, '') <> COALESCE($2, '')";
        if self
            .database
            .run(sql!(update, place.project, detail))
            .await?
            > 0
        {
            self.changes.announce(Topic::Projects(bot));
        }
        self.changes.announce(Topic::Files(bot));
        outcome
    }

    async fn fetch_parts(
        &self,
        bot: BotId,
        place: &Place,
        before: Option<&str>,
        kept_hosts: KeptHosts,
    ) -> Result<()> {
        let mut launch = self.launch_at(bot, place).await?;
        let allowance = Allowance {
            kept_hosts,
            ..Allowance::default()
        };
        let endpoint = self.network.open(&mut launch, allowance).await?;
        let folder = self.folder_of(launch).await?;
        let completed = self.with_lfs(bot, place, || folder.complete(before)).await;
        completed.map_err(|problem| super::git::explained(problem, &endpoint))
    }

    /// Installs Git LFS if `work` finds that it needs it, and then tries again.
    pub(super) async fn with_lfs<T, Work: Future<Output = berth_review::Result<T>>>(
        &self,
        bot: BotId,
        place: &Place,
        work: impl Fn() -> Work,
    ) -> Result<T> {
        match work().await {
            Err(ReviewProblem::NeedsLfs { .. }) => self.install_lfs(bot, place).await?,
            outcome => return Ok(outcome?),
        }
        Ok(work().await?)
    }

    /// For a repository that did not come by a clone, or whose bot came from a backup.
    pub async fn provide_lfs(&self, bot: BotId, place: &Place) -> Result<()> {
        let folder = self.folder(bot, place).await?;
        self.with_lfs(bot, place, || folder.require_lfs_if_used())
            .await
    }

    async fn install_lfs(&self, bot: BotId, place: &Place) -> Result<()> {
        if self.bots.settings(bot).await?.network == Network::None {
            return Err(Problem::NetworkOff);
        }
        let variables = self.variables.of_project(bot, place.project).await?;
        let installed = self.tools.install_common(bot, variables).await;
        Ok(installed.map_err(|detail| ReviewProblem::NeedsLfs { detail })?)
    }
}
