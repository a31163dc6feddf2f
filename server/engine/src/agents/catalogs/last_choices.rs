//! The model and the access mode that a person last chose for a project.

use berth_model::{Access, AgentId, Field, LastChoices, ProjectId, limits, validate};
use serde_json::Value;

use super::Catalogs;
use crate::{Result, bots::MemberBot, database::Json};

impl Catalogs {
    pub async fn last_choices(&self, bot: &MemberBot, project: ProjectId) -> Result<LastChoices> {
        let query = "SELECT agent, choice FROM last_choices WHERE user_id = $1 AND project_id = $2";
        let rows: Vec<(String, Json<Value>)> = self
            .database
            .all(sql!(query, bot.user().id, project))
            .await?;
        let mut last = LastChoices::default();
        for (agent, Json(choice)) in rows {
            match (agent.is_empty(), choice) {
                (true, access) => last.access = serde_json::from_value::<Access>(access).ok(),
                (false, Value::String(model)) => last.models.push((AgentId(agent), model)),
                (false, _) => {}
            }
        }
        Ok(last)
    }

    /// What `chosen` leaves out stays as it is.
    pub async fn remember_choices(
        &self,
        bot: &MemberBot,
        project: ProjectId,
        chosen: LastChoices,
    ) -> Result<()> {
        self.projects.get(bot.id, project).await?;
        let save =
            "INSERT INTO last_choices (user_id, project_id, agent, choice) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (user_id, project_id, agent) DO UPDATE SET choice = $4";
        let user = bot.user().id;
        let mut saves = Vec::from_iter(
            chosen
                .access
                .map(|it| sql!(save, user, project, "", Json(it))),
        );
        for (agent, model) in chosen.models.iter().take(limits::LIST_ITEMS) {
            self.setups.get(bot.id, agent).await?;
            validate::within(model, limits::ID_CHARS, Field::Request)?;
            saves.push(sql!(save, user, project, agent, Json(model)));
        }
        self.database.run_all(saves).await
    }
}
