//! A single request of Berth's own, to test a credential.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;

use crate::address::Reach;
use crate::headers;
use crate::refusal::Refusal;
use crate::scrub::Scrubber;
use crate::upstream::{self, Upstream};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const BODY_KEPT: usize = 8 << 10;

pub async fn send(
    upstream: &Upstream,
    mut request: http::Request<Bytes>,
    reach: Reach,
) -> Result<(u16, String), Refusal> {
    headers::prepare_for_route(request.headers_mut());
    let scrubber = Scrubber::new(headers::credentials(request.headers()), "[redacted]");
    let host = request.uri().host().ok_or(Refusal::Malformed)?.to_owned();
    let mut request = reqwest::Request::try_from(request).map_err(|_| Refusal::Malformed)?;
    *request.timeout_mut() = Some(TIME_LIMIT);

    let response = upstream.send(request, reach).await?;
    if headers::is_compressed(response.headers()) {
        return Err(Refusal::Compressed(host));
    }
    let status = response.status().as_u16();
    let mut chunks = pin!(
        scrubber
            .body(response)
            .map_err(|error| upstream::explain(&host, error))
    );
    let mut body = Vec::new();
    while body.len() < BODY_KEPT
        && let Some(chunk) = chunks.try_next().await?
    {
        body.extend_from_slice(&chunk);
    }
    body.truncate(BODY_KEPT);
    Ok((status, String::from_utf8_lossy(&body).into_owned()))
}
