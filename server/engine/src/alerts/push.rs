//! Web Push (RFC 8030), encrypted for the browser and signed with this server's VAPID key.

use std::time::Duration;

use anyhow::{Context, anyhow};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use berth_model::{Alert, Field, Problem, PushSubscription, Topic, limits, validate};
use futures::future::join_all;
use reqwest::{StatusCode, header::AUTHORIZATION};
use serde_json::{Value, json};
use sqlx::FromRow;
use url::Url;
use web_push_native::{
    Auth, WebPushBuilder, jwt_simple::algorithms::ES256KeyPair, p256::PublicKey,
};

use super::{Alerts, vapid};
use crate::{
    Result,
    accounts::{Login, digest},
    addresses,
    failure::internal,
};

const VAPID_KEY: &str = "vapid_key";
const TIME_LIMIT: Duration = Duration::from_secs(20);
const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_secs(1),
    Duration::from_secs(15),
    Duration::from_secs(120),
];

const UNSUBSCRIBE: &str = "DELETE FROM push_subscriptions WHERE token_hash = $1";

#[derive(FromRow)]
struct SubscriptionRow {
    /// A digest of the address.
    endpoint: String,
    sealed_subscription: String,
}

pub struct Undelivered {
    /// A digest of the address.
    endpoint: String,
    detail: String,
}

impl Alerts {
    /// The `applicationServerKey`, in URL-safe base64.
    pub async fn push_key(&self, _: &Login) -> Result<String> {
        vapid::public_key(&self.vapid_key().await?).map_err(internal)
    }

    /// A login has one subscription.
    pub async fn subscribe(&self, login: &Login, subscription: PushSubscription) -> Result<()> {
        let malformed = Problem::Malformed(Field::Request);
        validate::within(&subscription.endpoint, limits::VALUE_CHARS, Field::Request)?;
        validate::within(&subscription.locale, limits::NAME_CHARS, Field::Request)?;
        builder(&subscription).or(Err(malformed.clone()))?;
        let url = Url::parse(&subscription.endpoint).or(Err(malformed))?;
        if addresses::is_plainly_private(&url) && !login.user().admin {
            return Err(Problem::PrivateAddress);
        }
        let endpoint = digest(&subscription.endpoint);
        let sealed = self.vault.seal(&endpoint, &subscription)?;
        let save = "INSERT INTO push_subscriptions (endpoint, token_hash, sealed_subscription) VALUES ($1, $2, $3)
                    ON CONFLICT (endpoint) DO UPDATE SET token_hash = $2, sealed_subscription = $3";
        let token = login.token_hash();
        let statements = [
            sql!(UNSUBSCRIBE, token),
            sql!(save, endpoint, token, sealed),
        ];
        self.database.run_all(statements).await?;
        // A page subscribes at each visit, which mends nothing unless the address is new.
        let failed = self
            .push_failures
            .lock()
            .unwrap()
            .get(token)
            .map(|it| it.endpoint.clone());
        if failed != Some(endpoint) {
            self.note_failure(token, None);
        }
        Ok(())
    }

    pub async fn unsubscribe(&self, login: &Login) -> Result<()> {
        self.note_failure(login.token_hash(), None);
        let delete = sql!(UNSUBSCRIBE, login.token_hash());
        self.database.run(delete).await.map(drop)
    }

    async fn vapid_key(&self) -> Result<ES256KeyPair> {
        let generate = || ES256KeyPair::generate().to_bytes();
        let make = || self.vault.seal(VAPID_KEY, &generate());
        let sealed = self.database.fact_or(VAPID_KEY, make).await?;
        let bytes: Vec<u8> = self.vault.unseal(VAPID_KEY, &sealed)?;
        ES256KeyPair::from_bytes(&bytes).map_err(internal)
    }

    /// Sends `text` to the caller's own browser, with no retries.
    pub async fn test_push(&self, login: &Login, text: &str) -> Result<()> {
        validate::within(text, limits::NAME_CHARS, Field::Request)?;
        let token = login.token_hash();
        let subscription = self.subscription(token).await?;
        // The push service may have ended it since the page subscribed.
        let subscription = subscription.ok_or(Problem::PushFailed {
            detail: String::new(),
        })?;
        let message = json!({ "title": "Berth", "body": text });
        let sent = self
            .deliver(&subscription, login.user().admin, &message, &[])
            .await;
        sent.map_err(|error| Problem::PushFailed {
            detail: explain(&subscription, &error),
        })?;
        self.note_failure(token, None);
        Ok(())
    }

    /// Why the last push did not arrive, for each of the user's browsers where it did not.
    pub async fn push_failures(&self, login: &Login) -> Result<Vec<String>> {
        let tokens = self.accounts.token_hashes(login.user().id).await?;
        let failures = self.push_failures.lock().unwrap();
        let own = tokens.iter().filter_map(|token| failures.get(token));
        Ok(own.map(|failure| failure.detail.clone()).collect())
    }

    pub(super) async fn push(&self, to: &Login, alert: &Alert) -> Result<()> {
        let tokens = self.accounts.token_hashes(to.user().id).await?;
        let private = to.user().admin;
        join_all(
            tokens
                .iter()
                .map(|token| self.push_to(token, private, alert)),
        )
        .await;
        Ok(())
    }

    async fn push_to(&self, token: &str, private: bool, alert: &Alert) -> Result<()> {
        let Some(subscription) = self.subscription(token).await? else {
            return Ok(());
        };
        let body = (self.settings.wording)(alert.kind, &subscription.locale);
        let message = json!({ "title": alert.title, "body": body, "chat": alert.chat });
        let sent = self
            .deliver(&subscription, private, &message, &RETRY_DELAYS)
            .await;
        let failure = sent.err().map(|error| Undelivered {
            endpoint: digest(&subscription.endpoint),
            detail: explain(&subscription, &error),
        });
        if let Some(Undelivered { detail, .. }) = &failure {
            tracing::warn!("a push notification was not delivered: {detail}");
        }
        self.note_failure(token, failure);
        Ok(())
    }

    async fn subscription(&self, token: &str) -> Result<Option<PushSubscription>> {
        let query =
            "SELECT endpoint, sealed_subscription FROM push_subscriptions WHERE token_hash = $1";
        let row: Option<SubscriptionRow> = self.database.optional(sql!(query, token)).await?;
        row.map(|row| self.vault.unseal(&row.endpoint, &row.sealed_subscription))
            .transpose()
    }

    fn note_failure(&self, token: &str, failure: Option<Undelivered>) {
        let mut failures = self.push_failures.lock().unwrap();
        if failures.remove(token).is_some() || failure.is_some() {
            failures.extend(failure.map(|failure| (token.to_owned(), failure)));
            self.changes.announce(Topic::Waiting);
        }
    }

    async fn deliver(
        &self,
        subscription: &PushSubscription,
        private: bool,
        message: &Value,
        retry_delays: &[Duration],
    ) -> anyhow::Result<()> {
        let endpoint = subscription.endpoint.parse()?;
        let client = self.gateway.client(&endpoint, private).await;
        let client = client.context("its address is private")?;
        let key = self.vapid_key().await?;
        let authorization =
            vapid::authorization(&key, &endpoint, self.settings.public_url.as_ref())?;

        let mut delays = retry_delays.iter();
        loop {
            let mut request =
                reqwest::Request::try_from(builder(subscription)?.build(message.to_string())?)?;
            request
                .headers_mut()
                .insert(AUTHORIZATION, authorization.parse()?);
            *request.timeout_mut() = Some(TIME_LIMIT);
            let failure = match client.execute(request).await {
                Ok(response) if response.status().is_success() => return Ok(()),
                Ok(mut response) => {
                    let status = response.status();
                    let reason = response.chunk().await.ok().flatten().unwrap_or_default();
                    let failure =
                        anyhow!("{status} {:.200}", String::from_utf8_lossy(&reason).trim());
                    if let StatusCode::NOT_FOUND | StatusCode::GONE = status {
                        let delete = "DELETE FROM push_subscriptions WHERE endpoint = $1";
                        self.database
                            .run(sql!(delete, digest(&subscription.endpoint)))
                            .await?;
                    }
                    if !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS {
                        return Err(failure);
                    }
                    failure
                }
                Err(error) => error.without_url().into(),
            };
            tokio::time::sleep(*delays.next().ok_or(failure)?).await;
        }
    }
}

/// Names only the service, since the address is itself a secret.
fn explain(subscription: &PushSubscription, error: &anyhow::Error) -> String {
    let url = Url::parse(&subscription.endpoint).ok();
    let service = url.as_ref().and_then(Url::host_str).unwrap_or_default();
    format!("{service}: {error:#}").trim_end().to_owned()
}

fn builder(subscription: &PushSubscription) -> anyhow::Result<WebPushBuilder> {
    let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('='));
    let auth: [u8; 16] = decode(&subscription.auth)?.as_slice().try_into()?;
    Ok(WebPushBuilder::new(
        subscription.endpoint.parse()?,
        PublicKey::from_sec1_bytes(&decode(&subscription.p256dh)?)?,
        Auth::from(auth),
    ))
}
