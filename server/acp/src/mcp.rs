//! The MCP servers that an agent is offered with its session.

use agent_client_protocol::v1::schema::{
    EnvVariable, HttpHeader, McpServer, McpServerHttp, McpServerStdio,
};
use berth_model::McpOffer;

/// `None` if the agent cannot use it.
pub fn offered(offer: &McpOffer, speaks_http: bool) -> Option<McpServer> {
    match offer {
        McpOffer::Stdio { name, command, env } => {
            let env = env.iter().map(|(name, it)| EnvVariable::new(name, it));
            // ACP wants an absolute path, and only the workspace knows where the program is.
            let server = McpServerStdio::new(name, "/usr/bin/env").args(command.clone());
            Some(McpServer::Stdio(server.env(env.collect())))
        }
        McpOffer::Http {
            name, url, headers, ..
        } => {
            let headers = headers.iter().map(|(name, it)| HttpHeader::new(name, it));
            let server = McpServerHttp::new(name, url).headers(headers.collect());
            speaks_http.then_some(McpServer::Http(server))
        }
    }
}
