use berth_model::{ApiToken, AuditAction, Problem, Timestamp, TokenId, Topic, validate};
use sqlx::FromRow;

use super::{Accounts, Login, issue_token};
use crate::{Result, database::Id};

#[derive(FromRow)]
struct TokenRow {
    id: Id<TokenId>,
    name: String,
    created_at: Timestamp,
}

impl Accounts {
    pub async fn api_tokens(&self, login: &Login) -> Result<Vec<ApiToken>> {
        let query = "SELECT id, name, created_at FROM tokens WHERE user_id = $1 AND name IS NOT NULL ORDER BY created_at";
        let token = |row: TokenRow| ApiToken {
            id: row.id.0,
            name: row.name,
            created_at: row.created_at,
        };
        self.database.map(sql!(query, login.user().id), token).await
    }

    /// The token is shown this once: only its hash is kept.
    pub async fn create_api_token(&self, login: &Login, name: &str) -> Result<String> {
        let name = validate::name(name)?;
        let token = issue_token(&self.database, login.user().id, Some(name.clone())).await?;
        self.audit
            .record(login.actor(), AuditAction::TokenCreated, &name)
            .await;
        self.changes.announce(Topic::People);
        Ok(token)
    }

    pub async fn revoke_api_token(&self, login: &Login, id: TokenId) -> Result<()> {
        let tokens = self.api_tokens(login).await?;
        let token = tokens.iter().find(|token| token.id == id);
        let name = &token.ok_or(Problem::NotFound)?.name;
        let delete = sql!("DELETE FROM tokens WHERE id = $1", id);
        self.database.run(delete).await?;
        self.audit
            .record(login.actor(), AuditAction::TokenRevoked, name)
            .await;
        self.changes.announce(Topic::People);
        self.changes.announce_rights();
        Ok(())
    }
}
