//! A project's environment: what its repository proposes, and the set-up of its folder and worktrees.

mod briefing;
mod look;
mod runs;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use berth_model::{
    Field, Problem, ProjectId, ProjectSource, ProjectState, Proposal, Recipe, limits,
    review::Place, validate,
};
use runs::Active;

use crate::{
    Result, addresses,
    bots::{Bots, ManagedBot, MemberBot},
    changes::Changes,
    database::Database,
    failure::empty_if_gone,
    keyed_locks::KeyedLocks,
    projects::Projects,
    review::Review,
    tasks::Tasks,
    tools::Tools,
    workspaces::Workspaces,
};

const MOST_TOOLS: usize = 50;

owner! {
    Environments
    needs {
        database: Database, changes: Arc<Changes>, tasks: Tasks, bots: Arc<Bots>, workspaces: Arc<Workspaces>,
        tools: Arc<Tools>, projects: Arc<Projects>, review: Arc<Review>,
    }
    keeps {
        active: Mutex<HashMap<Place, Arc<Active>>>,
        /// Held while it is decided whether a folder's set-up starts.
        starting: KeyedLocks<Place>,
    }
}

impl Environments {
    /// Only reads files.
    pub async fn proposal(&self, bot: &MemberBot, place: Place) -> Result<Proposal> {
        empty_if_gone(self.propose(bot, place).await)
    }

    async fn propose(&self, bot: &MemberBot, place: Place) -> Result<Proposal> {
        let project = self.projects.get(bot.id, place.project).await?;
        if project.state != ProjectState::Ready || self.workspaces.backend().await.is_err() {
            return Ok(Proposal::default());
        }
        let mut proposal = berth_detect::propose(&self.read_files(bot.id, &place).await?);
        let Recipe {
            script, variables, ..
        } = &mut proposal.recipe;
        // The `.venv` of a host's folder is the person's, and runs on the host's Python.
        if matches!(project.source, ProjectSource::Host { .. }) && script.contains(Recipe::VENV) {
            variables.retain(|(name, _)| name != Recipe::VENV);
            variables.push((Recipe::VENV.into(), ".berth/venv".into()));
        }
        proposal.is_new = proposal.recipe.has_work()
            && project.recipe.as_ref() != Some(&proposal.recipe)
            && !self.projects.has_seen(project.id, &proposal.recipe).await?;
        Ok(proposal)
    }

    /// Saves exactly the recipe that the owner saw, and runs it in this folder with public hosts open.
    pub async fn approve(
        self: &Arc<Self>,
        bot: &ManagedBot,
        place: Place,
        proposed: Recipe,
        recipe: Recipe,
    ) -> Result<()> {
        let recipe = clean(recipe)?;
        if self.projects.get(bot.id, place.project).await?.state != ProjectState::Ready {
            return Err(Problem::ProjectNotReady);
        }
        self.workspaces.backend().await?;
        self.projects.launch_at(bot.id, &place).await?;
        let _starting = self.starting.lock(place.clone()).await;
        self.cancel_where(|_, running| *running == place).await;
        (self
            .projects
            .save_recipe(bot.id, place.project, &proposed, Some(&recipe)))
        .await?;
        self.start(bot.id, place, true).await.map(drop)
    }

    pub async fn decline(
        &self,
        bot: &ManagedBot,
        project: ProjectId,
        proposed: Recipe,
    ) -> Result<()> {
        self.projects.get(bot.id, project).await?;
        self.projects
            .save_recipe(bot.id, project, &proposed, None)
            .await
    }
}

fn clean(recipe: Recipe) -> Result<Recipe> {
    let text = |text: &str, field| {
        validate::within(text, limits::VALUE_CHARS, field)?;
        let text = text.replace("\r\n", "\n");
        match text.contains('\0') {
            true => Err(Problem::Malformed(field)),
            false => Ok(text.trim_start_matches('\u{feff}').trim().to_owned()),
        }
    };
    let mut tools = Vec::new();
    for line in recipe.tools.iter().flat_map(|line| line.split(['\n', ','])) {
        let line = validate::value(line, Field::Tool)?;
        // A line has one tool and its version apart, or several with theirs joined.
        let words = match line.contains('@') {
            true => Vec::from_iter(line.split_whitespace()),
            false => Vec::from_iter((!line.is_empty()).then_some(line)),
        };
        for tool in words.into_iter().map(berth_detect::tools::clean) {
            let tool = tool.ok_or(Problem::Malformed(Field::Tool))?;
            if !tools.contains(&tool) {
                tools.push(tool);
            }
            if tools.len() > MOST_TOOLS {
                return Err(Problem::TooLong {
                    field: Field::Tool,
                    limit: MOST_TOOLS,
                });
            }
        }
    }
    addresses::check_list_length(recipe.variables.len(), Field::Variable)?;
    let variable = |(name, value): &(String, String)| {
        Ok((
            validate::variable_name(name)?.to_owned(),
            text(value, Field::Value)?,
        ))
    };
    let variables: Vec<_> = recipe
        .variables
        .iter()
        .map(variable)
        .collect::<Result<_>>()?;
    text(
        &String::from_iter(variables.iter().map(|it| &*it.1)),
        Field::Value,
    )?;
    Ok(Recipe {
        tools,
        script: text(&recipe.script, Field::Script)?,
        check: text(&recipe.check, Field::Command)?,
        variables,
    })
}
