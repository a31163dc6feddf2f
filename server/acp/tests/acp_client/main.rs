//! The client against a scripted agent. The real adapters are tested through the whole product.

mod approvals;
mod misbehaviour;
mod noise;
mod scripted;
#[path = "../../../../app/model/tests/shared/seeded.rs"]
mod seeded;
mod sessions;
mod tools;
mod turns;
