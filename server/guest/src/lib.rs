//! What the server and the guest program in a container say to each other.
//!
//! The guest knows nothing of users, bots or secrets. It has the agent's own rights, so the server
//! relies on it for no guarantee and bounds all that it sends.

mod link;
mod protocol;

pub use link::{Call, Channel, Incoming, Link, Outgoing, PIPE_LIMIT, Side, copy, read_chunk};
pub use protocol::*;
