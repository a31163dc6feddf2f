//! The MCP servers that an agent is offered with its session.

use serde_json::{Value, json};

#[derive(Clone)]
pub enum McpServer {
    Stdio {
        name: String,
        command: Vec<String>,
        env: Vec<(String, String)>,
    },
    Http {
        name: String,
        url: String,
        headers: Vec<(String, String)>,
    },
}

impl McpServer {
    pub(crate) fn name(&self) -> &str {
        let (Self::Stdio { name, .. } | Self::Http { name, .. }) = self;
        name
    }

    /// `None` if the agent cannot use it.
    pub(crate) fn offered(&self, speaks_http: bool) -> Option<Value> {
        let pairs = |pairs: &[(String, String)]| {
            pairs
                .iter()
                .map(|(name, value)| json!({ "name": name, "value": value }))
                .collect::<Vec<_>>()
        };
        match self {
            // ACP wants an absolute path, and only the workspace knows where the program is.
            Self::Stdio { name, command, env } => Some(
                json!({ "name": name, "command": "/usr/bin/env", "args": command, "env": pairs(env) }),
            ),
            Self::Http { name, url, headers } => speaks_http.then(
                || json!({ "type": "http", "name": name, "url": url, "headers": pairs(headers) }),
            ),
        }
    }
}
