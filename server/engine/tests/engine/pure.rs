//! Private modules that need no engine, compiled again so that they can take many cases.
#![allow(dead_code, reason = "the tests use a part of each")]

#[path = "../../src/network/addresses.rs"]
pub mod addresses;
#[path = "../../src/review/git_bodies.rs"]
pub mod git_bodies;
#[path = "../../src/schedules/timing.rs"]
pub mod timing;
#[path = "../../src/chats/search/words.rs"]
pub mod words;
