//! The engine with a real database and sandbox, and the built-in agent on the scripted model.
//! With `BERTH_TEST_POSTGRES` set to a server's URL, each test gets a database of its own there.

mod accounts;
mod approvals;
mod backups;
mod endings;
mod error_log;
mod finding;
mod harness;
mod recovery;
mod review;
mod schedules;
mod setups;
mod streaming;
mod structure;
mod turns;
