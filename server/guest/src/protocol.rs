//! The server's requests. Each opens a [`crate::Call`], and is answered on its control channel by a
//! `Result` of the type named here and [`Failure`].
//!
//! The guest makes one kind of call itself, with no request: a connection to the gateway.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The variables that the container was started with: `BTreeMap<String, String>`.
    Environment,
    /// Comes before a launch's first command.
    Prepare(Setup),
    /// Kills every process and empties `/tmp`, so that the container can serve another launch.
    Reset,
    /// Keeps a Docker container or a pod alive.
    Ping,
    /// Answered when the command has started, and again with its exit code, an `i32`. The data
    /// channel carries stdin and stdout, and the errors channel stderr.
    Start(Command),
    /// `command` is the id of the call that started it.
    Resize {
        command: u64,
        size: TerminalSize,
    },
    /// Kills the command and all that it has started.
    Kill {
        command: u64,
    },
    /// Answered once no process but the guest is left.
    KillAll,
    /// `Vec<ProcessEntry>`, without the guest and the container's first process.
    Processes,
    /// The TCP ports that something listens on: `Vec<u16>`.
    Ports,
    /// How many processes the kernel has killed for lack of memory since `Prepare`: `u64`.
    MemoryKills,
    /// What its processes have written so far: [`Written`].
    Written,
    /// Suspends every process but the guest, for good.
    Freeze,
    /// The data channel then carries a connection to this port on the loopback.
    Connect {
        port: u16,
    },
    File {
        file: Location,
        action: FileAction,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Setup {
    /// The variables of every command.
    pub env: BTreeMap<String, String>,
    /// Where a command starts unless it names a folder.
    pub directory: String,
    /// Made usable again if the agent has locked itself out of them.
    pub own_folders: Vec<String>,
    /// An empty folder, and the read-only one of which it becomes a stand-in.
    pub mirror: Option<(String, String)>,
    /// The guest listens there, and makes a call for each connection.
    pub gateway_port: Option<u16>,
    pub process_limit: Option<u64>,
}

/// A program that is not found exits with 127. Death by a signal is 128 plus its number.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Command {
    pub words: Vec<OsString>,
    /// Added to the launch's variables. The last of a name wins.
    pub env: Vec<(String, OsString)>,
    /// The launch's, if `None`.
    pub directory: Option<OsString>,
    pub stdio: Stdio,
    /// Whether its exit ends every other process.
    pub is_main: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Stdio {
    /// They close when the command exits, even if a process that it left behind holds them.
    #[default]
    Pipes,
    /// A controlling terminal, which stdin and stdout carry.
    Terminal(TerminalSize),
    /// No input. Both outputs go to a file in the container, so a flood costs the server nothing.
    /// Of what exceeds `limit` bytes, only the end is kept.
    File { path: String, limit: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TerminalSize {
    pub rows: u16,
    pub columns: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessEntry {
    /// As the container numbers it.
    pub pid: i32,
    /// With spaces between the words, and cut at 4 KiB.
    pub command_line: String,
}

/// In bytes. Neither count need grow steadily, since a process may take its share along.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Written {
    /// Only a file system on a disk counts these.
    pub stored: u64,
    /// To files, pipes and sockets alike.
    pub anywhere: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Location {
    /// Absolute.
    pub path: OsString,
    /// Links are followed only as far as they stay in this folder.
    pub within: String,
}

impl Location {
    pub fn anywhere(path: impl Into<OsString>) -> Self {
        Self {
            path: path.into(),
            within: "/".into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum FileAction {
    /// Where the path leads once links are followed, whether or not that exists: `OsString`.
    Resolve,
    /// Answered with the file's size, a `u64`, and again once the data channel has carried the bytes.
    Read {
        start: Position,
        limit: u64,
    },
    /// Answered when the data channel may carry the content. The file changes, whole, only once the
    /// server has committed, which is answered too. It commits by sending an `Option<String>`: the
    /// write fails with [`Failure::Changed`] unless the file still holds that.
    Write(WriteOptions),
    /// A folder's first entries: [`Listing`].
    List {
        limit: usize,
    },
    /// Of paths within a folder, following no link at their end: `Vec<Option<Stat>>`.
    Stat {
        paths: Vec<OsString>,
    },
    Rename {
        to: OsString,
        replace: bool,
    },
    CreateFolder,
    /// Deletes a folder with all that it holds, and a link without what it leads to.
    Remove,
    /// Creates the file and its folders, and waits for its lock, which is held until the call ends.
    Lock,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Position {
    Byte(u64),
    /// Both count from 1, and the column in bytes.
    Line {
        line: u64,
        column: u64,
    },
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct WriteOptions {
    pub existing: Existing,
    pub create_folders: bool,
    /// `None` keeps the mode of the file that is there.
    pub mode: Option<u32>,
}

/// What a write does to something that is at its path already.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Existing {
    Refuse,
    /// Takes the place of anything but a folder.
    #[default]
    Replace,
    /// Follows links, and keeps the file's owner and hard links.
    Edit,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    /// Folders first, then by name in any case.
    pub entries: Vec<(OsString, Stat)>,
    pub omitted: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stat {
    pub kind: Kind,
    pub readable: bool,
    pub bytes: u64,
    /// Seconds and nanoseconds since the Unix epoch.
    pub modified: (i64, u32),
    /// When its content, mode or name last changed, in Unix milliseconds. No program can set it.
    pub changed_at: i64,
    /// The permission bits.
    pub mode: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Folder,
    Link,
    Special,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Failure {
    #[error("There is no such file.")]
    NotFound,
    /// The path leaves [`Location::within`].
    #[error("It leads outside the workspace.")]
    Outside,
    #[error("It is not a folder.")]
    NotAFolder,
    #[error("It is a folder.")]
    IsAFolder,
    #[error("It is not a regular file.")]
    NotAFile,
    #[error("It exists already.")]
    AlreadyExists,
    #[error("Permission denied.")]
    PermissionDenied,
    #[error("Read-only file system.")]
    ReadOnly,
    /// A rename cannot cross from one mount to another.
    #[error("It is on another file system.")]
    OtherMount,
    #[error("The file has changed.")]
    Changed,
    #[error("{0}")]
    Other(String),
    /// The container has ended, or its guest has broken the protocol. No guest can send this.
    #[serde(skip)]
    #[error("{0}")]
    Lost(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::NotFound,
            io::ErrorKind::NotADirectory => Self::NotAFolder,
            io::ErrorKind::IsADirectory => Self::IsAFolder,
            io::ErrorKind::AlreadyExists => Self::AlreadyExists,
            io::ErrorKind::PermissionDenied => Self::PermissionDenied,
            io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            io::ErrorKind::CrossesDevices => Self::OtherMount,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<rustix::io::Errno> for Failure {
    fn from(error: rustix::io::Errno) -> Self {
        io::Error::from(error).into()
    }
}
