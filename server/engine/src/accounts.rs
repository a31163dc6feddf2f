//! Users, how they sign in, and the first setup.

mod api_tokens;
mod invitations;
mod login;
mod lost_access;
mod passwords;
mod people;
mod sign_on;
mod throttle;

use std::{
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use berth_model::{AuditAction, Problem, TokenId, UserId, validate};
pub use login::{Admin, Login};
pub use lost_access::LostAccess;
use sha2::{Digest, Sha256};
pub use sign_on::{
    SIGN_ON_SECONDS, SignOnRefusal, SignOnReturn, SignOnSettings, SignOnStart, SignedOn,
};
use sqlx::FromRow;

use crate::{
    Result,
    announcements::Announcer,
    audit::{Actor, Audit},
    changes::Changes,
    database::{Database, Durability, Id, SAVE_FACT, Statement},
    failure::internal,
    intents::Intents,
    now,
    vault::Vault,
};

pub const LOGIN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const SETUP_TOKEN: &str = "setup_token_hash";
const SET_PASSWORD: &str = "UPDATE users SET password_hash = $2 WHERE id = $1";

owner! {
    Accounts
    needs { database: Database, vault: Arc<Vault>, changes: Arc<Changes>, announcer: Announcer, intents: Arc<Intents>, audit: Arc<Audit> }
    keeps {
        throttle: throttle::Throttle,
        sign_on: OnceLock<sign_on::Provider>,
    }
}

#[derive(FromRow)]
struct PasswordRow {
    id: Id<UserId>,
    name: String,
    password_hash: String,
}

impl Accounts {
    pub async fn needs_setup(&self) -> Result<bool> {
        let anyone = sql!("SELECT id FROM users LIMIT 1");
        Ok(!self.database.exists(anyone).await?)
    }

    /// A new token for the setup link, while there is no user.
    pub async fn setup_token(&self) -> Result<Option<String>> {
        if !self.needs_setup().await? {
            return Ok(None);
        }
        let token = random_token()?;
        let save = sql!(SAVE_FACT, SETUP_TOKEN, digest(&token));
        self.database.run(save).await?;
        Ok(Some(token))
    }

    /// Creates the first administrator, and returns a login token.
    pub async fn set_up(&self, token: &str, name: &str, password: &str) -> Result<String> {
        let hash = digest(token.trim());
        // The token is checked ahead of the transaction too, so that a stranger cannot make us hash passwords.
        if self.database.fact(SETUP_TOKEN).await?.as_ref() != Some(&hash) {
            tracing::warn!("refused a wrong setup token");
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
        self.admit(user, AuditAction::UserJoined, "").await
    }

    pub async fn sign_in(&self, name: &str, password: &str, peer: IpAddr) -> Result<String> {
        let name = validate::name(name)?.to_lowercase();
        self.throttle.attempt(&name, peer)?;
        let query =
            "SELECT id, name, password_hash FROM users WHERE folded_name = $1 AND disabled = 0";
        let user: Option<PasswordRow> = self.database.optional(sql!(query, name)).await?;
        let hash = user.as_ref().map(|user| user.password_hash.clone());
        let address = peer.to_string();
        let (true, Some(user)) = (passwords::verify(password, hash).await?, &user) else {
            // An unknown name is not recorded, since it may be a password typed in the wrong field.
            let actor = Actor::user(user.as_ref().map(|user| user.name.as_str()));
            self.audit
                .record(actor, AuditAction::SignInFailed, &address)
                .await;
            return Err(Problem::WrongPassword);
        };
        self.throttle.succeeded(&name, peer);
        self.admit(user.id.0, AuditAction::SignedIn, &address).await
    }

    /// Audits how the user got in, and returns a login token.
    async fn admit(&self, user: UserId, action: AuditAction, subject: &str) -> Result<String> {
        let name = self.name(user).await?;
        self.audit
            .record(Actor::user(&*name), action, subject)
            .await;
        issue_token(&self.database, user, None).await
    }

    pub async fn sign_out(&self, login: &Login) -> Result<()> {
        let delete = sql!("DELETE FROM tokens WHERE hash = $1", login.token_hash());
        self.database.run(delete).await?;
        self.changes.announce_rights();
        self.audit
            .record(login.actor(), AuditAction::SignedOut, "")
            .await;
        Ok(())
    }

    /// The hashes of the user's logins and API tokens.
    pub async fn token_hashes(&self, user: UserId) -> Result<Vec<String>> {
        let query = sql!("SELECT hash FROM tokens WHERE user_id = $1", user);
        self.database.column(query).await
    }

    pub async fn prune_tokens(&self) -> Result<u64> {
        let delete = sql!("DELETE FROM tokens WHERE expires_at <= $1", now());
        self.database.run(delete).await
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

/// Disabled or not.
pub async fn find_user(database: &Database, name: &str) -> Result<Option<UserId>> {
    let query = "SELECT id FROM users WHERE folded_name = $1";
    Ok(database.ids(sql!(query, name.to_lowercase())).await?.pop())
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
    let id = TokenId::random();
    let insert = "INSERT INTO tokens (hash, id, user_id, name, created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)";
    let insert = sql!(insert, digest(&token), id, user, name, now(), expires_at);
    database.run(insert).await?;
    Ok(token)
}

pub fn random_token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| internal(anyhow::anyhow!(error)))?;
    Ok(format!("berth_{}", BASE64_URL_SAFE_NO_PAD.encode(bytes)))
}

/// Tokens are random and long, so a fast hash is enough.
pub fn digest(text: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}
