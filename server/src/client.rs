//! The commands that talk to a running server, through the same calls and socket as the pages.

mod arguments;
mod chat;
mod connection;
mod conversation;
mod environment;
mod events;
mod exec;
mod inquiry;
mod keyboard;
mod menus;
mod names;
mod run;
mod screen;
mod setup;
mod skills;
mod usage;
mod viewer;
mod wording;

use std::{
    io::{Write, stdout},
    process::ExitCode,
};

use anyhow::Result;
pub use arguments::Command;
use arguments::{
    AgentCommand, BotCommand, ModelCommand, ProjectCommand, SecretCommand, SkillsCommand,
};
use berth_app::api;
use berth_model::{ChatId, Fork, ForkPoint};
use connection::Connection;
pub use screen::remark;
pub use wording::explain;

/// Exit codes besides 0, 1 for a failure and 2 for a wrong command line.
pub mod exit {
    pub const NOT_COMPLETED: u8 = 3;
    /// `exec` failed by itself, so that 1 stays the command's.
    pub const EXEC_FAILED: u8 = 125;
    // As a shell reports SIGINT, SIGKILL and SIGPIPE.
    pub const INTERRUPTED: u8 = 130;
    pub const KILLED: u8 = 137;
    pub const PIPE_CLOSED: u8 = 141;
}

pub async fn run(command: Command) -> Result<ExitCode> {
    let server = &Connection::from_environment()?;
    match command {
        Command::Run(options) => return run::run(server, options).await,
        Command::Exec { bot, command } => return exec::run(server, &bot, command).await,
        Command::Chat(target) => chat::run(server, target).await,
        Command::Show { chat, json } => show(server, chat, json).await,
        Command::Fork { chat, turn, agent } => fork(server, chat, turn, agent).await,
        Command::Usage { days, json } => usage::print(server, days, json).await,
        Command::Stop { chat } => server.call(api::stop::with(chat)).await,
        Command::Bot(BotCommand::Create { bot }) => setup::create_bot(server, &bot).await,
        Command::Bot(BotCommand::List) => setup::list_bots(server).await,
        Command::Project(ProjectCommand::Add(options)) => setup::add_project(server, options).await,
        Command::Project(ProjectCommand::Setup { bot, project }) => {
            environment::set_up(server, &bot, &project).await
        }
        Command::Secret(SecretCommand::Set(options)) => {
            environment::set_secret(server, options).await
        }
        Command::Skills(SkillsCommand::Add { folder }) => skills::add(server, &folder).await,
        Command::Skills(SkillsCommand::List) => skills::list(server).await,
        Command::Skills(SkillsCommand::Remove { name }) => skills::remove(server, &name).await,
        Command::Agent(AgentCommand::Set(options)) => setup::set_agent(server, options).await,
        Command::Model(ModelCommand::Add(options)) => setup::add_model(server, options).await,
    }?;
    Ok(ExitCode::SUCCESS)
}

async fn show(server: &Connection, chat: ChatId, json: bool) -> Result<()> {
    let text = if json {
        screen::inert_json(&server.export(chat, "json").await?)
    } else {
        screen::stripped(&server.export(chat, "markdown").await?)
    };
    Ok(stdout().write_all(text.as_bytes())?)
}

async fn fork(
    server: &Connection,
    chat: ChatId,
    turn: Option<u32>,
    agent: Option<String>,
) -> Result<()> {
    let mut fork = Fork {
        id: ChatId::random(),
        after: turn.map_or(ForkPoint::Last, ForkPoint::Number),
        agent: None,
    };
    if let Some(wanted) = agent {
        let bot = server.call(api::chat_summary::with(chat)).await?.bot;
        fork.agent = Some(names::find(&server.call(api::agents::with(bot)).await?, &wanted)?.id);
    }
    let id = fork.id;
    server
        .call_with_retries(api::fork_chat::with(chat, fork))
        .await?;
    Ok(writeln!(stdout(), "{id}")?)
}
