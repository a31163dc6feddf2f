//! The users, what administrators see and do about them, and what each changes of their own.

use std::{net::Ipv4Addr, sync::Arc};

use berth_model::{
    AuditAction, AuditArea, AuditRecord, Field, Person, Problem, Timestamp, Topic, User, UserId,
    review::Identity, validate,
};
use sqlx::FromRow;

use super::{Accounts, Admin, Login, SET_PASSWORD, invitations::void_links, passwords};
use crate::{
    Result,
    announcements::Announcement,
    database::{Flag, Id, Json},
};

#[derive(FromRow)]
pub(super) struct UserRow {
    id: Id<UserId>,
    name: String,
    admin: Flag,
    disabled: Flag,
}

impl UserRow {
    pub fn person(self) -> Person {
        let user = User {
            id: self.id.0,
            name: self.name,
            admin: self.admin.0,
        };
        let disabled = self.disabled.0;
        Person { user, disabled }
    }
}

impl Accounts {
    /// By name.
    pub async fn everyone(&self) -> Result<Vec<Person>> {
        let query = sql!("SELECT id, name, admin, disabled FROM users ORDER BY folded_name");
        self.database.map(query, UserRow::person).await
    }

    pub async fn name(&self, user: UserId) -> Result<String> {
        let query = sql!("SELECT name FROM users WHERE id = $1", user);
        self.database.value(query).await
    }

    pub async fn admins(&self) -> Result<Vec<UserId>> {
        let query = sql!("SELECT id FROM users WHERE admin = 1 AND disabled = 0");
        self.database.ids(query).await
    }

    pub async fn people(&self, _: &Admin) -> Result<Vec<Person>> {
        self.everyone().await
    }

    pub async fn audit_log(
        &self,
        _: &Admin,
        area: Option<AuditArea>,
        before: Option<Timestamp>,
    ) -> Result<Vec<AuditRecord>> {
        self.audit.page(area, before).await
    }

    pub async fn disable_user(
        self: &Arc<Self>,
        by: &Admin,
        user: UserId,
        disabled: bool,
    ) -> Result<()> {
        require_other(by, user)?;
        let name = self.name(user).await?;
        let update = sql!(
            "UPDATE users SET disabled = $2 WHERE id = $1",
            user,
            disabled
        );
        if disabled {
            let sign_out = sql!("DELETE FROM tokens WHERE user_id = $1", user);
            self.withdraw_access(user, None, vec![update, sign_out, void_links(user)])
                .await?;
        } else {
            self.database.run(update).await?;
        }
        let action = match disabled {
            true => AuditAction::UserDisabled,
            false => AuditAction::UserEnabled,
        };
        self.audit.record(by.actor(), action, &name).await;
        // An administrator's models come and go with them.
        self.changes.announce(Topic::Everything);
        Ok(())
    }

    /// Signs out the user's other browsers.
    pub async fn change_password(&self, login: &Login, current: &str, new: &str) -> Result<()> {
        let id = login.user().id;
        let counter = id.to_string();
        let peer = Ipv4Addr::UNSPECIFIED.into();
        self.throttle.attempt(&counter, peer)?;
        let query = sql!("SELECT password_hash FROM users WHERE id = $1", id);
        if !passwords::verify(current, Some(self.database.value(query).await?)).await? {
            return Err(Problem::WrongPassword);
        }
        self.throttle.succeeded(&counter, peer);
        let sign_out = "DELETE FROM tokens WHERE user_id = $1 AND name IS NULL AND hash <> $2";
        let statements = [
            sql!(SET_PASSWORD, id, passwords::hash(new).await?),
            sql!(sign_out, id, login.token_hash()),
        ];
        self.database.run_all(statements).await?;
        self.changes.announce_rights();
        self.audit
            .record(login.actor(), AuditAction::PasswordChanged, "")
            .await;
        Ok(())
    }

    pub async fn git_identity(&self, login: &Login) -> Result<Option<Identity>> {
        self.git_identity_of(login.user().id).await
    }

    pub async fn git_identity_of(&self, user: UserId) -> Result<Option<Identity>> {
        let query = "SELECT git_identity FROM users WHERE id = $1 AND git_identity IS NOT NULL";
        Ok(self.database.json_column(sql!(query, user)).await?.pop())
    }

    pub async fn save_git_identity(&self, login: &Login, identity: Identity) -> Result<()> {
        let email = validate::value(&identity.email, Field::Email)?.trim_matches(['<', '>']);
        let is_stray =
            |each: char| each.is_whitespace() || each.is_control() || "<>".contains(each);
        if email.is_empty() {
            return Err(Problem::Empty(Field::Email));
        }
        if !email.contains('@') || email.contains(is_stray) {
            return Err(Problem::Malformed(Field::Email));
        }
        let identity = Identity {
            name: validate::name(&identity.name)?,
            email: email.to_owned(),
        };
        let update = "UPDATE users SET git_identity = $2 WHERE id = $1";
        let update = sql!(update, login.user().id, Json(identity));
        self.database.run(update).await?;
        self.changes.announce(Topic::Preferences);
        let changed = Announcement::PersonChanged(login.user().id);
        self.announcer.announce(changed).await
    }
}

/// Administrators cannot act on their own account, so that one administrator always remains.
pub(super) fn require_other(admin: &Admin, user: UserId) -> Result<()> {
    (user != admin.user().id)
        .then_some(())
        .ok_or(Problem::OwnAccount)
}
