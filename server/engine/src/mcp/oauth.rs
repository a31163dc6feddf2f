//! The client's side of MCP authorization: OAuth 2.1 with PKCE, for one resource (RFC 8707).

mod discovery;
mod network;
mod registration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_model::Timestamp;
pub use discovery::discover;
use discovery::{AuthorizationServer, Discovered};
use http::header::{AUTHORIZATION, CONTENT_TYPE};
pub use network::OauthNetwork;
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError,
    Scope, TokenResponse, TokenUrl,
    basic::{BasicClient, BasicRequestTokenError, BasicTokenResponse},
};
pub use registration::Registration;
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

use crate::{
    now,
    oauth_http::{Unanswered, send},
};

/// A token is refreshed this long before it expires, or half-way through a shorter life.
const MARGIN_MS: i64 = 60_000;
/// These errors of a token endpoint pass. Any other ends the sign-in.
const PASSING_ERRORS: [&str; 3] = ["server_error", "slow_down", "temporarily_unavailable"];

/// Berth as one authorization server knows it.
#[derive(Clone, Serialize, Deserialize)]
struct Client {
    registration: Registration,
    token_endpoint: String,
    revocation_endpoint: Option<String>,
    resource: String,
}

/// A sign-in that waits for the person's consent.
pub struct Authorization {
    client: Client,
    callback: Url,
    verifier: PkceCodeVerifier,
    issuer: String,
    /// The server has promised to name itself in its answer (RFC 9207).
    names_issuer: bool,
}

/// A finished sign-in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Grant {
    client: Client,
    pub access_token: String,
    refresh_token: Option<String>,
    refresh_at: Option<Timestamp>,
}

/// The authorization server's own refusal, as opposed to a failure to reach it.
#[derive(Debug, thiserror::Error)]
#[error("the authorization server answered {0}")]
pub struct Refused(String);

impl Authorization {
    /// Also returns the address at which the person consents. `entered` is a client's id and secret.
    pub async fn begin(
        network: &OauthNetwork,
        discovered: Discovered,
        entered: Option<(String, Option<String>)>,
        callback: Url,
        state: String,
    ) -> Result<(Url, Self)> {
        let Discovered {
            server,
            resource,
            scopes,
        } = discovered;
        let consent_page = network.checked(&server.authorization_endpoint)?;
        // Better refused now than after the person has consented.
        network.client(&server.token_endpoint).await?;
        let registration = match entered {
            Some((id, secret)) => Registration::entered(&server, id, secret),
            None => Registration::request(network, &server, &callback, &scopes).await?,
        };
        let AuthorizationServer {
            issuer,
            token_endpoint,
            revocation_endpoint,
            authorization_response_iss_parameter_supported: names_issuer,
            ..
        } = server;
        let client = Client {
            registration,
            token_endpoint,
            revocation_endpoint,
            resource,
        };
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        // OpenID Connect ignores `offline_access` without this.
        let asks_consent = scopes
            .iter()
            .any(|scope| scope == discovery::OFFLINE_ACCESS);
        let (mut address, _) = client
            .oauth()?
            .set_auth_uri(AuthUrl::from_url(consent_page))
            .set_redirect_uri(RedirectUrl::from_url(callback.clone()))
            .authorize_url(|| CsrfToken::new(state))
            .add_scopes(scopes.into_iter().map(Scope::new))
            .add_extra_param("resource", client.resource.clone())
            .set_pkce_challenge(challenge)
            .url();
        if asks_consent {
            address.query_pairs_mut().append_pair("prompt", "consent");
        }
        let authorization = Self {
            client,
            callback,
            verifier,
            issuer,
            names_issuer: names_issuer == Some(true),
        };
        Ok((address, authorization))
    }

    /// `answer` is the query that the browser came back with.
    pub async fn redeem(self, network: &OauthNetwork, answer: &str) -> Result<Grant> {
        let is_own = match parameter(answer, "iss") {
            Some(issuer) => issuer == self.issuer,
            None => !self.names_issuer || parameter(answer, "code").is_none(),
        };
        ensure!(is_own, "the answer is not from {}", self.issuer);
        let Some(code) = parameter(answer, "code") else {
            let words = ["error", "error_description"].map(|name| parameter(answer, name));
            let words = Vec::from_iter(words.into_iter().flatten()).join(": ");
            bail!("the authorization server gave no code: {words:.300}");
        };
        let http = network.client(&self.client.token_endpoint).await?;
        let oauth = (self.client.oauth()?).set_redirect_uri(RedirectUrl::from_url(self.callback));
        let tokens = oauth
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(self.verifier)
            .add_extra_param("resource", self.client.resource.clone())
            .request_async(&move |request| send(http.clone(), request))
            .await;
        Ok(Grant::new(self.client, tokens.map_err(explain)?, None))
    }
}

impl Grant {
    /// A server that does not rotate refresh tokens sends none with a refresh, so the `earlier` one stays.
    fn new(client: Client, tokens: BasicTokenResponse, earlier: Option<String>) -> Self {
        let refresh_token = tokens.refresh_token().map(|token| token.secret().clone());
        let life = tokens.expires_in().filter(|life| !life.is_zero());
        let life = life.and_then(|life| i64::try_from(life.as_millis()).ok());
        Self {
            client,
            access_token: tokens.access_token().secret().clone(),
            refresh_token: refresh_token.or(earlier),
            refresh_at: life.map(|life| now().saturating_add(life - MARGIN_MS.min(life / 2))),
        }
    }

    /// A token that cannot be refreshed is used until the MCP server rejects it.
    pub fn is_due(&self) -> bool {
        self.refresh_token.is_some() && self.refresh_at.is_some_and(|at| at <= now())
    }

    /// `None` if the sign-in is gone for good.
    pub async fn refreshed(&self, network: &OauthNetwork) -> Result<Option<Self>> {
        let Some(token) = self.refresh_token.clone() else {
            return Ok(None);
        };
        let http = network.client(&self.client.token_endpoint).await?;
        let tokens = (self.client.oauth()?)
            .exchange_refresh_token(&RefreshToken::new(token.clone()))
            .add_extra_param("resource", self.client.resource.clone())
            .request_async(&move |request| send(http.clone(), request))
            .await;
        match tokens.map_err(explain) {
            Ok(tokens) => Ok(Some(Self::new(self.client.clone(), tokens, Some(token)))),
            Err(error) if error.is::<Refused>() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// RFC 7009. `oauth2` would refuse a private host's plain HTTP here.
    pub async fn revoke(&self, network: &OauthNetwork) -> Result<()> {
        let Some(endpoint) = &self.client.revocation_endpoint else {
            return Ok(());
        };
        let Registration {
            id,
            secret,
            in_body,
        } = &self.client.registration;
        let token = self.refresh_token.as_ref().unwrap_or(&self.access_token);
        let mut request =
            http::Request::post(endpoint).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = vec![("token", token), ("client_id", id)];
        match secret {
            Some(secret) if *in_body => form.push(("client_secret", secret)),
            Some(secret) => {
                let login = [id, secret]
                    .map(|it| String::from_iter(form_urlencoded::byte_serialize(it.as_bytes())));
                let login = BASE64_STANDARD.encode(login.join(":"));
                request = request.header(AUTHORIZATION, format!("Basic {login}"));
            }
            None => {}
        }
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(form)
            .finish();
        let status = network.send(request.body(body.into())?).await?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    }
}

impl Client {
    fn oauth(
        &self,
    ) -> Result<
        BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>,
    > {
        let Registration {
            id,
            secret,
            in_body,
        } = self.registration.clone();
        let endpoint = TokenUrl::new(self.token_endpoint.clone());
        let client = BasicClient::new(ClientId::new(id))
            .set_token_uri(endpoint.context("the token endpoint is no address")?)
            .set_auth_type(match in_body {
                true => AuthType::RequestBody,
                false => AuthType::BasicAuth,
            });
        Ok(match secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret)),
            None => client,
        })
    }
}

pub fn parameter(query: &str, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(query.as_bytes());
    pairs.find_map(|(key, value)| (key == name).then(|| value.into_owned()))
}

/// Of an answer, only its error code is quoted, since the rest may hold tokens.
fn explain(error: BasicRequestTokenError<Unanswered>) -> anyhow::Error {
    let code = match error {
        RequestTokenError::ServerResponse(response) => Some(response.error().to_string()),
        // Some servers send their errors with status 200.
        RequestTokenError::Parse(_, body) => {
            let body: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
            body["error"].as_str().map(str::to_owned)
        }
        RequestTokenError::Request(error) => {
            return anyhow!(error).context("the token endpoint cannot be reached");
        }
        RequestTokenError::Other(_) => None,
    };
    match code {
        Some(code) if PASSING_ERRORS.contains(&&*code) => {
            anyhow!("the token endpoint answered {code}")
        }
        Some(code) => Refused(format!("{code:.64}")).into(),
        None => anyhow!("the token endpoint's answer is malformed"),
    }
}
