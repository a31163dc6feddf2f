//! The login that Codex sees in the workspace: the real account, and no real token.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::tokens::{AUTH_CLAIM, Tokens};

/// The year 2100, so that Codex never tries to refresh.
const FAR_EXPIRY: i64 = 4_102_444_800;

#[derive(Clone, Debug)]
pub struct PlaceholderLogin {
    /// The contents of Codex's `auth.json`.
    pub auth_json: String,
    /// What Codex sends as its bearer token. It depends on the account's id alone.
    pub access_token: String,
}

pub fn placeholder_login(tokens: &Tokens) -> PlaceholderLogin {
    let account_id = tokens.account_id();
    let access_token = unsigned_jwt(&json!({
        "exp": FAR_EXPIRY,
        AUTH_CLAIM: { "chatgpt_account_id": account_id },
    }));
    let id_token = unsigned_jwt(&json!({
        "exp": FAR_EXPIRY,
        "email": tokens.email(),
        AUTH_CLAIM: { "chatgpt_account_id": account_id, "chatgpt_plan_type": tokens.plan() },
    }));
    let auth = json!({
        // In this mode Codex leaves refreshing to its host.
        "auth_mode": "chatgptAuthTokens",
        "OPENAI_API_KEY": null,
        "tokens": {
            "id_token": id_token,
            "access_token": access_token,
            "refresh_token": "",
            "account_id": account_id,
        },
        // Without `last_refresh` Codex sends no token.
        "last_refresh": Timestamp::now().to_string(),
    });
    PlaceholderLogin {
        auth_json: auth.to_string(),
        access_token,
    }
}

/// Codex wants a JWT of three parts, none of them empty.
fn unsigned_jwt(claims: &Value) -> String {
    [
        r#"{"alg":"none","typ":"JWT"}"#,
        &claims.to_string(),
        "placeholder",
    ]
    .map(|part| URL_SAFE_NO_PAD.encode(part))
    .join(".")
}
