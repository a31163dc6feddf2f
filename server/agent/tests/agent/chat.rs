//! The agent in a real sandbox, with a client that shows the frames as they are sent.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use agent_client_protocol::v1::schema;
use async_trait::async_trait;
use berth_agent::{Config, Host, Model};
use berth_workspace::{Backend, Bubblewrap, Container, Launch};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    sync::{mpsc, watch},
};
use tokio_util::task::AbortOnDropHandle;

use crate::model::{Request, Service, patiently};

pub struct Bot {
    backend: Bubblewrap,
    pub models: Mutex<Vec<Model>>,
    pub records: Mutex<Vec<String>>,
    _data: TempDir,
}

struct ChatHost {
    bot: Arc<Bot>,
    read_only: bool,
}

pub struct Chat {
    pub bot: Arc<Bot>,
    pub model: Service,
    pub wire: Wire,
    /// The request that [`Chat::tool`] answers next.
    pending: Option<Request>,
}

pub struct Wire {
    pub serving: AbortOnDropHandle<anyhow::Result<()>>,
    pub opened: Value,
    outgoing: Option<mpsc::UnboundedSender<Value>>,
    frames: watch::Receiver<Vec<Value>>,
    /// Whether permission requests are left to the test.
    asks: Arc<Mutex<bool>>,
    session: Value,
    last_id: u64,
    prompt: u64,
    requests_seen: usize,
}

#[async_trait]
impl Host for ChatHost {
    async fn models(&self) -> anyhow::Result<Vec<Model>> {
        Ok(self.bot.models.lock().unwrap().clone())
    }

    async fn start(
        &self,
        command: Vec<String>,
        env: Vec<(String, String)>,
    ) -> anyhow::Result<Container> {
        let launch = Launch {
            bot: "bot".into(),
            command,
            env,
            read_only: self.read_only,
            ..Launch::default()
        };
        self.bot.backend.start(launch).await
    }

    async fn history(&self) -> anyhow::Result<Vec<String>> {
        Ok(self.bot.records.lock().unwrap().clone())
    }

    async fn record(&self, record: String) -> anyhow::Result<()> {
        self.bot.records.lock().unwrap().push(record);
        Ok(())
    }

    async fn replace_history(&self, records: Vec<String>) -> anyhow::Result<()> {
        *self.bot.records.lock().unwrap() = records;
        Ok(())
    }
}

impl Bot {
    pub fn config(self: &Arc<Self>, read_only: bool) -> Config {
        Config {
            host: Arc::new(ChatHost {
                bot: self.clone(),
                read_only,
            }),
            directory: "/workspace".into(),
            read_only,
            instructions: None,
            mcp_servers: Vec::new(),
            group: false,
        }
    }

    /// Runs in a container of its own, as the user's terminal does.
    pub async fn sh(&self, script: &str) -> Vec<u8> {
        let command = ["bash", "-ec", script].map(String::from).into();
        let launch = Launch {
            bot: "bot".into(),
            command,
            ..Launch::default()
        };
        let limit = std::time::Duration::from_secs(60);
        let output = berth_workspace::run(&self.backend, launch, limit, 1 << 24)
            .await
            .unwrap();
        assert_eq!(
            output.code,
            Some(0),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }
}

impl Chat {
    pub async fn new() -> Self {
        let (model, data) = (Service::start().await, tempfile::tempdir().unwrap());
        let bot = Arc::new(Bot {
            backend: Bubblewrap::new(data.path().join("bots")).await.unwrap(),
            models: vec![model.model("one")].into(),
            records: Mutex::default(),
            _data: data,
        });
        let wire = Wire::open(bot.config(false), None).await;
        Self {
            bot,
            model,
            wire,
            pending: None,
        }
    }

    pub async fn reopen(&mut self, config: Config) {
        self.wire = Wire::open(config, None).await;
    }

    /// Kills the agent and resumes its session in a new one.
    pub async fn restart(&mut self) {
        self.wire.serving.abort();
        let _ = (&mut self.wire.serving).await;
        self.wire = Wire::open(self.bot.config(false), Some(self.wire.session.clone())).await;
    }

    pub fn change_model(&self, change: impl FnOnce(&mut Model)) {
        change(&mut self.bot.models.lock().unwrap()[0]);
    }

    pub async fn ask(&mut self, text: &str) -> Request {
        self.wire.prompt(json!([{"type": "text", "text": text}]));
        self.model.next().await
    }

    /// Has the model answer in words, which ends the turn.
    pub async fn answer(&mut self, request: Request, text: &str) {
        request.say(text);
        assert_eq!(self.wire.ended().await, "end_turn");
    }

    /// Has the model make one call, and returns what it is told.
    pub async fn tool(&mut self, name: &str, arguments: Value) -> String {
        self.request().await.call(name, arguments);
        self.pending.insert(self.model.next().await).last().into()
    }

    pub async fn shell(&mut self, command: &str) -> String {
        self.tool("shell", json!({"command": command})).await
    }

    /// The request that waits for an answer, in a new turn if there is none.
    pub async fn request(&mut self) -> Request {
        match self.pending.take() {
            Some(request) => request,
            None => self.ask("Go").await,
        }
    }
}

impl Wire {
    async fn open(config: Config, resumed: Option<Value>) -> Self {
        let (mut input, agent_input) = tokio::io::duplex(1 << 16);
        let (agent_output, output) = tokio::io::duplex(1 << 16);
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Value>();
        tokio::spawn(async move {
            while let Some(mut frame) = queue.recv().await {
                frame["jsonrpc"] = "2.0".into();
                let _ = input.write_all(format!("{frame}\n").as_bytes()).await;
            }
        });
        let ((log, frames), asks) = (watch::channel(Vec::new()), Arc::<Mutex<bool>>::default());
        tokio::spawn(receive(output, log, outgoing.downgrade(), asks.clone()));
        let serving = tokio::spawn(berth_agent::serve(config, agent_input, agent_output));
        let mut wire = Self {
            serving: AbortOnDropHandle::new(serving),
            opened: Value::Null,
            outgoing: Some(outgoing),
            frames,
            asks,
            session: resumed.clone().unwrap_or_default(),
            last_id: 0,
            prompt: 0,
            requests_seen: 0,
        };
        let greeting = wire
            .request("initialize", json!({"protocolVersion": 1}))
            .await;
        serde_json::from_value::<schema::InitializeResponse>(greeting).unwrap();
        let method = if resumed.is_some() {
            "session/resume"
        } else {
            "session/new"
        };
        wire.opened = wire
            .request(method, json!({"cwd": "/workspace", "mcpServers": []}))
            .await;
        wire.session = resumed.unwrap_or(wire.opened["sessionId"].clone());
        wire
    }

    fn send(&self, frame: Value) {
        self.outgoing.as_ref().unwrap().send(frame).unwrap();
    }

    fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        self.last_id += 1;
        params["sessionId"] = self.session.clone();
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    async fn until<T>(&mut self, find: impl Fn(&[Value]) -> Option<T>) -> T {
        let frames = patiently(self.frames.wait_for(|frames| find(frames).is_some())).await;
        find(&frames.unwrap()).unwrap()
    }

    /// The result, or the error's stop.
    async fn response(&mut self, id: u64) -> Value {
        let is_it = |frame: &&Value| frame["id"] == id && frame["method"].is_null();
        let frame = self
            .until(|frames| frames.iter().find(is_it).cloned())
            .await;
        frame
            .get("result")
            .unwrap_or(&frame["error"]["data"]["berth"]["stop"])
            .clone()
    }

    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id).await
    }

    pub async fn set(&mut self, option: &str, value: &str) -> Value {
        self.request(
            "session/set_config_option",
            json!({"configId": option, "value": value}),
        )
        .await
    }

    pub async fn steer(&mut self, text: &str) -> Value {
        let params = json!({"prompt": [{"type": "text", "text": text}]});
        self.request("_session/steering", params).await["outcome"].take()
    }

    pub fn prompt(&mut self, blocks: Value) {
        self.prompt = self.begin("session/prompt", json!({"prompt": blocks}));
    }

    /// ACP's stop reason, or Berth's stop.
    pub async fn ended(&mut self) -> Value {
        let response = self.response(self.prompt).await;
        response.get("stopReason").unwrap_or(&response).clone()
    }

    pub fn cancel(&self) {
        self.send(json!({"method": "session/cancel", "params": {"sessionId": self.session}}));
    }

    pub async fn close(&mut self) {
        self.outgoing = None;
        patiently(&mut self.serving).await.unwrap().unwrap();
    }

    pub fn ask_first(&self) {
        *self.asks.lock().unwrap() = true;
    }

    pub fn requests(&self) -> Vec<Value> {
        self.frames
            .borrow()
            .iter()
            .filter(is_request)
            .cloned()
            .collect()
    }

    pub async fn next_request(&mut self) -> Value {
        let place = self.requests_seen;
        self.requests_seen += 1;
        self.until(|frames| frames.iter().filter(is_request).nth(place).cloned())
            .await
    }

    pub fn reply(&self, request: &Value, result: Value) {
        self.send(json!({"id": request["id"], "result": result}));
    }

    pub fn choose(&self, request: &Value, kind: &str) {
        self.send(choice(request, kind));
    }

    /// Every update of a kind that was sent before this call.
    pub async fn updates(&mut self, kind: &str) -> Vec<Value> {
        self.request("_barrier", json!({})).await;
        let frames = self.frames.borrow();
        let updates = frames.iter().map(|frame| &frame["params"]["update"]);
        updates
            .filter(|update| update["sessionUpdate"] == kind)
            .cloned()
            .collect()
    }

    pub async fn text(&mut self, kind: &str) -> String {
        let chunks = self.updates(kind).await;
        chunks
            .iter()
            .map(|chunk| chunk["content"]["text"].as_str().unwrap())
            .collect()
    }

    /// Every value of a field of `_meta.berth`.
    pub fn meta(&self, field: &str) -> Vec<Value> {
        let (frames, place) = (
            self.frames.borrow(),
            format!("/params/update/_meta/berth/{field}"),
        );
        frames
            .iter()
            .filter_map(|frame| frame.pointer(&place))
            .cloned()
            .collect()
    }

    pub async fn until_meta(&mut self, field: &str) -> Value {
        let place = format!("/params/update/_meta/berth/{field}");
        self.until(|frames| {
            frames
                .iter()
                .find_map(|frame| frame.pointer(&place))
                .cloned()
        })
        .await
    }

    /// Waits for text of the model, or output of a tool.
    pub async fn until_shown(&mut self, text: &str) {
        let shows = |frame: &Value| {
            let update = &frame["params"]["update"];
            update["content"]["text"] == text || update["_meta"]["berth"]["output"] == text
        };
        self.until(|frames| frames.iter().any(shows).then_some(()))
            .await;
    }
}

fn is_request(frame: &&Value) -> bool {
    frame.get("id").is_some() && frame.get("method").is_some()
}

fn choice(request: &Value, kind: &str) -> Value {
    let mut options = request["params"]["options"].as_array().unwrap().iter();
    let option = &options.find(|option| option["kind"] == kind).unwrap()["optionId"];
    json!({"id": request["id"], "result": {"outcome": {"outcome": "selected", "optionId": option}}})
}

/// Holds every frame to ACP's schema.
async fn receive(
    output: DuplexStream,
    log: watch::Sender<Vec<Value>>,
    outgoing: mpsc::WeakUnboundedSender<Value>,
    asks: Arc<Mutex<bool>>,
) {
    let mut lines = BufReader::new(output).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        let frame: Value = serde_json::from_str(&line).unwrap();
        let params = frame["params"].clone();
        match frame["method"].as_str() {
            Some("session/update") => {
                serde_json::from_value::<schema::SessionNotification>(params).unwrap();
            }
            Some("elicitation/create") => {
                serde_json::from_value::<schema::CreateElicitationRequest>(params).unwrap();
            }
            Some("session/request_permission") => {
                serde_json::from_value::<schema::RequestPermissionRequest>(params).unwrap();
                if let Some(outgoing) = outgoing.upgrade().filter(|_| !*asks.lock().unwrap()) {
                    let _ = outgoing.send(choice(&frame, "allow_once"));
                }
            }
            _ => {}
        }
        log.send_modify(|frames| frames.push(frame));
    }
}

/// A command that sleeps for long, and that no other test runs.
pub fn sleeper() -> String {
    format!("sleep 600.{}", uuid::Uuid::new_v4().as_u64_pair().0)
}

pub async fn until_running(command: &str, count: usize) {
    let wanted = format!("{}\0", command.replace(' ', "\0"));
    let is_it = |process: &fs::DirEntry| {
        fs::read(process.path().join("cmdline")).is_ok_and(|line| line == wanted.as_bytes())
    };
    patiently(async {
        while fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter(is_it)
            .count()
            != count
        {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    })
    .await;
}
