use serde::{Deserialize, Serialize};

use crate::{AgentId, Choices};

/// What an agent offers, as last seen. It is empty until the agent has run once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Catalog {
    pub models: Vec<ModelOption>,
    /// The model that runs when none is chosen.
    pub default_model: Option<String>,
    pub takes_images: bool,
    pub can_plan: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelOption {
    pub id: String,
    pub name: String,
    pub description: String,
    /// Reasoning levels from least to most. Empty for a model that does not reason.
    pub efforts: Vec<Choice>,
    pub default_effort: Option<String>,
    /// The caller's last choice for this model.
    pub remembered_effort: Option<String>,
    /// From Settings → Models, like `takes_images`: agents report neither.
    pub multiplier: Option<f64>,
    pub takes_images: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub id: String,
    pub name: String,
    pub description: String,
}

/// A slash command of the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub name: String,
    pub description: String,
}

/// A row of Settings → Models.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelNote {
    pub agent: AgentId,
    pub agent_name: String,
    pub model: String,
    pub model_name: String,
    pub multiplier: Option<f64>,
    pub takes_images: Option<bool>,
}

impl Catalog {
    /// The chosen model, or the default one.
    pub fn model(&self, chosen: Option<&str>) -> Option<&ModelOption> {
        let id = chosen.or(self.default_model.as_deref())?;
        self.models.iter().find(|model| model.id == id)
    }

    /// The one that a person means: by its id or its name, or by a part that only it has.
    pub fn find_model(&self, typed: &str) -> Option<&ModelOption> {
        let typed = typed.to_lowercase();
        let names = |model: &ModelOption| [model.id.to_lowercase(), model.name.to_lowercase()];
        let exact = self.models.iter().find(|it| names(it).contains(&typed));
        let has_part = |it: &&ModelOption| names(it).iter().any(|name| name.contains(&typed));
        let mut partly = self.models.iter().filter(has_part);
        exact.or(partly.next().filter(|_| partly.next().is_none()))
    }
}

impl ModelOption {
    pub fn effort(&self, id: &str) -> Option<&Choice> {
        self.efforts.iter().find(|effort| effort.id == id)
    }

    /// The level that a chat with these choices runs at. `None` on a model that reasons means
    /// that the chosen level is not offered, and the user has to choose again.
    pub fn effort_for(&self, choices: &Choices) -> Option<&Choice> {
        match &choices.effort {
            Some(chosen) => self.effort(chosen),
            None => [&choices.starting_effort, &self.default_effort]
                .into_iter()
                .find_map(|id| self.effort(id.as_deref()?))
                .or(self.efforts.first()),
        }
    }

    /// The level one step up or down from `from`, or `None` at that end.
    pub fn step_effort(&self, from: &str, up: bool) -> Option<&Choice> {
        let place = self.efforts.iter().position(|effort| effort.id == from)?;
        self.efforts
            .get(place.checked_add_signed(if up { 1 } else { -1 })?)
    }

    /// Such as `x3`. The ordinary cost is not worth a label.
    pub fn cost_label(&self) -> Option<String> {
        self.multiplier
            .filter(|cost| *cost != 1.0)
            .map(|cost| format!("x{cost}"))
    }
}
