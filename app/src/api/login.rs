//! The calls that hand out or take back the login cookie.

use berth_model::{Invitation, Problem, User};
use serde::{Deserialize, Serialize};

#[cfg(feature = "ssr")]
use super::request::{caller, engine, set_login_cookie, visitor};
use super::{ApiError, wire::server_functions};

/// What every page needs to know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Viewer {
    pub user: User,
    pub sandbox_fault: Option<Problem>,
}

#[cfg(feature = "ssr")]
impl Viewer {
    pub async fn new(engine: &berth_engine::Engine, caller: &berth_engine::Caller) -> Self {
        Self {
            user: caller.user().clone(),
            sandbox_fault: engine.sandbox_fault().await,
        }
    }
}

server_functions! {
    "viewer" viewer() -> Viewer {
        Ok(Viewer::new(&engine()?, &caller().await?).await)
    }

    "set_up" set_up(token: String, name: String, password: String) -> () {
        let login = engine()?.set_up(&token, &name, &password).await?;
        Ok(set_login_cookie(Some(&login))?)
    }

    "sign_in" sign_in(name: String, password: String) -> () {
        let login = engine()?.sign_in(&name, &password, visitor()?.address).await?;
        Ok(set_login_cookie(Some(&login))?)
    }

    // The single sign-on provider's name, if there is one. It needs no login.
    "sign_on_name" sign_on_name() -> Option<String> {
        Ok(engine()?.sign_on_name())
    }

    "invitation" invitation(token: String) -> Invitation {
        Ok(engine()?.invitation(&token).await?)
    }

    "join" join(token: String, name: String, password: String) -> () {
        let login = engine()?.join(&token, &name, &password).await?;
        Ok(set_login_cookie(Some(&login))?)
    }

    "sign_out" sign_out() -> () {
        caller().await?.sign_out().await?;
        Ok(set_login_cookie(None)?)
    }
}
