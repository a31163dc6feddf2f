//! Server functions: `POST /api/NAME` with a JSON object of the arguments. Each only finds the
//! caller and calls the engine's method of the same name.

mod calls;
mod login;
#[cfg(feature = "ssr")]
pub mod request;
pub(crate) mod wire;

use berth_model::{Bot, BotId, CustomAgent, Field, Problem};
pub use calls::*;
use leptos::{prelude::*, server_fn::codec::JsonEncoding};
pub use login::{Viewer, invitation, join, set_up, sign_in, sign_on_name, sign_out, viewer};
#[cfg(feature = "ssr")]
pub use request::caller;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ApiError(pub Problem);

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl FromServerFnError for ApiError {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(_: ServerFnErrorErr) -> Self {
        // The server could not read the request. The browser got no answer, half of one, or a proxy's.
        Self(if cfg!(feature = "ssr") {
            Problem::Malformed(Field::Request)
        } else {
            Problem::Offline
        })
    }
}

pub async fn find_bot(id: BotId) -> Result<Bot, ApiError> {
    let found = bots().await?.into_iter().find(|bot| bot.id == id);
    found.ok_or(ApiError(Problem::NotFound))
}

/// All bots, and the `wanted` one or else the first.
pub async fn bots_and_open(wanted: Option<BotId>) -> Result<(Vec<Bot>, Option<Bot>), ApiError> {
    let bots = bots().await?;
    let found = bots.iter().find(|bot| Some(bot.id) == wanted);
    let open = found.or(bots.first()).cloned();
    Ok((bots, open))
}

wire::server_functions! {
    "agent_presets" agent_presets() -> Vec<CustomAgent> {
        caller().await?;
        Ok(berth_engine::agent_presets())
    }
}
