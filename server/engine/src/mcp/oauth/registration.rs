//! Berth's id at an authorization server: entered by a person, or asked for (RFC 7591).

use anyhow::{Context, Result, ensure};
use http::header::{ACCEPT, CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::{OauthNetwork, discovery::AuthorizationServer};
use crate::addresses;

const PUBLIC: &str = "none";
const BASIC: &str = "client_secret_basic";
const POST: &str = "client_secret_post";

#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    pub(super) id: String,
    pub(super) secret: Option<String>,
    /// Where the secret goes. Otherwise it is a Basic login.
    pub(super) in_body: bool,
}

impl Registration {
    pub(super) fn entered(
        server: &AuthorizationServer,
        id: String,
        secret: Option<String>,
    ) -> Self {
        let in_body = first_supported(server, &[BASIC, POST]) == POST;
        Self {
            id,
            secret,
            in_body,
        }
    }

    pub(super) async fn request(
        network: &OauthNetwork,
        server: &AuthorizationServer,
        callback: &Url,
        scopes: &[String],
    ) -> Result<Self> {
        let endpoint = server.registration_endpoint.as_ref();
        let endpoint = endpoint.context("the authorization server registers no clients")?;
        let method = first_supported(server, &[PUBLIC, BASIC, POST]);
        // An OpenID provider may refuse a web client's redirect to this machine.
        let is_local = callback.scheme() == "http" && addresses::is_plainly_private(callback);
        let mut metadata = json!({
            "client_name": "Berth",
            "application_type": if is_local { "native" } else { "web" },
            "redirect_uris": [callback.as_str()],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if !scopes.is_empty() {
            metadata["scope"] = scopes.join(" ").into();
        }
        let request = http::Request::post(endpoint)
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json");
        let response = network
            .send(request.body(metadata.to_string().into())?)
            .await?;
        let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let text = |name: &str| answer[name].as_str().filter(|text| !text.is_empty());
        ensure!(
            response.status().is_success(),
            "the authorization server did not register Berth: {} {:.300}",
            response.status(),
            text("error_description")
                .or(text("error"))
                .unwrap_or_default()
        );
        let id = text("client_id").context("the registration has no client id")?;
        // The server may choose another method than the one asked for.
        let method = text("token_endpoint_auth_method").unwrap_or(method);
        Ok(Self {
            id: id.to_owned(),
            secret: text("client_secret").map(str::to_owned),
            in_body: method != BASIC,
        })
    }
}

/// A server that lists no methods takes a Basic login (RFC 8414).
fn first_supported(server: &AuthorizationServer, methods: &[&'static str]) -> &'static str {
    let supported = server.token_endpoint_auth_methods_supported.as_deref();
    let is_supported = |method: &&str| supported.unwrap_or_default().iter().any(|it| it == method);
    methods.iter().copied().find(is_supported).unwrap_or(BASIC)
}
