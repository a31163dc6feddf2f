//! A bot's MCP servers. One that is a command runs in the workspace; an HTTP one's secret stays out of it.

mod offer;

use std::collections::HashSet;

use berth_model::{
    AuditAction, BotId, Field, McpServer, McpServerId, McpTransport, Problem, Topic, limits,
    validate,
};

use crate::{
    Caller, Engine, Result,
    agents::{Order, WorkspaceHost, custom},
    chats::Renewal,
    database::Id,
    failure::internal,
    models::kept_secret,
    network::{self, NetworkPolicy},
    projects,
};

/// Model services refuse a tool name above 64 characters, and agents put this name in each.
const NAME_CHARS: usize = 32;

/// With its secret.
pub struct Saved {
    server: McpServer,
    private: bool,
}

impl Caller {
    pub async fn mcp_servers(&self, bot: BotId) -> Result<Vec<McpServer>> {
        self.manage(bot).await?;
        let mut servers: Vec<_> = self
            .engine
            .mcp_servers(bot)
            .await?
            .into_iter()
            .map(|saved| saved.server)
            .collect();
        for server in &mut servers {
            if let McpTransport::Http {
                secret, has_secret, ..
            } = &mut server.transport
            {
                *has_secret = secret.take().is_some();
            }
        }
        Ok(servers)
    }

    pub async fn save_mcp_server(&self, bot: BotId, server: McpServer) -> Result<()> {
        let Saved { server, private } = self.check_mcp_server(bot, server).await?;
        let sealed = self
            .engine
            .vault
            .seal(&place(server.id), &server)
            .map_err(internal)?;
        let save = "INSERT INTO mcp_servers (id, bot_id, folded_name, private, sealed_server) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (id) DO UPDATE SET folded_name = $3, private = $4, sealed_server = $5 WHERE mcp_servers.bot_id = $2";
        if self
            .engine
            .database
            .run(
                sql!(
                    save,
                    server.id,
                    bot,
                    server.name.to_lowercase(),
                    private,
                    sealed
                )
                .claiming_name(),
            )
            .await?
            == 0
        {
            return Err(Problem::NotFound);
        }
        self.audit(Some(bot), AuditAction::CredentialSaved, &server.name)
            .await;
        self.engine
            .mcp_servers_changed(
                bot,
                if server.enabled {
                    Renewal::NextTurn
                } else {
                    Renewal::Now
                },
            )
            .await
    }

    pub async fn remove_mcp_server(&self, bot: BotId, server: McpServerId) -> Result<()> {
        let name = self
            .mcp_servers(bot)
            .await?
            .into_iter()
            .find(|each| each.id == server)
            .ok_or(Problem::NotFound)?
            .name;
        self.engine
            .database
            .run(sql!("DELETE FROM mcp_servers WHERE id = $1", server))
            .await?;
        self.audit(Some(bot), AuditAction::CredentialRemoved, &name)
            .await;
        self.engine.mcp_servers_changed(bot, Renewal::Now).await
    }

    /// Tests the form as it stands, saved or not. Returns the names of its tools.
    pub async fn test_mcp_server(&self, bot: BotId, server: McpServer) -> Result<Vec<String>> {
        let server = self
            .check_mcp_server(bot, server)
            .await?
            .for_built_in_agent(&self.engine)
            .map_err(internal)?;
        let mut place = projects::launch(bot, &[]);
        let _door = NetworkPolicy::new(&self.engine, bot)
            .open(Vec::new(), &mut place)
            .await?;
        let host = WorkspaceHost {
            engine: self.engine.clone(),
            place,
            containers: Default::default(),
            conversation: None,
        };
        berth_agent::test_mcp_server(&host, &server)
            .await
            .map_err(|detail| Problem::McpFailed { detail })
    }

    async fn check_mcp_server(&self, bot: BotId, mut server: McpServer) -> Result<Saved> {
        self.manage(bot).await?;
        server.name = validate::name(&server.name)?.replace(' ', "-");
        validate::within(&server.name, NAME_CHARS, Field::Name)?;
        if !server
            .name
            .chars()
            .all(|each| each.is_ascii_alphanumeric() || "-_".contains(each))
        {
            return Err(Problem::Malformed(Field::Name));
        }
        let before = self
            .engine
            .mcp_servers(bot)
            .await?
            .into_iter()
            .find(|saved| saved.server.id == server.id);
        let mut private = self.user.admin;
        match &mut server.transport {
            McpTransport::Stdio { command, .. } if custom::words(command)?.is_empty() => {
                return Err(Problem::Empty(Field::Command));
            }
            McpTransport::Stdio { variables, .. } if variables.len() > limits::LIST_ITEMS => {
                return Err(Problem::TooLong {
                    field: Field::Variable,
                    limit: limits::LIST_ITEMS,
                });
            }
            McpTransport::Stdio { variables, .. } => {
                custom::clean_variables(variables, &mut HashSet::new())?
            }
            McpTransport::Http { url, secret, .. } => {
                let mut address = network::clean_url(url, Field::BaseUrl)?
                    .ok_or(Problem::Empty(Field::BaseUrl))?;
                // Some servers answer only at the address with the slash.
                if url.trim().ends_with('/') && !address.path().ends_with('/') {
                    address.set_path(&format!("{}/", address.path()));
                }
                let mut saved_secret = None;
                if let Some(Saved {
                    server:
                        McpServer {
                            transport: McpTransport::Http { url, secret, .. },
                            enabled,
                            ..
                        },
                    private: was_private,
                }) = &before
                {
                    if *url == address.as_str() {
                        // Switching another's server on or off is not vouching for its address.
                        let vouches = private && *enabled == server.enabled;
                        private = *was_private || vouches;
                    }
                    saved_secret = secret.as_ref().map(|secret| (url.as_str(), secret));
                }
                if network::is_plainly_private(&address) && !private {
                    return Err(Problem::PrivateAddress);
                }
                *secret = kept_secret(secret.take(), saved_secret, &address)?;
                *url = address.into();
            }
        }
        Ok(Saved { server, private })
    }
}

impl Engine {
    async fn mcp_servers(&self, bot: BotId) -> Result<Vec<Saved>> {
        let query = sql!(
            "SELECT id, private, sealed_server FROM mcp_servers WHERE bot_id = $1 ORDER BY folded_name",
            bot
        );
        let open = |(Id(id), private, sealed): (_, i64, String)| {
            Ok(Saved {
                server: self.vault.unseal(&place(id), &sealed).map_err(internal)?,
                private: private != 0,
            })
        };
        self.database
            .all(query)
            .await?
            .into_iter()
            .map(open)
            .collect()
    }

    pub(crate) async fn mcp_servers_for(&self, order: &Order) -> Result<Vec<Saved>> {
        if order.read_only || order.conversation.is_none() {
            return Ok(Vec::new());
        }
        Ok(self
            .mcp_servers(order.setup.bot)
            .await?
            .into_iter()
            .filter(|saved| saved.server.enabled)
            .collect())
    }

    async fn mcp_servers_changed(&self, bot: BotId, renewal: Renewal) -> Result<()> {
        self.actors
            .renew(&self.chats_of(bot, None).await?, None, renewal);
        self.changes.announce(Topic::Agents(bot));
        Ok(())
    }
}

fn place(server: McpServerId) -> String {
    format!("mcp_servers/{server}")
}
