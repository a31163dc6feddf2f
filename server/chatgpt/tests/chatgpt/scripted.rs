//! An issuer on loopback that gives its answers in order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::http::{StatusCode, Uri};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use berth_chatgpt::{Failure, Issuer, Tokens};
use serde_json::{Value, json};

pub type Reply = (u16, Value);

/// In place of a status: the connection breaks.
pub const BROKEN: u16 = 0;

pub struct Scripted {
    pub issuer: Issuer,
    pub url: String,
    requests: Arc<Mutex<Vec<(String, String)>>>,
}

impl Scripted {
    pub async fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from_iter(replies)));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let log = requests.clone();
        let app = axum::Router::new().fallback(move |uri: Uri, body: String| async move {
            log.lock().unwrap().push((uri.to_string(), body));
            let (status, body) = replies
                .lock()
                .unwrap()
                .pop_front()
                .unwrap_or((418, Value::Null));
            if status == BROKEN {
                std::panic::resume_unwind(Box::new(()));
            }
            (StatusCode::from_u16(status).unwrap(), axum::Json(body))
        });
        tokio::spawn(axum::serve(listener, app).into_future());
        Self {
            issuer: Issuer::new(url.parse().unwrap()).unwrap(),
            url,
            requests,
        }
    }

    /// Paths and bodies.
    pub fn requests(&self) -> Vec<(String, String)> {
        self.requests.lock().unwrap().clone()
    }

    pub async fn sign_in(&self) -> Result<Tokens, Failure> {
        self.issuer.wait(&self.issuer.begin().await?).await
    }
}

pub fn code() -> Reply {
    (
        200,
        json!({ "device_auth_id": "device-1", "usercode": "ABCD-1234", "interval": "0" }),
    )
}

pub fn approval() -> Reply {
    (
        200,
        json!({ "authorization_code": "code-1", "code_challenge": "c", "code_verifier": "verifier-1" }),
    )
}

pub fn grant(access_token: &str, refresh_token: &str) -> Reply {
    let id_token = jwt(json!({
        "email": "user@example.com",
        "https://api.openai.com/auth": { "chatgpt_account_id": "account-1", "chatgpt_plan_type": "plus" },
    }));
    (
        200,
        json!({ "id_token": id_token, "access_token": access_token, "refresh_token": refresh_token }),
    )
}

pub fn jwt(claims: Value) -> String {
    format!("e30.{}.signed", URL_SAFE_NO_PAD.encode(claims.to_string()))
}

pub fn claims(token: &str) -> Value {
    serde_json::from_slice(
        &URL_SAFE_NO_PAD
            .decode(token.split('.').nth(1).unwrap())
            .unwrap(),
    )
    .unwrap()
}
