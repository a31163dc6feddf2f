//! Where an MCP server's authorization server sends the browser back. It leads on to the bot's MCP
//! tab, which finishes the sign-in and shows how that went.

use axum::{
    Router,
    extract::{Query, RawQuery},
    response::Redirect,
    routing::get,
};
use berth_app::{BotTab, Route, paths::at};
use berth_model::Problem;
use serde::Deserialize;

use super::{Failure, Server};

pub fn router() -> Router<Server> {
    Router::new().route("/mcp/callback", get(callback))
}

#[derive(Deserialize)]
struct Callback {
    /// The bot's id, a dot, and a random part.
    #[serde(default)]
    state: String,
}

async fn callback(
    Query(Callback { state }): Query<Callback>,
    RawQuery(answer): RawQuery,
) -> Result<Redirect, Failure> {
    let bot = state.split_once('.').and_then(|(bot, _)| bot.parse().ok());
    let tab = Route::Bot(bot.ok_or(Problem::NotFound)?, BotTab::Mcp);
    let answer = answer.unwrap_or_default();
    Ok(Redirect::to(&at(format!("{tab}?{answer}"))))
}
