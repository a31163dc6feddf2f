//! The text frames of the terminal's socket. Keys and output are binary frames.

use berth_model::Problem;
use serde::{Deserialize, Serialize};

/// The longest frame that a page may send.
pub const FRAME_BYTES: usize = 64 * 1024;

/// From the page.
#[derive(Serialize, Deserialize)]
pub struct Size {
    pub rows: u16,
    pub columns: u16,
}

/// The server's last frame. A socket that closes without one was merely cut.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited,
    Failed(Problem),
}
