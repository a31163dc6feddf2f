use serde::{Deserialize, Serialize};

use crate::{AgentId, Meter, Timestamp};

/// One row of a bot's Agents tab. It never holds a secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentSetup {
    pub id: AgentId,
    pub name: String,
    pub enabled: bool,
    pub mode: SetupMode,
    pub base_url: Option<String>,
    /// The id of the model at `base_url`, if that does not know the vendor's.
    pub model: Option<String>,
    pub has_api_key: bool,
    /// For the built-in agent: the caller has a connected model to use.
    pub has_model: bool,
    /// A Claude Code token is saved, or Codex is signed in.
    pub has_oauth: bool,
    /// The ChatGPT account that is signed in.
    pub account: Option<String>,
    /// The workspace holds a login or provider settings for self-managed use.
    pub has_own_configuration: bool,
    /// The provider refused the credential of this mode.
    pub rejected: bool,
    pub device_login: Option<DeviceLogin>,
    pub pinned_version: Option<String>,
    /// Unknown until the agent is first needed after a server start.
    pub adapter: Option<AdapterState>,
    /// Set for an agent that a user added; `mode` then does not apply.
    pub custom: Option<CustomAgent>,
    /// It applies a change of mode only from its next turn.
    pub defers_modes: bool,
    /// The vendor's name, if its requests go to the vendor's own service.
    #[serde(default)]
    pub service: Option<String>,
    /// Of its subscription, as last reported.
    #[serde(default)]
    pub meters: Vec<Meter>,
}

/// How an agent treats prompts and modes.
#[derive(Clone, Copy, Debug)]
pub struct AgentTraits {
    /// It applies a change of mode only from its next turn.
    pub defers_modes: bool,
    /// A prompt stays in its session when the model request for it fails.
    pub keeps_failed_prompts: bool,
    /// All that it was handed, steering included, stays in its session when a prompt is cut short.
    pub keeps_cancelled_input: bool,
    /// It ends a prompt by itself after a denial, and a cancel would end its background work too.
    pub stops_at_denial: bool,
    /// It runs on the models that people connect in Berth, and lists them when it starts.
    pub uses_connected_models: bool,
}

impl AgentTraits {
    /// Of an agent that is known only to speak ACP.
    pub const UNKNOWN: Self = Self {
        defers_modes: false,
        keeps_failed_prompts: false,
        keeps_cancelled_input: false,
        stops_at_denial: false,
        uses_connected_models: false,
    };
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetupMode {
    #[default]
    ApiKey,
    Oauth,
    SelfManaged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentStatus {
    Disabled,
    NeedsSetup(Missing),
    Ready,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    ApiKey,
    Oauth,
    OwnConfiguration,
    AcceptedCredential,
    Model,
}

impl AgentSetup {
    pub fn status(&self) -> AgentStatus {
        match (self.enabled, self.missing()) {
            (false, _) => AgentStatus::Disabled,
            (true, Some(missing)) => AgentStatus::NeedsSetup(missing),
            (true, None) => AgentStatus::Ready,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.status() == AgentStatus::Ready
    }

    pub fn missing(&self) -> Option<Missing> {
        let (present, missing) = match (&self.custom, self.mode) {
            _ if self.id.is_built_in() => (self.has_model, Missing::Model),
            (Some(custom), _) => (
                custom.credentials.iter().all(|each| each.saved),
                Missing::ApiKey,
            ),
            (None, SetupMode::ApiKey) => (self.has_api_key, Missing::ApiKey),
            (None, SetupMode::Oauth) => (self.has_oauth, Missing::Oauth),
            (None, SetupMode::SelfManaged) => {
                (self.has_own_configuration, Missing::OwnConfiguration)
            }
        };
        match (present, self.rejected) {
            (false, _) => Some(missing),
            (true, true) => Some(Missing::AcceptedCredential),
            (true, false) => None,
        }
    }
}

/// What Save sends for Codex or Claude Code.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SetupForm {
    pub mode: SetupMode,
    /// The key or token of `mode`. Left empty, the saved one stays.
    pub secret: String,
    pub base_url: String,
    /// Counts only with a base URL.
    pub model: String,
}

impl std::fmt::Debug for SetupForm {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:?} setup", self.mode)
    }
}

/// A ChatGPT sign-in that has not succeeded. One that has shows as [`AgentSetup::account`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DeviceLogin {
    Waiting {
        url: String,
        user_code: String,
        expires_at: Timestamp,
    },
    Denied,
    Expired,
    Failed {
        detail: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AdapterState {
    LookingUp,
    Installing {
        version: String,
        fetched: u32,
    },
    Latest {
        version: String,
    },
    Pinned {
        version: String,
    },
    /// The last version that worked or, before any has, the one that Berth was tested with.
    Baseline {
        version: String,
        fallback: Fallback,
    },
    /// No version could be installed. The next need tries again.
    Failed {
        detail: String,
    },
}

/// Why the wanted version does not run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fallback {
    pub cause: FallbackCause,
    pub wanted: Option<String>,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FallbackCause {
    Lookup,
    Install,
    Launch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CustomAgent {
    pub name: String,
    pub program: Program,
    /// Split as a shell would, with no expansion.
    pub arguments: String,
    pub variables: Vec<(String, String)>,
    pub credentials: Vec<CustomCredential>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// A package name, with `@version` to pin it.
    Npm(String),
    /// A program in the workspace or on its `PATH`.
    Command(String),
}

/// A secret that the gateway holds for one address. The agent finds a placeholder in `variable`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CustomCredential {
    pub variable: String,
    /// A host or a base URL.
    pub address: String,
    /// If not empty, this variable gives the agent the gateway's address for that base URL.
    pub base_url_variable: String,
    /// Travels to the server only. Left empty, the saved one stays.
    pub secret: String,
    pub saved: bool,
}

impl std::fmt::Debug for CustomCredential {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} for {}", self.variable, self.address)
    }
}

/// What a successful Test found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestReport {
    pub version: String,
    pub models: Vec<String>,
}
