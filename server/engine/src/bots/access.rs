//! Proof that someone may use a bot. Only the checks in this file can make one.

use berth_model::{Bot, BotId, Problem, User};
use derive_more::Deref;

use super::{BotRow, Bots};
use crate::{Result, accounts::Login, audit::Actor};

/// Who may use a bot, given whether the user is an administrator as `$1` and the user as `$2`.
macro_rules! select_usable_bots {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, settings, owner_id FROM bots
             WHERE ($1 = 1 OR owner_id = $2 OR id IN (SELECT bot_id FROM members WHERE user_id = $2)) ",
            $rest
        )
    };
}

/// A bot that this user may chat with.
#[derive(Clone, Deref)]
pub struct MemberBot {
    #[deref]
    bot: Bot,
    login: Login,
}

/// A bot whose setup this user may change: its owner, or an administrator.
#[derive(Clone, Deref)]
pub struct ManagedBot(MemberBot);

impl Bots {
    pub async fn list(&self, login: &Login) -> Result<Vec<Bot>> {
        let user = login.user();
        let query = select_usable_bots!("ORDER BY folded_name");
        let query = sql!(query, user.admin, user.id);
        let seen = |row: BotRow| row.seen_by(user);
        self.database.map(query, seen).await
    }

    /// Someone else's bot looks missing.
    pub async fn require_member(&self, login: &Login, bot: BotId) -> Result<MemberBot> {
        let user = login.user();
        let query = sql!(select_usable_bots!("AND id = $3"), user.admin, user.id, bot);
        Ok(MemberBot {
            bot: self.database.one::<BotRow>(query).await?.seen_by(user),
            login: login.clone(),
        })
    }
}

impl MemberBot {
    pub fn require_manager(&self) -> Result<ManagedBot> {
        (self.managed.then(|| ManagedBot(self.clone()))).ok_or(Problem::OwnerOnly)
    }

    pub fn login(&self) -> &Login {
        &self.login
    }

    pub fn user(&self) -> &User {
        self.login.user()
    }

    pub fn actor(&self) -> Actor<'_> {
        Actor {
            bot: Some(&self.name),
            ..self.login.actor()
        }
    }
}
