//! Berth's pages and components, rendered on the server and then hydrated in the browser.
//!
//! Components show; `berth_model` decides. The engine is reached only through [`api`].

#![recursion_limit = "256"]

pub mod api;
pub mod assets;
mod chat;
mod live;
mod routes;
mod ui;
mod wording;

#[allow(clippy::all)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/i18n.rs"));
}

use generated::i18n;
pub use routes::App;
