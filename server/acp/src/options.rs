//! A session's mode, model and effort, found by category and never by id.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    SessionConfigValueId, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use agent_client_protocol::{JsonRpcMessage, UntypedMessage};
use berth_model::{Access, Catalog, Choice, ModelOption};
use serde_json::{Value, json};

use crate::profiles::Dialect;

const PLAN: &str = "plan";
/// Well-known names of a mode that asks before edits and commands, the surest first.
const ASKING: [&str; 6] = ["default", "manual", "approve", "read-only", "build", "ask"];
/// Parts of the names of modes that act unasked.
const UNASKED: [&str; 7] = [
    "auto", "accept", "bypass", "yolo", "full", "write", "danger",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Category {
    Mode,
    /// Codex's switch for planning.
    Collaboration,
    Model,
    Effort,
}

pub struct Options {
    dialect: &'static Dialect,
    selectors: HashMap<Category, Selector>,
    starting_mode: Option<String>,
    default_model: Option<String>,
    /// The effort that the agent gave each model before Berth set any.
    own_efforts: HashMap<Option<String>, String>,
    /// What Berth is setting just now.
    changing: Option<Category>,
}

#[derive(Clone, PartialEq)]
struct Selector {
    /// `None` for the `modes` and `models` fields, which came before config options.
    id: Option<String>,
    current: String,
    choices: Vec<Choice>,
}

impl Options {
    pub fn new(dialect: &'static Dialect) -> Self {
        Self {
            dialect,
            selectors: HashMap::new(),
            starting_mode: None,
            default_model: None,
            own_efforts: HashMap::new(),
            changing: None,
        }
    }

    pub fn opened(&mut self, answer: &Value, is_new: bool) {
        *self = Self::new(self.dialect);
        let mut add_older = |category, current: &Value, choices| {
            if let Some(current) = current.as_str() {
                let selector = Selector {
                    id: None,
                    current: current.into(),
                    choices,
                };
                self.selectors.insert(category, selector);
            }
        };
        let modes = choices(&answer["modes"]["availableModes"], "id");
        add_older(Category::Mode, &answer["modes"]["currentModeId"], modes);
        let models = choices(&answer["models"]["availableModels"], "modelId");
        add_older(Category::Model, &answer["models"]["currentModelId"], models);
        self.replace(&answer["configOptions"]);
        self.starting_mode = self
            .current(Category::Mode)
            .filter(|mode| *mode != PLAN)
            .map(str::to_owned);
        self.default_model = self.current_model().filter(|_| is_new);
    }

    /// Takes in an update, and returns whether the agent changed something by itself.
    pub fn update(&mut self, update: &Value) -> bool {
        let before = self.selectors.clone();
        match (
            update["currentModeId"].as_str(),
            self.selectors.get_mut(&Category::Mode),
        ) {
            (Some(mode), Some(selector)) => selector.current = mode.into(),
            _ => self.replace(&update["configOptions"]),
        }
        let expected = |category| match self.changing {
            Some(Category::Model) => matches!(category, Category::Model | Category::Effort),
            changing => changing == Some(category),
        };
        let mut categories = before.keys().chain(self.selectors.keys());
        categories.any(|each| !expected(*each) && before.get(each) != self.selectors.get(each))
    }

    /// The method and parameters that set `value`, if it is offered.
    pub fn begin_change(
        &mut self,
        session: String,
        category: Category,
        value: &str,
    ) -> Option<UntypedMessage> {
        let selector = self
            .selectors
            .get(&category)
            .filter(|_| self.offers(category, value))?;
        self.changing = Some(category);
        let value = value.to_owned();
        match (selector.id.clone(), category) {
            (Some(id), _) => {
                let value = SessionConfigValueId::new(value);
                SetSessionConfigOptionRequest::new(session, id, value).to_untyped_message()
            }
            // Older agents have this request, which the SDK has dropped.
            (None, Category::Model) => UntypedMessage::new(
                "session/set_model",
                json!({ "sessionId": session, "modelId": value }),
            ),
            (None, _) => SetSessionModeRequest::new(session, value).to_untyped_message(),
        }
        .ok()
    }

    pub fn changed(&mut self, category: Category, value: String, answer: &Value) {
        if let Some(selector) = self.selectors.get_mut(&category) {
            selector.current = value;
        }
        self.replace(&answer["configOptions"]);
        self.end_change();
    }

    pub fn end_change(&mut self) {
        self.changing = None;
    }

    pub fn current(&self, category: Category) -> Option<&str> {
        Some(&self.selectors.get(&category)?.current)
    }

    pub fn current_model(&self) -> Option<String> {
        self.current(Category::Model).map(str::to_owned)
    }

    pub fn is_planning(&self) -> bool {
        [Category::Mode, Category::Collaboration]
            .iter()
            .any(|each| self.current(*each) == Some(PLAN))
    }

    /// What to set, in order, to put `access` in force; or why it cannot be.
    pub fn settings_for(&self, access: Access) -> Result<Vec<(Category, String)>, String> {
        let plans = access == Access::Plan;
        if plans && !self.can_plan() {
            return Err("It has no plan mode.".into());
        }
        let mode = match &self.dialect.modes {
            Some(modes) => Some(modes.for_access(access)),
            None if plans && self.offers(Category::Mode, PLAN) => Some(PLAN),
            None => self.asking_mode(access)?,
        };
        let collaboration = self
            .offers(Category::Collaboration, PLAN)
            .then_some(if plans { PLAN } else { "default" });
        let settings = [
            (Category::Mode, mode),
            (Category::Collaboration, collaboration),
        ];
        Ok(settings
            .into_iter()
            .filter_map(|(category, value)| Some((category, value?.into())))
            .collect())
    }

    pub fn catalog(&self) -> Catalog {
        let model = |choice: &Choice| {
            let reasoning =
                (self.current(Category::Model) == Some(&choice.id)).then(|| self.reasoning());
            ModelOption {
                id: choice.id.clone(),
                name: choice.name.clone(),
                description: choice.description.clone(),
                ..reasoning.unwrap_or_default()
            }
        };
        Catalog {
            models: self.choices(Category::Model).iter().map(model).collect(),
            default_model: self.default_model.clone(),
            can_plan: self.can_plan(),
            ..Catalog::default()
        }
    }

    /// The efforts of the current model, and nothing else about it.
    pub fn reasoning(&self) -> ModelOption {
        let mut efforts = self.choices(Category::Effort).to_vec();
        efforts.retain(|effort| Some(effort.id.as_str()) != self.dialect.unset_effort);
        let own = self.own_efforts.get(&self.current_model());
        let default_effort = [self.dialect.default_effort, own.map(String::as_str)]
            .into_iter()
            .flatten()
            .find(|id| efforts.iter().any(|effort| effort.id == *id))
            .map(str::to_owned);
        ModelOption {
            efforts,
            default_effort,
            ..ModelOption::default()
        }
    }

    fn asking_mode(&self, access: Access) -> Result<Option<&str>, String> {
        let offered = |mode: &&str| self.offers(Category::Mode, mode);
        if let Some(known) = ASKING.into_iter().find(offered) {
            return Ok(Some(known));
        }
        let mut modes = self.choices(Category::Mode).iter().map(|mode| &*mode.id);
        let other = modes.find(|id| *id != PLAN);
        let mode = self.starting_mode.as_deref().or(other);
        let acts_unasked = |mode: &str| {
            UNASKED
                .iter()
                .any(|part| mode.to_lowercase().contains(part))
        };
        match (mode, access) {
            (Some(mode), Access::Ask | Access::AutoEdits | Access::Plan) if acts_unasked(mode) => {
                Err(format!(
                    "It starts in the mode {mode}, and has none that is known to ask."
                ))
            }
            _ => Ok(mode),
        }
    }

    fn can_plan(&self) -> bool {
        self.offers(Category::Mode, PLAN) || self.offers(Category::Collaboration, PLAN)
    }

    fn choices(&self, category: Category) -> &[Choice] {
        self.selectors
            .get(&category)
            .map_or(&[], |selector| &selector.choices)
    }

    pub fn offers(&self, category: Category, value: &str) -> bool {
        self.choices(category)
            .iter()
            .any(|choice| choice.id == value)
    }

    fn replace(&mut self, config_options: &Value) {
        let Some(list) = config_options.as_array() else {
            return;
        };
        self.selectors.retain(|_, selector| selector.id.is_none());
        // The first of a category wins.
        self.selectors
            .extend(list.iter().rev().filter_map(selector));
        if let Some(effort) = self.current(Category::Effort).map(str::to_owned) {
            self.own_efforts
                .entry(self.current_model())
                .or_insert(effort);
        }
    }
}

fn selector(option: &Value) -> Option<(Category, Selector)> {
    let category = match option["category"].as_str()? {
        "mode" => Category::Mode,
        "collaboration_mode" => Category::Collaboration,
        "model" => Category::Model,
        "thought_level" => Category::Effort,
        _ => return None,
    };
    let selector = Selector {
        id: Some(option["id"].as_str()?.into()),
        current: option["currentValue"].as_str()?.into(),
        choices: choices(&option["options"], "value"),
    };
    Some((category, selector))
}

/// The entries of a list, which may be in groups.
fn choices(list: &Value, key: &str) -> Vec<Choice> {
    let entries = list.as_array().into_iter().flatten();
    entries
        .flat_map(|entry| {
            entry["options"]
                .as_array()
                .map_or(std::slice::from_ref(entry), Vec::as_slice)
        })
        .filter_map(|entry| {
            let id = entry[key].as_str()?;
            Some(Choice {
                id: id.into(),
                name: entry["name"].as_str().unwrap_or(id).into(),
                description: entry["description"].as_str().unwrap_or_default().into(),
            })
        })
        .collect()
}
