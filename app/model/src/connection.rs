use serde::{Deserialize, Serialize};

use crate::{McpServerId, ModelId};

/// A model for the built-in agent. An administrator's are everyone's to use.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ConnectedModel {
    /// Made by the client.
    pub id: ModelId,
    pub name: String,
    pub base_url: String,
    #[serde(default)]
    pub protocol: Protocol,
    /// Travels to the server only. `None` keeps the saved key, and an empty one removes it.
    #[serde(default)]
    pub api_key: Option<String>,
    #[serde(default)]
    pub has_api_key: bool,
    /// The service's own id for it.
    pub model: String,
    pub context_size: u64,
    #[serde(default)]
    pub takes_images: bool,
    /// From least to most, as the service names them.
    #[serde(default)]
    pub efforts: Vec<String>,
    #[serde(default)]
    pub default_effort: Option<String>,
    #[serde(default)]
    pub multiplier: Option<f64>,
    /// The caller may change it.
    #[serde(default)]
    pub editable: bool,
}

/// The API in which a model is asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// The default, since what was stored before there were others names none.
    #[default]
    ChatCompletions,
    Responses,
    Messages,
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::ChatCompletions, Self::Responses, Self::Messages];

    /// The same in every language.
    pub fn name(self) -> &'static str {
        match self {
            Self::ChatCompletions => "Chat Completions",
            Self::Responses => "OpenAI Responses",
            Self::Messages => "Anthropic Messages",
        }
    }

    /// The best guess from a base URL, as it was typed.
    pub fn usual_at(base_url: &str) -> Self {
        let address = base_url.trim().to_ascii_lowercase();
        let address = address.split_once("://").map_or(&*address, |it| it.1);
        let mut parts = address.split('/').filter(|part| !part.is_empty());
        let host = parts.next().unwrap_or_default();
        let path = Vec::from_iter(parts);
        match (host, &path[..]) {
            ("api.openai.com", _) | (_, [.., "responses"]) => Self::Responses,
            _ if host.ends_with(".openai.azure.com") => Self::Responses,
            ("api.anthropic.com", _)
            | (_, [.., "messages" | "anthropic"] | [.., "anthropic", "v1"]) => Self::Messages,
            _ => Self::ChatCompletions,
        }
    }
}

/// A model that a service lists.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ListedModel {
    pub id: String,
    pub context_size: Option<u64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct McpServer {
    /// Made by the client.
    pub id: McpServerId,
    /// Letters, digits, `-` and `_`, since agents build tool names from it.
    pub name: String,
    pub enabled: bool,
    pub transport: McpTransport,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpTransport {
    /// Runs in the workspace, where agents can read its variables.
    Stdio {
        /// Split as a shell would, with no expansion.
        command: String,
        variables: Vec<(String, String)>,
    },
    Http {
        /// Keys in its query are masked on the way to a browser, and a mask keeps the saved key.
        url: String,
        header: SecretHeader,
        /// Travels to the server only. `None` keeps the saved one, and an empty one removes it.
        #[serde(default)]
        secret: Option<String>,
        #[serde(default)]
        has_secret: bool,
        /// With this, `secret` is the OAuth client's.
        #[serde(default)]
        oauth: Option<McpOauth>,
    },
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpOauth {
    /// If empty, Berth registers itself with the authorization server.
    pub client_id: String,
    /// Travels to the browser only.
    pub sign_in: McpSignIn,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum McpSignIn {
    #[default]
    SignedOut,
    SignedIn,
    /// It ran out or was revoked.
    Expired,
}

/// An MCP server as an agent gets it. Only the built-in agent needs a `Client`.
#[derive(Clone)]
pub enum McpOffer<Client = ()> {
    Stdio {
        name: String,
        command: Vec<String>,
        env: Vec<(String, String)>,
    },
    Http {
        name: String,
        url: String,
        headers: Vec<(String, String)>,
        client: Client,
    },
}

impl<Client> McpOffer<Client> {
    pub fn name(&self) -> &str {
        let (Self::Stdio { name, .. } | Self::Http { name, .. }) = self;
        name
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretHeader {
    #[default]
    Bearer,
    XApiKey,
}

impl SecretHeader {
    /// The header's name and value.
    pub fn carrying(self, secret: &str) -> (String, String) {
        match self {
            Self::Bearer => ("Authorization".into(), format!("Bearer {secret}")),
            Self::XApiKey => ("X-API-Key".into(), secret.into()),
        }
    }
}

impl std::fmt::Debug for ConnectedModel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("ConnectedModel")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl std::fmt::Debug for McpServer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("McpServer")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}
