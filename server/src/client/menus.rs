//! The composer's menus: access mode, model and reasoning level.

use anyhow::{Context, Result};
use berth_app::api;
use berth_model::{Access, Catalog, Choices, ModelOption};

use super::{
    arguments::Target,
    conversation::Conversation,
    names::{self, Named},
};

impl Conversation {
    /// Checks all the flags before it applies one.
    pub async fn choose(&mut self, target: &Target) -> Result<()> {
        let mut wanted = Choices::default();
        if target.model.is_some() || target.reasoning.is_some() {
            let catalog = self.catalog().await?;
            let model = match &target.model {
                Some(name) => names::find(&catalog.models, name)?,
                None => model_of(&catalog, &self.state.choices)?,
            };
            if let Some(level) = &target.reasoning {
                wanted.effort = Some(names::find(&model.efforts, level)?.id);
            }
            wanted.model = target.model.as_ref().map(|_| model.id);
        }
        if let Some(access) = target.access {
            self.set_access(access).await?;
        }
        if let Some(model) = wanted.model {
            self.set_model(model).await?;
        }
        match wanted.effort {
            Some(effort) if self.exists => self.set_effort(effort).await?,
            Some(effort) => self.state.choices.effort = Some(effort),
            None => {}
        }
        Ok(())
    }

    /// Each menu sets what is `wanted`, or with no such word lists the choices. It returns what to print.
    pub async fn mode_menu(&mut self, wanted: &str) -> Result<String> {
        if !wanted.is_empty() {
            self.set_access(names::find_access(wanted)?).await?;
        }
        let access = self.current_state().await?.choices.access;
        Ok(menu("Mode", access.name(), &Access::ALL, wanted))
    }

    pub async fn model_menu(&mut self, wanted: &str) -> Result<String> {
        let catalog = self.catalog().await?;
        if !wanted.is_empty() {
            self.set_model(names::find(&catalog.models, wanted)?.id)
                .await?;
        }
        let choices = self.current_state().await?.choices;
        let model = catalog.model(choices.model.as_deref());
        let name = model.map(|it| &it.name).or(choices.model.as_ref());
        Ok(menu(
            "Model",
            name.map_or("Auto", String::as_str),
            &catalog.models,
            wanted,
        ))
    }

    pub async fn reasoning_menu(&mut self, wanted: &str) -> Result<String> {
        let mut choices = self.current_state().await?.choices;
        let model = model_of(&self.catalog().await?, &choices)?;
        if model.efforts.is_empty() {
            return Ok(format!("{} has no reasoning levels.", model.name));
        }
        if !wanted.is_empty() {
            let level = names::find(&model.efforts, wanted)?;
            self.remember_level(&model, level.id).await?;
            return Ok(format!("Reasoning: {}", level.name));
        }
        if !self.exists {
            choices.starting_effort = model.remembered_effort.clone();
        }
        let level = model.effort_for(&choices);
        let mut name = level.map_or("choose a level", |it| &it.name).to_owned();
        let remembered = model
            .remembered_effort
            .as_ref()
            .and_then(|id| model.effort(id));
        if let Some(other) = remembered.filter(|it| Some(*it) != level) {
            name += &format!(" in this chat, {} in new ones", other.name);
        }
        Ok(menu("Reasoning", &name, &model.efforts, wanted))
    }

    async fn remember_level(&mut self, model: &ModelOption, effort: String) -> Result<()> {
        if self.exists {
            return self.set_effort(effort).await;
        }
        // The chat will start at the stored level, which a page may change again until then.
        self.state.choices.effort = None;
        let arguments = api::remember_effort::with(self.agent.clone(), model.id.clone(), effort);
        self.server.call(arguments).await
    }

    async fn set_access(&mut self, access: Access) -> Result<()> {
        if self.exists {
            let call = api::set_access::with(self.id, access);
            return self.server.call(call).await;
        }
        self.state.choices.access = access;
        Ok(())
    }

    async fn set_model(&mut self, model: String) -> Result<()> {
        if self.exists {
            return self.server.call(api::set_model::with(self.id, model)).await;
        }
        self.state.choices.model = Some(model);
        Ok(())
    }

    async fn set_effort(&self, effort: String) -> Result<()> {
        let call = api::set_effort::with(self.id, effort);
        self.server.call(call).await
    }

    /// An agent that has never run is started to ask it.
    async fn catalog(&self) -> Result<Catalog> {
        let known = api::catalog::with(self.bot.id, self.agent.clone(), None);
        let known = self.server.call(known).await?;
        if !known.models.is_empty() {
            return Ok(known);
        }
        let refresh = api::refresh_catalog::with(self.bot.id, self.agent.clone());
        self.server.call(refresh).await
    }
}

fn model_of(catalog: &Catalog, choices: &Choices) -> Result<ModelOption> {
    let model = catalog.model(choices.model.as_deref()).cloned();
    model.context("Reasoning levels belong to a model. Choose one first.")
}

fn menu(label: &str, current: &str, choices: &[impl Named], wanted: &str) -> String {
    match wanted {
        "" => format!("{label}: {current}{}", names::listed(choices)),
        _ => format!("{label}: {current}"),
    }
}
