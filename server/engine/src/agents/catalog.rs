//! What each agent was last seen to offer, so that menus need no running agent.

use berth_acp::Agent;
use berth_model::{
    AgentId, BotId, Catalog, Command, Field, ModelNote, Problem, ProjectId, Topic, UserId, limits,
    validate,
};

use super::LiveAgent;
use crate::{Caller, Engine, Result, database::Json};

impl Caller {
    pub async fn catalog(&self, bot: BotId, agent: AgentId) -> Result<Catalog> {
        self.visit(bot).await?;
        let mut catalog = self.engine.catalog(bot, &agent, self.user.id).await?;
        let query = sql!(
            "SELECT model, effort FROM remembered_efforts WHERE user_id = $1 AND agent = $2",
            self.user.id,
            agent
        );
        for (id, effort) in self.engine.database.all::<(String, String)>(query).await? {
            if let Some(model) = catalog
                .models
                .iter_mut()
                .find(|model| model.id == id && model.effort(&effort).is_some())
            {
                model.remembered_effort = Some(effort);
            }
        }
        Ok(catalog)
    }

    pub async fn commands(
        &self,
        bot: BotId,
        agent: AgentId,
        project: ProjectId,
    ) -> Result<Vec<Command>> {
        self.visit(bot).await?;
        let query = "SELECT commands FROM commands WHERE bot_id = $1 AND agent = $2 AND project_id IN ($3, '') ORDER BY project_id DESC";
        let row: Option<(Json<_>,)> = self
            .engine
            .database
            .optional(sql!(query, bot, agent, project))
            .await?;
        Ok(row.map(|(Json(commands),)| commands).unwrap_or_default())
    }

    pub async fn remember_effort(
        &self,
        agent: AgentId,
        model: String,
        effort: String,
    ) -> Result<()> {
        for id in [agent.as_str(), &model, &effort] {
            validate::within(id, limits::ID_CHARS, Field::Request)?;
        }
        let save =
            "INSERT INTO remembered_efforts (user_id, agent, model, effort) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (user_id, agent, model) DO UPDATE SET effort = $4";
        self.engine
            .database
            .run(sql!(save, self.user.id, agent, model, effort))
            .await?;
        self.engine.changes.announce(Topic::Preferences);
        Ok(())
    }
}

impl Engine {
    /// With the notes of Settings → Models.
    pub(crate) async fn catalog(
        &self,
        bot: BotId,
        agent: &AgentId,
        user: UserId,
    ) -> Result<Catalog> {
        if agent.is_built_in() {
            return self.built_in_catalog(user).await;
        }
        let (mut catalog, _) = self.stored_catalog(bot, agent).await?;
        for (Json(note),) in self
            .database
            .all::<(Json<ModelNote>,)>(sql!("SELECT note FROM model_notes WHERE agent = $1", agent))
            .await?
        {
            if let Some(model) = catalog
                .models
                .iter_mut()
                .find(|model| model.id == note.model)
            {
                (model.multiplier, model.takes_images) = (note.multiplier, note.takes_images);
            }
        }
        Ok(catalog)
    }

    async fn stored_catalog(&self, bot: BotId, agent: &AgentId) -> Result<(Catalog, String)> {
        let query = sql!(
            "SELECT catalog, surveyed_with FROM catalogs WHERE bot_id = $1 AND agent = $2",
            bot,
            agent
        );
        Ok(self
            .database
            .optional(query)
            .await?
            .map(|(Json(catalog), surveyed_with)| (catalog, surveyed_with))
            .unwrap_or_default())
    }

    async fn store_catalog(
        &self,
        bot: BotId,
        agent: &AgentId,
        catalog: &Catalog,
        surveyed_with: &str,
    ) -> Result<()> {
        let save =
            "INSERT INTO catalogs (bot_id, agent, catalog, surveyed_with) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (bot_id, agent) DO UPDATE SET catalog = $3, surveyed_with = $4";
        self.database
            .run(sql!(save, bot, agent, Json(catalog), surveyed_with))
            .await?;
        self.changes.announce(Topic::Agents(bot));
        Ok(())
    }

    pub(super) async fn save_survey(&self, live: &LiveAgent, catalog: &Catalog) -> Result<()> {
        self.store_catalog(live.setup.bot, &live.setup.id, catalog, &survey_basis(live))
            .await
    }

    /// Surveys a fresh session if the adapter or the setup has changed since the last survey.
    pub(crate) async fn survey_if_due(&self, live: &LiveAgent) -> Result<()> {
        if live.opened.resumed
            || live.setup.id.is_built_in()
            || self.stored_catalog(live.setup.bot, &live.setup.id).await?.1 == survey_basis(live)
        {
            return Ok(());
        }
        self.save_survey(
            live,
            &live.agent.survey().await.map_err(Problem::AgentFailed)?,
        )
        .await
    }

    /// A running session knows the levels of its current model only.
    pub(crate) async fn update_catalog(
        &self,
        bot: BotId,
        id: &AgentId,
        agent: &Agent,
    ) -> Result<()> {
        if id.is_built_in() {
            return Ok(());
        }
        let (stored, surveyed_with) = self.stored_catalog(bot, id).await?;
        let (mut catalog, current) = (agent.offer(), agent.current_model());
        for model in &mut catalog.models {
            match stored.model(Some(&model.id)) {
                Some(known)
                    if Some(&model.id) != current.as_ref() || known.efforts == model.efforts =>
                {
                    (model.efforts, model.default_effort) =
                        (known.efforts.clone(), known.default_effort.clone());
                }
                _ => {}
            }
        }
        catalog.default_model = stored
            .default_model
            .clone()
            .filter(|id| catalog.model(Some(id)).is_some())
            .or(catalog.default_model);
        // A Read-only session hides the plan mode.
        catalog.can_plan |= stored.can_plan;
        if catalog == stored {
            Ok(())
        } else {
            self.store_catalog(bot, id, &catalog, &surveyed_with).await
        }
    }

    pub(crate) async fn save_commands(
        &self,
        bot: BotId,
        agent: &AgentId,
        project: Option<ProjectId>,
        commands: &[Command],
    ) -> Result<()> {
        let project = project
            .map(|project| project.to_string())
            .unwrap_or_default();
        let save = "INSERT INTO commands (bot_id, agent, project_id, commands) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (bot_id, agent, project_id) DO UPDATE SET commands = $4 WHERE commands.commands <> $4";
        if self
            .database
            .run(sql!(save, bot, agent, project, Json(commands)))
            .await?
            > 0
        {
            self.changes.announce(Topic::Agents(bot));
        }
        Ok(())
    }
}

fn survey_basis(live: &LiveAgent) -> String {
    format!(
        "{} {:?} {}",
        live.version(),
        live.setup.stored.mode,
        live.setup.stored.revision
    )
}
