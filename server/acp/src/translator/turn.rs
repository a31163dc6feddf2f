//! A turn's text, its retries and its end.

use agent_client_protocol as acp;
use berth_model::{Event, Phase, StopReason, Tokens};
use berth_provider::Used;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Translator;
use crate::options::Category;
use crate::prose::Prose;
use crate::{Report, failure, prose::KEPT_BYTES};

const MOST_MODELS: usize = 20;

#[derive(Default)]
pub struct Turn {
    running: bool,
    answer: Prose,
    thinking: Prose,
    /// A message of the agent's own, with its id. It waits for the next update, since it may only
    /// repeat the error or the plan that follows.
    aside: Option<(String, String)>,
    /// The id of the last message that could have been an aside.
    last_aside: String,
    /// Codex has marked the turn as failed, and this is what it has said since.
    failure: Option<String>,
    last_retry: String,
}

impl Translator {
    /// Returns the role, if this prompt has to carry it.
    pub fn begin_turn(&mut self) -> Option<String> {
        self.turn = Turn {
            running: true,
            ..Turn::default()
        };
        self.replaying = false;
        self.unsent_role.take()
    }

    pub fn in_turn(&self) -> bool {
        self.turn.running
    }

    pub fn end_turn(&mut self, answer: Result<Value, acp::Error>) {
        let failure = self.turn.failure.take();
        if let Ok(answer) = &answer {
            self.report_usage(answer);
        }
        let stop = match answer {
            Ok(answer) => match (answer["stopReason"].as_str(), failure) {
                (Some("cancelled"), _) => StopReason::ByUser.into(),
                (_, Some(said)) if said.is_empty() => failure::of_words(&self.turn.last_retry),
                (_, Some(said)) => failure::of_words(&said),
                (Some("end_turn"), None) => StopReason::Completed.into(),
                (Some("max_tokens"), None) => StopReason::OutputLimit.into(),
                (Some("max_turn_requests"), None) => StopReason::TooManyCalls.into(),
                (Some("refusal"), None) => {
                    StopReason::Refusal.because(self.take_aside().unwrap_or_default())
                }
                (_, None) => StopReason::Crashed
                    .because(format!("Its stop reason was {}.", answer["stopReason"])),
            },
            Err(error) if error.code == acp::ErrorCode::REQUEST_CANCELLED => {
                StopReason::ByUser.into()
            }
            Err(error) => {
                let said = failure
                    .filter(|said| !said.is_empty())
                    .or_else(|| self.take_aside());
                failure::of_error(&error, said.as_deref())
            }
        };
        self.release_aside();
        self.turn = Turn::default();
        for id in self.requests.take_cancelled() {
            self.reports.push(Report::Withdrawn(id));
        }
        self.reports.push(Report::TurnEnded(stop));
    }

    /// The two adapters list each model apart, under the service's own name for it.
    fn report_usage(&mut self, answer: &Value) {
        let listed = answer["_meta"]["quota"]["model_usage"]
            .as_array()
            .into_iter()
            .flatten();
        let listed =
            listed.filter_map(|it| Some((it["model"].as_str()?.to_owned(), &it["token_count"])));
        let mut models = Vec::from_iter(listed.take(MOST_MODELS));
        if models.is_empty() {
            models.push((
                self.options.current_model().unwrap_or_default(),
                &answer["usage"],
            ));
        }
        for (model, usage) in models {
            let count =
                |names: &[&str]| names.iter().find_map(|it| usage[it].as_u64()).unwrap_or(0);
            let tokens = Tokens {
                input: count(&["inputTokens"]),
                cache_read: count(&["cachedReadTokens", "cachedInputTokens"]),
                cache_write: count(&["cachedWriteTokens", "cacheWriteInputTokens"]),
                output: count(&["outputTokens"]),
            };
            let used = Used {
                model,
                tokens,
                cost: None,
            };
            self.reports
                .extend((tokens.total() > 0).then_some(Report::Used(used)));
        }
    }

    pub(super) fn say(&mut self, message: Option<&str>, chunk: &str) {
        // This is how Gemini CLI 0.72 tells of a new mode.
        if let Some(mode) = chunk
            .strip_prefix("[MODE_UPDATE] ")
            .filter(|mode| self.options.offers(Category::Mode, mode))
        {
            return self.update_options(&json!({ "currentModeId": mode }));
        }
        if let (Some(failure), None) = (&mut self.turn.failure, message) {
            if failure.len() < KEPT_BYTES {
                failure.push_str(chunk);
            }
            return;
        }
        self.release_aside();
        let can_wait = self.dialect.marks_own_messages && self.turn.running;
        // Only a first chunk waits, so a model whose ids look alike still streams.
        match message
            .filter(|id| can_wait && *id != self.turn.last_aside && Uuid::try_parse(id).is_ok())
        {
            Some(id) => {
                self.turn.last_aside = id.into();
                self.turn.aside = Some((id.into(), chunk.into()));
            }
            None => self.show_text(message, chunk),
        }
    }

    pub(super) fn think(&mut self, message: Option<&str>, chunk: &str) {
        self.release_aside();
        if let Some(text) = self.turn.thinking.add(message, chunk) {
            self.turn.answer.pause();
            self.emit(Event::Thought(text));
        }
    }

    /// Something else gets a row, so later text starts afresh.
    pub(super) fn end_prose(&mut self) {
        self.release_aside();
        (self.turn.answer, self.turn.thinking) = Default::default();
    }

    pub(super) fn release_aside(&mut self) {
        if let Some((message, text)) = self.turn.aside.take() {
            self.show_text(Some(&message), &text);
        }
    }

    pub(super) fn drop_aside_that_says(&mut self, text: &str) {
        self.turn
            .aside
            .take_if(|(_, aside)| aside.trim() == text.trim());
    }

    pub(super) fn claude_retry(&mut self, message: &Value) {
        if message["subtype"] != "api_retry" {
            return;
        }
        let cause = match (message["error_status"].as_u64(), message["error"].as_str()) {
            (Some(status), error) => {
                format!("{status} {}", error.unwrap_or("error").replace('_', " "))
            }
            (None, _) => "Connection error".into(),
        };
        self.retry(format!(
            "{cause} ({}/{})",
            message["attempt"], message["max_retries"]
        ));
    }

    pub(super) fn codex_status(&mut self, status: &Value) {
        match status["threadStatus"]["type"].as_str() {
            Some("systemError") if self.turn.running => {
                self.turn.failure = self.turn.failure.take().or(Some(String::new()))
            }
            Some("active") => self.turn.failure = None,
            _ => {}
        }
        let error = &status["error"];
        if error["willRetry"] == true {
            let words = ["additionalDetails", "message"]
                .iter()
                .filter_map(|key| error[key].as_str());
            self.retry(words.collect::<Vec<_>>().join(" · "));
        }
    }

    /// What the built-in agent has to say that ACP has no update for.
    pub(super) fn own_status(&mut self, status: &Value) {
        if let Some(detail) = status["retry"].as_str() {
            self.emit(Event::Phase(Phase::Retrying {
                detail: detail.into(),
            }));
        }
        if let Some(detail) = status["warning"].as_str() {
            self.end_prose();
            self.warn(detail.into());
        }
        if status["compacted"] == true {
            self.end_prose();
            self.emit(Event::Notice(berth_model::Notice::Compacted));
        }
    }

    fn retry(&mut self, detail: String) {
        self.release_aside();
        self.turn.answer.retry();
        self.turn.thinking.retry();
        self.turn.last_retry.clone_from(&detail);
        self.emit(Event::Phase(Phase::Retrying { detail }));
    }

    fn take_aside(&mut self) -> Option<String> {
        Some(self.turn.aside.take()?.1)
    }

    fn show_text(&mut self, message: Option<&str>, chunk: &str) {
        if let Some(text) = self.turn.answer.add(message, chunk) {
            self.turn.thinking.pause();
            self.emit(Event::Text(text));
        }
    }
}
