//! One agent process and its session.

use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::{self as acp, ErrorCode};
use berth_model::{Catalog, Choices, Stop, StopReason};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use crate::link::{Link, Stdio, Unanswered};
use crate::profiles::{Context, Profile};
use crate::translator::Translator;
use crate::{Part, Report, failure, prompt};

/// How far an agent's list of sessions is read in search of one.
const LISTED_PAGES: usize = 50;

/// Dropping the last clone ends the connection.
///
/// Answers arrive in order with reports, so its calls finish only while reports are received.
#[derive(Clone)]
pub struct Agent(Arc<Process>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opened {
    pub session: String,
    pub resumed: bool,
}

pub(crate) struct Process {
    pub link: Link,
    pub profile: &'static Profile,
    pub context: Context,
    /// Its answer to `initialize`.
    greeting: Value,
    /// Held while a session is opened or its options are set.
    changing: Mutex<()>,
}

impl Agent {
    /// `start_limit` also bounds each later request, except prompts. While `reports` is full, the
    /// agent's output is not read.
    pub async fn connect(
        profile: &'static Profile,
        context: Context,
        stdio: Stdio,
        start_limit: Duration,
        reports: mpsc::Sender<Report>,
    ) -> Result<Self, Stop> {
        let translator = Translator::new(&profile.dialect, &context.directory);
        let link = Link::start(stdio, translator, reports, start_limit).await?;
        let greeting = match link.request("initialize", introduction(profile)).await {
            Ok(greeting) => greeting,
            Err(Unanswered::Lost(stop)) => return Err(stop),
            Err(Unanswered::Refused(error)) => {
                return Err(link.explain(StopReason::Crashed.because(failure::words(&error))));
            }
        };
        let version = &greeting["protocolVersion"];
        if version != 1 {
            let detail = format!("It speaks ACP version {version}, and Berth version 1.");
            return Err(link.explain(StopReason::Garbled.because(detail)));
        }
        link.establish()?;
        Ok(Self(Arc::new(Process {
            link,
            profile,
            context,
            greeting,
            changing: Mutex::new(()),
        })))
    }

    pub fn version(&self) -> Option<String> {
        Some(self.0.greeting["agentInfo"]["version"].as_str()?.to_owned())
    }

    pub fn takes_images(&self) -> bool {
        self.0.can("promptCapabilities/image")
    }

    /// Starts a new session only if the agent does not know the old one or cannot continue it.
    pub async fn open(&self, resume: Option<&str>) -> Result<Opened, Stop> {
        let _changing = self.0.changing.lock().await;
        self.0.open(resume).await
    }

    /// Sets the mode, the model and the effort, where they differ. It works during a turn too.
    pub async fn configure(&self, choices: &Choices) -> Result<(), Stop> {
        let _changing = self.0.changing.lock().await;
        self.0.set_access(choices.access).await?;
        self.0.set_model(choices.model.as_deref()).await?;
        self.0.set_effort(choices).await
    }

    /// Only the current model has its efforts, and only a new session knows the default model.
    pub fn offer(&self) -> Catalog {
        Catalog {
            takes_images: self.takes_images(),
            ..self.0.link.translator().options.catalog()
        }
    }

    pub fn current_model(&self) -> Option<String> {
        self.0.link.translator().options.current_model()
    }

    /// Tries each model to learn its efforts. It opens a new session if none is open.
    pub async fn survey(&self) -> Result<Catalog, Stop> {
        let _changing = self.0.changing.lock().await;
        if self.0.session().is_none() {
            self.0.open(None).await?;
        }
        let mut catalog = self.offer();
        self.0.learn_efforts(&mut catalog).await?;
        Ok(catalog)
    }

    /// [`Report::TurnEnded`] follows, after every update of the turn.
    pub fn prompt(&self, parts: Vec<Part>) {
        let role = self.0.link.translator().begin_turn();
        let params =
            json!({ "sessionId": self.0.session(), "prompt": prompt::blocks(role, parts) });
        self.0
            .link
            .send("session/prompt", params, Translator::end_turn);
    }

    /// Whether the running turn took the message. If not, nothing was started.
    pub async fn steer(&self, parts: Vec<Part>) -> bool {
        let supported = self.0.greeting["_meta"]["steering"]["supported"] == true;
        if !supported || !self.0.link.translator().in_turn() {
            return false;
        }
        let params = json!({
            "sessionId": self.0.session(),
            "prompt": prompt::blocks(None, parts),
            // Otherwise a message that comes too late starts a turn that has no prompt to end.
            "_meta": { "steering": { "idleBehavior": "promptRequired" } },
        });
        let answer = self.0.link.request("_session/steering", params).await;
        answer.is_ok_and(|answer| answer["outcome"] == "injected")
    }

    pub fn cancel(&self) {
        self.interrupt();
        self.0.link.translator().requests.cancel_all();
    }

    /// Cancels the turn and leaves its requests unanswered, for an agent that is about to end.
    pub fn interrupt(&self) {
        if let Some(session) = self.0.session() {
            self.0
                .link
                .notify("session/cancel", json!({ "sessionId": session }));
        }
    }
}

impl Process {
    pub fn session(&self) -> Option<String> {
        self.link.translator().session.clone()
    }

    fn can(&self, capability: &str) -> bool {
        let declared = self
            .greeting
            .pointer(&format!("/agentCapabilities/{capability}"));
        declared.is_some_and(|value| value.is_object() || value == true)
    }

    async fn open(&self, resume: Option<&str>) -> Result<Opened, Stop> {
        let opened = match resume {
            Some(session) if self.continue_session(session).await? => Opened {
                session: session.to_owned(),
                resumed: true,
            },
            _ => Opened {
                session: self.new_session().await?,
                resumed: false,
            },
        };
        for server in &self.context.mcp_servers {
            if server.offered(self.can("mcpCapabilities/http")).is_none() {
                self.link.translator().warn(format!(
                    "This agent cannot use MCP servers over HTTP, such as {}.",
                    server.name()
                ));
            }
        }
        self.start_asking().await?;
        Ok(opened)
    }

    async fn continue_session(&self, session: &str) -> Result<bool, Stop> {
        let ways = [
            ("sessionCapabilities/resume", "session/resume"),
            ("loadSession", "session/load"),
        ];
        for (_, method) in ways
            .into_iter()
            .filter(|(capability, _)| self.can(capability))
        {
            let mut params = self.session_params();
            params["sessionId"] = json!(session);
            // Some agents go on replaying after their answer, so this lasts until the first prompt.
            self.link.translator().replaying = method == "session/load";
            let id = session.to_owned();
            let note =
                |translator: &mut Translator, answer: &Value| translator.opened(Some(id), answer);
            match self.link.request_noting(method, params, note).await {
                Ok(_) => return Ok(true),
                Err(Unanswered::Refused(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {}
                Err(Unanswered::Refused(error)) if self.is_lost(session, &error).await => break,
                Err(unanswered) => return Err(self.not_opened(unanswered)),
            }
        }
        Ok(false)
    }

    async fn is_lost(&self, session: &str, error: &acp::Error) -> bool {
        if failure::is_lost_session(error) {
            return true;
        }
        // OpenCode 1.19 gives the same error for every failure, so its list has to tell.
        if self.profile.dialect.modes.is_some() || !self.can("sessionCapabilities/list") {
            return false;
        }
        let mut params = json!({ "cwd": self.context.directory });
        for _ in 0..LISTED_PAGES {
            let Ok(page) = self.link.request("session/list", params.clone()).await else {
                break;
            };
            let Some(listed) = page["sessions"].as_array() else {
                break;
            };
            if listed.iter().any(|each| each["sessionId"] == session) {
                break;
            }
            if page["nextCursor"].is_null() {
                return true;
            }
            params["cursor"] = page["nextCursor"].clone();
        }
        false
    }

    async fn new_session(&self) -> Result<String, Stop> {
        let note = |translator: &mut Translator, answer: &Value| translator.opened(None, answer);
        let answer = self
            .link
            .request_noting("session/new", self.session_params(), note)
            .await;
        answer.map_err(|unanswered| self.not_opened(unanswered))?;
        if !self.can("sessionCapabilities/systemPrompt") {
            self.link.translator().unsent_role = self.context.role().map(str::to_owned);
        }
        self.session()
            .ok_or_else(|| StopReason::Garbled.because("Its new session has no id."))
    }

    fn session_params(&self) -> Value {
        let speaks_http = self.can("mcpCapabilities/http");
        let servers: Vec<_> = self
            .context
            .mcp_servers
            .iter()
            .filter_map(|server| server.offered(speaks_http))
            .collect();
        let mut params = json!({
            "cwd": self.context.directory,
            "mcpServers": servers,
            "_meta": (self.profile.dialect.session_meta)(&self.context),
        });
        if let Some(role) = self
            .context
            .role()
            .filter(|_| self.can("sessionCapabilities/systemPrompt"))
        {
            params["systemPrompt"] =
                json!({ "mode": "append", "content": [{ "type": "text", "text": role }] });
        }
        params
    }

    fn not_opened(&self, unanswered: Unanswered) -> Stop {
        let stop = match unanswered {
            Unanswered::Lost(stop) => return stop,
            Unanswered::Refused(error) => failure::of_error(&error, None),
        };
        match stop.reason {
            StopReason::CredentialRejected if !self.context.is_managed() => {
                StopReason::NeedsSetup.because(stop.detail)
            }
            StopReason::Crashed => self.link.explain(stop),
            _ => stop,
        }
    }
}

fn introduction(profile: &Profile) -> Value {
    let mut capabilities = json!({
        "elicitation": { "form": {} },
        // Otherwise an agent's remarks about itself arrive as part of the answer.
        "session": { "notices": {} },
        "_meta": { "terminal_output_delta": true },
    });
    if profile.dialect.child_sessions {
        capabilities["subagents"] = json!({});
    }
    json!({
        "protocolVersion": 1,
        "clientCapabilities": capabilities,
        "clientInfo": { "name": "berth", "title": "Berth", "version": env!("CARGO_PKG_VERSION") },
    })
}
