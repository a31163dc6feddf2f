//! A chat as a state machine. It takes an input and the time, and returns a [`Step`]: events to
//! store, and effects to run once they are stored.
//!
//! This crate knows nothing of tokio, SQL, containers, ACP or clocks. Its driver keeps three rules:
//!
//! - It stores a step's events with [`Chat::state`] and [`Chat::resume_state`] before it runs any
//!   effect. If that fails, it kills the agent and [recovers](Chat::recover) from what is stored.
//! - While [`Chat::is_ending_process`], it gives no command, and it answers the last command after.
//! - Once it has run [`Effect::EndProcess`], it drops the results of that process's earlier effects.

mod chat;
mod input;
mod resume;
mod step;

pub use chat::{CONTINUE, Chat, Stored};
pub use input::{Command, Input, Outage, QueueChange, Report};
pub use resume::{Checkpoint, ResumeState};
pub use step::{Effect, Part, Step};
