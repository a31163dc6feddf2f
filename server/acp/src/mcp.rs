//! The MCP servers that an agent is offered with its session.

use berth_model::McpOffer;
use serde_json::{Value, json};

#[derive(Clone)]
pub struct McpServer(pub McpOffer);

impl McpServer {
    pub(crate) fn name(&self) -> &str {
        self.0.name()
    }

    /// `None` if the agent cannot use it.
    pub(crate) fn offered(&self, speaks_http: bool) -> Option<Value> {
        let pairs = |pairs: &[(String, String)]| {
            pairs
                .iter()
                .map(|(name, value)| json!({ "name": name, "value": value }))
                .collect::<Vec<_>>()
        };
        match &self.0 {
            // ACP wants an absolute path, and only the workspace knows where the program is.
            McpOffer::Stdio { name, command, env } => Some(
                json!({ "name": name, "command": "/usr/bin/env", "args": command, "env": pairs(env) }),
            ),
            McpOffer::Http {
                name, url, headers, ..
            } => speaks_http.then(
                || json!({ "type": "http", "name": name, "url": url, "headers": pairs(headers) }),
            ),
        }
    }
}
