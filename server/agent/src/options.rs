//! The mode, model and reasoning level, as ACP configuration options.

use berth_model::{Stop, StopReason};
use serde_json::{Value, json};

use crate::Model;

#[derive(Default)]
pub struct Options {
    pub planning: bool,
    model: Option<String>,
    /// Kept while a model that lacks it is chosen.
    effort: Option<String>,
    /// The list that the client has.
    announced: Value,
}

impl Options {
    pub fn set(&mut self, option: &str, value: &str, models: &[Model]) -> Result<(), Stop> {
        match (option, value) {
            ("mode", "default" | "plan") => self.planning = value == "plan",
            ("model", _) if models.iter().any(|model| model.id == value) => {
                self.model = Some(value.into());
            }
            ("effort", _) if self.model(models)?.effort(Some(value)) == Some(value) => {
                self.effort = Some(value.into());
            }
            ("mode", _) => return Err(StopReason::AccessUnavailable.because(value)),
            ("model", _) => return Err(StopReason::ModelUnavailable.because(value)),
            ("effort", _) => return Err(StopReason::EffortUnavailable.because(value)),
            _ => return Err(StopReason::Crashed.because(format!("There is no option {option}."))),
        }
        Ok(())
    }

    pub fn model<'a>(&self, models: &'a [Model]) -> Result<&'a Model, Stop> {
        let mut models = models.iter();
        match &self.model {
            Some(id) => models.find(|model| model.id == *id).ok_or_else(|| {
                StopReason::ModelUnavailable.because("The chosen model is no longer connected.")
            }),
            None => models.next().ok_or_else(|| {
                StopReason::NeedsSetup.because("Connect a model in Settings → Models.")
            }),
        }
    }

    pub fn effort(&self, model: &Model) -> Option<String> {
        model.effort(self.effort.as_deref()).map(Into::into)
    }

    /// The list, for a response.
    pub fn announce(&mut self, models: &[Model]) -> Value {
        self.announced = self.list(models);
        json!({"configOptions": self.announced})
    }

    /// The list, unless the client has it already.
    pub fn announce_change(&mut self, models: &[Model]) -> Option<Value> {
        (self.announced != self.list(models)).then(|| self.announce(models))
    }

    fn list(&self, models: &[Model]) -> Value {
        let mode = if self.planning { "plan" } else { "default" };
        let modes = [("default", "Default"), ("plan", "Plan")];
        let mut list = vec![select(["mode", "Mode", "mode"], mode, modes)];
        if let Some(model) = self.model(models).ok().or(models.first()) {
            let names = models.iter().map(|model| (&*model.id, &model.name));
            list.push(select(["model", "Model", "model"], &model.id, names));
            if let Some(effort) = self.effort(model) {
                let names = model.efforts.iter().map(|id| (&**id, capitalised(id)));
                let option = ["effort", "Reasoning", "thought_level"];
                list.push(select(option, &effort, names));
            }
        }
        list.into()
    }
}

fn select<'a>(
    [id, name, category]: [&str; 3],
    current: &str,
    choices: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>,
) -> Value {
    let choices = choices.into_iter();
    let choices = choices.map(|(value, name)| json!({"value": value, "name": name.as_ref()}));
    json!({
        "id": id, "name": name, "category": category, "type": "select",
        "currentValue": current, "options": choices.collect::<Value>(),
    })
}

fn capitalised(word: &str) -> String {
    let mut letters = word.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}
