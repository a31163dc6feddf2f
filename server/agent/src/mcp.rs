//! The bot's MCP servers. They start when their tools are first offered.

mod connection;

use std::{sync::Arc, time::Duration};

use connection::{Connection, conceal, explain};
use futures::future::join_all;
use rmcp::{
    Peer, RoleClient,
    model::{CallToolRequestParams, Tool},
};
use serde_json::{Map, Value, json};
use tokio::{sync::OnceCell, time::timeout};

use crate::{Config, Host, McpServer, client::Client, message::Input, text};

const CALL_TIMEOUT: Duration = Duration::from_secs(600);
/// Chat Completions takes tool names of 64 characters, and a number may have to be added.
const NAME_CHARS: usize = 60;

pub struct Mcp {
    host: Arc<dyn Host>,
    servers: Vec<(McpServer, tokio::sync::Mutex<Option<Connection>>)>,
    tools: OnceCell<Vec<Arc<McpTool>>>,
}

pub struct McpTool {
    /// What the model calls it.
    pub name: String,
    pub title: String,
    pub definition: String,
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
        }
    }

    pub async fn tools(&self, client: &Client) -> &[Arc<McpTool>] {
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
        self.tools.get_or_init(list).await
    }

    pub fn find(&self, name: &str) -> Option<Arc<McpTool>> {
        let mut tools = self.tools.get()?.iter();
        tools.find(|tool| tool.name == name).cloned()
    }

    /// Returns what the tool answered, and whether it succeeded.
    pub async fn call(
        &self,
        tool: &McpTool,
        arguments: Map<String, Value>,
    ) -> Result<(Input, bool), String> {
        let server = &self.servers[tool.server].0;
        let (peer, _) = self.connect(tool.server).await?;
        let request = CallToolRequestParams::new(tool.own_name.clone()).with_arguments(arguments);
        let result = timeout(CALL_TIMEOUT, peer.call_tool(request))
            .await
            .map_err(|_| "The MCP server did not answer in ten minutes.")?
            .map_err(|error| conceal(server, &explain(&error.into())))?;
        let mut answer = read_result(&json!(result));
        answer.text = conceal(server, &answer.text);
        Ok((answer, result.is_error != Some(true)))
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
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
        let stem = format!("mcp__{server}__{}", tool.name).replace(|letter| !allowed(letter), "_");
        let mut name = text::head(&stem, NAME_CHARS).to_owned();
        if others.iter().any(|other| other.name == name) {
            name = format!("{name}_{}", others.len());
        }
        let mut parameters = (*tool.input_schema).clone();
        // Gemini refuses `$schema`, and OpenAI an object without `properties`.
        parameters.remove("$schema");
        parameters.entry("properties").or_insert(json!({}));
        let description = tool.description.unwrap_or_default();
        let function = json!({"name": name, "description": description, "parameters": parameters});
        Self {
            name,
            title: format!("{server}: {}", tool.name),
            definition: json!({"type": "function", "function": function}).to_string(),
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
