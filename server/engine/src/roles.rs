use berth_model::{Field, Problem, Role, RoleId, Topic, limits, validate};

use crate::{Caller, Result, database::Id};

impl Caller {
    pub async fn roles(&self) -> Result<Vec<Role>> {
        let query = sql!(
            "SELECT id, name, instructions FROM roles WHERE user_id = $1 ORDER BY name",
            self.user.id
        );
        let rows: Vec<(Id<RoleId>, String, String)> = self.engine.database.all(query).await?;
        Ok(rows
            .into_iter()
            .map(|(Id(id), name, instructions)| Role {
                id,
                name,
                instructions,
            })
            .collect())
    }

    pub async fn save_role(&self, role: Role) -> Result<()> {
        let name = validate::name(&role.name)?;
        let instructions = role.instructions.trim().replace("\r\n", "\n");
        validate::within(
            &instructions,
            limits::INSTRUCTIONS_CHARS,
            Field::Instructions,
        )?;
        if instructions.is_empty() {
            return Err(Problem::Empty(Field::Instructions));
        }
        if instructions.contains('\0') {
            return Err(Problem::Malformed(Field::Instructions));
        }
        if self
            .roles()
            .await?
            .iter()
            .any(|other| other.id != role.id && other.name.to_lowercase() == name.to_lowercase())
        {
            return Err(Problem::NameTaken);
        }
        let save = "INSERT INTO roles (id, user_id, name, instructions) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (id) DO UPDATE SET name = $3, instructions = $4 WHERE roles.user_id = $2";
        if self
            .engine
            .database
            .run(sql!(save, role.id, self.user.id, name, instructions))
            .await?
            == 0
        {
            return Err(Problem::NotFound);
        }
        self.engine.changes.announce(Topic::Preferences);
        Ok(())
    }

    pub async fn delete_role(&self, role: RoleId) -> Result<()> {
        self.engine
            .database
            .run(sql!(
                "DELETE FROM roles WHERE id = $1 AND user_id = $2",
                role,
                self.user.id
            ))
            .await?;
        self.engine.changes.announce(Topic::Preferences);
        Ok(())
    }
}
