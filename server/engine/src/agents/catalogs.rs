//! What each agent was last seen to offer, so that menus need no running agent, and what people have noted of it.

mod last_choices;

use std::sync::Arc;

use berth_model::{
    AgentId, BotId, Catalog, ChatSummary, Choice, Command, ConnectedModel, Field, ModelNote,
    ModelOption, Problem, ProjectId, Topic, UserId, limits, validate,
};
use sqlx::FromRow;

use super::{LiveAgent, Setup, Setups};
use crate::{
    Result,
    accounts::{Admin, Login},
    bots::{Bots, MemberBot},
    changes::Changes,
    database::{Database, Json},
    edits,
    models::{Models, check_multiplier},
    projects::Projects,
};

owner! {
    Catalogs
    needs { database: Database, changes: Arc<Changes>, bots: Arc<Bots>, models: Arc<Models>, setups: Arc<Setups>, projects: Arc<Projects> }
}

#[derive(Default, FromRow)]
struct CatalogRow {
    catalog: Json<Catalog>,
    /// The adapter's version and the setup that every model was looked at with.
    surveyed_with: String,
}

#[derive(FromRow)]
struct EffortRow {
    model: String,
    effort: String,
}

impl Catalogs {
    /// With the levels that this member chose last.
    pub async fn for_member(
        &self,
        bot: &MemberBot,
        agent: &AgentId,
        in_discussion: bool,
    ) -> Result<Catalog> {
        let user = bot.user().id;
        let mut catalog = self
            .get(bot.id, agent, (!in_discussion).then_some(user))
            .await?;
        let query =
            "SELECT model, effort FROM remembered_efforts WHERE user_id = $1 AND agent = $2";
        for row in (self.database.all::<EffortRow>(sql!(query, user, agent))).await? {
            let model = catalog.models.iter_mut().find(|it| it.id == row.model);
            if let Some(model) = model.filter(|model| model.effort(&row.effort).is_some()) {
                model.remembered_effort = Some(row.effort);
            }
        }
        Ok(catalog)
    }

    pub async fn of_chat(&self, chat: &ChatSummary, models_of: Option<UserId>) -> Result<Catalog> {
        self.get(chat.bot, &chat.agent, models_of).await
    }

    /// With the notes of Settings → Models. `user` is the one whose connected models count.
    async fn get(&self, bot: BotId, agent: &AgentId, user: Option<UserId>) -> Result<Catalog> {
        if berth_acp::profile(agent).traits.uses_connected_models {
            return Ok(catalog_of(self.models.available_to(user).await?));
        }
        let mut catalog = self.stored(bot, agent).await?.catalog.0;
        let query = sql!("SELECT note FROM model_notes WHERE agent = $1", agent);
        for note in self.database.json_column::<ModelNote>(query).await? {
            if let Some(model) = catalog.models.iter_mut().find(|it| it.id == note.model) {
                model.multiplier = note.multiplier;
                model.takes_images = note.takes_images;
            }
        }
        Ok(catalog)
    }

    async fn stored(&self, bot: BotId, agent: &AgentId) -> Result<CatalogRow> {
        let query = "SELECT catalog, surveyed_with FROM catalogs WHERE bot_id = $1 AND agent = $2";
        let row = self.database.optional(sql!(query, bot, agent)).await?;
        Ok(row.unwrap_or_default())
    }

    async fn store(&self, setup: &Setup, catalog: &Catalog, surveyed_with: &str) -> Result<()> {
        if setup.is_trial {
            return Ok(());
        }
        let save =
            "INSERT INTO catalogs (bot_id, agent, catalog, surveyed_with) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (bot_id, agent) DO UPDATE SET catalog = $3, surveyed_with = $4";
        let save = sql!(save, setup.bot, setup.id, Json(catalog), surveyed_with);
        self.database.run(save).await?;
        self.changes.announce(Topic::Agents(setup.bot));
        Ok(())
    }

    /// Tries each of the agent's models, and stores what they offer.
    pub(super) async fn survey(&self, live: &LiveAgent) -> Result<Catalog> {
        let catalog = live.agent.survey().await.map_err(Problem::AgentFailed)?;
        self.store(&live.setup, &catalog, &survey_basis(live))
            .await?;
        Ok(catalog)
    }

    /// Surveys a fresh session if the adapter or the setup has changed since the last survey.
    pub async fn survey_if_due(&self, live: &LiveAgent) -> Result<()> {
        let Setup { bot, id, .. } = &live.setup;
        if !live.opened.resumed
            && has_own_models(&live.setup)
            && self.stored(*bot, id).await?.surveyed_with != survey_basis(live)
        {
            self.survey(live).await?;
        }
        Ok(())
    }

    /// Takes in what a running session offers. It knows the levels of its current model only.
    pub async fn update(&self, live: &LiveAgent) -> Result<()> {
        if !has_own_models(&live.setup) {
            return Ok(());
        }
        let row = self.stored(live.setup.bot, &live.setup.id).await?;
        let stored = row.catalog.0;
        let mut catalog = live.agent.offer();
        let current = live.agent.current_model();
        for model in &mut catalog.models {
            if let Some(known) = stored.model(Some(&model.id))
                && (Some(&model.id) != current.as_ref() || known.efforts == model.efforts)
            {
                model.efforts = known.efforts.clone();
                model.default_effort = known.default_effort.clone();
            }
        }
        let default = (stored.default_model.clone()).filter(|id| catalog.model(Some(id)).is_some());
        catalog.default_model = default.or(catalog.default_model);
        // A Read-only session hides the plan mode.
        catalog.can_plan |= stored.can_plan;
        match catalog == stored {
            true => Ok(()),
            false => self.store(&live.setup, &catalog, &row.surveyed_with).await,
        }
    }

    /// Those that the agent had in this project, or else outside any.
    pub async fn commands(
        &self,
        bot: &MemberBot,
        agent: AgentId,
        project: ProjectId,
    ) -> Result<Vec<Command>> {
        let query = "SELECT commands FROM commands WHERE bot_id = $1 AND agent = $2 AND project_id IN ($3, '') ORDER BY project_id";
        let query = sql!(query, bot.id, agent, project);
        let mut lists = self.database.json_column(query).await?;
        Ok(lists.pop().unwrap_or_default())
    }

    pub async fn save_commands(
        &self,
        of: &Setup,
        project: Option<ProjectId>,
        commands: &[Command],
    ) -> Result<()> {
        let project = project.map(|it| it.to_string()).unwrap_or_default();
        let save = "INSERT INTO commands (bot_id, agent, project_id, commands) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (bot_id, agent, project_id) DO UPDATE SET commands = $4 WHERE commands.commands <> $4";
        let save = sql!(save, of.bot, of.id, project, Json(commands));
        if self.database.run(save).await? > 0 {
            self.changes.announce(Topic::Agents(of.bot));
        }
        Ok(())
    }

    pub(super) async fn forget_agent(&self, bot: BotId, agent: &AgentId) -> Result<()> {
        let catalogs = "DELETE FROM catalogs WHERE bot_id = $1 AND agent = $2";
        let commands = "DELETE FROM commands WHERE bot_id = $1 AND agent = $2";
        let statements = [sql!(catalogs, bot, agent), sql!(commands, bot, agent)];
        self.database.run_all(statements).await
    }

    pub(super) async fn forget_project(&self, project: ProjectId) -> Result<()> {
        let delete = sql!("DELETE FROM commands WHERE project_id = $1", project);
        self.database.run(delete).await.map(drop)
    }

    pub async fn remember_effort(
        &self,
        login: &Login,
        agent: &AgentId,
        model: &str,
        effort: &str,
    ) -> Result<()> {
        for id in [agent.as_str(), model, effort] {
            validate::within(id, limits::ID_CHARS, Field::Request)?;
        }
        let save =
            "INSERT INTO remembered_efforts (user_id, agent, model, effort) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (user_id, agent, model) DO UPDATE SET effort = $4";
        let save = sql!(save, login.user().id, agent, model, effort);
        self.database.run(save).await?;
        self.changes.announce(Topic::Preferences);
        Ok(())
    }

    /// One for each model of each agent of the user's bots, whether or not anything is noted.
    pub async fn model_notes(&self, login: &Login) -> Result<Vec<ModelNote>> {
        let mut notes: Vec<ModelNote> = Vec::new();
        for bot in self.bots.list(login).await? {
            let mut setups = self.setups.all(bot.id).await?;
            setups.retain(has_own_models);
            for setup in setups {
                let mut models = self
                    .get(bot.id, &setup.id, Some(login.user().id))
                    .await?
                    .models;
                models.retain(|it| {
                    !(notes.iter()).any(|note| note.agent == setup.id && note.model == it.id)
                });
                notes.extend(models.into_iter().map(|model| ModelNote {
                    agent: setup.id.clone(),
                    agent_name: setup.name().to_owned(),
                    model: model.id,
                    model_name: model.name,
                    multiplier: model.multiplier,
                    takes_images: model.takes_images,
                }));
            }
        }
        notes.sort_by(|one, other| one.agent_name.cmp(&other.agent_name));
        Ok(notes)
    }

    pub async fn save_model_note(
        &self,
        _: &Admin,
        note: ModelNote,
        before: Option<ModelNote>,
    ) -> Result<()> {
        let query = sql!(
            "SELECT note FROM model_notes WHERE agent = $1 AND model = $2",
            note.agent,
            note.model
        );
        let note = edits::merged(
            before,
            note,
            self.database.json_column(query).await?.first(),
        )?;
        check_multiplier(note.multiplier)?;
        let save = "INSERT INTO model_notes (agent, model, note) VALUES ($1, $2, $3) ON CONFLICT (agent, model) DO UPDATE SET note = $3";
        let save = sql!(save, note.agent, note.model, Json(&note));
        self.database.run(save).await?;
        self.changes.announce(Topic::Preferences);
        Ok(())
    }
}

pub fn has_own_models(setup: &Setup) -> bool {
    !setup.profile().traits.uses_connected_models
}

fn survey_basis(live: &LiveAgent) -> String {
    let stored = &live.setup.stored;
    format!("{} {:?} {}", live.version(), stored.mode, stored.revision)
}

fn catalog_of(connected: Vec<ConnectedModel>) -> Catalog {
    let level = |id: &String| {
        let (first, rest) = id.split_at(id.ceil_char_boundary(1));
        Choice {
            id: id.clone(),
            name: first.to_uppercase() + rest,
            description: String::new(),
        }
    };
    let option = |model: ConnectedModel| ModelOption {
        id: model.id.to_string(),
        description: Some(model.model)
            .filter(|it| *it != model.name)
            .unwrap_or_default(),
        name: model.name,
        efforts: model.efforts.iter().map(level).collect(),
        default_effort: model.default_effort,
        remembered_effort: None,
        multiplier: model.multiplier,
        takes_images: Some(model.takes_images),
    };
    let models: Vec<_> = connected.into_iter().map(option).collect();
    Catalog {
        default_model: models.first().map(|model| model.id.clone()),
        models,
        takes_images: true,
        can_plan: true,
    }
}
