//! Carries the requests of the `oauth2` and `openidconnect` crates, with limits on time and size.

use std::time::Duration;

use oauth2::{HttpRequest, HttpResponse};
use reqwest::StatusCode;

pub const TIME_LIMIT: Duration = Duration::from_secs(15);
const BODY_BYTES: usize = 1 << 20;

/// A failure that says nothing about the request's credentials.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    Network(reqwest::Error),
    #[error("it answered {0}")]
    Outage(StatusCode),
    #[error("its answer is over 1 MiB")]
    TooLarge,
}

impl From<reqwest::Error> for Unanswered {
    /// An address may hold a key.
    fn from(error: reqwest::Error) -> Self {
        Self::Network(error.without_url())
    }
}

pub async fn send(http: reqwest::Client, request: HttpRequest) -> Result<HttpResponse, Unanswered> {
    let mut request = reqwest::Request::try_from(request)?;
    *request.timeout_mut() = Some(TIME_LIMIT);
    let mut reply = http.execute(request).await?;
    let status = reply.status();
    if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
        return Err(Unanswered::Outage(status));
    }
    let mut response = HttpResponse::new(Vec::new());
    *response.status_mut() = status;
    *response.headers_mut() = reply.headers().clone();
    while let Some(chunk) = reply.chunk().await? {
        response.body_mut().extend_from_slice(&chunk);
        if response.body().len() > BODY_BYTES {
            return Err(Unanswered::TooLarge);
        }
    }
    Ok(response)
}
