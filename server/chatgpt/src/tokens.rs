use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use oauth2::{AccessToken, RefreshToken};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Failure;

pub const AUTH_CLAIM: &str = "https://api.openai.com/auth";
const PROFILE_CLAIM: &str = "https://api.openai.com/profile";
const REFRESH_MARGIN_SECONDS: i64 = 5 * 60;

/// A sign-in. `Debug` hides the tokens; the serialised form holds them, so store it encrypted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tokens {
    access_token: AccessToken,
    refresh_token: RefreshToken,
    /// Unix time in seconds, if the issuer told.
    expires_at: Option<i64>,
    account: Account,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Account {
    id: String,
    email: Option<String>,
    plan: Option<String>,
}

/// The token endpoint's answer. A refresh may leave out what has not changed.
#[derive(Debug, Deserialize)]
pub struct Grant {
    pub access_token: AccessToken,
    pub refresh_token: Option<RefreshToken>,
    pub expires_in: Option<u32>,
    /// Typed as an access token for its redacting `Debug`.
    id_token: Option<AccessToken>,
}

impl Tokens {
    pub(crate) fn new(grant: Grant) -> Result<Self, Failure> {
        let missing = |what: &str| Failure::unexpected(format!("the answer has no {what}"));
        Ok(Self {
            account: grant.account().ok_or_else(|| missing("ChatGPT account"))?,
            expires_at: grant.expires_at(),
            refresh_token: grant
                .refresh_token
                .ok_or_else(|| missing("refresh token"))?,
            access_token: grant.access_token,
        })
    }

    /// Cannot fail: the old refresh token is spent, so the new one must not be lost.
    pub(crate) fn renewed(&self, grant: Grant) -> Self {
        Self {
            account: grant.account().unwrap_or_else(|| self.account.clone()),
            expires_at: grant.expires_at(),
            refresh_token: grant
                .refresh_token
                .unwrap_or_else(|| self.refresh_token.clone()),
            access_token: grant.access_token,
        }
    }

    pub fn access_token(&self) -> SecretString {
        self.access_token.secret().as_str().into()
    }

    pub fn account_id(&self) -> &str {
        &self.account.id
    }

    /// What to show a person: the email address, or else the id.
    pub fn account(&self) -> String {
        self.email().unwrap_or(self.account_id()).to_owned()
    }

    pub fn plan(&self) -> Option<&str> {
        self.account.plan.as_deref()
    }

    /// Whether the token expires within five minutes. A token of unknown lifetime is used until it is rejected.
    pub fn expires_soon(&self) -> bool {
        let soon = Timestamp::now().as_second() + REFRESH_MARGIN_SECONDS;
        self.expires_at.is_some_and(|expires_at| expires_at <= soon)
    }

    pub(crate) fn email(&self) -> Option<&str> {
        self.account.email.as_deref()
    }

    pub(crate) fn refresh_token(&self) -> &str {
        self.refresh_token.secret()
    }
}

impl Grant {
    fn account(&self) -> Option<Account> {
        let claims = claims(self.id_token.as_ref()?)?;
        let text = |claim: &Value| {
            claim
                .as_str()
                .filter(|text| !text.is_empty())
                .map(String::from)
        };
        Some(Account {
            id: text(&claims[AUTH_CLAIM]["chatgpt_account_id"])?,
            email: text(&claims["email"]).or_else(|| text(&claims[PROFILE_CLAIM]["email"])),
            plan: text(&claims[AUTH_CLAIM]["chatgpt_plan_type"]),
        })
    }

    fn expires_at(&self) -> Option<i64> {
        claims(&self.access_token)
            .and_then(|claims| claims["exp"].as_i64())
            .or_else(|| Some(Timestamp::now().as_second() + i64::from(self.expires_in?)))
    }
}

/// The signature is not checked: the token came straight from the issuer, and grants nothing here.
fn claims(token: &AccessToken) -> Option<Value> {
    let payload = token.secret().split('.').nth(1)?;
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
}
