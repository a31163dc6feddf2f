//! The MCP servers that an agent is offered with its session.

use agent_client_protocol::v1::schema::{
    self, EnvVariable, HttpHeader, McpServerHttp, McpServerStdio,
};
use berth_model::McpOffer;

#[derive(Clone)]
pub struct McpServer(pub McpOffer);

impl McpServer {
    pub(crate) fn name(&self) -> &str {
        self.0.name()
    }

    /// `None` if the agent cannot use it.
    pub(crate) fn offered(&self, speaks_http: bool) -> Option<schema::McpServer> {
        match &self.0 {
            McpOffer::Stdio { name, command, env } => {
                let env = env
                    .iter()
                    .map(|(name, value)| EnvVariable::new(name, value));
                // ACP wants an absolute path, and only the workspace knows where the program is.
                let server = McpServerStdio::new(name, "/usr/bin/env").args(command.clone());
                Some(schema::McpServer::Stdio(server.env(env.collect())))
            }
            McpOffer::Http {
                name, url, headers, ..
            } => {
                let headers = headers
                    .iter()
                    .map(|(name, value)| HttpHeader::new(name, value));
                let server = McpServerHttp::new(name, url).headers(headers.collect());
                speaks_http.then_some(schema::McpServer::Http(server))
            }
        }
    }
}
