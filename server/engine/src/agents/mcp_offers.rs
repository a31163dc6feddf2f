//! A saved MCP server as an agent gets it.

use anyhow::{Context, Result};
use berth_gateway::{Gateway, Route};
use berth_model::{McpOffer, McpTransport};
use berth_workspace::GATEWAY;
use url::Url;

use super::credentials::fixed_route;
use crate::{command_lines, mcp::SavedServer};

/// How an agent gets to an HTTP server.
struct HttpAccess<Client> {
    url: String,
    /// Sent if the server has a secret.
    credential: String,
    client: Client,
}

impl SavedServer {
    /// An HTTP server is reached through the gateway, on a route that is added to `routes`.
    pub fn for_external_agent(&self, routes: &mut Vec<Route>) -> Result<berth_acp::McpServer> {
        let offer = self.offer(|url, secret| {
            let slash = if url.path().ends_with('/') { "/" } else { "" };
            let route = fixed_route(&format!("mcp-{}", routes.len()), url, self.private, secret);
            let access = HttpAccess {
                url: format!("{GATEWAY}/{}{slash}", route.name),
                credential: route.placeholder.clone(),
                client: (),
            };
            routes.push(route);
            Ok(access)
        });
        offer.map(berth_acp::McpServer)
    }

    pub fn for_built_in_agent(&self, gateway: &Gateway) -> Result<berth_agent::McpServer> {
        self.offer(|url, secret| {
            let client = gateway.client(&url, self.private);
            Ok(HttpAccess {
                url: url.into(),
                credential: secret.into(),
                client: client.context("the MCP server has a private address")?,
            })
        })
    }

    fn offer<Client>(
        &self,
        reach: impl FnOnce(Url, &str) -> Result<HttpAccess<Client>>,
    ) -> Result<McpOffer<Client>> {
        let name = self.server.name.clone();
        Ok(match &self.server.transport {
            McpTransport::Stdio { command, variables } => McpOffer::Stdio {
                name,
                command: command_lines::words(command)?,
                env: variables.clone(),
            },
            McpTransport::Http {
                url,
                header,
                secret,
                ..
            } => {
                let access = reach(Url::parse(url)?, secret.as_deref().unwrap_or_default())?;
                McpOffer::Http {
                    name,
                    url: access.url,
                    headers: secret
                        .iter()
                        .map(|_| header.carrying(&access.credential))
                        .collect(),
                    client: access.client,
                }
            }
        })
    }
}
