//! The engine with a real database and sandbox, and the built-in agent on the scripted model.
//! With `BERTH_TEST_POSTGRES` set to a server's URL, each test gets a database of its own there.

mod accounts;
mod addresses;
mod approvals;
mod backups;
mod finding;
mod git_bodies;
mod harness;
mod pure;
mod recovery;
mod review;
mod schedules;
#[path = "../../../../app/model/tests/shared/seeded.rs"]
mod seeded;
mod setups;
mod streaming;
mod timing;
mod turns;
mod words;

/// As in the engine, for [`pure`].
type Result<T> = std::result::Result<T, berth_model::Problem>;
