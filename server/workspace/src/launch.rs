use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use berth_model::{BotId, ChatId, Limits};

use crate::{HOME, PROJECTS, TerminalSize};

/// A command to start, and what its container holds. Not `Debug`, since `env` may hold secrets.
#[derive(Clone)]
pub struct Launch {
    pub bot: BotId,
    /// Its exit ends the container. With none, the container only runs what its [`crate::Guest`] is
    /// asked to, until it is ended.
    pub command: Vec<String>,
    /// The working directory inside; [`PROJECTS`] if empty.
    pub directory: String,
    /// Added to the container's own variables, and replaces those of the same name.
    pub env: Vec<(String, String)>,
    /// Put first on `PATH`, which otherwise holds no folder that an agent can write.
    pub path: Vec<String>,
    /// Covers the projects and attached folders.
    pub read_only: bool,
    /// The home is a stand-in that ends with the container. See [`crate::KEPT_HOME`].
    pub scratch_home: bool,
    /// Mounted writable. No other launch sees it.
    pub private: Option<Private>,
    /// Otherwise [`crate::TOOLS`] is read-only.
    pub writes_tools: bool,
    /// Read-only, outside the projects and the home. Under a root server, they must be world-readable.
    /// A back end that cannot see the server's files copies them, once for each bot.
    pub mounts: Vec<Mount>,
    /// Host folders, each by its canonical path, at `/workspace/NAME`.
    pub attached: Vec<Mount>,
    /// Read-only, executable files, outside the projects and the home.
    pub files: Vec<(String, Arc<[u8]>)>,
    /// The host folder that holds `proxy.sock`. Without it there is no network.
    pub gateway: Option<PathBuf>,
    /// Gives the command a controlling terminal, which `stdin` and `stdout` then carry.
    pub terminal: Option<TerminalSize>,
    /// Give every launch of a bot the same. Where they are shared, the latest launch sets them.
    /// [`crate::Description`] says which of them hold.
    pub limits: Limits,
    /// In place of the default image. It must be for the server's CPU, and have bash, git and
    /// coreutils. External agents need Node.js 22.18 too.
    pub image: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: String,
}

/// A part of a bot's files that lies beside its projects and its home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Private {
    /// What a chat's agent stores of the conversation.
    Session(ChatId),
    Snapshots,
    All,
}

impl Private {
    pub const ALL: &str = "/var/berth";
    pub const SESSION: &str = "/var/berth/session";
    pub const SNAPSHOTS: &str = "/var/berth/snapshots";

    /// Its path within the bot's folder or volume.
    pub(crate) fn path(self) -> String {
        match self {
            Self::Session(chat) => format!("private/sessions/{chat}"),
            Self::Snapshots => "private/snapshots".into(),
            Self::All => "private".into(),
        }
    }

    pub(crate) fn inside(self) -> &'static str {
        match self {
            Self::Session(_) => Self::SESSION,
            Self::Snapshots => Self::SNAPSHOTS,
            Self::All => Self::ALL,
        }
    }
}

impl Launch {
    pub fn new(bot: BotId) -> Self {
        Self {
            bot,
            command: Vec::new(),
            directory: String::new(),
            env: Vec::new(),
            path: Vec::new(),
            read_only: false,
            scratch_home: false,
            private: None,
            writes_tools: false,
            mounts: Vec::new(),
            attached: Vec::new(),
            files: Vec::new(),
            gateway: None,
            terminal: None,
            limits: Limits::default(),
            image: None,
        }
    }

    /// Whether people or agents work in it. Berth's own short commands have no gateway.
    pub(crate) fn is_for_work(&self) -> bool {
        self.gateway.is_some() || self.scratch_home
    }

    /// The rules that hold for every back end.
    pub fn validate(&self) -> anyhow::Result<()> {
        self.limits.validate().map_err(anyhow::Error::msg)?;
        let values = self.env.iter().map(|(_, value)| value);
        ensure!(
            !values
                .chain(&self.command)
                .chain(&self.path)
                .any(|text| text.contains('\0')),
            "a variable or argument holds a NUL character"
        );
        for (name, _) in &self.env {
            ensure!(is_variable_name(name), "{name:?} is not a variable name");
        }
        for folder in &self.attached {
            ensure!(
                folder.project_name().is_some(),
                "an attached folder goes at {PROJECTS}/NAME, not at {:?}",
                folder.inside
            );
        }
        let mounted = self.mounts.iter().map(|mount| &mount.inside);
        for inside in mounted.chain(self.files.iter().map(|(inside, _)| inside)) {
            let plain = inside
                .strip_prefix('/')
                .is_some_and(|rest| rest.trim_end_matches('/').split('/').all(is_file_name));
            ensure!(plain, "{inside:?} is not a plain absolute path");
            // There the agent could redirect a mount point with a symbolic link.
            let path = std::path::Path::new(inside);
            ensure!(
                !path.starts_with(PROJECTS) && !path.starts_with(HOME),
                "{inside:?} lies in a folder that the agent controls"
            );
        }
        Ok(())
    }
}

impl Mount {
    pub(crate) fn project_name(&self) -> Option<&str> {
        let name = self.inside.strip_prefix(PROJECTS)?.strip_prefix('/')?;
        is_file_name(name).then_some(name)
    }
}

fn is_file_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0'])
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
