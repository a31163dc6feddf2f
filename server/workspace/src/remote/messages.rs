//! What the server and a container's supervisor say to each other. See supervisor.ts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::link::{Incoming, Outgoing};
use crate::TerminalSize;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Request {
    Environment,
    /// Keeps the container alive.
    Ping,
    Processes,
    Kills,
    Resize {
        size: TerminalSize,
    },
    Start {
        /// Carries stdin and stdout. The next one carries stderr.
        channel: u32,
        command: Vec<String>,
        env: BTreeMap<String, String>,
        directory: String,
        gateway: bool,
        terminal: Option<TerminalSize>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Message {
    Reply {
        request: u32,
        result: Result<Value, String>,
    },
    Exit {
        code: i32,
        kills: u64,
    },
    Connection {
        channel: u32,
    },
}

pub enum Event {
    /// The command has exited, its descendants are gone, and all its output has arrived.
    Exit { code: i32, kills: u64 },
    /// Something inside has connected to the gateway's port.
    Connection(Incoming, Outgoing),
}
