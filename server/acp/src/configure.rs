//! Puts a chat's choices in force.

use berth_model::{Access, Catalog, Choices, Stop, StopReason};
use serde_json::Value;

use crate::agent::Process;
use crate::failure;
use crate::link::Unanswered;
use crate::options::Category;
use crate::translator::Translator;

impl Process {
    /// A session may come back in the mode it last had, or start in one that settings chose.
    pub async fn start_asking(&self) -> Result<(), Stop> {
        if self.link.translator().options.is_planning() {
            return Ok(());
        }
        match self.set_access(Access::Ask).await {
            // The chat may not need that mode. If it does, configuring it says so.
            Err(stop) if stop.reason == StopReason::AccessUnavailable => Ok(()),
            result => result,
        }
    }

    pub async fn set_access(&self, access: Access) -> Result<(), Stop> {
        let unavailable = StopReason::AccessUnavailable;
        let access = match (access, self.context.read_only) {
            (_, true) => Access::ReadOnly,
            (Access::ReadOnly, false) => {
                return Err(unavailable.because("It was started with its write tools."));
            }
            (access, false) => access,
        };
        let settings = self.link.translator().options.settings_for(access);
        for (category, value) in settings.map_err(|why| unavailable.because(why))? {
            self.set(category, &value).await?;
        }
        Ok(())
    }

    pub async fn set_model(&self, model: Option<&str>) -> Result<(), Stop> {
        match model {
            // Its default changes as models come and go, so it is told even of the one in force.
            Some(model) if self.profile.traits.uses_connected_models => {
                self.send(Category::Model, model).await
            }
            Some(model) => self.set(Category::Model, model).await,
            None => Ok(()),
        }
    }

    pub async fn set_effort(&self, choices: &Choices) -> Result<(), Stop> {
        let unavailable = StopReason::EffortUnavailable;
        let model = self.link.translator().options.reasoning();
        match model.effort_for(choices) {
            Some(effort) if choices.effort.is_none() => {
                self.set(Category::Effort, &effort.id).await
            }
            // Sent even if it seems to be in force, since an agent may drop a level without a word.
            Some(effort) => {
                let sent = self.send(Category::Effort, &effort.id).await;
                if sent.as_ref().is_err_and(|stop| stop.reason == unavailable) {
                    self.refresh_options().await;
                }
                sent
            }
            None if model.efforts.is_empty() => Ok(()),
            None => Err(unavailable.because(choices.effort.clone().unwrap_or_default())),
        }
    }

    pub async fn learn_efforts(&self, catalog: &mut Catalog) -> Result<(), Stop> {
        let original = self.link.translator().options.current_model();
        for model in &mut catalog.models {
            match self.set_model(Some(&model.id)).await {
                Ok(()) => {
                    let reasoning = self.link.translator().options.reasoning();
                    (model.efforts, model.default_effort) =
                        (reasoning.efforts, reasoning.default_effort);
                }
                Err(stop) if stop.reason == StopReason::ModelUnavailable => {
                    tracing::info!(
                        detail = stop.detail,
                        "an agent refused a model that it lists"
                    );
                }
                Err(stop) => return Err(stop),
            }
        }
        self.set_model(original.as_deref()).await
    }

    /// ACP has no request for the options, but the answer to any change lists them all.
    async fn refresh_options(&self) {
        let model = self.link.translator().options.current_model();
        if let Some(model) = model {
            let _ = self.send(Category::Model, &model).await;
        }
    }

    async fn set(&self, category: Category, value: &str) -> Result<(), Stop> {
        if self.link.translator().options.current(category) == Some(value) {
            return Ok(());
        }
        self.send(category, value).await
    }

    /// Agents accept values that they do not list and swap others, so both ends are checked.
    async fn send(&self, category: Category, value: &str) -> Result<(), Stop> {
        let unavailable = match category {
            Category::Mode | Category::Collaboration => StopReason::AccessUnavailable,
            Category::Model => StopReason::ModelUnavailable,
            Category::Effort => StopReason::EffortUnavailable,
        };
        let session = self.session().unwrap_or_default();
        let request = (self.link.translator().options).begin_change(session, category, value);
        let request = request.ok_or_else(|| unavailable.because(value))?;
        let asked = value.to_owned();
        let note = move |translator: &mut Translator, answer: &Value| {
            translator.options.changed(category, asked, answer);
        };
        let answer = self.link.request_noting(request, note).await;

        let options = &mut self.link.translator().options;
        options.end_change();
        match answer {
            Ok(_) if options.current(category) == Some(value) => Ok(()),
            Ok(_) => Err(unavailable.because(value)),
            Err(Unanswered::Refused(error)) => {
                Err(unavailable.because(format!("{value}: {}", failure::words(&error))))
            }
            Err(Unanswered::Lost(stop)) => Err(stop),
        }
    }
}
