//! The `berth` binary: the command line, and HTTP in front of the engine.

#![recursion_limit = "256"]

mod arguments;
mod client;
mod commands;
mod exec_wire;
mod http;
mod operate;
mod options;
mod serve;

use std::{io, process::ExitCode};

use arguments::{AdaptersCommand, Arguments, Command, TokenCommand, UserCommand};
use berth_engine::offline;
use clap::Parser;
use client::exit;

#[tokio::main]
async fn main() -> ExitCode {
    let command = Arguments::parse().command;
    // An error only says that a provider is installed already.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs no large C build"
    )]
    rustls::crypto::ring::default_provider()
        .install_default()
        .ok();
    let failure = match command {
        Command::Client(client::Command::Exec { .. }) => exit::EXEC_FAILED.into(),
        _ => ExitCode::FAILURE,
    };
    run(command).await.unwrap_or_else(|error| {
        if output_was_closed(&error) {
            return exit::PIPE_CLOSED.into();
        }
        client::remark(&format!("berth: {}", client::explain(&error)));
        failure
    })
}

/// An error from printing has no context, so it is the outermost one. It is a reset, not a broken
/// pipe, where standard output is a socket.
fn output_was_closed(error: &anyhow::Error) -> bool {
    let outermost = error.chain().next().and_then(|error| error.downcast_ref());
    matches!(
        outermost.map(io::Error::kind),
        Some(io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
    )
}

async fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Client(command) => return client::run(command).await,
        Command::Completions { shell } => commands::completions(shell),
        Command::Serve(options) => serve::run(*options).await,
        Command::Backup(options) => operate::backup(options).await,
        Command::Restore(options) => operate::restore(options).await,
        Command::Doctor(workspaces) => commands::doctor(workspaces).await,
        Command::User(UserCommand::Add {
            name, admin, data, ..
        }) => commands::add_user(&data, &name, admin).await,
        Command::Token(TokenCommand::Create { user, data }) => {
            commands::create_token(&data, &user).await
        }
        Command::Adapters(AdaptersCommand::Install { folders, specs }) => {
            offline::install_adapters(&folders.packages()?, &specs, client::remark).await
        }
    }?;
    Ok(ExitCode::SUCCESS)
}
