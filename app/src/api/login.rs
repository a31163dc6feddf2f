//! The calls that hand out or take back the login cookie.

use berth_model::{Invitation, Problem, User};
use leptos::{prelude::*, server_fn::codec::Json};
use serde::{Deserialize, Serialize};

use super::ApiError;
#[cfg(feature = "ssr")]
use super::request::{caller, engine, peer, set_login_cookie};

/// What every page needs to know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Viewer {
    pub user: User,
    pub sandbox_fault: Option<Problem>,
}

#[server(name = GetViewer, endpoint = "viewer", input = Json)]
pub async fn viewer() -> Result<Viewer, ApiError> {
    Ok(Viewer::new(&engine()?, &caller().await?))
}

#[cfg(feature = "ssr")]
impl Viewer {
    pub fn new(engine: &berth_engine::Engine, caller: &berth_engine::Caller) -> Self {
        Self {
            user: caller.user().clone(),
            sandbox_fault: engine.sandbox_fault(),
        }
    }
}

#[server(endpoint = "set_up", input = Json)]
pub async fn set_up(token: String, name: String, password: String) -> Result<(), ApiError> {
    let login = engine()?.set_up(&token, &name, &password).await?;
    Ok(set_login_cookie(Some(&login))?)
}

#[server(endpoint = "sign_in", input = Json)]
pub async fn sign_in(name: String, password: String) -> Result<(), ApiError> {
    let login = engine()?.sign_in(&name, &password, peer()?).await?;
    Ok(set_login_cookie(Some(&login))?)
}

/// The single sign-on provider's name, if there is one. It needs no login.
#[server(endpoint = "sign_on_name", input = Json)]
pub async fn sign_on_name() -> Result<Option<String>, ApiError> {
    Ok(engine()?.sign_on_name())
}

#[server(name = GetInvitation, endpoint = "invitation", input = Json)]
pub async fn invitation(token: String) -> Result<Invitation, ApiError> {
    Ok(engine()?.invitation(&token).await?)
}

#[server(endpoint = "join", input = Json)]
pub async fn join(token: String, name: String, password: String) -> Result<(), ApiError> {
    let login = engine()?.join(&token, &name, &password).await?;
    Ok(set_login_cookie(Some(&login))?)
}

#[server(endpoint = "sign_out", input = Json)]
pub async fn sign_out() -> Result<(), ApiError> {
    caller().await?.sign_out().await?;
    Ok(set_login_cookie(None)?)
}
