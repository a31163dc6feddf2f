//! The hosts that a project's clone and set-up have used. Its later installs reach them unasked.

use berth_model::{BotId, ProjectId, Topic, limits};

use super::NetworkAccess;
use crate::{
    Result, addresses,
    bots::{ManagedBot, MemberBot},
};

/// Whose kept hosts a container reaches.
#[derive(Clone, Copy, Default)]
pub enum KeptHosts {
    #[default]
    None,
    Of(ProjectId),
    /// For the terminal, which can enter every project.
    OfAll,
    /// Every public host, for work that a person has just started. The project keeps those that it uses.
    Open(Option<ProjectId>),
}

impl NetworkAccess {
    pub async fn list_kept_hosts(
        &self,
        bot: &MemberBot,
        project: ProjectId,
    ) -> Result<Vec<String>> {
        self.kept_hosts(bot.id, KeptHosts::Of(project)).await
    }

    pub(super) async fn kept_hosts(&self, bot: BotId, which: KeptHosts) -> Result<Vec<String>> {
        let project = match which {
            KeptHosts::None | KeptHosts::Open(None) => return Ok(Vec::new()),
            KeptHosts::Of(project) | KeptHosts::Open(Some(project)) => Some(project),
            KeptHosts::OfAll => None,
        };
        let query = "SELECT host FROM project_hosts WHERE bot_id = $1 AND project_id = COALESCE($2, project_id) ORDER BY host";
        self.database.column(sql!(query, bot, project)).await
    }

    pub(super) async fn keep_host(
        &self,
        bot: BotId,
        project: ProjectId,
        host: &str,
        port: u16,
    ) -> Result<()> {
        let kept = self.kept_hosts(bot, KeptHosts::Of(project)).await?;
        let listing = addresses::listing(host, port).filter(|it| !kept.contains(it));
        if let Some(host) = listing.filter(|_| kept.len() < limits::LIST_ITEMS) {
            let insert = "INSERT INTO project_hosts (project_id, host, bot_id) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            self.database.run(sql!(insert, project, host, bot)).await?;
            self.changes.announce(Topic::Projects(bot));
        }
        Ok(())
    }

    pub async fn forget_kept_host(
        &self,
        bot: &ManagedBot,
        project: ProjectId,
        host: &str,
    ) -> Result<()> {
        let delete =
            "DELETE FROM project_hosts WHERE bot_id = $1 AND project_id = $2 AND host = $3";
        self.database
            .run(sql!(delete, bot.id, project, host))
            .await?;
        self.changes.announce(Topic::Projects(bot.id));
        Ok(())
    }
}
