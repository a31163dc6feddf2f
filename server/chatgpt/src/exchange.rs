//! The one standard step: an authorization code and its PKCE verifier for tokens.

use std::time::Duration;

use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AccessToken, AuthorizationCode, ClientId, HttpRequest, HttpResponse, PkceCodeVerifier,
    RedirectUrl, RefreshToken, RequestTokenError, Scope, StandardRevocableToken, TokenResponse,
    TokenUrl,
};
use reqwest::{Client, RequestBuilder};
use serde::Deserialize;

use crate::reply::Reply;
use crate::tokens::Grant;
use crate::{CLIENT_ID, Failure, Tokens};

type OAuthClient = oauth2::Client<
    BasicErrorResponse,
    Grant,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

#[derive(Deserialize)]
pub struct Approval {
    authorization_code: String,
    code_verifier: String,
}

pub async fn redeem(client: &Client, issuer: &str, approval: &Approval) -> Result<Tokens, Failure> {
    let token_url = TokenUrl::new(format!("{issuer}/oauth/token")).map_err(Failure::unexpected)?;
    let redirect_url =
        RedirectUrl::new(format!("{issuer}/deviceauth/callback")).map_err(Failure::unexpected)?;
    let client = client.clone();
    let transport = move |request: HttpRequest| send(client.clone(), request);

    let grant = OAuthClient::new(ClientId::new(CLIENT_ID.to_owned()))
        .set_token_uri(token_url)
        .set_redirect_uri(redirect_url)
        .exchange_code(AuthorizationCode::new(approval.authorization_code.clone()))
        .set_pkce_verifier(PkceCodeVerifier::new(approval.code_verifier.clone()))
        .request_async(&transport)
        .await
        .map_err(|error| match error {
            RequestTokenError::Request(failure) => failure,
            // The other variants may quote the body, with tokens in it.
            _ => Failure::unexpected("the answer holds no tokens"),
        })?;
    Tokens::new(grant)
}

async fn send(client: Client, request: HttpRequest) -> Result<HttpResponse, Failure> {
    let request = RequestBuilder::from_parts(client, request.try_into()?);
    Ok(HttpResponse::new(
        Reply::to(request).await?.successful()?.body,
    ))
}

/// `oauth2`'s standard response requires `token_type`, which Codex does not count on.
impl TokenResponse for Grant {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        self.expires_in
            .map(|seconds| Duration::from_secs(seconds.into()))
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}
