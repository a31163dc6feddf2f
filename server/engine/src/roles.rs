//! A user's own sets of instructions, to begin a chat with.

use std::sync::Arc;

use berth_model::{Field, Problem, Role, RoleId, Topic, limits, validate};
use sqlx::FromRow;

use crate::{
    Result,
    accounts::Login,
    changes::Changes,
    database::{Database, Id},
    edits,
};

owner! {
    Roles
    needs { database: Database, changes: Arc<Changes> }
    keeps { editing: tokio::sync::Mutex<()> }
}

#[derive(FromRow)]
struct RoleRow {
    id: Id<RoleId>,
    name: String,
    instructions: String,
}

impl Roles {
    pub async fn list(&self, login: &Login) -> Result<Vec<Role>> {
        let query = "SELECT id, name, instructions FROM roles WHERE user_id = $1 ORDER BY name";
        let role = |row: RoleRow| Role {
            id: row.id.0,
            name: row.name,
            instructions: row.instructions,
        };
        self.database.map(sql!(query, login.user().id), role).await
    }

    /// `None` is Standard, which has no instructions.
    pub async fn find(&self, login: &Login, id: Option<RoleId>) -> Result<Option<Role>> {
        let Some(id) = id else { return Ok(None) };
        let role = self.list(login).await?.into_iter().find(|it| it.id == id);
        role.ok_or(Problem::NotFound).map(Some)
    }

    pub async fn save(&self, login: &Login, role: Role, before: Option<Role>) -> Result<()> {
        let _editing = self.editing.lock().await;
        let saved = self
            .list(login)
            .await?
            .into_iter()
            .find(|it| it.id == role.id);
        let role = edits::merged(before, role, saved.as_ref())?;
        let name = validate::name(&role.name)?;
        let instructions = role.instructions.trim().replace("\r\n", "\n");
        let field = Field::Instructions;
        validate::within(&instructions, limits::INSTRUCTIONS_CHARS, field)?;
        if instructions.is_empty() {
            return Err(Problem::Empty(field));
        }
        if instructions.contains('\0') {
            return Err(Problem::Malformed(field));
        }
        let has_name =
            |it: &Role| it.id != role.id && it.name.to_lowercase() == name.to_lowercase();
        if self.list(login).await?.iter().any(has_name) {
            return Err(Problem::NameTaken);
        }
        let save = "INSERT INTO roles (id, user_id, name, instructions) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (id) DO UPDATE SET name = $3, instructions = $4 WHERE roles.user_id = $2";
        let save = sql!(save, role.id, login.user().id, name, instructions);
        self.database.run_on_row(save).await?;
        self.changes.announce(Topic::Preferences);
        Ok(())
    }

    pub async fn delete(&self, login: &Login, role: RoleId) -> Result<()> {
        let delete = "DELETE FROM roles WHERE id = $1 AND user_id = $2";
        let delete = sql!(delete, role, login.user().id);
        self.database.run(delete).await?;
        self.changes.announce(Topic::Preferences);
        Ok(())
    }
}
