//! The agent in a real sandbox, with a scripted model.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use berth_agent::{Config, Host, Model};
use berth_model::{BotId, Protocol};
use berth_provider::Used;
use berth_workspace::{Backend, Bubblewrap, Container, Launch};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    model::{Request, Service, patiently},
    wire::Wire,
};

pub struct Bot {
    id: BotId,
    backend: Bubblewrap,
    pub models: Mutex<Vec<Model>>,
    pub records: Mutex<Vec<String>>,
    pub spent: Mutex<Vec<Used>>,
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
            command,
            env,
            read_only: self.read_only,
            ..Launch::new(self.bot.id)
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

    async fn may_spend(&self) -> Result<(), berth_model::Stop> {
        Ok(())
    }

    fn spent(&self, _: &Model, used: Used) {
        self.bot.spent.lock().unwrap().push(used);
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
            briefing: String::new(),
            skills: Vec::new(),
            time_zone: jiff::tz::TimeZone::UTC,
            mcp_servers: Vec::new(),
            group: false,
        }
    }

    pub async fn end_containers(&self) {
        self.backend.end_all(self.id).await;
    }

    /// Runs in a container of its own, as the user's terminal does.
    pub async fn sh(&self, script: &str) -> Vec<u8> {
        let command = ["bash", "-ec", script].map(String::from).into();
        let launch = Launch {
            command,
            ..Launch::new(self.id)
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
            id: BotId::random(),
            backend: Bubblewrap::new(data.path().join("bots")).await.unwrap(),
            models: vec![model.model("one")].into(),
            records: Mutex::default(),
            spent: Mutex::default(),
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

    /// With a model that reasons.
    pub async fn speaking(protocol: Protocol) -> Self {
        let chat = Self::new().await;
        chat.change_model(|model| {
            model.protocol = protocol;
            model.efforts = vec!["high".into()];
        });
        chat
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
