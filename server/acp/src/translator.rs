//! Turns an agent's messages into reports. It does no I/O and never waits.

mod tools;
mod turn;

use agent_client_protocol::v1::schema::{self, ContentBlock, ContentChunk, SessionUpdate};
use agent_client_protocol::{self as acp, UntypedMessage, v1};
use berth_model::{Command, Event, Notice, Step, StepStatus, Stop, Subject, Usage, limits};
use serde::Deserialize;
use serde_json::Value;

use crate::calls::{Calls, Key};
use crate::options::Options;
use crate::output::shortened;
use crate::profiles::Dialect;
use crate::requests::{Offer, Requests, respond};
use crate::{Report, form, prompt};
use turn::Turn;

const NOTICE_BYTES: usize = 2000;
/// For one process.
const MOST_NOTICES: usize = 100;

pub struct Translator {
    dialect: &'static Dialect,
    project: String,
    pub established: bool,
    pub session: Option<String>,
    /// The agent is repeating a loaded session, which the chat has already.
    pub replaying: bool,
    /// For an agent that takes no system prompt.
    pub unsent_role: Option<String>,
    pub options: Options,
    pub requests: Requests,
    calls: Calls,
    turn: Turn,
    steps: Option<Vec<Step>>,
    usage: Option<Usage>,
    /// An agent repeats some of its notices at every prompt.
    notices: Vec<String>,
    /// Codex's, by call, each ahead of its request.
    reasons: Vec<(String, String)>,
    reports: Vec<Report>,
}

impl Translator {
    pub fn new(dialect: &'static Dialect, project: &str) -> Self {
        Self {
            dialect,
            project: project.trim_end_matches('/').into(),
            established: false,
            session: None,
            replaying: false,
            unsent_role: None,
            options: Options::new(dialect),
            requests: Requests::default(),
            calls: Calls::new(project),
            turn: Turn::default(),
            steps: None,
            usage: None,
            notices: Vec::new(),
            reasons: Vec::new(),
            reports: Vec::new(),
        }
    }

    pub fn take_reports(&mut self) -> Vec<Report> {
        std::mem::take(&mut self.reports)
    }

    pub fn opened(&mut self, continued: Option<String>, answer: &Value) {
        self.options.opened(answer, continued.is_none());
        self.replaying &= continued.is_some();
        self.session = continued.or_else(|| Some(answer["sessionId"].as_str()?.to_owned()));
    }

    pub fn fail(&mut self, stop: Stop) {
        if self.established {
            self.release_aside();
            self.reports.push(Report::Failed(stop));
        }
    }

    pub fn notification(&mut self, method: &str, params: &Value) {
        match method {
            "session/update" => self.update(
                params["sessionId"].as_str().unwrap_or_default(),
                &params["update"],
            ),
            "$/cancel_request" => {
                let wire_id = Deserialize::deserialize(&params["requestId"]).ok();
                let withdrawn = wire_id.and_then(|id| self.requests.withdraw(&id));
                self.reports.extend(withdrawn.map(Report::Withdrawn));
            }
            "quota/status_update" => {
                let meters = berth_provider::meters_in_pools(&params["pools"]);
                self.reports
                    .extend((!meters.is_empty()).then_some(Report::Meters(meters)));
            }
            "_berth/reason" => self.note_reason(params),
            "_claude/sdkMessage" => self.claude_retry(&params["message"]),
            _ => tracing::trace!(method, "ignored a notification"),
        }
    }

    pub fn request(
        &mut self,
        UntypedMessage { method, params }: UntypedMessage,
        responder: v1::Responder,
    ) {
        match method.as_str() {
            "session/request_permission" => self.permission(&params, responder),
            "elicitation/create" => {
                let schema = &params["requestedSchema"];
                let offer = Offer::Form {
                    schema: schema.clone(),
                };
                if !schema.is_object() {
                    return offer.refuse(responder);
                }
                let message = params["message"].as_str().unwrap_or_default().to_owned();
                let questions = form::questions(schema);
                self.ask(Subject::Questions { message, questions }, offer, responder);
            }
            _ => {
                tracing::debug!(method, "refused an unknown request");
                respond(responder, Err(acp::Error::method_not_found()));
            }
        }
    }

    fn update(&mut self, session: &str, raw: &Value) {
        let child = Key::Session(session.into());
        let subagent = match self.session.as_deref() {
            Some(main) if main != session && self.calls.knows(&child) => Some(child),
            Some(main) if main != session => {
                return tracing::debug!(session, "ignored another session");
            }
            _ => named_parent(session, raw),
        };
        let kind = raw["sessionUpdate"].as_str().unwrap_or_default();
        match kind {
            "current_mode_update" | "config_option_update" if subagent.is_none() => {
                self.update_options(raw);
            }
            "available_commands_update" => self.typed_update(session, subagent, raw),
            _ if self.replaying => {}
            "cursor_update" => {
                let ends =
                    raw["anchor"]["position"] == "after" && raw["capabilities"]["fork"].is_object();
                let cursor = raw["cursorId"]
                    .as_str()
                    .filter(|it| ends && subagent.is_none() && it.len() <= limits::ID_CHARS);
                self.reports
                    .extend(cursor.map(|it| Report::Cursor(it.into())));
            }
            "subagent_update" => self.subagent_update(subagent, raw),
            // What subagents tell each other. Their own words come as ordinary chunks.
            "session_message" | "session_message_chunk" => {}
            _ => self.typed_update(session, subagent, raw),
        }
    }

    fn typed_update(&mut self, session: &str, subagent: Option<Key>, raw: &Value) {
        let update = match SessionUpdate::deserialize(raw) {
            Ok(update) => update,
            Err(error) => return tracing::info!(%error, "ignored an update"),
        };
        match (update, subagent) {
            (SessionUpdate::ToolCall(call), parent) => {
                self.tool_update(session, parent, call.into(), true)
            }
            (SessionUpdate::ToolCallUpdate(update), parent) => {
                self.tool_update(session, parent, update, false)
            }
            (SessionUpdate::AgentMessageChunk(chunk), Some(subagent)) => {
                let (message, text) = words(&chunk);
                self.calls.add_prose(&subagent, message, &text);
                self.show_call(&subagent, false);
            }
            (_, Some(_)) => {}
            (SessionUpdate::AgentMessageChunk(chunk), None) => {
                let (message, text) = words(&chunk);
                self.say(message, &text);
            }
            (SessionUpdate::AgentThoughtChunk(chunk), None) => {
                let (message, text) = words(&chunk);
                self.think(message, &text);
            }
            (SessionUpdate::Plan(_), None) => self.show_steps(&raw["entries"]),
            (SessionUpdate::UsageUpdate(update), None) => self.show_usage(update),
            (SessionUpdate::AvailableCommandsUpdate(update), None) => {
                let offered = update
                    .available_commands
                    .into_iter()
                    .filter(|each| !prompt::is_reserved(&each.name));
                let commands = offered.map(|each| Command {
                    name: each.name,
                    description: each.description,
                });
                self.reports.push(Report::Commands(commands.collect()));
            }
            (SessionUpdate::SessionInfoUpdate(_), None) => {
                let title = raw["title"].as_str().unwrap_or_default().trim();
                if !title.is_empty() {
                    self.reports.push(Report::Title(title.into()));
                }
                self.codex_status(&raw["_meta"]["codex"]);
                self.own_status(&raw["_meta"]["berth"]);
            }
            (SessionUpdate::Notice(notice), None) => {
                let words = [Some(notice.title), notice.description]
                    .into_iter()
                    .flatten();
                self.show_notice(&Vec::from_iter(words).join("\n"), raw["severity"] == "info");
            }
            _ => {}
        }
    }

    fn show_notice(&mut self, words: &str, is_remark: bool) {
        let detail = shortened(words.trim(), NOTICE_BYTES);
        if detail.is_empty() || self.notices.contains(&detail) || self.notices.len() >= MOST_NOTICES
        {
            return;
        }
        self.notices.push(detail.clone());
        self.end_prose();
        match is_remark {
            true => self.emit(Event::Notice(Notice::FromAgent { detail })),
            false => self.warn(detail),
        }
    }

    fn update_options(&mut self, update: &Value) {
        if self.options.update(update) && self.session.is_some() {
            self.reports.push(Report::OptionsChanged);
        }
    }

    fn show_steps(&mut self, entries: &Value) {
        let step = |entry: &Value| {
            let status = match entry["status"].as_str()? {
                "completed" => StepStatus::Done,
                "in_progress" => StepStatus::InProgress,
                "cancelled" => return None,
                _ => StepStatus::Pending,
            };
            Some(Step {
                text: entry["content"].as_str()?.into(),
                status,
            })
        };
        let Some(entries) = entries.as_array() else {
            return;
        };
        let steps: Vec<_> = entries.iter().filter_map(step).collect();
        if self.steps.as_ref() != Some(&steps) {
            self.steps = Some(steps.clone());
            self.emit(Event::Steps(steps));
        }
    }

    fn show_usage(&mut self, update: schema::UsageUpdate) {
        // The cost is a running total, which only some updates carry.
        let earlier_cost = self.usage.as_ref().and_then(|usage| usage.cost.clone());
        let cost = update.cost.map(|cost| (cost.amount, cost.currency));
        let usage = Usage {
            used: update.used,
            size: update.size,
            cost: cost.or(earlier_cost),
        };
        if self.usage.as_ref() != Some(&usage) {
            self.usage = Some(usage.clone());
            self.emit(Event::Usage(usage));
        }
    }

    fn ask(&mut self, subject: Subject, offer: Offer, responder: v1::Responder) {
        self.end_prose();
        self.reports
            .push(self.requests.add(subject, offer, responder));
    }

    pub fn warn(&mut self, detail: String) {
        self.emit(Event::Notice(Notice::Warning { detail }));
    }

    fn emit(&mut self, event: Event) {
        self.reports.push(Report::Event(event));
    }
}

/// Claude Code's and the built-in agent's subagents work within the main session.
fn named_parent(session: &str, update: &Value) -> Option<Key> {
    let meta = &update["_meta"];
    let id = meta["claudeCode"]["parentToolUseId"]
        .as_str()
        .or(meta["berth"]["parent"].as_str())?;
    Some(Key::Tool {
        session: session.into(),
        id: id.into(),
    })
}

/// A chunk's message id and Markdown.
fn words(chunk: &ContentChunk) -> (Option<&str>, String) {
    let text = match &chunk.content {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::ResourceLink(link) => format!("[{}](<{}>)", link.name, link.uri),
        _ => {
            tracing::info!("ignored a part of an answer that is not text");
            String::new()
        }
    };
    (chunk.message_id.as_ref().map(|id| &*id.0), text)
}
