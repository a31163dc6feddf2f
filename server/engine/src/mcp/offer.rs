//! A saved server as an agent gets it.

use anyhow::{Context, Result};
use berth_gateway::Route;
use berth_model::{McpOffer, McpTransport};
use berth_workspace::GATEWAY;
use url::Url;

use super::Saved;
use crate::{
    Engine,
    agents::{custom, fixed_route},
};

/// How an agent gets to an HTTP server.
struct Way<Client> {
    url: String,
    /// Sent if the server has a secret.
    credential: String,
    client: Client,
}

impl Saved {
    /// An HTTP server is reached through the gateway, on a route that is added to `routes`.
    pub fn for_external_agent(&self, routes: &mut Vec<Route>) -> Result<berth_acp::McpServer> {
        let offer = self.offer(|url, secret| {
            let slash = if url.path().ends_with('/') { "/" } else { "" };
            let route = fixed_route(format!("mcp-{}", routes.len()), url, self.private, secret);
            let way = Way {
                url: format!("{GATEWAY}/{}{slash}", route.name),
                credential: route.placeholder.clone(),
                client: (),
            };
            routes.push(route);
            Ok(way)
        });
        offer.map(berth_acp::McpServer)
    }

    pub fn for_built_in_agent(&self, engine: &Engine) -> Result<berth_agent::McpServer> {
        self.offer(|url, secret| {
            let client = engine.gateway.client(&url, self.private);
            Ok(Way {
                url: url.into(),
                credential: secret.into(),
                client: client.context("the MCP server has a private address")?,
            })
        })
    }

    fn offer<Client>(
        &self,
        way_to: impl FnOnce(Url, &str) -> Result<Way<Client>>,
    ) -> Result<McpOffer<Client>> {
        let name = self.server.name.clone();
        Ok(match &self.server.transport {
            McpTransport::Stdio { command, variables } => McpOffer::Stdio {
                name,
                command: custom::words(command)?,
                env: variables.clone(),
            },
            McpTransport::Http {
                url,
                header,
                secret,
                ..
            } => {
                let way = way_to(Url::parse(url)?, secret.as_deref().unwrap_or_default())?;
                McpOffer::Http {
                    name,
                    url: way.url,
                    headers: secret
                        .iter()
                        .map(|_| header.carrying(&way.credential))
                        .collect(),
                    client: way.client,
                }
            }
        })
    }
}
