//! Proof of who is asking. Only the checks in this file can make one.

use berth_model::{Problem, User, UserId};
use derive_more::Deref;

use super::{Accounts, digest, people::UserRow};
use crate::{Result, audit::Actor, now};

/// A user who is signed in and not disabled.
#[derive(Clone)]
pub struct Login {
    user: User,
    /// Empty for work on the user's behalf, such as a schedule's run.
    token_hash: String,
}

#[derive(Deref)]
pub struct Admin(Login);

impl Accounts {
    pub async fn login(&self, token: &str) -> Result<Login> {
        self.login_by_hash(digest(token.trim())).await
    }

    /// The login as it is now, for a connection that outlasts its request.
    pub async fn check_again(&self, login: &Login) -> Result<Login> {
        self.login_by_hash(login.token_hash.clone()).await
    }

    async fn login_by_hash(&self, token_hash: String) -> Result<Login> {
        let query = "SELECT users.id, users.name, admin, disabled FROM tokens JOIN users ON users.id = user_id
                     WHERE hash = $1 AND disabled = 0 AND (expires_at IS NULL OR expires_at > $2)";
        let query = sql!(query, token_hash, now());
        let row: Option<UserRow> = self.database.optional(query).await?;
        let user = row.ok_or(Problem::SignedOut)?.person().user;
        Ok(Login { user, token_hash })
    }

    /// Acts for a user who is not there.
    pub async fn on_behalf_of(&self, user: UserId) -> Result<Login> {
        let query = "SELECT id, name, admin, disabled FROM users WHERE id = $1 AND disabled = 0";
        let row: UserRow = self.database.one(sql!(query, user)).await?;
        Ok(Login {
            user: row.person().user,
            token_hash: String::new(),
        })
    }
}

impl Login {
    pub fn user(&self) -> &User {
        &self.user
    }

    pub fn token_hash(&self) -> &str {
        &self.token_hash
    }

    pub fn actor(&self) -> Actor<'_> {
        Actor::user(&*self.user.name)
    }

    pub fn require_admin(&self) -> Result<Admin> {
        (self.user.admin.then(|| Admin(self.clone()))).ok_or(Problem::AdminOnly)
    }
}
