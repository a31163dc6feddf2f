use clap::{Parser, Subcommand};

use crate::options::{DataFolder, Folders, Serve};

const HELP: &str = "\
The commands from `bot` to `stop` talk to a server:
  BERTH_URL    its address [default: http://127.0.0.1:7420]
  BERTH_TOKEN  an API token, from Settings or `berth token create`

Example:
  export BERTH_TOKEN=$(berth token create admin)
  berth bot create helper
  printenv OPENAI_API_KEY | berth agent set helper codex --api-key-stdin
  berth run helper --access auto-edits 'Write a script that prints the date'";

#[derive(Parser)]
#[command(name = "berth", version, about, after_help = HELP)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Start the server and print the link to open
    Serve(Box<Serve>),
    /// Say what this host is missing, and the remedy
    Doctor(crate::options::Workspaces),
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
    #[command(flatten)]
    Client(crate::client::Command),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(berth completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum UserCommand {
    /// Add a user
    Add {
        /// The name to sign in with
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
        /// The user's name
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
