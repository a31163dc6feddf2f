//! Runs the built-in agent in this process, over the same ACP client as any other agent.

use std::sync::Arc;

use anyhow::Context as _;
use async_trait::async_trait;
use berth_acp::{Context, Login, Stdio};
use berth_agent::{Config, Host, Model};
use berth_model::{Catalog, ChatId, Choice, ModelOption, Stop, UserId};
use berth_workspace::{Container, Launch};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Containers, Conversation, LiveAgent, Order,
    launch::{Runtime, not_started},
};
use crate::{Engine, Result, database::Durability, network::NetworkPolicy};

const PIPE_BYTES: usize = 64 * 1024;

/// All that the built-in agent can reach.
pub struct WorkspaceHost {
    pub engine: Engine,
    pub place: Launch,
    pub containers: Containers,
    pub conversation: Option<Conversation>,
}

impl Engine {
    pub(super) async fn launch_built_in(
        &self,
        order: &Order,
        conversation: Conversation,
    ) -> Result<LiveAgent, Stop> {
        let mut place = order.place.clone();
        let prepared = async {
            let policy = NetworkPolicy::new(self, order.setup.bot).asking_in(order.chat.clone());
            let door = policy.open(Vec::new(), &mut place).await?;
            let servers: anyhow::Result<_> = self
                .mcp_servers_for(order)
                .await?
                .iter()
                .map(|server| server.for_built_in_agent(self))
                .collect();
            anyhow::Ok((door, servers?))
        };
        let (door, mcp_servers) = prepared.await.map_err(not_started)?;
        let context = Context {
            login: Login::Own,
            mcp_servers: Vec::new(),
            nested_sandbox: false,
            directory: place.directory.clone(),
            read_only: order.read_only,
            trusted: order.trusted,
            instructions: None,
            package: None,
        };
        let containers = Containers::default();
        let config = Config {
            directory: place.directory.clone(),
            host: Arc::new(WorkspaceHost {
                engine: self.clone(),
                place,
                containers: containers.clone(),
                conversation: Some(conversation),
            }),
            read_only: order.read_only,
            instructions: order.instructions.clone(),
            mcp_servers,
            group: conversation.group,
        };

        let ((stdin, input), (output, stdout)) =
            (tokio::io::duplex(PIPE_BYTES), tokio::io::duplex(PIPE_BYTES));
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            if let Err(error) = berth_agent::serve(config, input, output).await {
                tracing::warn!(chat = %conversation.chat, "the built-in agent failed: {error:#}");
            }
        }));
        let stdio = Stdio {
            stdin: Box::new(stdin),
            stdout: Box::new(stdout),
            stderr: Box::new(tokio::io::empty()),
        };
        let (agent, reports, opened) = self.connect(order, context, stdio).await?;
        Ok(LiveAgent {
            agent,
            reports,
            opened,
            setup: order.setup.clone(),
            containers,
            runtime: Runtime::InProcess(task),
            door,
            package: None,
        })
    }

    pub(super) async fn built_in_catalog(&self, user: UserId) -> Result<Catalog> {
        let choice = |id: &String| {
            let mut letters = id.chars();
            let name = letters
                .next()
                .into_iter()
                .flat_map(char::to_uppercase)
                .chain(letters)
                .collect();
            Choice {
                id: id.clone(),
                name,
                description: String::new(),
            }
        };
        let models = self
            .models_of(user)
            .await?
            .into_iter()
            .map(|connection| connection.model)
            .map(|model| ModelOption {
                id: model.id.to_string(),
                description: if model.name == model.model {
                    String::new()
                } else {
                    model.model
                },
                name: model.name,
                efforts: model.efforts.iter().map(choice).collect(),
                default_effort: model.default_effort,
                remembered_effort: None,
                multiplier: model.multiplier,
                takes_images: Some(model.takes_images),
            });
        let models: Vec<_> = models.collect();
        Ok(Catalog {
            default_model: models.first().map(|model| model.id.clone()),
            models,
            takes_images: true,
            can_plan: true,
        })
    }
}

impl WorkspaceHost {
    fn conversation(&self) -> anyhow::Result<Conversation> {
        self.conversation.context("there is no chat")
    }

    async fn store(&self, records: Vec<String>, replace: bool) -> anyhow::Result<()> {
        let chat: ChatId = self.conversation()?.chat;
        let mut transaction = self.engine.database.begin(Durability::Streamed).await?;
        if replace {
            transaction
                .run(sql!("DELETE FROM agent_records WHERE chat_id = $1", chat))
                .await?;
        }
        for record in records {
            let insert = "INSERT INTO agent_records (chat_id, place, record)
                          SELECT $1, COALESCE(MAX(place), 0) + 1, $2 FROM agent_records WHERE chat_id = $1";
            transaction
                .run(sql!(insert, chat, crate::deflated::shrink(record)?))
                .await?;
        }
        Ok(transaction.commit().await?)
    }
}

#[async_trait]
impl Host for WorkspaceHost {
    async fn models(&self) -> anyhow::Result<Vec<Model>> {
        let connections = self.engine.models_of(self.conversation()?.owner).await?;
        Ok(connections
            .iter()
            .map(|connection| self.engine.usable(connection))
            .collect::<Result<_>>()?)
    }

    async fn start(
        &self,
        command: Vec<String>,
        env: Vec<(String, String)>,
    ) -> anyhow::Result<Container> {
        let mut launch = Launch {
            command,
            ..self.place.clone()
        };
        launch.env.extend(env);
        let container = self.engine.start_container(launch).await?;
        self.containers.add(&container.process);
        Ok(container)
    }

    async fn history(&self) -> anyhow::Result<Vec<String>> {
        let query = sql!(
            "SELECT record FROM agent_records WHERE chat_id = $1 ORDER BY place",
            self.conversation()?.chat
        );
        self.engine
            .database
            .all(query)
            .await?
            .into_iter()
            .map(|(record,)| crate::deflated::restore(record))
            .collect()
    }

    async fn record(&self, record: String) -> anyhow::Result<()> {
        self.store(vec![record], false).await
    }

    async fn replace_history(&self, records: Vec<String>) -> anyhow::Result<()> {
        self.store(records, true).await
    }
}
