//! Inviting, disabling and passwords. An administrator never learns or sets another's password.

use std::{net::Ipv4Addr, time::Duration};

use berth_model::{AuditAction, Invitation, Person, Problem, TokenId, Topic, User, UserId};

use super::{digest, issue_token, new_user, passwords, random_token};
use crate::{
    Caller, Engine, Result,
    database::{Durability, Id},
    now,
};

const LINK_LIFETIME: Duration = Duration::from_secs(7 * 24 * 60 * 60);

type InvitationRow = (Id<TokenId>, Option<String>, i64, i64);

macro_rules! select_invitations {
    ($rest:literal) => {
        concat!(
            "SELECT invitations.id, users.name, invitations.admin, expires_at FROM invitations
             LEFT JOIN users ON users.id = user_id WHERE expires_at > $1 ",
            $rest
        )
    };
}

fn invitation((Id(id), resets, admin, expires_at): InvitationRow) -> Invitation {
    Invitation {
        id,
        resets,
        admin: admin != 0,
        expires_at,
    }
}

impl Caller {
    pub async fn people(&self) -> Result<Vec<Person>> {
        self.require_admin()?;
        let rows: Vec<(_, _, i64, i64)> = self
            .engine
            .database
            .all(sql!(
                "SELECT id, name, admin, disabled FROM users ORDER BY folded_name"
            ))
            .await?;
        let person = |(Id(id), name, admin, disabled)| Person {
            user: User {
                id,
                name,
                admin: admin != 0,
            },
            disabled: disabled != 0,
        };
        Ok(rows.into_iter().map(person).collect())
    }

    pub async fn invitations(&self) -> Result<Vec<Invitation>> {
        self.require_admin()?;
        let rows = self
            .engine
            .database
            .all(sql!(select_invitations!("ORDER BY expires_at"), now()))
            .await?;
        Ok(rows.into_iter().map(invitation).collect())
    }

    /// Returns the link's token.
    pub async fn invite(&self, admin: bool) -> Result<String> {
        self.require_admin()?;
        self.issue_link(None, admin).await
    }

    /// Voids the password and any single sign-on, and signs the user out everywhere. Returns the token of a link that sets a new one.
    pub async fn reset_password(&self, user: UserId) -> Result<String> {
        self.require_other(user)?;
        let unusable = passwords::hash(&random_token()?).await?;
        let mut transaction = self.engine.database.begin(Durability::Flushed).await?;
        transaction
            .run(sql!(
                "UPDATE users SET password_hash = $2 WHERE id = $1",
                user,
                unusable
            ))
            .await?;
        transaction
            .run(sql!("DELETE FROM tokens WHERE user_id = $1", user))
            .await?;
        transaction
            .run(sql!("DELETE FROM identities WHERE user_id = $1", user))
            .await?;
        transaction
            .run(sql!("DELETE FROM invitations WHERE user_id = $1", user))
            .await?;
        transaction.commit().await?;
        self.engine.changes.announce_rights();
        self.issue_link(Some(user), false).await
    }

    async fn issue_link(&self, user: Option<UserId>, admin: bool) -> Result<String> {
        let token = random_token()?;
        let expires_at = now() + LINK_LIFETIME.as_millis() as i64;
        let insert = "INSERT INTO invitations (hash, id, user_id, admin, expires_at) VALUES ($1, $2, $3, $4, $5)";
        self.engine
            .database
            .run(sql!(
                insert,
                digest(&token),
                TokenId::random(),
                user,
                admin,
                expires_at
            ))
            .await?;
        self.audit(
            None,
            AuditAction::LinkIssued,
            &self.engine.user_name(user).await.unwrap_or_default(),
        )
        .await;
        self.engine.changes.announce(Topic::People);
        Ok(token)
    }

    pub async fn withdraw_invitation(&self, invitation: TokenId) -> Result<()> {
        self.require_admin()?;
        self.engine
            .database
            .run(sql!("DELETE FROM invitations WHERE id = $1", invitation))
            .await?;
        self.engine.changes.announce(Topic::People);
        Ok(())
    }

    /// A disabled user is signed out, and their chats and schedules stop.
    pub async fn disable_user(&self, user: UserId, disabled: bool) -> Result<()> {
        self.require_other(user)?;
        let name = self
            .engine
            .user_name(Some(user))
            .await
            .ok_or(Problem::NotFound)?;
        self.engine
            .database
            .run(sql!(
                "UPDATE users SET disabled = $2 WHERE id = $1",
                user,
                disabled
            ))
            .await?;
        self.audit(
            None,
            if disabled {
                AuditAction::UserDisabled
            } else {
                AuditAction::UserEnabled
            },
            &name,
        )
        .await;
        self.engine.changes.announce(Topic::People);
        if disabled {
            self.engine
                .database
                .run(sql!("DELETE FROM tokens WHERE user_id = $1", user))
                .await?;
            self.engine.changes.announce_rights();
            self.engine.terminals.close_for(|_, owner| owner == user);
            self.engine.stop_chats_of(user, None).await?;
        }
        Ok(())
    }

    /// Administrators cannot act on their own account, so that one administrator always remains.
    fn require_other(&self, user: UserId) -> Result<()> {
        self.require_admin()?;
        if user == self.user.id {
            Err(Problem::OwnAccount)
        } else {
            Ok(())
        }
    }

    /// Signs out the caller's other browsers.
    pub async fn change_password(&self, current: String, new: String) -> Result<()> {
        let engine = &self.engine;
        let id = self.user.id;
        let counter = id.to_string();
        let peer = Ipv4Addr::UNSPECIFIED.into();
        engine.throttle.attempt(&counter, peer)?;
        let (hash,) = engine
            .database
            .one(sql!("SELECT password_hash FROM users WHERE id = $1", id))
            .await?;
        if !passwords::verify(&current, Some(hash)).await? {
            return Err(Problem::WrongPassword);
        }
        engine.throttle.succeeded(&counter, peer);
        let hash = passwords::hash(&new).await?;
        let mut transaction = engine.database.begin(Durability::Flushed).await?;
        transaction
            .run(sql!(
                "UPDATE users SET password_hash = $2 WHERE id = $1",
                id,
                hash
            ))
            .await?;
        transaction
            .run(sql!(
                "DELETE FROM tokens WHERE user_id = $1 AND name IS NULL AND hash <> $2",
                id,
                self.token_hash
            ))
            .await?;
        transaction.commit().await?;
        engine.changes.announce_rights();
        self.audit(None, AuditAction::PasswordChanged, "").await;
        Ok(())
    }
}

impl Engine {
    pub async fn invitation(&self, token: &str) -> Result<Invitation> {
        let row = self
            .database
            .optional(sql!(
                select_invitations!("AND hash = $2"),
                now(),
                digest(token.trim())
            ))
            .await?;
        row.map(invitation).ok_or(Problem::LinkInvalid)
    }

    /// Follows an invitation or a reset link, for which `name` is ignored. Returns a login token.
    pub async fn join(&self, token: &str, name: &str, password: &str) -> Result<String> {
        let invitation = self.invitation(token).await?;
        let (resets,): (Option<Id<UserId>>,) = self
            .database
            .one(sql!(
                "SELECT user_id FROM invitations WHERE id = $1",
                invitation.id
            ))
            .await?;
        let action = match resets {
            Some(_) => AuditAction::PasswordChanged,
            None => AuditAction::UserJoined,
        };
        let (user, save) = match resets {
            Some(Id(user)) => {
                let hash = passwords::hash(password).await?;
                let update = "UPDATE users SET password_hash = $2 WHERE id = $1";
                (user, sql!(update, user, hash))
            }
            None => new_user(name, password, invitation.admin).await?,
        };
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        if transaction
            .run(sql!("DELETE FROM invitations WHERE id = $1", invitation.id))
            .await?
            == 0
        {
            return Err(Problem::LinkInvalid);
        }
        transaction.run(save).await?;
        transaction.commit().await?;
        self.audit(Some(user), None, action, "").await;
        self.changes.announce(Topic::People);
        issue_token(&self.database, user, None).await
    }

    pub(crate) async fn user_name(&self, user: Option<UserId>) -> Option<String> {
        let (name,) = self
            .database
            .one(sql!("SELECT name FROM users WHERE id = $1", user?))
            .await
            .ok()?;
        Some(name)
    }
}
