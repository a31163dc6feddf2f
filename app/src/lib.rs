//! Berth's pages and components, rendered on the server and then hydrated in the browser.
//!
//! Components show; `berth_model` decides. The engine is reached only through [`api`].

#![recursion_limit = "256"]

pub mod api;
pub mod assets;
mod bots;
mod chat;
mod deferred;
mod detail;
mod environment;
mod language;
mod live;
mod login;
pub mod paths;
mod review;
mod route;
mod router;
mod settings;
mod shell;
mod spend;
mod storage;
mod tabs;
pub mod terminal_wire;
mod time_zone;
mod transfer;
mod ui;
mod variable_lines;
mod wording;

#[allow(clippy::all, unused)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/i18n.rs"));
}

pub use deferred::Deferred;
use generated::i18n;
pub use i18n::Locale;
pub use route::Route;
pub use router::App;
pub use spend::cost_text;
pub use tabs::{BotTab, SettingsTab};
pub use wording::{alert_text, notice_text, problem_detail, problem_text, stop_text};
