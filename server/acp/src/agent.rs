//! One agent process and its session.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ClientCapabilities, ClientRequest, ClientSessionCapabilities,
    ElicitationCapabilities, ElicitationFormCapabilities, Implementation, InitializeRequest,
    ListSessionsRequest, LoadSessionRequest, Meta, NewSessionRequest, NoticeCapabilities,
    PromptRequest, ResumeSessionRequest, SystemPrompt, SystemPromptMode,
};
use agent_client_protocol::{
    self as acp, ErrorCode, JsonRpcMessage, JsonRpcRequest, UntypedMessage,
};
use berth_model::{Catalog, Choices, Stop, StopReason};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, watch};

use crate::link::{Link, Stdio, Unanswered};
use crate::profiles::{Context, Login, Profile};
use crate::translator::Translator;
use crate::{Part, Report, failure, mcp, prompt};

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
    /// The newest choices that `configure` was called with.
    wanted: watch::Sender<Choices>,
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
        let greeting = match link.request(introduction(profile)).await {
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
            wanted: watch::Sender::default(),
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
        self.0.open(resume, None).await
    }

    /// The same with a copy of the session that ends at `cursor`.
    pub async fn fork(&self, session: &str, cursor: &str) -> Result<Opened, Stop> {
        let _changing = self.0.changing.lock().await;
        self.0.open(Some(session), Some(cursor)).await
    }

    /// Sets the mode, the model and the effort, where they differ. It works during a turn too.
    /// Its futures may run in any order, so each applies the choices of the latest call.
    pub fn configure(&self, choices: &Choices) -> impl Future<Output = Result<(), Stop>> + use<> {
        let process = self.0.clone();
        process.wanted.send_replace(choices.clone());
        async move {
            let _changing = process.changing.lock().await;
            let choices = process.wanted.borrow().clone();
            process.set_access(choices.access).await?;
            process.set_model(choices.model.as_deref()).await?;
            process.set_effort(&choices).await
        }
    }

    /// Only the current model has its efforts, and only a new session knows the default model.
    pub fn offer(&self) -> Catalog {
        let mut catalog = Catalog {
            takes_images: self.takes_images(),
            ..self.0.link.translator().options.catalog()
        };
        // The service lacks the vendor's models, and Codex forgets this one once it tries another.
        if let Login::ApiKey(routed) = &self.0.context.login
            && let Some(own) = &routed.model
            && catalog.models.iter().any(|model| model.id == *own)
        {
            catalog.models.retain(|model| model.id == *own);
        }
        catalog
    }

    pub fn current_model(&self) -> Option<String> {
        self.0.link.translator().options.current_model()
    }

    /// Tries each model to learn its efforts. It opens a new session if none is open.
    pub async fn survey(&self) -> Result<Catalog, Stop> {
        let _changing = self.0.changing.lock().await;
        if self.0.session().is_none() {
            self.0.open(None, None).await?;
        }
        let mut catalog = self.offer();
        self.0.learn_efforts(&mut catalog).await?;
        Ok(catalog)
    }

    /// [`Report::TurnEnded`] follows, after every update of the turn.
    pub fn prompt(&self, parts: Vec<Part>) {
        let role = self.0.link.translator().begin_turn();
        let request = self.prompt_request(role, parts);
        self.0.link.send(request, Translator::end_turn);
    }

    fn prompt_request(&self, role: Option<String>, parts: Vec<Part>) -> PromptRequest {
        let session = self.0.session().unwrap_or_default();
        PromptRequest::new(session, prompt::blocks(role, parts))
    }

    /// Whether the running turn took the message. If not, nothing was started.
    pub async fn steer(&self, parts: Vec<Part>) -> bool {
        let supported = self.0.greeting["_meta"]["steering"]["supported"] == true;
        if !supported || !self.0.link.translator().in_turn() {
            return false;
        }
        // Otherwise a message that comes too late starts a turn that has no prompt to end.
        let meta = meta(json!({ "steering": { "idleBehavior": "promptRequired" } }));
        let request = SteeringRequest(self.prompt_request(None, parts).meta(meta));
        let answer = self.0.link.request(request).await;
        answer.is_ok_and(|answer| answer["outcome"] == "injected")
    }

    pub fn cancel(&self) {
        if let Some(session) = self.0.session() {
            self.0.link.notify(CancelNotification::new(session));
        }
        self.0.link.translator().requests.cancel_all();
    }

    /// Closes the agent's input, which asks it to exit and leaves its requests unanswered. Ends
    /// once its output has ended, and all of it is reported.
    pub async fn close(&self) {
        self.0.link.close().await;
    }
}

/// An extension of ACP that the three standard agents have.
#[derive(Clone, Debug, Serialize, Deserialize, JsonRpcRequest)]
#[request(method = "_session/steering", response = Value)]
struct SteeringRequest(PromptRequest);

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

    async fn open(&self, resume: Option<&str>, fork_at: Option<&str>) -> Result<Opened, Stop> {
        let (session, resumed) = match (resume, fork_at) {
            (Some(session), None) if self.continue_session(session).await? => {
                (session.to_owned(), true)
            }
            (Some(session), Some(cursor))
                if let Some(fork) = self.fork_session(session, cursor).await? =>
            {
                (fork, true)
            }
            _ => (self.new_session().await?, false),
        };
        for server in &self.context.mcp_servers {
            if mcp::offered(server, self.can("mcpCapabilities/http")).is_none() {
                self.link.translator().warn(format!(
                    "This agent cannot use MCP servers over HTTP, such as {}.",
                    server.name()
                ));
            }
        }
        self.start_asking().await?;
        Ok(Opened { session, resumed })
    }

    async fn continue_session(&self, session: &str) -> Result<bool, Stop> {
        let new = self.new_session_request();
        let resume = ResumeSessionRequest::new(session.to_owned(), &new.cwd)
            .mcp_servers(new.mcp_servers.clone())
            .system_prompt(new.system_prompt.clone())
            .meta(new.meta.clone());
        let load = LoadSessionRequest::new(session.to_owned(), new.cwd)
            .mcp_servers(new.mcp_servers)
            .system_prompt(new.system_prompt)
            .meta(new.meta);
        let resume = self
            .can("sessionCapabilities/resume")
            .then_some(ClientRequest::ResumeSessionRequest(resume));
        let load = self
            .can("loadSession")
            .then_some(ClientRequest::LoadSessionRequest(load));
        for request in resume.into_iter().chain(load) {
            // Some agents go on replaying after their answer, so this lasts until the first prompt.
            self.link.translator().replaying =
                matches!(request, ClientRequest::LoadSessionRequest(_));
            let id = session.to_owned();
            let note =
                |translator: &mut Translator, answer: &Value| translator.opened(Some(id), answer);
            match self.link.request_noting(request, note).await {
                Ok(_) => return Ok(true),
                Err(Unanswered::Refused(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {}
                Err(Unanswered::Refused(error)) if self.is_lost(session, &error).await => break,
                Err(unanswered) => return Err(self.not_opened(unanswered)),
            }
        }
        Ok(false)
    }

    /// `None` if the agent cannot. The SDK has neither this request nor cursors among its stable features.
    async fn fork_session(&self, session: &str, cursor: &str) -> Result<Option<String>, Stop> {
        if !self.can("sessionCapabilities/fork") {
            return Ok(None);
        }
        let mut params = json!(self.new_session_request());
        (params["sessionId"], params["cursorId"]) = (json!(session), json!(cursor));
        let method = "session/fork".to_owned();
        self.link.translator().replaying = true;
        let note = |translator: &mut Translator, answer: &Value| {
            translator.opened(answer["sessionId"].as_str().map(str::to_owned), answer)
        };
        match self
            .link
            .request_noting(UntypedMessage { method, params }, note)
            .await
        {
            Ok(_) => Ok(self.session()),
            Err(Unanswered::Lost(stop)) => Err(stop),
            Err(Unanswered::Refused(error)) => {
                tracing::info!(
                    detail = failure::words(&error),
                    "an agent could not fork its session"
                );
                Ok(None)
            }
        }
    }

    async fn is_lost(&self, session: &str, error: &acp::Error) -> bool {
        if failure::is_lost_session(error) {
            return true;
        }
        // OpenCode 1.19 gives the same error for every failure, so its list has to tell.
        if self.profile.dialect.modes.is_some() || !self.can("sessionCapabilities/list") {
            return false;
        }
        let mut request = ListSessionsRequest::new().cwd(PathBuf::from(&self.context.directory));
        for _ in 0..LISTED_PAGES {
            let Ok(page) = self.link.request(request.clone()).await else {
                break;
            };
            let Some(listed) = page["sessions"].as_array() else {
                break;
            };
            if listed.iter().any(|each| each["sessionId"] == session) {
                break;
            }
            match page["nextCursor"].as_str() {
                Some(cursor) => request.cursor = Some(cursor.to_owned()),
                None => return true,
            }
        }
        false
    }

    async fn new_session(&self) -> Result<String, Stop> {
        let note = |translator: &mut Translator, answer: &Value| translator.opened(None, answer);
        let answer = self
            .link
            .request_noting(self.new_session_request(), note)
            .await;
        answer.map_err(|unanswered| self.not_opened(unanswered))?;
        if !self.can("sessionCapabilities/systemPrompt") {
            self.link.translator().unsent_role = self.context.opening(&self.profile.dialect);
        }
        self.session()
            .ok_or_else(|| StopReason::Garbled.because("Its new session has no id."))
    }

    fn new_session_request(&self) -> NewSessionRequest {
        let speaks_http = self.can("mcpCapabilities/http");
        let servers = self.context.mcp_servers.iter();
        let servers = servers.filter_map(|server| mcp::offered(server, speaks_http));
        let role = (self.context.opening(&self.profile.dialect))
            .filter(|_| self.can("sessionCapabilities/systemPrompt"));
        let appended =
            |role: String| SystemPrompt::new(vec![role.into()]).mode(SystemPromptMode::Append);
        NewSessionRequest::new(&self.context.directory)
            .mcp_servers(servers.collect())
            .system_prompt(role.map(appended))
            .meta(meta((self.profile.dialect.session_meta)(&self.context)))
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

fn introduction(profile: &Profile) -> UntypedMessage {
    let capabilities = ClientCapabilities::new()
        .elicitation(ElicitationCapabilities::new().form(ElicitationFormCapabilities::new()))
        // Otherwise an agent's remarks about itself arrive as part of the answer.
        .session(ClientSessionCapabilities::new().notices(NoticeCapabilities::new()))
        .meta(meta(json!({ "terminal_output_delta": true })));
    let request = InitializeRequest::new(ProtocolVersion::V1)
        .client_capabilities(capabilities)
        .client_info(Implementation::new("berth", env!("CARGO_PKG_VERSION")).title("Berth"));
    let mut params = json!(request);
    // The SDK has these capabilities only among its unstable features.
    params["clientCapabilities"]["session"]["cursors"] = json!({});
    if profile.dialect.child_sessions {
        params["clientCapabilities"]["subagents"] = json!({});
    }
    let method = request.method().to_owned();
    UntypedMessage { method, params }
}

fn meta(value: Value) -> Option<Meta> {
    serde_json::from_value(value).ok()
}
