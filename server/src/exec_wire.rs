//! What travels over the socket of `berth exec`.
//!
//! The client sends the command as a JSON array, then its input as binary frames, of which an empty
//! one is the end. The server sends output as binary frames that begin with [`STDOUT`] or
//! [`STDERR`], and last an [`Ending`] as JSON.

use berth_model::Problem;
use serde::{Deserialize, Serialize};

pub const STDOUT: u8 = 1;
pub const STDERR: u8 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    Killed,
    Failed(Problem),
}
