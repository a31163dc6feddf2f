//! Who may chat with a bot, besides its owner.

use berth_model::{AuditAction, BotId, Member, Person, Problem, Topic, UserId, validate};

use super::{Bots, ManagedBot, MemberBot};
use crate::Result;

impl Bots {
    /// The owner comes first.
    pub async fn member_ids(&self, bot: BotId) -> Result<Vec<UserId>> {
        let query = sql!("SELECT user_id FROM members WHERE bot_id = $1", bot);
        let mut members = vec![self.row(bot).await?.owner_id.0];
        members.extend(self.database.ids::<UserId>(query).await?);
        Ok(members)
    }

    /// The owner comes first, and the others by name.
    pub async fn members(&self, bot: &MemberBot) -> Result<Vec<Member>> {
        let ids = self.member_ids(bot.id).await?;
        let people = self.accounts.everyone().await?.into_iter();
        let people = people.filter(|person| ids.contains(&person.user.id));
        let mut members = Vec::from_iter(people.map(|Person { user, .. }| Member {
            id: user.id,
            name: user.name,
            owner: user.id == ids[0],
        }));
        members.sort_by_key(|member| !member.owner);
        Ok(members)
    }

    pub async fn add_member(&self, bot: &ManagedBot, name: &str) -> Result<()> {
        let name = validate::name(name.trim().trim_start_matches('@'))?;
        let mut people = self.accounts.everyone().await?.into_iter();
        let person =
            people.find(|it| !it.disabled && it.user.name.to_lowercase() == name.to_lowercase());
        let user = person.ok_or(Problem::UnknownUser)?.user;
        let insert = "INSERT INTO members (bot_id, user_id) SELECT id, $2 FROM bots WHERE id = $1 AND owner_id <> $2 ON CONFLICT DO NOTHING";
        if self.database.run(sql!(insert, bot.id, user.id)).await? > 0 {
            self.audit
                .record(bot.actor(), AuditAction::MemberAdded, &user.name)
                .await;
            self.changes.announce(Topic::Bots);
        }
        Ok(())
    }

    /// Their chats are theirs again if they come back.
    pub async fn remove_member(&self, bot: &ManagedBot, user: UserId) -> Result<()> {
        if !self.member_ids(bot.id).await?[1..].contains(&user) {
            return Ok(());
        }
        let delete = sql!(
            "DELETE FROM members WHERE bot_id = $1 AND user_id = $2",
            bot.id,
            user
        );
        self.accounts
            .withdraw_access(user, Some(bot.id), vec![delete])
            .await?;
        self.changes.announce(Topic::Bots);
        let name = self.accounts.name(user).await?;
        self.audit
            .record(bot.actor(), AuditAction::MemberRemoved, &name)
            .await;
        Ok(())
    }
}
