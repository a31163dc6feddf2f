//! Totals for monitoring. None of them names a chat, a bot or a user.

use berth_model::BotId;

use crate::{Engine, Result, database::Id};

pub struct Metrics {
    pub users: i64,
    pub bots: i64,
    pub containers: i64,
    pub chats_by_status: Vec<(String, i64)>,
}

impl Engine {
    pub async fn metrics(&self) -> Result<Metrics> {
        let database = &self.database;
        let (users,) = database
            .one(sql!("SELECT COUNT(*) FROM users WHERE disabled = 0"))
            .await?;
        let bots: Vec<(Id<BotId>,)> = database.all(sql!("SELECT id FROM bots")).await?;
        let containers = self.backend().await.map_or(0, |backend| {
            let running = |(Id(bot),): &(Id<BotId>,)| backend.running(*bot);
            bots.iter().map(running).sum()
        });
        let chats: Vec<(String, i64)> = database
            .all(sql!("SELECT status, COUNT(*) FROM chats GROUP BY status"))
            .await?;
        Ok(Metrics {
            users,
            bots: bots.len() as i64,
            containers: containers as i64,
            chats_by_status: chats
                .into_iter()
                .map(|(status, count)| (status.trim_matches('"').to_owned(), count))
                .collect(),
        })
    }
}
