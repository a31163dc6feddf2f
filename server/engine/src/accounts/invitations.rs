//! Links that let someone join, or set a new password. An administrator never learns or sets another's password.

use std::time::Duration;

use berth_model::{AuditAction, Invitation, Problem, Timestamp, TokenId, Topic, UserId};
use sqlx::FromRow;

use super::{
    Accounts, Admin, SET_PASSWORD, digest, new_user, passwords, people::require_other, random_token,
};
use crate::{
    Result,
    database::{Durability, Flag, Id, Statement},
    now,
};

const LINK_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);
const DELETE: &str = "DELETE FROM invitations WHERE id = $1";

#[derive(FromRow)]
struct InvitationRow {
    id: Id<TokenId>,
    /// Set, with the name, for a link that resets a password.
    user_id: Option<Id<UserId>>,
    name: Option<String>,
    admin: Flag,
    issuer: Option<String>,
    expires_at: Timestamp,
}

impl InvitationRow {
    fn invitation(self) -> Invitation {
        Invitation {
            id: self.id.0,
            resets: self.name,
            admin: self.admin.0,
            issued_by: self.issuer,
            expires_at: self.expires_at,
        }
    }
}

impl Accounts {
    /// Links that have not expired, and whose user is not disabled: all, or the one with this token.
    async fn open_links(&self, token: Option<&str>) -> Result<Vec<InvitationRow>> {
        let query = "SELECT invitations.id, user_id, name, invitations.admin, expires_at,
            (SELECT name FROM users AS issuers WHERE issuers.id = issued_by) AS issuer
                     FROM invitations LEFT JOIN users ON users.id = user_id
                     WHERE expires_at > $1 AND hash = COALESCE($2, hash) AND COALESCE(disabled, 0) = 0
                     ORDER BY expires_at";
        let hash = token.map(|token| digest(token.trim()));
        self.database.all(sql!(query, now(), hash)).await
    }

    pub async fn invitations(&self, _: &Admin) -> Result<Vec<Invitation>> {
        let rows = self.open_links(None).await?;
        Ok(rows.into_iter().map(InvitationRow::invitation).collect())
    }

    async fn open_link(&self, token: &str) -> Result<InvitationRow> {
        let link = self.open_links(Some(token)).await?.pop();
        link.ok_or(Problem::LinkInvalid)
    }

    pub async fn invitation(&self, token: &str) -> Result<Invitation> {
        let link = self.open_link(token).await?.invitation();
        Ok(Invitation {
            issued_by: None,
            ..link
        })
    }

    /// Returns the link's token.
    pub async fn invite(&self, by: &Admin, as_admin: bool) -> Result<String> {
        self.issue_link(by, None, as_admin).await
    }

    /// Voids the password and any single sign-on, and signs the user out everywhere. Returns the token of a link that sets a new one.
    pub async fn reset_password(&self, by: &Admin, user: UserId) -> Result<String> {
        require_other(by, user)?;
        let unusable = passwords::hash(&random_token()?).await?;
        let statements = [
            sql!(SET_PASSWORD, user, unusable),
            sql!("DELETE FROM tokens WHERE user_id = $1", user),
            sql!("DELETE FROM identities WHERE user_id = $1", user),
            void_links(user),
        ];
        self.database.run_all(statements).await?;
        self.changes.announce_rights();
        self.issue_link(by, Some(user), false).await
    }

    async fn issue_link(&self, by: &Admin, user: Option<UserId>, as_admin: bool) -> Result<String> {
        let name = match user {
            Some(user) => self.name(user).await?,
            None => String::new(),
        };
        let token = random_token()?;
        let id = TokenId::random();
        let expires_at = now() + LINK_LIFETIME.as_millis() as i64;
        let insert = "INSERT INTO invitations (hash, id, user_id, admin, expires_at, issued_by) VALUES ($1, $2, $3, $4, $5, $6)";
        let insert = sql!(
            insert,
            digest(&token),
            id,
            user,
            as_admin,
            expires_at,
            by.user().id
        );
        self.database.run(insert).await?;
        self.audit
            .record(by.actor(), AuditAction::LinkIssued, &name)
            .await;
        self.changes.announce(Topic::People);
        Ok(token)
    }

    pub async fn withdraw_invitation(&self, _: &Admin, invitation: TokenId) -> Result<()> {
        self.database.run(sql!(DELETE, invitation)).await?;
        self.changes.announce(Topic::People);
        Ok(())
    }

    /// Follows an invitation or a reset link, for which `name` is ignored. Returns a login token.
    pub async fn join(&self, token: &str, name: &str, password: &str) -> Result<String> {
        let link = self.open_link(token).await?;
        let action = match link.user_id {
            Some(_) => AuditAction::PasswordChanged,
            None => AuditAction::UserJoined,
        };
        let (user, save) = match link.user_id {
            Some(Id(user)) => (
                user,
                sql!(SET_PASSWORD, user, passwords::hash(password).await?),
            ),
            None => new_user(name, password, link.admin.0).await?,
        };
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        if transaction.run(sql!(DELETE, link.id.0)).await? == 0 {
            return Err(Problem::LinkInvalid);
        }
        transaction.run(save).await?;
        transaction.commit().await?;
        self.changes.announce(Topic::People);
        self.admit(user, action, "").await
    }
}

/// Those for the user and by the user. A link of data format 1 may be any administrator's.
pub(super) fn void_links(user: UserId) -> Statement {
    let delete = "DELETE FROM invitations WHERE user_id = $1 OR issued_by = $1
        OR (issued_by IS NULL AND $1 IN (SELECT id FROM users WHERE admin = 1))";
    sql!(delete, user)
}
