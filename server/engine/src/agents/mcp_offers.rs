//! A saved MCP server as an agent gets it. Every agent reaches an HTTP one through the gateway.

use std::sync::Arc;

use anyhow::Result;
use berth_chat::Report;
use berth_gateway::{ProxyEndpoint, Route};
use berth_model::{BotId, Event, McpOffer, McpTransport, Notice, SecretHeader};
use berth_workspace::GATEWAY;
use url::Url;

use super::{
    Agents, LaunchRequest, ModelWatch,
    mcp_credential::{McpCredential, McpSecret},
};
use crate::{command_lines, mcp::SavedServer};

const PLACEHOLDER: &str = "berth-placeholder-for-the-gateway";

impl Agents {
    /// Adds the routes of the HTTP servers to `routes`.
    pub(super) async fn mcp_offers(
        &self,
        request: &LaunchRequest,
        routes: &mut Vec<Route>,
    ) -> Result<Vec<McpOffer>> {
        let mut offers = Vec::new();
        if request.read_only || request.conversation.is_none() {
            return Ok(offers);
        }
        let (bot, watch) = (request.setup.bot, &request.watch);
        let servers = self.mcp.saved(bot).await?;
        for saved in servers.iter().filter(|saved| saved.server.enabled) {
            if saved.lacks_sign_in() {
                let name = saved.server.name.clone();
                watch.report(Report::Event(Event::Notice(Notice::McpSignInNeeded {
                    name,
                })));
            } else {
                offers.push(self.mcp_offer(bot, saved, watch, routes)?);
            }
        }
        Ok(offers)
    }

    pub(super) fn mcp_offer(
        &self,
        bot: BotId,
        saved: &SavedServer,
        watch: &Arc<dyn ModelWatch>,
        routes: &mut Vec<Route>,
    ) -> Result<McpOffer> {
        let name = saved.server.name.clone();
        let (upstream, header, secret) = match &saved.server.transport {
            McpTransport::Stdio { command, variables } => {
                return Ok(McpOffer::Stdio {
                    name,
                    command: command_lines::words(command)?,
                    env: variables.clone(),
                });
            }
            McpTransport::Http {
                url,
                header,
                secret,
                ..
            } => (Url::parse(url)?, *header, secret.clone()),
        };
        let (header, secret) = match saved.sign_in_target() {
            Some(target) => (
                Some(SecretHeader::Bearer),
                McpSecret::SignIn(self.mcp.clone(), bot, target),
            ),
            None => (
                secret.is_some().then_some(header),
                McpSecret::Fixed(secret.unwrap_or_default()),
            ),
        };
        // The built-in agent's commands share its endpoint, and must not find a way around its approvals.
        let route = format!("mcp-{}", uuid::Uuid::new_v4().simple());
        let slash = if upstream.path().ends_with('/') {
            "/"
        } else {
            ""
        };
        let url = format!("{GATEWAY}/{route}{slash}");
        routes.push(Route {
            name: route,
            upstream,
            intercept: None,
            private: saved.private,
            placeholder: PLACEHOLDER.into(),
            credential: McpCredential::new(&name, secret, watch),
        });
        Ok(McpOffer::Http {
            name,
            url,
            headers: Vec::from_iter(header.map(|header| header.carrying(PLACEHOLDER))),
            client: (),
        })
    }
}

/// The built-in agent runs in the server, so it reaches the endpoint by its socket.
pub fn for_built_in_agent(
    offer: McpOffer,
    endpoint: &ProxyEndpoint,
) -> Result<berth_agent::McpServer> {
    Ok(match offer {
        McpOffer::Stdio { name, command, env } => McpOffer::Stdio { name, command, env },
        McpOffer::Http {
            name, url, headers, ..
        } => McpOffer::Http {
            name,
            url,
            headers,
            client: endpoint.client()?,
        },
    })
}
