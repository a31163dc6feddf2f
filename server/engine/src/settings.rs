//! What the operator has chosen for this server.

use std::{path::PathBuf, time::Duration};

use berth_model::AlertKind;
use berth_workspace::BackendChoice;
use url::Url;

#[derive(Clone)]
pub struct Settings {
    pub data_dir: PathBuf,
    pub packages_dir: PathBuf,
    /// PostgreSQL. Without it, SQLite in the data folder.
    pub database_url: Option<String>,
    pub backend: BackendChoice,
    /// Push services are given its name as the contact.
    pub public_url: Option<Url>,
    pub openai_issuer: Url,
    pub openai_url: Url,
    pub chatgpt_url: Url,
    pub anthropic_url: Url,
    /// How long an agent may take to answer while it starts.
    pub agent_start_limit: Duration,
    /// How long an agent with nothing to do is kept running.
    pub agent_idle_limit: Duration,
    /// How many external agents may run at once. Further turns wait.
    pub max_live_agents: usize,
    /// Words a push notification for a subscriber's locale, such as `ru`.
    pub wording: fn(AlertKind, &str) -> String,
}

pub fn new_installation_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}
