//! Scenarios in real containers, on the back end that the BERTH_* variables choose.
//!
//! Without them that is bubblewrap, and a run as root is repeated as an ordinary user.
//! scripts/test-backends.sh runs them on Docker and Kubernetes, with `remote` in place of
//! `bubblewrap`.
#![cfg(target_os = "linux")]

mod bubblewrap {
    mod cost;
    mod folders;
    mod host;
    mod particulars;
}
mod fixture;
mod guest;
mod isolation;
mod lifetime;
mod limits;
mod network;
mod remote;
mod storage;
mod terminal;
