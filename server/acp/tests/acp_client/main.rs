//! The client against a scripted agent. The real adapters are tested through the whole product.

mod approvals;
mod misbehaviour;
mod noise;
mod scripted;
mod sessions;
mod tools;
mod turns;
