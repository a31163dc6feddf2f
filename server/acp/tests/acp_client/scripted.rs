//! An agent that the test plays by hand, over pipes in memory.

use std::time::Duration;

use berth_acp::{Agent, Context, Login, Part, Profile, Report, Responder, Stdio};
use berth_model::{ApprovalId, Event, Stop, Subject, ToolCall};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex};
use tokio::sync::mpsc;

/// Only a test that fails waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);
pub const PIPE_BYTES: usize = 64 * 1024;

pub struct Script {
    stdin: Lines<BufReader<DuplexStream>>,
    pub stdout: DuplexStream,
    pub stderr: DuplexStream,
}

pub struct Chat {
    pub agent: Agent,
    pub script: Script,
    pub reports: Reports,
}

pub struct Reports(pub mpsc::Receiver<Report>);

pub fn context() -> Context {
    Context {
        mcp_servers: Vec::new(),
        nested_sandbox: true,
        login: Login::Own,
        directory: "/workspace/app".into(),
        read_only: false,
        trusted: false,
        instructions: None,
        briefing: String::new(),
        package: None,
    }
}

pub fn pipes() -> (Stdio, Script) {
    let [stdin, stdout, stderr] = [(); 3].map(|()| duplex(PIPE_BYTES));
    let stdio = Stdio {
        stdin: Box::new(stdin.0),
        stdout: Box::new(stdout.0),
        stderr: Box::new(stderr.0),
    };
    (
        stdio,
        Script {
            stdin: BufReader::new(stdin.1).lines(),
            stdout: stdout.1,
            stderr: stderr.1,
        },
    )
}

pub fn text(text: &str) -> Vec<Part> {
    vec![Part::Text(text.into())]
}

impl Script {
    pub async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.stdout.write_all(bytes.as_ref()).await.unwrap();
    }

    pub async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.write(format!("{message}\n")).await;
    }

    /// `None` once the client has closed the pipe.
    pub async fn receive(&mut self) -> Option<Value> {
        let line = tokio::time::timeout(PATIENCE, self.stdin.next_line())
            .await
            .unwrap()
            .unwrap()?;
        Some(serde_json::from_str(&line).unwrap())
    }

    pub async fn expect(&mut self, method: &str) -> Value {
        let message = self.receive().await.unwrap();
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Returns the request's parameters.
    pub async fn answer(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method).await;
        self.send(json!({ "id": request["id"], "result": result }))
            .await;
        request["params"].clone()
    }

    pub async fn refuse(&mut self, method: &str, error: Value) {
        let request = self.expect(method).await;
        self.send(json!({ "id": request["id"], "error": error }))
            .await;
    }

    pub async fn update_in(&mut self, session: &str, update: Value) {
        let params = json!({ "sessionId": session, "update": update });
        self.send(json!({ "method": "session/update", "params": params }))
            .await;
    }

    pub async fn update(&mut self, update: Value) {
        self.update_in("main", update).await;
    }
}

impl Reports {
    pub async fn next(&mut self) -> Report {
        tokio::time::timeout(PATIENCE, self.0.recv())
            .await
            .unwrap()
            .unwrap()
    }

    pub async fn request(&mut self) -> (ApprovalId, Subject, Responder) {
        loop {
            if let Report::Request {
                id,
                subject,
                responder,
            } = self.next().await
            {
                return (id, subject, responder);
            }
        }
    }

    pub async fn until_turn_ends(&mut self) -> (Vec<Event>, Stop) {
        let mut events = Vec::new();
        loop {
            match self.next().await {
                Report::Event(event) => events.push(event),
                Report::TurnEnded(stop) => return (events, stop),
                other => panic!("unexpected {other:?}"),
            }
        }
    }

    pub async fn failure(&mut self) -> Stop {
        match self.next().await {
            Report::Failed(stop) => stop,
            other => panic!("unexpected {other:?}"),
        }
    }
}

impl Chat {
    pub async fn connect(profile: &'static Profile, context: Context, capabilities: Value) -> Self {
        let (stdio, mut script) = pipes();
        let (sender, reports) = mpsc::channel(16);
        let greeting = json!({
            "protocolVersion": 1,
            "agentCapabilities": capabilities,
            "_meta": { "steering": { "supported": true } },
        });
        let connecting = Agent::connect(profile, context, stdio, PATIENCE, sender);
        let (agent, _) = tokio::join!(connecting, script.answer("initialize", greeting));
        Self {
            agent: agent.unwrap(),
            script,
            reports: Reports(reports),
        }
    }

    pub async fn open(profile: &'static Profile, mut session: Value) -> Self {
        let mut chat = Self::connect(profile, context(), json!({})).await;
        session["sessionId"] = json!("main");
        tokio::join!(
            chat.agent.open(None),
            chat.script.answer("session/new", session)
        )
        .0
        .unwrap();
        chat
    }

    /// Returns the prompt's id.
    pub async fn begin_turn(&mut self) -> Value {
        self.agent.prompt(text("Go"));
        self.script.expect("session/prompt").await["id"].clone()
    }

    /// Plays a turn of these updates, and ends it with `ending`: a `result` or an `error`.
    pub async fn turn_ending(
        &mut self,
        updates: Vec<Value>,
        mut ending: Value,
    ) -> (Vec<Event>, Stop) {
        ending["id"] = self.begin_turn().await;
        let playing = async {
            for update in updates {
                self.script.update(update).await;
            }
            self.script.send(ending).await;
        };
        tokio::join!(self.reports.until_turn_ends(), playing).0
    }

    pub async fn turn(&mut self, updates: Vec<Value>) -> Vec<Event> {
        self.turn_ending(updates, end_turn()).await.0
    }
}

pub fn end_turn() -> Value {
    json!({ "result": { "stopReason": "end_turn" } })
}

pub fn say(message: Option<&str>, text: &str) -> Value {
    json!({ "sessionUpdate": "agent_message_chunk", "messageId": message, "content": { "type": "text", "text": text } })
}

pub fn call(id: &str, mut fields: Value) -> Value {
    fields["sessionUpdate"] = json!("tool_call");
    fields["toolCallId"] = json!(id);
    fields
}

pub fn patch(id: &str, fields: Value) -> Value {
    let mut update = call(id, fields);
    update["sessionUpdate"] = json!("tool_call_update");
    update
}

pub fn answer_in(events: &[Event]) -> String {
    let text = |event: &Event| {
        if let Event::Text(text) = event {
            text.clone()
        } else {
            String::new()
        }
    };
    events.iter().map(text).collect()
}

/// Each call as it ends up, with its output.
pub fn rows_in(events: &[Event]) -> Vec<(ToolCall, String)> {
    let mut rows: Vec<(ToolCall, String)> = Vec::new();
    for event in events {
        match event {
            Event::ToolStarted(call) => rows.push((call.clone(), String::new())),
            Event::ToolUpdated(call) => {
                rows.iter_mut().find(|row| row.0.id == call.id).unwrap().0 = call.clone()
            }
            Event::ToolOutput { id, text } => {
                rows.iter_mut().find(|row| row.0.id == *id).unwrap().1 += text
            }
            Event::ToolOutputStart { id, text } => {
                let row = rows.iter_mut().find(|row| row.0.id == *id).unwrap();
                row.1.insert_str(0, text);
            }
            _ => {}
        }
    }
    rows
}
