//! The authorization code flow, with PKCE, state and nonce.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use openidconnect::{
    AccessToken, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, SubjectIdentifier, TokenResponse,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata,
        CoreUserInfoClaims,
    },
};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::oauth_http::send;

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

/// An ID token and UserInfo have these claims under the same methods, and no trait for them.
macro_rules! names {
    ($claims:expr) => {
        [
            $claims.preferred_username().map(|name| name.to_string()),
            $claims
                .name()
                .and_then(|name| Some(name.get(None)?.to_string())),
            $claims
                .nickname()
                .and_then(|name| Some(name.get(None)?.to_string())),
            $claims.email().map(|email| email.to_string()),
        ]
    };
}

impl Provider {
    pub(super) fn new(settings: SignOnSettings) -> Result<Self> {
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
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
        // Zitadel adds its project's id to the audience, and names the client in `azp`.
        let verifier = client
            .id_token_verifier()
            .set_other_audience_verifier_fn(|_| true);
        let claims = token
            .claims(&verifier, &challenge.nonce)
            .context("the ID token is not valid")?;
        ensure!(
            claims.audiences().len() == 1 || claims.authorized_party() == Some(client.client_id()),
            "the ID token has several audiences, and was not issued to this client"
        );
        let mut names = names!(claims);
        // Authelia gives names only at UserInfo. They matter only to a new user.
        if claims.preferred_username().is_none()
            && self.settings.admits_new_users
            && client.user_info_url().is_some()
        {
            let token = tokens.access_token().clone();
            match self
                .user_info(&client, token, claims.subject().clone())
                .await
            {
                Ok(info) => {
                    for (name, other) in names.iter_mut().zip(names!(info)) {
                        *name = name.take().or(other);
                    }
                }
                Err(error) => {
                    tracing::warn!("cannot read a person's names at the sign-on provider: {error}")
                }
            }
        }
        Ok(Identity {
            issuer: claims.issuer().to_string(),
            subject: claims.subject().to_string(),
            names: names.into_iter().flatten().collect(),
        })
    }

    async fn user_info(
        &self,
        client: &Client,
        token: AccessToken,
        subject: SubjectIdentifier,
    ) -> Result<CoreUserInfoClaims> {
        let http = self.http.clone();
        let transport = move |request| send(http.clone(), request);
        let request = client.user_info(token, Some(subject))?;
        Ok(request.request_async(&transport).await?)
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
