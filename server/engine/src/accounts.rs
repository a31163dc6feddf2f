//! Users, their logins and the first setup.

mod api_tokens;
mod passwords;
mod people;
mod sign_on;
mod throttle;

use std::{net::IpAddr, time::Duration};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use berth_model::{AuditAction, Problem, TokenId, User, UserId, validate};
use sha2::{Digest, Sha256};
pub use sign_on::{Provider, SIGN_ON_SECONDS, SignOnRefusal, SignOnReturn, SignOnSettings};
pub use throttle::Throttle;

use crate::{
    Caller, Engine, Result,
    database::{Database, Durability, Id, Statement},
    engine::SAVE_FACT,
    failure::internal,
    now,
};

pub const LOGIN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const SETUP_TOKEN: &str = "setup_token_hash";

impl Engine {
    pub async fn needs_setup(&self) -> Result<bool> {
        Ok(!self
            .database
            .exists(sql!("SELECT id FROM users LIMIT 1"))
            .await?)
    }

    /// A new token for the setup link, while there is no user.
    pub async fn setup_token(&self) -> Result<Option<String>> {
        if !self.needs_setup().await? {
            return Ok(None);
        }
        let token = random_token()?;
        self.database
            .run(sql!(SAVE_FACT, SETUP_TOKEN, digest(&token)))
            .await?;
        Ok(Some(token))
    }

    /// Creates the first administrator, and returns a login token.
    pub async fn set_up(&self, token: &str, name: &str, password: &str) -> Result<String> {
        let hash = digest(token.trim());
        // The token is checked ahead of the transaction too, so that a stranger cannot make us hash passwords.
        if !self
            .database
            .exists(sql!(
                "SELECT name FROM facts WHERE name = $1 AND value = $2",
                SETUP_TOKEN,
                hash
            ))
            .await?
        {
            return Err(Problem::SetupLinkInvalid);
        }
        let (user, insert) = new_user(name, password, true).await?;
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        let spend =
            "DELETE FROM facts WHERE name = $1 AND value = $2 AND NOT EXISTS (SELECT 1 FROM users)";
        if transaction.run(sql!(spend, SETUP_TOKEN, hash)).await? == 0 {
            return Err(Problem::SetupLinkInvalid);
        }
        transaction.run(insert).await?;
        transaction.commit().await?;
        self.audit(Some(user), None, AuditAction::UserJoined, "")
            .await;
        issue_token(&self.database, user, None).await
    }

    pub async fn sign_in(&self, name: &str, password: &str, peer: IpAddr) -> Result<String> {
        let name = validate::name(name)?.to_lowercase();
        self.throttle.attempt(&name, peer)?;
        let user: Option<(Id<UserId>, String)> = self
            .database
            .optional(sql!(
                "SELECT id, password_hash FROM users WHERE folded_name = $1 AND disabled = 0",
                name
            ))
            .await?;
        let (user, hash) = user.unzip();
        let (true, &Some(Id(user))) = (passwords::verify(password, hash).await?, &user) else {
            // An unknown name is not recorded, since it may be a password typed in the wrong field.
            self.audit(
                user.map(|Id(user)| user),
                None,
                AuditAction::SignInFailed,
                &peer.to_string(),
            )
            .await;
            return Err(Problem::WrongPassword);
        };
        self.throttle.succeeded(&name, peer);
        self.audit(Some(user), None, AuditAction::SignedIn, &peer.to_string())
            .await;
        issue_token(&self.database, user, None).await
    }

    pub async fn caller(&self, token: &str) -> Result<Caller> {
        self.caller_by_hash(digest(token.trim())).await
    }

    pub(crate) async fn caller_by_hash(&self, token_hash: String) -> Result<Caller> {
        let query = "SELECT users.id, users.name, users.admin FROM tokens JOIN users ON users.id = tokens.user_id
                     WHERE hash = $1 AND disabled = 0 AND (expires_at IS NULL OR expires_at > $2)";
        let row: Option<(Id<UserId>, String, i64)> = self
            .database
            .optional(sql!(query, token_hash, now()))
            .await?;
        let (Id(id), name, admin) = row.ok_or(Problem::SignedOut)?;
        Ok(Caller {
            engine: self.clone(),
            user: User {
                id,
                name,
                admin: admin != 0,
            },
            token_hash,
        })
    }

    /// A caller with no login, for work done on a user's behalf, such as a schedule's run.
    pub(crate) async fn caller_for(&self, id: UserId) -> Result<Caller> {
        let (name, admin): (String, i64) = self
            .database
            .one(sql!(
                "SELECT name, admin FROM users WHERE id = $1 AND disabled = 0",
                id
            ))
            .await?;
        Ok(Caller {
            engine: self.clone(),
            user: User {
                id,
                name,
                admin: admin != 0,
            },
            token_hash: String::new(),
        })
    }

    pub(crate) async fn prune_tokens(&self) -> Result<()> {
        self.database
            .run(sql!("DELETE FROM tokens WHERE expires_at <= $1", now()))
            .await
            .map(drop)
    }
}

impl Caller {
    pub async fn sign_out(&self) -> Result<()> {
        self.engine
            .database
            .run(sql!("DELETE FROM tokens WHERE hash = $1", self.token_hash))
            .await?;
        self.engine.changes.announce_rights();
        self.audit(None, AuditAction::SignedOut, "").await;
        Ok(())
    }
}

pub async fn new_user(name: &str, password: &str, admin: bool) -> Result<(UserId, Statement)> {
    let id = UserId::random();
    let name = validate::name(name)?;
    let hash = passwords::hash(password).await?;
    let insert = "INSERT INTO users (id, name, folded_name, password_hash, admin) VALUES ($1, $2, $3, $4, $5)";
    let insert = sql!(insert, id, name, name.to_lowercase(), hash, admin);
    Ok((id, insert.claiming_name()))
}

/// A token with a name is an API token, which lasts until it is revoked. One without is a login.
pub async fn issue_token(
    database: &Database,
    user: UserId,
    name: Option<String>,
) -> Result<String> {
    let token = random_token()?;
    let expires_at = name
        .is_none()
        .then(|| now() + LOGIN_LIFETIME.as_millis() as i64);
    let insert = "INSERT INTO tokens (hash, id, user_id, name, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)";
    database
        .run(sql!(
            insert,
            digest(&token),
            TokenId::random(),
            user,
            name,
            now(),
            expires_at
        ))
        .await?;
    Ok(token)
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| internal(anyhow::anyhow!(error)))?;
    Ok(format!("berth_{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)))
}

/// Tokens are random and long, so a fast hash is enough.
pub fn digest(text: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}
