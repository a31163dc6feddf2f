//! The one way in which all that runs for a person ends.

use std::sync::Arc;

use async_trait::async_trait;
use berth_model::{BotId, UserId};
use serde::{Deserialize, Serialize};

use super::Accounts;
use crate::{
    Result,
    announcements::Announcement,
    database::Statement,
    intents::{Intent, Settle},
};

#[derive(Serialize, Deserialize)]
pub struct LostAccess(UserId, Option<BotId>);

impl Intent for LostAccess {
    const KIND: &str = "lost_access";

    fn id(&self) -> String {
        format!("{} {:?}", self.0, self.1.map(|bot| bot.to_string()))
    }
}

impl Accounts {
    /// `statements` take away the access to that bot or, with `None`, to everything.
    pub async fn withdraw_access(
        self: &Arc<Self>,
        user: UserId,
        bot: Option<BotId>,
        statements: Vec<Statement>,
    ) -> Result<()> {
        let lost = LostAccess(user, bot);
        self.database
            .run_all(statements.into_iter().chain([lost.begin()]))
            .await?;
        // The access is gone either way, and the rest is tried until it works.
        let _ = self.intents.finish(self, lost).await;
        Ok(())
    }
}

#[async_trait]
impl Settle<LostAccess> for Accounts {
    async fn settle(&self, LostAccess(user, bot): &LostAccess) -> Result<()> {
        self.announcer
            .announce(Announcement::AccessLost(*user, *bot))
            .await
    }
}
