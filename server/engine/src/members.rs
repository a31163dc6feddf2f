//! Who may chat with a bot, besides its owner.

use berth_model::{AuditAction, BotId, Member, Problem, Topic, UserId, validate};

use crate::{Caller, Engine, Result, database::Id};

impl Caller {
    /// The owner comes first.
    pub async fn members(&self, bot: BotId) -> Result<Vec<Member>> {
        self.visit(bot).await?;
        let (_, owner) = self.engine.bot_and_owner(bot).await?;
        let query = "SELECT id, name FROM users WHERE id = $2 OR id IN (SELECT user_id FROM members WHERE bot_id = $1) ORDER BY folded_name";
        let rows = self.engine.database.all(sql!(query, bot, owner)).await?;
        let mut members: Vec<_> = rows
            .into_iter()
            .map(|(Id(id), name)| Member {
                id,
                name,
                owner: id == owner,
            })
            .collect();
        members.sort_by_key(|member| !member.owner);
        Ok(members)
    }

    pub async fn add_member(&self, bot: BotId, name: String) -> Result<()> {
        self.manage(bot).await?;
        let name = validate::name(name.trim().trim_start_matches('@'))?;
        let query = sql!(
            "SELECT id FROM users WHERE folded_name = $1 AND disabled = 0",
            name.to_lowercase()
        );
        let (Id(user),): (Id<UserId>,) = self
            .engine
            .database
            .optional(query)
            .await?
            .ok_or(Problem::UnknownUser)?;
        let insert = "INSERT INTO members (bot_id, user_id) SELECT id, $2 FROM bots WHERE id = $1 AND owner_id <> $2 ON CONFLICT DO NOTHING";
        if self.engine.database.run(sql!(insert, bot, user)).await? > 0 {
            self.audit(Some(bot), AuditAction::MemberAdded, &name).await;
            self.engine.changes.announce(Topic::Bots);
        }
        Ok(())
    }

    /// Their chats stop, and are theirs again if they come back.
    pub async fn remove_member(&self, bot: BotId, user: UserId) -> Result<()> {
        self.manage(bot).await?;
        if self
            .engine
            .database
            .run(sql!(
                "DELETE FROM members WHERE bot_id = $1 AND user_id = $2",
                bot,
                user
            ))
            .await?
            == 0
        {
            return Ok(());
        }
        self.engine.changes.disconnect(user);
        self.engine.changes.announce(Topic::Bots);
        self.audit(
            Some(bot),
            AuditAction::MemberRemoved,
            &self.engine.user_name(Some(user)).await.unwrap_or_default(),
        )
        .await;
        self.engine.stop_chats_of(user, Some(bot)).await
    }
}

impl Engine {
    pub(crate) async fn is_member(&self, bot: BotId, user: UserId) -> Result<bool> {
        self.database
            .exists(sql!(
                "SELECT user_id FROM members WHERE bot_id = $1 AND user_id = $2",
                bot,
                user
            ))
            .await
    }
}
