use clap::{Parser, Subcommand};

use crate::options::{DataFolder, Folders, Serve};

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
    /// Write everything to one file, also while the server runs
    Backup(crate::operate::Backup),
    /// Fill an empty data folder from a backup
    Restore(crate::operate::Restore),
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
