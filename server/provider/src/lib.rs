//! What model services' replies say, read the same way for the gateway and the built-in agent.
//!
//! It knows nothing of I/O, clocks or agents.

mod used;

pub use used::Used;
