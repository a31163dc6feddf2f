//! A saved MCP server as an agent gets it.

use anyhow::{Context, Result};
use berth_gateway::{Gateway, Refusal, Route};
use berth_model::{McpOffer, McpTransport};
use berth_workspace::GATEWAY;
use url::Url;

use super::credentials::fixed_route;
use crate::{command_lines, mcp::SavedServer};

impl SavedServer {
    /// An HTTP server is reached through the gateway, on a route that is added to `routes`.
    pub fn for_external_agent(&self, routes: &mut Vec<Route>) -> Result<McpOffer> {
        self.offer(|url, secret| {
            let slash = if url.path().ends_with('/') { "/" } else { "" };
            let route = fixed_route(&format!("mcp-{}", routes.len()), url, self.private, secret);
            let url = format!("{GATEWAY}/{}{slash}", route.name);
            let placeholder = route.placeholder.clone();
            routes.push(route);
            Ok((url, placeholder, ()))
        })
    }

    pub async fn for_built_in_agent(&self, gateway: &Gateway) -> Result<berth_agent::McpServer> {
        let client = match &self.server.transport {
            McpTransport::Http { url, .. } => gateway.client(&Url::parse(url)?, self.private).await,
            McpTransport::Stdio { .. } => None,
        };
        self.offer(|url, secret| {
            let client = client.context(Refusal::NotPublic(url.authority().to_owned()))?;
            Ok((url.into(), secret.into(), client))
        })
    }

    /// `reach` gives an HTTP server's address, credential and client as the agent is to have them.
    fn offer<Client>(
        &self,
        reach: impl FnOnce(Url, &str) -> Result<(String, String, Client)>,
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
                let sent = secret.as_deref().unwrap_or_default();
                let (url, credential, client) = reach(Url::parse(url)?, sent)?;
                let headers = Vec::from_iter(secret.iter().map(|_| header.carrying(&credential)));
                McpOffer::Http {
                    name,
                    url,
                    headers,
                    client,
                }
            }
        })
    }
}
