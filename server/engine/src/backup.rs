//! A backup is a gzipped tar archive with these members, in this order:
//!
//! - `manifest.json`
//! - `database/TABLE.jsonl` for every table
//! - `attachments/…`
//! - `workspaces/BOT.tar`, with `workspace/`, `home/agent/` and, from format 2, `var/berth/`
//!
//! `berth backup` and `berth restore` use blocking file I/O, since nothing else runs on their thread.

mod backup_socket;
mod restore;
mod workspaces;
mod write;

pub(crate) use backup_socket::listen_for_backups;
pub(crate) use restore::require_whole;
pub use restore::{RestoreOptions, restore};
use serde::{Deserialize, Serialize};
pub use write::{BackupOptions, write};

const FORMAT: u64 = 2;
const MANIFEST: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u64,
    berth: String,
    created_at: String,
    schema: i64,
    /// A sealed value that only the right secret key decrypts.
    key_check: String,
    key: Option<String>,
    tables: Vec<String>,
    /// The ids of the bots whose workspaces are in the archive.
    workspaces: Vec<String>,
}

impl Manifest {
    /// In words, for whoever wrote or restored the backup.
    fn contents(&self) -> String {
        let created_at = &self.created_at;
        let workspaces = self.workspaces.len();
        let plural = if workspaces == 1 { "" } else { "s" };
        format!("the database as of {created_at}, attachments and {workspaces} workspace{plural}")
    }
}
