//! Web Push (RFC 8030), encrypted for the browser and signed with this server's VAPID key.

use std::time::Duration;

use anyhow::Context;
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use berth_model::{Alert, Field, Problem, PushSubscription, UserId, limits, validate};
use reqwest::{StatusCode, header::AUTHORIZATION};
use web_push_native::{
    Auth, WebPushBuilder,
    jwt_simple::{
        algorithms::{ECDSAP256KeyPairLike, ES256KeyPair},
        claims::Claims,
    },
    p256::{PublicKey, SecretKey, elliptic_curve::sec1::ToEncodedPoint},
};

use crate::{Caller, Engine, Result, failure::internal, network};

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

impl Caller {
    /// The `applicationServerKey`, in URL-safe base64.
    pub async fn push_key(&self) -> Result<String> {
        public_key(&self.engine.vapid_key().await?).map_err(internal)
    }

    /// A login has one subscription.
    pub async fn subscribe_to_push(&self, subscription: PushSubscription) -> Result<()> {
        validate::within(&subscription.endpoint, limits::VALUE_CHARS, Field::Request)?;
        validate::within(&subscription.locale, limits::NAME_CHARS, Field::Request)?;
        builder(&subscription).map_err(|_| Problem::Malformed(Field::Request))?;
        let url = url::Url::parse(&subscription.endpoint)
            .map_err(|_| Problem::Malformed(Field::Request))?;
        if network::is_plainly_private(&url) && !self.user.admin {
            return Err(Problem::PrivateAddress);
        }
        let endpoint = crate::accounts::digest(&subscription.endpoint);
        let sealed = self
            .engine
            .vault
            .seal(&endpoint, &subscription)
            .map_err(internal)?;
        self.unsubscribe_from_push().await?;
        let save = "INSERT INTO push_subscriptions (endpoint, token_hash, sealed_subscription) VALUES ($1, $2, $3)
                    ON CONFLICT (endpoint) DO UPDATE SET token_hash = $2, sealed_subscription = $3";
        self.engine
            .database
            .run(sql!(save, endpoint, self.token_hash, sealed))
            .await
            .map(drop)
    }

    pub async fn unsubscribe_from_push(&self) -> Result<()> {
        self.engine
            .database
            .run(sql!(
                "DELETE FROM push_subscriptions WHERE token_hash = $1",
                self.token_hash
            ))
            .await
            .map(drop)
    }
}

impl Engine {
    async fn vapid_key(&self) -> Result<ES256KeyPair> {
        let read = || {
            self.database
                .optional::<(String,)>(sql!("SELECT value FROM facts WHERE name = $1", VAPID_KEY))
        };
        if read().await?.is_none() {
            let sealed = self
                .vault
                .seal(VAPID_KEY, &ES256KeyPair::generate().to_bytes())
                .map_err(internal)?;
            self.database
                .run(sql!(
                    "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                    VAPID_KEY,
                    sealed
                ))
                .await?;
        }
        let (sealed,) = read().await?.ok_or(Problem::NotFound)?;
        self.vault
            .unseal::<Vec<u8>>(VAPID_KEY, &sealed)
            .and_then(|bytes| ES256KeyPair::from_bytes(&bytes))
            .map_err(internal)
    }

    pub(super) async fn push(&self, user: UserId, alert: &Alert) -> Result<()> {
        let query = "SELECT endpoint, sealed_subscription, admin FROM push_subscriptions
                     JOIN tokens ON hash = token_hash JOIN users ON users.id = user_id WHERE user_id = $1";
        let rows: Vec<(String, String, i64)> = self.database.all(sql!(query, user)).await?;
        let sending = rows.into_iter().map(async |(endpoint, sealed, admin)| {
            if let Err(error) = self.push_to(&endpoint, &sealed, admin != 0, alert).await {
                tracing::warn!(chat = %alert.chat, "a push notification was not delivered: {error:#}");
            }
        });
        futures::future::join_all(sending).await;
        Ok(())
    }

    async fn push_to(
        &self,
        endpoint: &str,
        sealed: &str,
        private: bool,
        alert: &Alert,
    ) -> anyhow::Result<()> {
        let subscription: PushSubscription = self.vault.unseal(endpoint, sealed)?;
        let body = (self.settings.wording)(alert.kind, &subscription.locale);
        let message = serde_json::json!({ "title": alert.title, "body": body, "chat": alert.chat })
            .to_string();
        let client = self
            .gateway
            .client(&subscription.endpoint.parse()?, private)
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
            let failure = match client
                .execute(request)
                .await
                .map(|response| response.status())
            {
                Ok(status) if status.is_success() => return Ok(()),
                Ok(StatusCode::NOT_FOUND | StatusCode::GONE) => {
                    self.database
                        .run(sql!(
                            "DELETE FROM push_subscriptions WHERE endpoint = $1",
                            endpoint
                        ))
                        .await?;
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
    Ok(format!(
        "vapid t={}, k={}",
        key.sign(claims)?,
        public_key(key)?
    ))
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
