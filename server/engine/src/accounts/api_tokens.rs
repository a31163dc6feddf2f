use berth_model::{ApiToken, AuditAction, TokenId, Topic, validate};

use super::issue_token;
use crate::{Caller, Result, database::Id};

impl Caller {
    pub async fn api_tokens(&self) -> Result<Vec<ApiToken>> {
        let query = sql!(
            "SELECT id, name, created_at FROM tokens WHERE user_id = $1 AND name IS NOT NULL ORDER BY created_at",
            self.user.id
        );
        let rows = self.engine.database.all(query).await?;
        Ok(rows
            .into_iter()
            .map(|(Id(id), name, created_at)| ApiToken {
                id,
                name,
                created_at,
            })
            .collect())
    }

    /// The token is shown this once: only its hash is kept.
    pub async fn create_api_token(&self, name: String) -> Result<String> {
        let name = validate::name(&name)?;
        let token = issue_token(&self.engine.database, self.user.id, Some(name.clone())).await?;
        self.audit(None, AuditAction::TokenCreated, &name).await;
        self.engine.changes.announce(Topic::People);
        Ok(token)
    }

    pub async fn revoke_api_token(&self, token: TokenId) -> Result<()> {
        let (name,): (String,) = self
            .engine
            .database
            .one(sql!(
                "SELECT name FROM tokens WHERE id = $1 AND user_id = $2 AND name IS NOT NULL",
                token,
                self.user.id
            ))
            .await?;
        self.engine
            .database
            .run(sql!("DELETE FROM tokens WHERE id = $1", token))
            .await?;
        self.audit(None, AuditAction::TokenRevoked, &name).await;
        self.engine.changes.announce(Topic::People);
        self.engine.changes.announce_rights();
        Ok(())
    }
}
