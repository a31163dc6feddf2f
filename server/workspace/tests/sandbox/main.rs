//! Scenarios in the real sandbox. Run as root, they are repeated as an ordinary user.
#![cfg(target_os = "linux")]

mod fixture;
mod folders;
mod host;
mod isolation;
mod lifetime;
mod network;
mod terminal;
