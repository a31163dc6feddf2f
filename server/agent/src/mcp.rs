//! The bot's MCP servers. They start when their tools are first offered.

mod connection;
mod schema;

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use connection::{Connection, explain};
use futures::future::join_all;
use rmcp::{
    Peer, RoleClient,
    model::{CallToolRequestParams, Tool},
};
use serde_json::{Map, Value, json};
use tokio::{sync::OnceCell, time::timeout};

use crate::{
    Config, Host, McpServer, Model, client::Client, message::Input, service::Definition,
    session::locked, text,
};

const CALL_TIMEOUT: Duration = Duration::from_secs(600);
/// Services take tool names of 64 characters, and a number may have to be added.
const NAME_CHARS: usize = 60;

pub struct Mcp {
    host: Arc<dyn Host>,
    servers: Vec<(McpServer, tokio::sync::Mutex<Option<Connection>>)>,
    tools: OnceCell<Vec<Arc<McpTool>>>,
    /// A model's identity, and the name of a tool that its service refuses.
    refused: Mutex<HashSet<(String, String)>>,
}

pub struct McpTool {
    pub title: String,
    pub definition: Definition,
    server: usize,
    own_name: String,
}

/// Returns the names of its tools, or why it does not work.
pub async fn test_mcp_server(host: &dyn Host, server: &McpServer) -> Result<Vec<String>, String> {
    let connection = Connection::open(host, server).await?;
    let tools = connection.tools.iter();
    let names = tools.map(|tool| tool.name.to_string()).collect();
    connection.close().await;
    Ok(names)
}

impl Mcp {
    pub fn new(config: &Config) -> Self {
        let servers = config.mcp_servers.iter().cloned();
        Self {
            host: config.host.clone(),
            servers: servers.map(|server| (server, None.into())).collect(),
            tools: OnceCell::new(),
            refused: Mutex::default(),
        }
    }

    /// Those that `model` can be offered.
    pub async fn tools(&self, client: &Client, model: &Model) -> Vec<&Definition> {
        let list = async || {
            let connected = join_all((0..self.servers.len()).map(|place| self.connect(place)));
            let mut offered: Vec<Arc<McpTool>> = Vec::new();
            for (place, connected) in connected.await.into_iter().enumerate() {
                let server = self.servers[place].0.name();
                match connected {
                    Ok((_, tools)) => {
                        for tool in tools {
                            offered.push(McpTool::new(place, server, tool, &offered).into());
                        }
                    }
                    Err(why) => client.warn(&format!("MCP server {server} did not start: {why}")),
                }
            }
            offered
        };
        let tools = self.tools.get_or_init(list).await.iter();
        let refused = locked(&self.refused);
        let is_refused = |name: &str| refused.contains(&(model.identity(), name.into()));
        let definitions = tools.map(|tool| &tool.definition);
        definitions.filter(|it| !is_refused(&it.name)).collect()
    }

    pub fn withhold(&self, model: &Model, tool: &Definition) {
        locked(&self.refused).insert((model.identity(), tool.name.clone()));
    }

    pub fn find(&self, name: &str) -> Option<Arc<McpTool>> {
        let mut tools = self.tools.get()?.iter();
        tools.find(|tool| tool.definition.name == name).cloned()
    }

    /// Returns what the tool answered, and whether it succeeded.
    pub async fn call(
        &self,
        tool: &McpTool,
        arguments: Map<String, Value>,
    ) -> Result<(Input, bool), String> {
        let (peer, _) = self.connect(tool.server).await?;
        let request = CallToolRequestParams::new(tool.own_name.clone()).with_arguments(arguments);
        let result = timeout(CALL_TIMEOUT, peer.call_tool(request))
            .await
            .map_err(|_| "The MCP server did not answer in ten minutes.")?
            .map_err(|error| explain(&error.into()))?;
        Ok((read_result(&json!(result)), result.is_error != Some(true)))
    }

    /// A server that has exited is started again.
    async fn connect(&self, place: usize) -> Result<(Peer<RoleClient>, Vec<Tool>), String> {
        let (server, slot) = &self.servers[place];
        let mut slot = slot.lock().await;
        let connection = match slot.take() {
            Some(connection) if !connection.service.is_transport_closed() => connection,
            _ => Connection::open(&*self.host, server).await?,
        };
        let connection = slot.insert(connection);
        Ok((connection.service.peer().clone(), connection.tools.clone()))
    }

    pub async fn end(&self) {
        join_all(self.servers.iter().map(async |(_, slot)| {
            if let Some(connection) = slot.lock().await.take() {
                connection.close().await;
            }
        }))
        .await;
    }
}

impl McpTool {
    fn new(place: usize, server: &str, tool: Tool, others: &[Arc<Self>]) -> Self {
        let mut name = text::tool_name(&format!("mcp__{server}__{}", tool.name), NAME_CHARS);
        if others.iter().any(|other| other.definition.name == name) {
            name = format!("{name}_{}", others.len());
        }
        let title = format!("{server}: {}", tool.name);
        // Bedrock refuses an empty description.
        let description = tool.description.filter(|it| !it.trim().is_empty());
        let description = description.as_deref().unwrap_or(&title);
        let schema = schema::portable(&json!(*tool.input_schema));
        Self {
            definition: Definition::new(&name, description, &schema),
            title,
            server: place,
            own_name: tool.name.into(),
        }
    }
}

fn read_result(result: &Value) -> Input {
    let mut texts = Vec::new();
    let mut images = Vec::new();
    for block in result["content"].as_array().into_iter().flatten() {
        let field = |place: &str| block.pointer(place).and_then(Value::as_str);
        let text = field("/text").or(field("/resource/text")).or(field("/uri"));
        match (text, field("/type"), field("/mimeType").zip(field("/data"))) {
            (Some(text), ..) => texts.push(text.to_owned()),
            (_, Some("image"), Some((kind, data))) => {
                images.push(format!("data:{kind};base64,{data}"));
            }
            (_, kind, _) => texts.push(format!("[{} left out]", kind.unwrap_or("content"))),
        }
    }
    if texts.is_empty() && !result["structuredContent"].is_null() {
        texts.push(result["structuredContent"].to_string());
    }
    Input {
        text: texts.join("\n"),
        images,
    }
}
