//! The authorization code flow, with PKCE, state and nonce.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata},
};
use serde::{Deserialize, Serialize};
use url::Url;

const TIME_LIMIT: Duration = Duration::from_secs(15);
/// The metadata is cached only briefly, so that a provider's new signing key is soon known.
const METADATA_KEPT: Duration = Duration::from_secs(60);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct SignOnSettings {
    /// Exactly as the provider spells it, with or without a slash at the end.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub name: String,
    pub callback: Url,
    pub admits_new_users: bool,
}

pub struct Provider {
    pub(super) settings: SignOnSettings,
    http: reqwest::Client,
    metadata: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Challenge {
    state: String,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

pub(super) struct Identity {
    pub issuer: String,
    pub subject: String,
    /// What a new user might be called, best first.
    pub names: Vec<String>,
}

impl Provider {
    pub(super) fn new(settings: SignOnSettings) -> Result<Self> {
        let http = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIME_LIMIT);
        Ok(Self {
            settings,
            http: http.build()?,
            metadata: Mutex::default(),
        })
    }

    /// Returns the address at which the person signs in.
    pub(super) async fn challenge(&self) -> Result<(String, Challenge)> {
        let (pkce, verifier) = PkceCodeChallenge::new_random_sha256();
        let (address, state, nonce) = self
            .client()
            .await?
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(["profile", "email"].map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(pkce)
            .url();
        let challenge = Challenge {
            state: state.into_secret(),
            nonce,
            verifier,
        };
        Ok((address.into(), challenge))
    }

    pub(super) async fn redeem(
        &self,
        challenge: Challenge,
        state: &str,
        code: String,
    ) -> Result<Identity> {
        ensure!(
            challenge.state == state,
            "the answer belongs to another sign-in"
        );
        ensure!(!code.is_empty(), "the provider sent no code");
        let client = self.client().await?;
        let http = self.http.clone();
        let tokens = client
            .exchange_code(AuthorizationCode::new(code))?
            .set_pkce_verifier(challenge.verifier)
            .request_async(&move |request| send(http.clone(), request))
            .await
            .map_err(|error| match error {
                // A parse error quotes the response's body, which holds tokens.
                RequestTokenError::Parse(..) => anyhow::anyhow!("the answer is malformed"),
                error => error.into(),
            })
            .context("the provider gave no tokens")?;
        let token = tokens.id_token().context("the provider gave no ID token")?;
        let claims = token
            .claims(&client.id_token_verifier(), &challenge.nonce)
            .context("the ID token is not valid")?;
        let names = [
            claims.preferred_username().map(|name| name.to_string()),
            claims
                .name()
                .and_then(|name| Some(name.get(None)?.to_string())),
            claims.email().map(|email| email.to_string()),
        ];
        Ok(Identity {
            issuer: claims.issuer().to_string(),
            subject: claims.subject().to_string(),
            names: names.into_iter().flatten().collect(),
        })
    }

    async fn client(&self) -> Result<Client> {
        let metadata = self.metadata().await?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic =
            methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(
            metadata,
            ClientId::new(self.settings.client_id.clone()),
            self.settings.client_secret.clone().map(ClientSecret::new),
        );
        Ok(client
            .set_redirect_uri(RedirectUrl::from_url(self.settings.callback.clone()))
            .set_auth_type(if takes_basic {
                AuthType::BasicAuth
            } else {
                AuthType::RequestBody
            }))
    }

    /// Fetched on demand, so that a provider that is down does not keep the server from starting.
    async fn metadata(&self) -> Result<CoreProviderMetadata> {
        let kept = self.metadata.lock().unwrap().clone();
        if let Some((_, metadata)) = kept.filter(|(at, _)| at.elapsed() < METADATA_KEPT) {
            return Ok(metadata);
        }
        let issuer = &self.settings.issuer;
        let http = self.http.clone();
        let transport = move |request| send(http.clone(), request);
        let metadata =
            CoreProviderMetadata::discover_async(IssuerUrl::new(issuer.clone())?, &transport)
                .await
                .with_context(|| format!("cannot read the OpenID configuration of {issuer}"))?;
        *self.metadata.lock().unwrap() = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }
}

async fn send(http: reqwest::Client, request: HttpRequest) -> reqwest::Result<HttpResponse> {
    let reply = http.execute(request.try_into()?).await?;
    let status = reply.status();
    let headers = reply.headers().clone();
    let mut response = HttpResponse::new(reply.bytes().await?.into());
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    Ok(response)
}
