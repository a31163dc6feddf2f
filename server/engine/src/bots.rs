//! Bots, their settings and their members.

mod access;
mod members;
mod settings;

use std::sync::Arc;

pub use access::{ManagedBot, MemberBot};
use async_trait::async_trait;
use berth_model::{Bot, BotId, BotSettings, Problem, Topic, User, UserId, validate};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;

use crate::{
    Result,
    accounts::{Accounts, Login},
    announcements::{Announcement, Announcer},
    audit::Audit,
    changes::Changes,
    database::{Database, Id, Json},
    intents::{Intent, Intents, Scrub, Settle},
};

owner! {
    Bots
    needs { database: Database, changes: Arc<Changes>, announcer: Announcer, intents: Arc<Intents>, audit: Arc<Audit>, accounts: Arc<Accounts> }
    keeps {
        /// Held while a bot's settings are read, changed and written back.
        editing: tokio::sync::Mutex<()>,
    }
}

#[derive(FromRow)]
struct BotRow {
    id: Id<BotId>,
    name: String,
    settings: Json<BotSettings>,
    owner_id: Id<UserId>,
}

impl BotRow {
    fn seen_by(self, user: &User) -> Bot {
        Bot {
            id: self.id.0,
            name: self.name,
            settings: self.settings.0,
            managed: user.admin || self.owner_id.0 == user.id,
        }
    }
}

impl Bots {
    async fn row(&self, bot: BotId) -> Result<BotRow> {
        let query = "SELECT id, name, settings, owner_id FROM bots WHERE id = $1";
        self.database.one(sql!(query, bot)).await
    }

    pub async fn ids(&self) -> Result<Vec<BotId>> {
        self.database.ids(sql!("SELECT id FROM bots")).await
    }

    pub async fn name(&self, bot: BotId) -> Result<String> {
        Ok(self.row(bot).await?.name)
    }

    pub async fn settings(&self, bot: BotId) -> Result<BotSettings> {
        Ok(self.row(bot).await?.settings.0)
    }

    pub async fn create(&self, login: &Login, name: &str) -> Result<Bot> {
        let bot = Bot {
            id: BotId::random(),
            name: validate::name(name)?,
            settings: BotSettings::default(),
            managed: true,
        };
        let owner = login.user().id;
        let folded = bot.name.to_lowercase();
        let insert = "INSERT INTO bots (id, owner_id, name, folded_name, settings) VALUES ($1, $2, $3, $4, $5)";
        let insert = sql!(insert, bot.id, owner, bot.name, folded, Json(&bot.settings));
        self.database.run(insert.claiming_name()).await?;
        self.changes.announce(Topic::Bots);
        Ok(bot)
    }

    pub async fn rename(&self, bot: &ManagedBot, name: &str) -> Result<()> {
        let name = validate::name(name)?;
        let update = "UPDATE bots SET name = $2, folded_name = $3 WHERE id = $1";
        let update = sql!(update, bot.id, name, name.to_lowercase());
        self.database.run(update.claiming_name()).await?;
        self.changes.announce(Topic::Bots);
        Ok(())
    }

    /// The rows go first, so that nothing new can start in the workspace.
    pub async fn delete(self: &Arc<Self>, bot: &ManagedBot) -> Result<()> {
        let deleted = DeletedBot(bot.id);
        let delete = sql!("DELETE FROM bots WHERE id = $1", bot.id);
        self.database
            .run_all([delete, deleted.begin(), Scrub.begin()])
            .await?;
        self.changes.announce(Topic::Bots);
        self.changes.announce(Topic::Waiting);
        self.changes.announce_rights();
        let outcome = self.intents.finish(self, deleted).await;
        self.intents.scrub().await;
        match outcome {
            // Its folder goes at the next start that has a sandbox.
            Err(Problem::SandboxUnavailable { .. }) => Ok(()),
            outcome => outcome,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DeletedBot(BotId);

impl Intent for DeletedBot {
    const KIND: &str = "deleted_bot";

    fn id(&self) -> String {
        self.0.to_string()
    }
}

#[async_trait]
impl Settle<DeletedBot> for Bots {
    async fn settle(&self, DeletedBot(bot): &DeletedBot) -> Result<()> {
        self.announcer
            .announce(Announcement::BotDeleted(*bot))
            .await
    }
}
