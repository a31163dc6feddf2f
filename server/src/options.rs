//! Where the data is, and the settings of `berth serve`.

mod exposure;

use std::{
    env,
    net::SocketAddr,
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use berth_engine::{BackendChoice, KubernetesSettings, Settings};
use clap::{Args, ValueEnum, value_parser};
pub use exposure::Exposure;
use url::Url;

#[derive(Args)]
pub struct DataFolder {
    /// Where the database and workspaces are kept [default: $XDG_DATA_HOME/berth]
    #[arg(long, env = "BERTH_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// PostgreSQL, in place of SQLite in the data folder
    #[arg(
        long,
        env = "BERTH_DATABASE_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    pub database_url: Option<String>,
}

#[derive(Args)]
pub struct Folders {
    #[command(flatten)]
    data: DataFolder,
    /// Where agent adapters are installed [default: DATA_DIR/packages]
    #[arg(long, env = "BERTH_PACKAGES_DIR", value_name = "DIR")]
    packages_dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    folders: Folders,
    /// The address to listen on; port 0 takes a free one
    #[arg(
        long,
        env = "BERTH_LISTEN",
        value_name = "ADDR",
        default_value = "127.0.0.1:7420"
    )]
    pub listen: SocketAddr,
    /// The service that signs Codex in to ChatGPT
    #[arg(long, env = "BERTH_OPENAI_ISSUER", value_name = "URL", value_parser = web_url, default_value = "https://auth.openai.com")]
    openai_issuer: Url,
    /// Where Codex goes with an API key and no base URL
    #[arg(long, env = "BERTH_OPENAI_URL", value_name = "URL", value_parser = web_url, default_value = "https://api.openai.com/v1")]
    openai_url: Url,
    /// Where Codex goes when it is signed in to ChatGPT
    #[arg(long, env = "BERTH_CHATGPT_URL", value_name = "URL", value_parser = web_url, default_value = "https://chatgpt.com")]
    chatgpt_url: Url,
    /// Where Claude Code goes when it has no base URL
    #[arg(long, env = "BERTH_ANTHROPIC_URL", value_name = "URL", value_parser = web_url, default_value = "https://api.anthropic.com")]
    anthropic_url: Url,
    /// How long an agent may take to start
    #[arg(long, env = "BERTH_AGENT_START_LIMIT", value_name = "SECONDS", value_parser = value_parser!(u32).range(1..), default_value_t = 60)]
    agent_start_limit: u32,
    /// How long an idle agent is kept running
    #[arg(long, env = "BERTH_AGENT_IDLE_LIMIT", value_name = "SECONDS", value_parser = value_parser!(u32).range(1..), default_value_t = 1800)]
    agent_idle_limit: u32,
    /// How many external agents may run at once, at about 250 MB each; further turns wait
    #[arg(long, env = "BERTH_MAX_LIVE_AGENTS", value_name = "COUNT", value_parser = value_parser!(u32).range(1..), default_value_t = 16)]
    max_live_agents: u32,
    #[command(flatten)]
    workspaces: Workspaces,
    #[command(flatten)]
    pub exposure: Exposure,
    /// The form of the log on standard error; BERTH_LOG sets its level
    #[arg(
        long,
        env = "BERTH_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text"
    )]
    pub log_format: LogFormat,
}

#[derive(Args)]
pub struct Workspaces {
    /// Where workspaces run
    #[arg(
        long,
        env = "BERTH_BACKEND",
        ignore_case = true,
        default_value = "bubblewrap"
    )]
    backend: Backend,
    /// The Docker or Podman API, as unix:///PATH or tcp://HOST:PORT [default: DOCKER_HOST, or Docker's socket]
    #[arg(long, env = "BERTH_DOCKER_HOST", value_name = "URL")]
    docker_host: Option<String>,
    /// The image of workspaces on Docker and Kubernetes
    #[arg(
        long,
        env = "BERTH_WORKSPACE_IMAGE",
        value_name = "IMAGE",
        default_value = "berth-workspace:latest"
    )]
    workspace_image: String,
    /// The namespace of workspaces [default: the server's own]
    #[arg(long, env = "BERTH_KUBERNETES_NAMESPACE", value_name = "NAME")]
    kubernetes_namespace: Option<String>,
    /// The storage class of each bot's volume [default: the cluster's]
    #[arg(long, env = "BERTH_STORAGE_CLASS", value_name = "NAME")]
    storage_class: Option<String>,
    /// The size of each new bot's volume on Kubernetes
    #[arg(
        long,
        env = "BERTH_VOLUME_SIZE",
        value_name = "SIZE",
        default_value = "10Gi"
    )]
    volume_size: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum Backend {
    Bubblewrap,
    Docker,
    Kubernetes,
}

fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim()).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
        .context("expected an http:// or https:// address")
}

impl DataFolder {
    pub fn path(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.data_dir {
            return Ok(path::absolute(folder)?);
        }
        let base = env::var_os("XDG_DATA_HOME")
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute())
            .or_else(|| Some(env::home_dir()?.join(".local/share")));
        Ok(base
            .context("there is no home folder; pass --data-dir")?
            .join("berth"))
    }
}

impl Folders {
    pub fn packages(&self) -> Result<PathBuf> {
        match &self.packages_dir {
            Some(folder) => Ok(path::absolute(folder)?),
            None => Ok(self.data.path()?.join("packages")),
        }
    }
}

impl Workspaces {
    pub fn choice(self) -> BackendChoice {
        match self.backend {
            Backend::Bubblewrap => BackendChoice::Bubblewrap,
            Backend::Docker => BackendChoice::Docker {
                host: self.docker_host,
                image: self.workspace_image,
            },
            Backend::Kubernetes => BackendChoice::Kubernetes(KubernetesSettings {
                image: self.workspace_image,
                namespace: self.kubernetes_namespace,
                storage_class: self.storage_class,
                volume_size: self.volume_size,
            }),
        }
    }
}

impl Serve {
    pub fn settings(self) -> Result<Settings> {
        Ok(Settings {
            data_dir: self.folders.data.path()?,
            packages_dir: self.folders.packages()?,
            database_url: self.folders.data.database_url,
            backend: self.workspaces.choice(),
            public_url: self.exposure.public_url,
            max_live_agents: self.max_live_agents as usize,
            wording: berth_app::alert_text,
            openai_issuer: self.openai_issuer,
            openai_url: self.openai_url,
            chatgpt_url: self.chatgpt_url,
            anthropic_url: self.anthropic_url,
            agent_start_limit: Duration::from_secs(self.agent_start_limit.into()),
            agent_idle_limit: Duration::from_secs(self.agent_idle_limit.into()),
        })
    }
}
