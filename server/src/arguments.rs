use std::{
    env,
    net::SocketAddr,
    path::{self, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use berth_engine::Settings;
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use url::Url;

#[derive(Parser)]
#[command(name = "berth", version, about)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start the server and print the link to open
    Serve(Box<Serve>),
    /// Say what this host is missing, and the remedy
    Doctor,
    /// Manage users
    #[command(subcommand)]
    User(UserCommand),
    /// Manage API tokens
    #[command(subcommand)]
    Token(TokenCommand),
    /// Manage agent adapters
    #[command(subcommand)]
    Adapters(AdaptersCommand),
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user
    Add {
        name: String,
        /// Make the user an administrator
        #[arg(long)]
        admin: bool,
        /// Read the password from the first line of standard input
        #[arg(long, required = true)]
        password_stdin: bool,
        #[command(flatten)]
        data: DataFolder,
    },
}

#[derive(Subcommand)]
pub enum TokenCommand {
    /// Print a new API token for a user
    Create {
        user: String,
        #[command(flatten)]
        data: DataFolder,
    },
}

#[derive(Subcommand)]
pub enum AdaptersCommand {
    /// Install adapters ahead of their first use
    Install {
        #[command(flatten)]
        folders: Folders,
        /// npm packages as NAME@VERSION [default: the baselines of Claude Code and Codex]
        #[arg(value_name = "SPEC")]
        specs: Vec<String>,
    },
}

#[derive(Args)]
pub struct DataFolder {
    /// Where the database and workspaces are kept [default: $XDG_DATA_HOME/berth]
    #[arg(long, env = "BERTH_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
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
    /// The form of the log on standard error; BERTH_LOG sets its level
    #[arg(
        long,
        env = "BERTH_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text"
    )]
    pub log_format: LogFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

fn web_url(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok();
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

impl Serve {
    pub fn settings(self) -> Result<Settings> {
        Ok(Settings {
            data_dir: self.folders.data.path()?,
            packages_dir: self.folders.packages()?,
            openai_issuer: self.openai_issuer,
            openai_url: self.openai_url,
            chatgpt_url: self.chatgpt_url,
            anthropic_url: self.anthropic_url,
            agent_start_limit: Duration::from_secs(self.agent_start_limit.into()),
            agent_idle_limit: Duration::from_secs(self.agent_idle_limit.into()),
        })
    }
}
