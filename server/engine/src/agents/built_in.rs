//! Runs the built-in agent in this process, over the same ACP client as any other agent.

use std::sync::Arc;

use anyhow::Context as _;
use async_trait::async_trait;
use berth_acp::Stdio;
use berth_agent::{Config, Host, Model};
use berth_gateway::ProxyEndpoint;
use berth_model::{McpServer, Problem};
use berth_workspace::{Container, Launch};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::Instrument;

use super::{
    Agents, Conversation, LaunchRequest, ModelWatch, containers::Containers, launch::Started,
    live::Program, mcp_offers::for_built_in_agent,
};
use crate::{
    Result,
    bots::ManagedBot,
    database::{Database, Durability},
    deflated,
    failure::internal,
    models::Models,
    network::Allowance,
    workspaces::Workspaces,
};

const PIPE_BYTES: usize = 64 * 1024;

/// All that the built-in agent can reach.
struct WorkspaceHost {
    database: Database,
    models: Arc<Models>,
    workspaces: Arc<Workspaces>,
    launch: Launch,
    containers: Containers,
    conversation: Option<Conversation>,
    watch: Arc<dyn ModelWatch>,
}

impl Agents {
    async fn host(
        &self,
        mut launch: Launch,
        allowance: Allowance,
        conversation: Option<Conversation>,
        watch: Arc<dyn ModelWatch>,
    ) -> Result<(WorkspaceHost, ProxyEndpoint)> {
        let endpoint = self.network.open(&mut launch, allowance).await?;
        let host = WorkspaceHost {
            database: self.database.clone(),
            models: self.models.clone(),
            workspaces: self.workspaces.clone(),
            launch,
            containers: Containers::default(),
            conversation,
            watch,
        };
        Ok((host, endpoint))
    }

    pub(super) async fn start_built_in(&self, request: &LaunchRequest) -> anyhow::Result<Started> {
        let mut allowance = request.allowance.clone();
        let offers = self.mcp_offers(request, &mut allowance.routes).await?;
        let (host, endpoint) = self
            .host(
                request.launch.clone(),
                allowance,
                request.conversation,
                request.watch.clone(),
            )
            .await?;
        let containers = host.containers.clone();
        let servers = offers
            .into_iter()
            .map(|it| for_built_in_agent(it, &endpoint));
        let config = Config {
            directory: request.launch.directory.clone(),
            group: host.conversation()?.group,
            host: Arc::new(host),
            read_only: request.read_only,
            instructions: request.instructions.clone(),
            mcp_servers: servers.collect::<anyhow::Result<_>>()?,
            briefing: request.briefing.clone(),
            skills: request.skills.clone(),
            time_zone: request.time_zone.clone(),
        };

        let (stdin, input) = tokio::io::duplex(PIPE_BYTES);
        let (output, stdout) = tokio::io::duplex(PIPE_BYTES);
        let ended = CancellationToken::new();
        let running = ended.clone().drop_guard();
        let serving = async move {
            let _running = running;
            if let Err(error) = berth_agent::serve(config, input, output).await {
                tracing::warn!("the built-in agent failed: {error:#}");
            }
        };
        let _task = AbortOnDropHandle::new(tokio::spawn(serving.in_current_span()));
        Ok(Started {
            program: Program::Task { _task, ended },
            stdio: Stdio {
                stdin: Box::new(stdin),
                stdout: Box::new(stdout),
                stderr: Box::new(tokio::io::empty()),
            },
            context: request.context(),
            containers,
            endpoint,
        })
    }

    /// Tests the form as it stands, saved or not, with the built-in agent's client. Returns the names of its tools.
    pub async fn test_mcp_server(&self, bot: &ManagedBot, form: McpServer) -> Result<Vec<String>> {
        let mut launch = Launch::new(bot.id);
        let mut allowance = self
            .projects
            .equip_for_all(&mut launch, bot.user().id)
            .await?;
        let checked = self.mcp.check(bot, form).await?;
        if checked.lacks_sign_in() {
            return Err(Problem::McpNeedsSignIn);
        }
        let ignore: Arc<dyn ModelWatch> = Arc::new(tokio::sync::mpsc::channel(1).0);
        let offer = self.mcp_offer(bot.id, &checked, &ignore, &mut allowance.routes);
        let (host, endpoint) = self.host(launch, allowance, None, ignore).await?;
        let server = offer.and_then(|offer| for_built_in_agent(offer, &endpoint));
        match berth_agent::test_mcp_server(&host, &server.map_err(internal)?).await {
            Ok(tools) => Ok(tools),
            Err(_) if self.mcp.offers_sign_in(bot.id, &checked).await? => {
                Err(Problem::McpNeedsSignIn)
            }
            Err(detail) => Err(Problem::McpFailed {
                detail: endpoint.explain(&detail),
            }),
        }
    }
}

impl WorkspaceHost {
    fn conversation(&self) -> anyhow::Result<Conversation> {
        self.conversation.context("there is no chat")
    }

    async fn store(&self, records: Vec<String>, replace: bool) -> anyhow::Result<()> {
        let chat = self.conversation()?.chat;
        let delete = "DELETE FROM agent_records WHERE chat_id = $1";
        let insert = "INSERT INTO agent_records (chat_id, place, record)
                      SELECT $1, COALESCE(MAX(place), 0) + 1, $2 FROM agent_records WHERE chat_id = $1";
        let mut statements = Vec::from_iter(replace.then(|| sql!(delete, chat)));
        for record in records {
            statements.push(sql!(insert, chat, deflated::shrink(record)?));
        }
        let stored = self.database.commit(Durability::Streamed, statements);
        Ok(stored.await?)
    }
}

#[async_trait]
impl Host for WorkspaceHost {
    async fn models(&self) -> anyhow::Result<Vec<Model>> {
        Ok(self
            .models
            .usable_by(self.conversation()?.models_of)
            .await?)
    }

    async fn start(
        &self,
        command: Vec<String>,
        env: Vec<(String, String)>,
    ) -> anyhow::Result<Container> {
        let mut launch = self.launch.clone();
        let read_only = self.containers.read_only.read().await;
        launch.read_only = read_only.unwrap_or(launch.read_only);
        launch.command = command;
        launch.env.extend(env);
        let container = self.workspaces.start(launch).await?;
        self.containers.add(&container.process);
        Ok(container)
    }

    async fn history(&self) -> anyhow::Result<Vec<String>> {
        let query = "SELECT record FROM agent_records WHERE chat_id = $1 ORDER BY place";
        let records = self.database.column(sql!(query, self.conversation()?.chat));
        records.await?.into_iter().map(deflated::restore).collect()
    }

    async fn record(&self, record: String) -> anyhow::Result<()> {
        self.store(vec![record], false).await
    }

    async fn replace_history(&self, records: Vec<String>) -> anyhow::Result<()> {
        self.store(records, true).await
    }

    async fn may_spend(&self) -> Result<(), berth_model::Stop> {
        self.watch.may_spend().await
    }

    fn spent(&self, model: &Model, mut used: berth_provider::Used) {
        if used.model.is_empty() {
            used.model.clone_from(&model.model);
        }
        self.watch.clone().used(used);
    }
}
