//! Web Push (RFC 8030), encrypted for the browser and signed with this server's VAPID key.

use std::time::Duration;

use anyhow::Context;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use berth_model::{Alert, Field, Problem, PushSubscription, limits, validate};
use futures::future::join_all;
use reqwest::{StatusCode, header::AUTHORIZATION};
use sqlx::FromRow;
use web_push_native::{
    Auth, WebPushBuilder,
    jwt_simple::{
        algorithms::{ECDSAP256KeyPairLike, ES256KeyPair},
        claims::Claims,
    },
    p256::{PublicKey, SecretKey, elliptic_curve::sec1::ToEncodedPoint},
};

use super::Alerts;
use crate::{
    Result,
    accounts::{Login, digest},
    addresses,
    failure::internal,
};

const VAPID_KEY: &str = "vapid_key";
/// VAPID demands a contact, and Berth does not know its operator's.
const CONTACT: &str = "mailto:operator@berth.example";
const SIGNATURE_LIFE: Duration = Duration::from_hours(12);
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

impl Alerts {
    /// The `applicationServerKey`, in URL-safe base64.
    pub async fn push_key(&self, _: &Login) -> Result<String> {
        public_key(&self.vapid_key().await?).map_err(internal)
    }

    /// A login has one subscription.
    pub async fn subscribe(&self, login: &Login, subscription: PushSubscription) -> Result<()> {
        let malformed = Problem::Malformed(Field::Request);
        validate::within(&subscription.endpoint, limits::VALUE_CHARS, Field::Request)?;
        validate::within(&subscription.locale, limits::NAME_CHARS, Field::Request)?;
        builder(&subscription).or(Err(malformed.clone()))?;
        let url = url::Url::parse(&subscription.endpoint).or(Err(malformed))?;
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
        self.database.run_all(statements).await
    }

    pub async fn unsubscribe(&self, login: &Login) -> Result<()> {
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

    pub(super) async fn push(&self, to: &Login, alert: &Alert) -> Result<()> {
        let query =
            "SELECT endpoint, sealed_subscription FROM push_subscriptions WHERE token_hash = $1";
        let mut rows: Vec<SubscriptionRow> = Vec::new();
        for token in self.accounts.token_hashes(to.user().id).await? {
            rows.extend(self.database.all(sql!(query, token)).await?);
        }
        let private = to.user().admin;
        let sent = join_all(rows.iter().map(|it| self.push_to(it, private, alert))).await;
        for error in sent.into_iter().filter_map(Result::err) {
            tracing::warn!("a push notification was not delivered: {error:#}");
        }
        Ok(())
    }

    async fn push_to(
        &self,
        row: &SubscriptionRow,
        private: bool,
        alert: &Alert,
    ) -> anyhow::Result<()> {
        let subscription: PushSubscription = self
            .vault
            .try_unseal(&row.endpoint, &row.sealed_subscription)?;
        let body = (self.settings.wording)(alert.kind, &subscription.locale);
        let message = serde_json::json!({ "title": alert.title, "body": body, "chat": alert.chat })
            .to_string();
        let client = self
            .gateway
            .client(&subscription.endpoint.parse()?, private)
            .await
            .context("the push service has a private address")?;
        let authorization = vapid(&self.vapid_key().await?, &subscription.endpoint)?;

        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            let mut request =
                reqwest::Request::try_from(builder(&subscription)?.build(message.as_str())?)?;
            request
                .headers_mut()
                .insert(AUTHORIZATION, authorization.parse()?);
            *request.timeout_mut() = Some(TIME_LIMIT);
            // The address is itself a secret.
            let response = client.execute(request).await;
            let failure = match response.map(|response| response.status()) {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(StatusCode::NOT_FOUND | StatusCode::GONE) => {
                    let delete = "DELETE FROM push_subscriptions WHERE endpoint = $1";
                    self.database.run(sql!(delete, row.endpoint)).await?;
                    return Ok(());
                }
                Ok(status)
                    if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS =>
                {
                    anyhow::anyhow!("{status}")
                }
                Ok(status) => anyhow::bail!("{status}"),
                Err(error) => error.without_url().into(),
            };
            tokio::time::sleep(delays.next().ok_or(failure)?).await;
        }
    }
}

fn public_key(key: &ES256KeyPair) -> anyhow::Result<String> {
    let point = SecretKey::from_slice(&key.to_bytes())?
        .public_key()
        .to_encoded_point(false);
    Ok(BASE64_URL_SAFE_NO_PAD.encode(point))
}

/// RFC 8292 names the service by its origin. `web_push_native` would leave out the port.
fn vapid(key: &ES256KeyPair, endpoint: &str) -> anyhow::Result<String> {
    let origin = url::Url::parse(endpoint)?.origin().ascii_serialization();
    let claims = Claims::create(SIGNATURE_LIFE.into())
        .with_audience(origin)
        .with_subject(CONTACT);
    let token = key.sign(claims)?;
    Ok(format!("vapid t={token}, k={}", public_key(key)?))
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
