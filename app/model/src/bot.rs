use serde::{Deserialize, Serialize};

use crate::{AgentId, BotId, Limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bot {
    pub id: BotId,
    pub name: String,
    pub settings: BotSettings,
    /// The caller owns it or is an administrator, and so may change its setup.
    pub managed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BotSettings {
    pub network: Network,
    /// `host`, `host:port` or `*.domain`.
    pub hosts: Vec<String>,
    /// Hosts that may have a loopback or private address. Only an administrator changes these.
    pub private_hosts: Vec<String>,
    /// `None` is the built-in agent, or while that has no model, the first agent that is ready.
    pub default_agent: Option<AgentId>,
    /// How often the same calls may give the same results in a row before the turn is stopped.
    pub repeat_limit: u32,
    /// How many model calls a turn may take.
    pub call_limit: u32,
    /// Only an administrator changes these.
    pub limits: Limits,
    /// In place of the back end's default one.
    pub image: Option<String>,
}

/// What a workspace may reach, besides its agent's model service.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    Listed,
    Public,
    None,
}

impl Default for BotSettings {
    fn default() -> Self {
        Self {
            network: Network::Listed,
            hosts: Vec::new(),
            private_hosts: Vec::new(),
            default_agent: None,
            repeat_limit: 8,
            call_limit: 300,
            limits: Limits::default(),
            image: None,
        }
    }
}

impl BotSettings {
    pub fn lists(&self, host: &str, port: u16) -> bool {
        self.hosts.iter().any(|listed| covers(listed, host, port))
    }

    pub fn lists_as_private(&self, host: &str, port: u16) -> bool {
        self.private_hosts
            .iter()
            .any(|listed| covers(listed, host, port))
    }
}

fn covers(listed: &str, host: &str, port: u16) -> bool {
    let name = listed.strip_suffix(&format!(":{port}")).unwrap_or(listed);
    match name.strip_prefix('*') {
        Some(domain) => host.ends_with(domain),
        None => name.trim_matches(['[', ']']) == host.trim_matches(['[', ']']),
    }
}
