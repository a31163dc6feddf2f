use std::sync::Arc;

use async_trait::async_trait;
use berth_model::{McpOffer, Protocol, Skill};
use berth_provider::Used;
use berth_workspace::Container;
use jiff::tz::TimeZone;
use secrecy::SecretString;
use url::Url;

pub struct Config {
    pub host: Arc<dyn Host>,
    /// The project's folder, inside the container.
    pub directory: String,
    pub read_only: bool,
    /// The role.
    pub instructions: Option<String>,
    /// Where the agent is, and its user's own instructions.
    pub briefing: String,
    /// Its user's, whose files are in the container.
    pub skills: Vec<Skill>,
    pub time_zone: TimeZone,
    pub mcp_servers: Vec<McpServer>,
    /// A discussion: messages come prefixed with names.
    pub group: bool,
}

/// What the agent needs from the server, for one chat.
#[async_trait]
pub trait Host: Send + Sync {
    /// Read for every request and option list, so that edits apply live. The first is the default.
    async fn models(&self) -> anyhow::Result<Vec<Model>>;

    /// Starts a new container of this chat, in the project, with its mounts and network. With
    /// no command, it runs what its guest is asked to.
    async fn start(
        &self,
        command: Vec<String>,
        env: Vec<(String, String)>,
    ) -> anyhow::Result<Container>;

    /// The agent's own records, oldest first.
    async fn history(&self) -> anyhow::Result<Vec<String>>;

    async fn record(&self, record: String) -> anyhow::Result<()>;

    /// Must be atomic.
    async fn replace_history(&self, records: Vec<String>) -> anyhow::Result<()>;

    /// Asked before each model request. An error ends the turn.
    async fn may_spend(&self) -> Result<(), berth_model::Stop>;

    /// Called once for each model request that reported usage, even one that failed or was cancelled.
    fn spent(&self, model: &Model, used: Used);
}

#[derive(Clone)]
pub struct Model {
    /// Berth's own id, and the value of the ACP model option.
    pub id: String,
    pub name: String,
    /// What an endpoint such as `/responses` is added to.
    pub base_url: Url,
    pub protocol: Protocol,
    pub api_key: Option<SecretString>,
    /// The service's name for it.
    pub model: String,
    pub context_size: u64,
    pub takes_images: bool,
    pub efforts: Vec<String>,
    pub default_effort: Option<String>,
    /// Enforces the address rules.
    pub client: reqwest::Client,
}

/// An HTTP server's client enforces the address rules.
pub type McpServer = McpOffer<reqwest::Client>;

impl Model {
    /// `chosen` if this model has it, otherwise its default.
    pub(crate) fn effort(&self, chosen: Option<&str>) -> Option<&str> {
        let mut wanted = [chosen, self.default_effort.as_deref(), Some("medium")]
            .into_iter()
            .flatten();
        wanted
            .find_map(|wanted| self.efforts.iter().find(|effort| *effort == wanted))
            .or(self.efforts.first())
            .map(String::as_str)
    }

    /// What was learned of a model holds until its settings lead to another.
    pub(crate) fn identity(&self) -> String {
        format!("{:?} {} {}", self.protocol, self.base_url, self.model)
    }

    /// The most bytes of one tool result: about an eighth of a small context.
    pub(crate) fn result_bytes(&self) -> usize {
        (self.context_size / 2).clamp(2_000, 40_000) as usize
    }
}
