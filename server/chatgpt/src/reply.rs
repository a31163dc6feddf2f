//! Reading the issuer's answers.

use reqwest::{RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Failure;

const BODY_LIMIT: usize = 1 << 20;
const LONGEST_CODE: usize = 64;

pub struct Reply {
    pub status: StatusCode,
    body: Vec<u8>,
}

impl Reply {
    /// A failure that may be temporary is [`Failure::Unreachable`].
    pub async fn to(request: RequestBuilder) -> Result<Self, Failure> {
        let mut response = request.send().await?;
        let status = response.status();
        if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
            return Err(Failure::Unreachable {
                detail: format!("status {status}"),
            });
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            if body.len() > BODY_LIMIT {
                return Err(Failure::unexpected("the answer is over 1 MiB"));
            }
        }
        Ok(Self { status, body })
    }

    /// The issuer writes its error codes in three places.
    pub fn error_code(&self) -> Option<String> {
        let body: Value = serde_json::from_slice(&self.body).ok()?;
        let places = [&body["error"]["code"], &body["error"], &body["code"]];
        let code = places.into_iter().find_map(Value::as_str)?;
        let is_code = code.len() <= LONGEST_CODE
            && code
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
        is_code.then(|| code.to_ascii_lowercase())
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T, Failure> {
        if !self.status.is_success() {
            return Err(Failure::unexpected(match self.error_code() {
                Some(code) => format!("status {} ({code})", self.status),
                None => format!("status {}", self.status),
            }));
        }
        // The parser's own message may quote a token.
        serde_json::from_slice(&self.body)
            .map_err(|_| Failure::unexpected("the answer is not the expected JSON"))
    }
}
