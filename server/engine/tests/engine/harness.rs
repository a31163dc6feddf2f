use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use berth_engine::{BackendChoice, Caller, Engine, Settings};
use berth_model::*;
use futures::{StreamExt, channel::mpsc};
use serde_json::Value;
use sqlx::{Connection, Executor};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::error_log::ErrorLog;

pub const PASSWORD: &str = "correct horse";
/// Only so that a failure is reported instead of hanging.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct World {
    pub engine: Engine,
    pub admin: Caller,
    pub bot: BotId,
    pub project: ProjectId,
    pub settings: Settings,
    pub model_url: String,
    pub errors: ErrorLog,
    token: String,
    _model: Child,
    _folder: TempDir,
}

impl World {
    pub async fn new() -> Self {
        let errors = ErrorLog::capture();
        let folder = TempDir::new().unwrap();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../end2end/scripted/model.ts");
        let mut model = Command::new("node")
            .arg(script)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let model_url = BufReader::new(model.stdout.take().unwrap())
            .lines()
            .next_line()
            .await
            .unwrap()
            .unwrap();
        let settings = Settings {
            data_dir: folder.path().join("data"),
            packages_dir: folder.path().join("packages"),
            database_url: fresh_database().await,
            backend: BackendChoice::Bubblewrap,
            public_url: None,
            openai_issuer: model_url.parse().unwrap(),
            openai_url: model_url.parse().unwrap(),
            chatgpt_url: model_url.parse().unwrap(),
            anthropic_url: model_url.parse().unwrap(),
            agent_start_limit: PATIENCE,
            agent_idle_limit: PATIENCE,
            max_live_agents: 4,
            wording: |kind, _| format!("{kind:?}"),
        };
        let engine = Engine::start(settings.clone()).await.unwrap();
        assert_eq!(engine.sandbox_fault().await, None);
        let token = engine
            .set_up(
                &engine.setup_token().await.unwrap().unwrap(),
                "admin",
                PASSWORD,
            )
            .await
            .unwrap();
        let admin = engine.caller(&token).await.unwrap();
        let bot = admin.create_bot("Bot".into()).await.unwrap().id;
        let project = admin
            .add_project(
                bot,
                NewProject {
                    name: "sample".into(),
                    source: ProjectSource::Empty,
                },
            )
            .await
            .unwrap()
            .id;
        admin
            .save_connected_model(connected_model(&model_url), None)
            .await
            .unwrap();
        Self {
            engine,
            admin,
            bot,
            project,
            settings,
            model_url,
            errors,
            token,
            _model: model,
            _folder: folder,
        }
    }

    pub async fn restart(&mut self) {
        self.engine.shut_down().await;
        self.start().await;
    }

    pub async fn start(&mut self) {
        self.engine = Engine::start(self.settings.clone()).await.unwrap();
        self.admin = self.engine.caller(&self.token).await.unwrap();
    }

    pub async fn user(&self, name: &str) -> Caller {
        let link = self.admin.invite(false).await.unwrap();
        self.engine
            .caller(&self.engine.join(&link, name, PASSWORD).await.unwrap())
            .await
            .unwrap()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.settings
            .data_dir
            .join(format!("bots/{}/workspace/sample/{name}", self.bot))
    }

    pub fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.file(name)).ok()
    }

    pub fn new_chat(&self, access: Access) -> NewChat {
        NewChat {
            id: ChatId::random(),
            bot: self.bot,
            project: self.project,
            agent: AgentId::BUILT_IN.into(),
            role: None,
            choices: Choices {
                access,
                ..Choices::default()
            },
            discuss: false,
            worktree_branch: None,
            worktree: WorktreeChoice::Never,
            time_zone: None,
        }
    }

    pub async fn chat(&self, access: Access, steps: Value) -> ChatId {
        let chat = self.new_chat(access);
        self.admin
            .start_chat(chat.clone(), script(steps))
            .await
            .unwrap();
        chat.id
    }

    /// Looks once the socket is open, and again after each thing that a page would be told.
    /// A heartbeat is answered but causes no look, so a lost announcement fails the test.
    pub async fn wait<T>(&self, chat: Option<ChatId>, look: impl AsyncFn() -> Option<T>) -> T {
        let (sender, sent) = mpsc::unbounded();
        let send = |frame| sender.unbounded_send(frame).expect("the socket closed");
        if let Some(chat) = chat {
            send(ClientFrame::Watch { chat, after: 0 });
        }
        let mut frames = self.admin.watch(sent);
        let waiting = async {
            // The first frame shows that the socket has subscribed to announcements.
            frames.next().await.expect("the socket closed");
            loop {
                if let Some(found) = look().await {
                    return found;
                }
                while frames.next().await.expect("the socket closed") == ServerFrame::Heartbeat {
                    send(ClientFrame::Heartbeat);
                }
            }
        };
        tokio::time::timeout(PATIENCE, waiting)
            .await
            .expect("it never happened")
    }

    pub async fn until(&self, chat: ChatId, holds: impl Fn(&ChatPage) -> bool) -> ChatPage {
        self.wait(Some(chat), async || {
            Some(self.admin.chat_page(chat).await.unwrap()).filter(&holds)
        })
        .await
    }

    pub async fn settled(&self, chat: ChatId) -> ChatPage {
        self.until(chat, |page| page.state.turn.is_none()).await
    }

    pub async fn approval(&self, chat: ChatId) -> Approval {
        self.until(chat, |page| !page.state.approvals.is_empty())
            .await
            .state
            .approvals
            .remove(0)
    }

    pub async fn reached(&self, hold: &str) {
        reqwest::get(format!("{}/_control/reached/{hold}", self.model_url))
            .await
            .unwrap();
    }

    pub async fn release(&self, hold: &str) {
        reqwest::Client::new()
            .post(format!("{}/_control/release/{hold}", self.model_url))
            .send()
            .await
            .unwrap();
    }

    /// The messages of the model's last request, as JSON.
    pub async fn last_request(&self) -> String {
        let requests: Vec<Value> = reqwest::get(format!("{}/_control/requests", self.model_url))
            .await
            .unwrap()
            .json()
            .await
            .unwrap();
        requests.last().unwrap()["body"]["messages"].to_string()
    }
}

async fn fresh_database() -> Option<String> {
    let server = std::env::var("BERTH_TEST_POSTGRES").ok()?;
    let name = format!("berth_{}", uuid::Uuid::new_v4().simple());
    let mut connection = sqlx::PgConnection::connect(&server).await.unwrap();
    connection
        .execute(sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}")))
        .await
        .unwrap();
    let mut url = url::Url::parse(&server).unwrap();
    url.set_path(&name);
    Some(url.into())
}

pub fn connected_model(url: &str) -> ConnectedModel {
    let fields = serde_json::json!({
        "id": ModelId::random(), "name": "Scripted", "base_url": url, "api_key": "sk-dummy-model-key", "model": "scripted", "context_size": 200_000,
    });
    serde_json::from_value(fields).unwrap()
}

pub fn draft(text: &str) -> Draft {
    Draft {
        id: MessageId::random(),
        text: text.into(),
        attachments: Vec::new(),
        quote: None,
        max_wait_seconds: None,
    }
}

pub fn script(steps: Value) -> Draft {
    draft(&format!("script: {steps}"))
}

/// One line for each entry but requests.
pub fn outline(feed: &Feed) -> Vec<String> {
    let line = |entry: &Entry| match &entry.kind {
        EntryKind::User { returned: true, .. } => Some("returned".to_owned()),
        EntryKind::User { message, .. } if message.text.starts_with("script:") => {
            Some("user".into())
        }
        EntryKind::User { message, .. } => Some(format!("user: {}", message.text)),
        EntryKind::Text(text) => Some(text.trim().into()),
        EntryKind::Tool { call, .. } => Some(format!("{:?} {:?}", call.kind, call.status)),
        EntryKind::Notice(notice) => Some(format!("{notice:?}")),
        EntryKind::Stop(stop) => Some(format!("{:?}", stop.reason)),
        EntryKind::Thought(_) | EntryKind::Request { .. } => None,
    };
    feed.entries.iter().filter_map(line).collect()
}
