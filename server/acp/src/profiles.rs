//! Differences between agents, as data.

mod built_in;
mod claude;
mod codex;
mod custom;

use berth_model::{Access, AgentId, AgentTraits, McpOffer};
use serde_json::{Value, json};

pub use built_in::BUILT_IN;
pub use claude::CLAUDE_CODE;
pub use codex::CODEX;
pub use custom::{CUSTOM, presets};

pub struct Profile {
    pub id: &'static str,
    pub name: &'static str,
    pub runtime: Runtime,
    pub traits: AgentTraits,
    /// It changes nothing without a request, so a turn's snapshot can wait for the first one.
    pub asks_before_every_change: bool,
    pub(crate) dialect: Dialect,
}

/// What runs when an agent is started.
pub enum Runtime {
    /// A task of the server, which costs next to no memory and needs no setup of its own.
    InServer,
    Vendor(Vendor),
    /// The program that the user names.
    Custom,
}

/// A model service's own agent, whose package and credentials Berth manages.
pub struct Vendor {
    pub package: &'static str,
    /// The version that this profile was checked with.
    pub baseline: &'static str,
    pub service: Service,
    /// What the agent expects at the end of the base URL that it is given.
    pub base_path: &'static str,
    /// How the service's API keys begin, if no other service's do.
    pub key_prefix: Option<&'static str>,
    pub subscription: Subscription,
    /// Reachable in self-managed mode and from the terminal.
    pub hosts: &'static [&'static str],
    /// The name of the vendor's own program, and a shell line that becomes it, given the install
    /// folder in `$PACKAGE`.
    pub cli: (&'static str, &'static str),
    /// Files in the home, each with an extended regex that shows a login or provider is set up.
    pub own_configuration: &'static [(&'static str, &'static str)],
    pub own_files: OwnFiles,
}

/// What the agent would load by itself, and does not always here.
pub struct OwnFiles {
    /// Off unless the project is trusted.
    pub in_project: &'static [&'static str],
    /// More of those, as a pattern for git.
    pub nested: Option<&'static str>,
    /// Off, unless it is marked as one that loads in self-managed mode.
    pub in_home: &'static [(&'static str, bool)],
}

/// Where a managed credential is sent, unless the setup has a base URL.
#[derive(Clone, Copy, PartialEq)]
pub enum Service {
    Anthropic,
    OpenAi,
}

impl Service {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "Anthropic",
            Self::OpenAi => "OpenAI",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subscription {
    /// The user pastes a token that begins like this.
    Token { prefix: &'static str },
    /// The user signs in with a device code.
    ChatGpt,
}

/// The agents that every bot has a row for.
pub static STANDARD: [&Profile; 3] = [&BUILT_IN, &CLAUDE_CODE, &CODEX];

/// Any other id is a custom agent's.
pub fn profile(agent: &AgentId) -> &'static Profile {
    let standard = STANDARD.iter().find(|profile| profile.id == agent.as_str());
    standard.copied().unwrap_or(&CUSTOM)
}

pub fn vendors() -> impl Iterator<Item = &'static Vendor> {
    STANDARD.iter().filter_map(|profile| profile.vendor())
}

pub(crate) struct Dialect {
    pub prepare: fn(&Context) -> Preparation,
    /// The `_meta` of every new, resumed or loaded session.
    pub session_meta: fn(&Context) -> Value,
    /// `None` for an agent whose modes are found by their well-known names.
    pub modes: Option<Modes>,
    pub default_effort: Option<&'static str>,
    /// An entry in the list of efforts that only means "not chosen".
    pub unset_effort: Option<&'static str>,
    /// It shows what subagents do only as child sessions.
    pub child_sessions: bool,
    /// Its preparation gives it the briefing, anew for each process. Others get it with the role.
    pub prepares_briefing: bool,
    /// A message with a UUID for its id comes from the agent itself, not from its model.
    pub marks_own_messages: bool,
    /// The folder where it drafts a plan before proposing it.
    pub plan_folder: Option<&'static str>,
}

/// Values of the option in the `mode` category.
pub(crate) struct Modes {
    pub asking: &'static str,
    pub no_approvals: &'static str,
    pub read_only: &'static str,
    pub plan: &'static str,
}

/// How the agent gets at its model. Only `Own` involves a real secret.
#[derive(Clone)]
pub enum Login {
    ApiKey(Routed),
    /// From `claude setup-token`.
    Token(Routed),
    /// A placeholder `auth.json`. The gateway intercepts chatgpt.com.
    ChatGpt {
        auth_json: String,
    },
    /// Self-managed, and custom agents.
    Own,
}

#[derive(Clone)]
pub struct Routed {
    pub placeholder: String,
    /// The gateway's route. Codex appends `/responses`, Claude Code `/v1/messages`.
    pub base_url: String,
    /// The route leads to the vendor's own service, and not to a compatible one.
    pub is_vendors: bool,
    /// Of a service that does not know the vendor's models.
    pub model: Option<String>,
}

/// What is fixed for the life of an agent process.
#[derive(Clone)]
pub struct Context {
    pub login: Login,
    pub mcp_servers: Vec<McpOffer>,
    /// Whether the container lets the agent make a sandbox of its own.
    pub nested_sandbox: bool,
    /// The project, inside the container.
    pub directory: String,
    pub read_only: bool,
    pub trusted: bool,
    /// The role.
    pub instructions: Option<String>,
    /// Where the agent is, and its user's own instructions.
    pub briefing: String,
    /// The npm name of a custom agent, so that a preset's profile can apply.
    pub package: Option<String>,
}

/// What an agent's container needs. It must also have a `/tmp` of its own, and in
/// `BERTH_SESSION_DIR` a folder for the session. Where the home does not last, `BERTH_LOGIN_COPY`
/// names one for a self-managed login, which its agent refreshes.
#[derive(Default)]
pub struct Preparation {
    pub env: Vec<(String, String)>,
    pub files: Vec<(String, Vec<u8>)>,
    /// Goes before the agent's command.
    pub wrapper: Vec<String>,
}

impl Profile {
    pub fn vendor(&self) -> Option<&Vendor> {
        match &self.runtime {
            Runtime::Vendor(vendor) => Some(vendor),
            Runtime::InServer | Runtime::Custom => None,
        }
    }

    pub fn prepare(&self, context: &Context) -> Preparation {
        (self.dialect.prepare)(context)
    }
}

impl Dialect {
    /// Of an agent that has no quirks.
    const PLAIN: Self = Self {
        prepare: |_| Preparation::default(),
        session_meta: |_| json!({}),
        modes: None,
        default_effort: None,
        unset_effort: None,
        child_sessions: false,
        prepares_briefing: false,
        marks_own_messages: false,
        plan_folder: None,
    };
}

impl Modes {
    const ALWAYS_ASKING: Self = Self {
        asking: "default",
        no_approvals: "default",
        read_only: "default",
        plan: "plan",
    };

    pub fn for_access(&self, access: Access) -> &'static str {
        match access {
            Access::Ask | Access::AutoEdits => self.asking,
            Access::NoApprovals => self.no_approvals,
            Access::ReadOnly => self.read_only,
            Access::Plan => self.plan,
        }
    }
}

impl Context {
    /// Whether the project's hooks, MCP servers and allow rules apply.
    fn obeys_project(&self) -> bool {
        self.trusted && !self.read_only
    }

    pub(crate) fn is_managed(&self) -> bool {
        !matches!(self.login, Login::Own)
    }

    /// What a new session is told first.
    pub(crate) fn opening(&self, dialect: &Dialect) -> Option<String> {
        let briefing = Some(&self.briefing).filter(|_| !dialect.prepares_briefing);
        let parts = briefing
            .into_iter()
            .chain(&self.instructions)
            .map(String::as_str);
        let parts = Vec::from_iter(parts.filter(|text| !text.trim().is_empty()));
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }
}

impl Preparation {
    fn wrapped_in(script: &str) -> Self {
        const PATH: &str = "/etc/berth/start-agent";
        let mut preparation = Self::default();
        preparation.file(PATH, script);
        preparation.wrapper = vec!["/bin/sh".into(), PATH.into()];
        preparation
    }

    fn set(&mut self, name: &str, value: impl ToString) {
        self.env.push((name.into(), value.to_string()));
    }

    fn file(&mut self, path: &str, contents: impl ToString) {
        self.files
            .push((path.into(), contents.to_string().into_bytes()));
    }
}
