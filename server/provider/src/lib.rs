//! What model services' replies say, read the same way for the gateway and the built-in agent.
//!
//! It knows nothing of I/O, clocks or agents.

mod meters;
mod prices;
mod refusal;
mod reply;
mod used;

pub use meters::{meters_in_headers, meters_in_pools};
pub use refusal::{delay_in, error_message, reason_for, refusal};
pub use reply::Reply;
pub use used::Used;
