use std::path::PathBuf;

use berth_model::{Access, AgentId, ChatId, limits};
use clap::{
    Args, Subcommand, ValueHint,
    builder::{PossibleValuesParser, TypedValueParser},
};

use super::names::{access_name, find_access};

const RUN_HELP: &str = "\
Examples:
  berth run helper 'Explain the build'
  berth run helper --agent codex --access auto-edits 'Fix the failing test'
  git diff | berth run helper --access read-only
  chat=$(berth run helper --detach --access no-approvals 'Update the dependencies')

The answer goes to standard output, and all else to standard error. Ctrl-C stops the turn.
Exit codes: 0 the turn completed, 1 failure, 2 wrong usage, 3 the turn did not complete, 130 Ctrl-C.";

const EXEC_HELP: &str = "\
Examples:
  berth exec helper -- ls /workspace
  tar c src | berth exec helper -- tar x -C /workspace/main

The exit code is the command's own, or 125 if Berth could not run it to its end.";

const AGENT_HELP: &str = "\
Example:
  printenv OPENAI_API_KEY | berth agent set helper codex --api-key-stdin";

const SECRET_HELP: &str = "\
Example:
  printenv NPM_TOKEN | berth secret set helper NPM_TOKEN --host npm.example.com --stdin";

const MODEL_HELP: &str = "\
Example:
  berth model add Qwen --base-url http://127.0.0.1:11434/v1 --model qwen3 --context-size 32768";

#[derive(Subcommand)]
pub enum Command {
    /// Create and list bots
    #[command(subcommand)]
    Bot(BotCommand),
    /// Add projects to a bot, and set them up
    #[command(subcommand)]
    Project(ProjectCommand),
    /// Give a bot's workspace a secret
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Bring your instructions, skills, slash commands and subagents
    #[command(subcommand)]
    Skills(SkillsCommand),
    /// Set up a bot's agents
    #[command(subcommand)]
    Agent(AgentCommand),
    /// Connect models for the built-in agent
    #[command(subcommand)]
    Model(ModelCommand),
    /// Run a command in a bot's workspace
    #[command(after_help = EXEC_HELP)]
    Exec {
        /// The bot's name or id
        bot: String,
        /// The program and its arguments. No shell reads them
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Send one message to an agent, and print its answer as it comes
    #[command(after_help = RUN_HELP)]
    Run(Run),
    /// Talk to an agent. Type /help there for the commands
    Chat(Target),
    /// Print a chat as Markdown
    Show {
        /// The chat's id or link
        #[arg(value_parser = chat_id)]
        chat: ChatId,
        /// Print all its events as JSON instead
        #[arg(long)]
        json: bool,
    },
    /// Make a new chat from a turn of another, in a worktree of its own, and print its id
    Fork {
        /// The chat's id or link
        #[arg(value_parser = chat_id)]
        chat: ChatId,
        /// Fork after this turn, counted from 1 [default: the last that has ended]
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
        /// The new chat's agent [default: the same]
        #[arg(long)]
        agent: Option<String>,
    },
    /// Print the tokens used and their cost, by day, model, bot, project and person
    Usage {
        /// How many days, up to today
        #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..=i64::from(limits::USAGE_DAYS)))]
        days: u16,
        /// Print one JSON object instead
        #[arg(long)]
        json: bool,
    },
    /// Stop a chat's turn and its background work
    Stop {
        /// The chat's id or link
        #[arg(value_parser = chat_id)]
        chat: ChatId,
    },
}

#[derive(Subcommand)]
pub enum BotCommand {
    /// Create a bot, and print its id
    Create {
        /// Its name
        bot: String,
    },
    /// Print the id and name of each bot
    List,
}

#[derive(Subcommand)]
pub enum ProjectCommand {
    /// Add the folder /workspace/NAME as a project, and print its id
    Add(AddProject),
    /// Approve and run the set-up that the project proposes, and print its log
    ///
    /// It runs the repository's code in the workspace, with public hosts open. Ctrl-C cancels it.
    Setup {
        /// The bot's name or id
        bot: String,
        /// The project's name or id
        project: String,
    },
}

#[derive(Subcommand)]
pub enum SecretCommand {
    /// Save a secret, in place of any variable of that name
    #[command(after_help = SECRET_HELP)]
    Set(SetSecret),
}

#[derive(Args)]
pub struct SetSecret {
    /// The bot's name or id
    pub bot: String,
    /// The variable's name
    pub name: String,
    /// Keep it at the gateway, and send it only to this host. Without one, agents can read it [default: the saved secret's]
    #[arg(long)]
    pub host: Option<String>,
    /// Only for this project [default: all of the bot's]
    #[arg(long)]
    pub project: Option<String>,
    /// Read the value from standard input
    #[arg(long, required = true)]
    stdin: bool,
}

#[derive(Subcommand)]
pub enum SkillsCommand {
    /// Add one skill, a folder of skills, or all from an agent's home such as ~/.claude
    ///
    /// Credentials, settings and hooks are never sent. Each replaces the one of its name.
    Add {
        #[arg(value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
    /// Print the kind, name and description of each
    List,
    /// Remove one
    Remove {
        /// Its name, or KIND/NAME
        name: String,
    },
}

#[derive(Args)]
pub struct AddProject {
    /// The bot's name or id
    pub bot: String,
    /// The project's name, and its folder's
    pub name: String,
    /// Clone this repository into it
    #[arg(long, value_name = "URL")]
    pub git: Option<String>,
}

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Save an agent's API key, and switch the agent on
    #[command(after_help = AGENT_HELP)]
    Set(SetAgent),
}

#[derive(Args)]
pub struct SetAgent {
    /// The bot's name or id
    pub bot: String,
    #[arg(value_parser = [AgentId::CODEX, AgentId::CLAUDE_CODE], ignore_case = true)]
    pub agent: String,
    /// Read the key from standard input
    #[arg(long, required = true)]
    api_key_stdin: bool,
    /// A service to use in place of the vendor's
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// That service's own id for the model, if it does not know the vendor's
    #[arg(long, value_name = "ID", requires = "base_url")]
    pub model: Option<String>,
}

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Connect a model for the built-in agent, and print its id
    #[command(after_help = MODEL_HELP)]
    Add(AddModel),
}

#[derive(Args)]
pub struct AddModel {
    /// What to call it in Berth
    pub name: String,
    /// The service's address, as the server reaches it
    #[arg(long, value_name = "URL")]
    pub base_url: String,
    /// The service's own id for the model
    #[arg(long, value_name = "ID")]
    pub model: String,
    /// The API to ask it in [default: responses at OpenAI, messages at Anthropic, or else chat-completions]
    #[arg(long, value_parser = ["chat-completions", "responses", "messages"])]
    pub protocol: Option<String>,
    /// Read the service's key from standard input
    #[arg(long)]
    pub api_key_stdin: bool,
    /// The size of its context [default: what the service says, or else 32768]
    #[arg(long, value_name = "TOKENS")]
    pub context_size: Option<u64>,
    /// It takes images
    #[arg(long)]
    pub images: bool,
    /// Its reasoning levels from least to most, such as low,medium,high
    #[arg(long, value_name = "LEVELS", value_delimiter = ',')]
    pub reasoning_levels: Vec<String>,
    /// The level to start at [default: the middle one]
    #[arg(long, value_name = "LEVEL", requires = "reasoning_levels")]
    pub default_reasoning: Option<String>,
    /// The cost multiplier to show beside its name
    #[arg(long, value_name = "NUMBER")]
    pub multiplier: Option<f64>,
}

/// Whom to talk to, and how.
#[derive(Args)]
pub struct Target {
    /// The bot's name or id
    pub bot: String,
    /// codex, claude-code, berth or a custom agent's name [default: the bot's Default Agent]
    #[arg(long)]
    pub agent: Option<String>,
    /// One of the agent's models, by name or id
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// One of the model's reasoning levels [default: the one you chose last]
    #[arg(long, value_name = "LEVEL")]
    pub reasoning: Option<String>,
    /// What the agent may do unasked [default: ask]
    #[arg(long, value_name = "MODE", ignore_case = true, value_parser = access())]
    pub access: Option<Access>,
    /// The project's name or id [default: the bot's only one, which is made if need be]
    #[arg(long)]
    pub project: Option<String>,
    /// Go on in this chat, by its id or link, instead of starting one
    #[arg(long, value_name = "ID", value_parser = chat_id)]
    pub chat: Option<ChatId>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub target: Target,
    /// Add a file to the message. May be repeated
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub attach: Vec<PathBuf>,
    /// Start the chat in a worktree of its own, on a new branch named after the message
    #[arg(long, conflicts_with = "chat")]
    pub worktree: bool,
    /// How long the turn may wait for an outage or a limit to pass, such as 0, 10m or 6h
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = seconds)]
    pub max_wait: u32,
    /// Print the chat's id and return, while the turn goes on
    #[arg(long)]
    pub detach: bool,
    /// Print the turn's events, one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// The message. With - or none, it is read from standard input
    pub prompt: Option<String>,
}

fn access() -> impl TypedValueParser<Value = Access> {
    PossibleValuesParser::new(Access::ALL.map(access_name)).try_map(|name| find_access(&name))
}

fn chat_id(text: &str) -> Result<ChatId, &'static str> {
    let mut parts = text.trim().split(['/', '?', '#']).rev();
    parts
        .find_map(|part| part.parse().ok())
        .ok_or("expected a chat's id, as `berth run --detach` prints it, or its link")
}

fn seconds(text: &str) -> Result<u32, &'static str> {
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let spanned = |span: jiff::Span| span.to_duration(days).ok()?.as_secs().try_into().ok();
    let text = text.trim().to_lowercase();
    let seconds = if text == "0" {
        Some(0)
    } else {
        text.parse().ok().and_then(spanned)
    };
    seconds.ok_or("expected a length of time with its unit, such as 90s, 10m, 6h or 2d")
}
