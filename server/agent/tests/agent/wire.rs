//! An ACP client that shows the frames as they are sent.

use std::sync::{Arc, Mutex};

use agent_client_protocol::v1::schema;
use berth_agent::Config;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream},
    sync::{mpsc, watch},
};
use tokio_util::task::AbortOnDropHandle;

use crate::model::patiently;

pub struct Wire {
    pub serving: AbortOnDropHandle<anyhow::Result<()>>,
    pub opened: Value,
    outgoing: Option<mpsc::UnboundedSender<Value>>,
    frames: watch::Receiver<Vec<Value>>,
    /// Whether permission requests are left to the test.
    asks: Arc<Mutex<bool>>,
    pub session: Value,
    last_id: u64,
    prompt: u64,
    requests_seen: usize,
}

impl Wire {
    pub async fn open(config: Config, resumed: Option<Value>) -> Self {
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
