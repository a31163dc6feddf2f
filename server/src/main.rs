//! The `berth` binary: the command line, and HTTP in front of the engine.

#![recursion_limit = "256"]

mod arguments;
mod commands;
mod http;
mod operate;
mod options;
mod serve;

use std::process::ExitCode;

use arguments::{AdaptersCommand, Arguments, Command, TokenCommand, UserCommand};
use clap::Parser;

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
    let outcome = match command {
        Command::Serve(options) => serve::run(*options).await,
        Command::Backup(options) => operate::backup(options).await,
        Command::Restore(options) => operate::restore(options).await,
        Command::Doctor => commands::doctor().await,
        Command::User(UserCommand::Add {
            name, admin, data, ..
        }) => commands::add_user(&data, &name, admin).await,
        Command::Token(TokenCommand::Create { user, data }) => {
            commands::create_token(&data, &user).await
        }
        Command::Adapters(AdaptersCommand::Install { folders, specs }) => {
            commands::install_adapters(&folders, &specs).await
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("berth: {error:#}");
            ExitCode::FAILURE
        }
    }
}
