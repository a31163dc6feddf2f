use std::fmt;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use reqwest::{Client, StatusCode, header::CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use crate::reply::Reply;
use crate::{CLIENT_ID, Failure, Tokens};

/// The issuer does not say how long a code lasts. This is what Codex assumes.
const CODE_LIFETIME_MS: i64 = 15 * 60 * 1000;
const REQUEST_TIME: Duration = Duration::from_secs(30);
const DEFAULT_INTERVAL_SECONDS: u64 = 5;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Issuer {
    /// Without a trailing slash.
    base: String,
    client: Client,
}

/// A sign-in that waits for approval. Whoever has it can collect the tokens, so store it as a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct DeviceCode {
    /// Where the person enters `user_code`.
    pub url: String,
    pub user_code: String,
    /// Unix time in milliseconds.
    pub expires_at: i64,
    device_auth_id: String,
    interval_seconds: u64,
}

#[derive(Deserialize)]
struct IssuedCode {
    device_auth_id: String,
    #[serde(alias = "usercode")]
    user_code: String,
    /// Seconds, as a string.
    #[serde(default)]
    interval: Value,
}

#[derive(Deserialize)]
struct Approval {
    authorization_code: String,
    code_verifier: String,
}

impl Issuer {
    pub fn new(url: Url) -> anyhow::Result<Self> {
        ensure!(
            matches!(url.scheme(), "http" | "https") && url.query().or(url.fragment()).is_none(),
            "the issuer must be an http or https URL without a query"
        );
        // Fails only when a provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but needs no large C build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .user_agent(concat!("berth/", env!("CARGO_PKG_VERSION")))
            // A redirect would carry tokens elsewhere.
            .redirect(reqwest::redirect::Policy::none())
            .timeout(REQUEST_TIME)
            .build()
            .context("making the sign-in client")?;
        Ok(Self {
            base: url.as_str().trim_end_matches('/').to_owned(),
            client,
        })
    }

    pub async fn begin(&self) -> Result<DeviceCode, Failure> {
        let body = json!({ "client_id": CLIENT_ID });
        let reply = self.post("/api/accounts/deviceauth/usercode", body).await?;
        if reply.status == StatusCode::NOT_FOUND {
            return Err(Failure::NotEnabled);
        }
        let issued: IssuedCode = reply.json()?;
        let interval = match issued.interval {
            Value::String(seconds) => seconds.trim().parse().ok(),
            other => other.as_u64(),
        };
        Ok(DeviceCode {
            url: format!("{}/codex/device", self.base),
            user_code: issued.user_code,
            expires_at: Timestamp::now().as_millisecond() + CODE_LIFETIME_MS,
            device_auth_id: issued.device_auth_id,
            interval_seconds: interval.unwrap_or(DEFAULT_INTERVAL_SECONDS),
        })
    }

    /// Polls until the code is approved, denied or expired. Drop the future to cancel.
    pub async fn wait(&self, code: &DeviceCode) -> Result<Tokens, Failure> {
        let approval = code.persist(|| self.poll(code)).await?;
        code.persist(|| self.redeem(&approval)).await
    }

    /// The one standard step: an authorization code and its PKCE verifier for tokens.
    async fn redeem(&self, approval: &Approval) -> Result<Option<Tokens>, Failure> {
        let form = form_urlencoded::Serializer::new(String::new())
            .append_pair("grant_type", "authorization_code")
            .append_pair("code", &approval.authorization_code)
            .append_pair("code_verifier", &approval.code_verifier)
            .append_pair("client_id", CLIENT_ID)
            .append_pair(
                "redirect_uri",
                &format!("{}/deviceauth/callback", self.base),
            )
            .finish();
        let request = self.client.post(format!("{}/oauth/token", self.base));
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        Tokens::new(Reply::to(request.body(form)).await?.json()?).map(Some)
    }

    /// Spends the refresh token in `tokens`. Only [`Failure::Revoked`] is final.
    pub async fn refresh(&self, tokens: &Tokens) -> Result<Tokens, Failure> {
        // Unlike the exchange, Codex sends this as JSON.
        let body = json!({
            "client_id": CLIENT_ID,
            "grant_type": "refresh_token",
            "refresh_token": tokens.refresh_token(),
        });
        let reply = self.post("/oauth/token", body).await?;
        match (reply.status.as_u16(), reply.error_code().as_deref()) {
            (401, _)
            | (
                400..,
                Some(
                    "invalid_grant"
                    | "refresh_token_expired"
                    | "refresh_token_invalidated"
                    | "refresh_token_reused",
                ),
            ) => Err(Failure::Revoked),
            _ => Ok(tokens.renewed(reply.json()?)),
        }
    }

    /// `None` while the person has not answered.
    async fn poll(&self, code: &DeviceCode) -> Result<Option<Approval>, Failure> {
        let body = json!({ "device_auth_id": code.device_auth_id, "user_code": code.user_code });
        let reply = self.post("/api/accounts/deviceauth/token", body).await?;
        // Codex goes by the status alone. RFC 8628's codes are honoured where they say more.
        match (reply.status.as_u16(), reply.error_code().as_deref()) {
            (_, Some("access_denied")) => Err(Failure::Denied),
            (410, _) | (_, Some("expired_token")) => Err(Failure::Expired),
            (403 | 404, _) | (_, Some("authorization_pending" | "slow_down")) => Ok(None),
            (400 | 401, reason) => {
                tracing::info!(status = %reply.status, reason, "the issuer ended a sign-in");
                Err(Failure::Denied)
            }
            _ => reply.json().map(Some),
        }
    }

    /// Ends the sign-in at the issuer too, as `codex logout` does.
    pub async fn revoke(&self, tokens: &Tokens) -> Result<(), Failure> {
        let body = json!({ "client_id": CLIENT_ID, "token": tokens.refresh_token(), "token_type_hint": "refresh_token" });
        let reply = self.post("/oauth/revoke", body).await?;
        match reply.status.is_success() {
            true => Ok(()),
            false => Err(Failure::Unreachable {
                detail: format!("HTTP {}", reply.status),
            }),
        }
    }

    async fn post(&self, path: &str, body: Value) -> Result<Reply, Failure> {
        Reply::to(self.client.post(format!("{}{path}", self.base)).json(&body)).await
    }
}

impl DeviceCode {
    /// Repeats a step until it yields, fails for good or the code expires, slower while the
    /// issuer is in trouble. It is tried at least once, so a last-second approval counts.
    async fn persist<T, Step>(&self, step: impl Fn() -> Step) -> Result<T, Failure>
    where
        Step: Future<Output = Result<Option<T>, Failure>>,
    {
        let interval =
            Duration::from_secs(self.interval_seconds).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        let mut pause = interval;
        loop {
            let at_expiry = match step().await {
                Ok(Some(value)) => return Ok(value),
                Ok(None) => {
                    pause = interval;
                    Failure::Expired
                }
                Err(failure @ Failure::Unreachable { .. }) => {
                    tracing::warn!(%failure, "a sign-in step failed");
                    pause = (pause * 2).min(LONGEST_INTERVAL);
                    failure
                }
                Err(failure) => return Err(failure),
            };
            let left = self
                .expires_at
                .saturating_sub(Timestamp::now().as_millisecond());
            if left <= 0 {
                return Err(at_expiry);
            }
            tokio::time::sleep(pause.min(Duration::from_millis(left.unsigned_abs()))).await;
        }
    }
}

impl fmt::Debug for DeviceCode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("DeviceCode")
            .field("url", &self.url)
            .field("expires_at", &self.expires_at)
            .finish_non_exhaustive()
    }
}
