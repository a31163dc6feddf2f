//! A request on a route: the secret goes in, and never comes back out.

use std::sync::Mutex;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use reqwest::Body;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::address::Reach;
use crate::connection::Rules;
use crate::headers;
use crate::refusal::Refusal;
use crate::route::{Answer, Preview, Route, Tap};
use crate::scrub::Scrubber;
use crate::upstream::Upstream;

/// The largest request body on a route. It is kept in memory, to be sent again after a 401.
pub const BODY_LIMIT: usize = 64 << 20;
/// Bytes of request bodies that one endpoint holds at a time; further requests wait.
pub const BODY_BUDGET: usize = 4 * BODY_LIMIT;
const PREVIEW_BYTES: usize = 64 << 10;

pub async fn forward(
    route: &Route,
    rest: &str,
    request: Request<Incoming>,
    rules: &Rules,
    client_left: impl Future<Output = std::io::Result<()>>,
) -> Result<Response<Body>, Refusal> {
    let (mut head, body) = request.into_parts();
    let url = route.url(rest, head.uri.query())?;
    headers::prepare_for_route(&mut head.headers);

    let streams = route.credential.streams();
    let size = match streams {
        true => PREVIEW_BYTES as u64,
        false => body.size_hint().exact().unwrap_or(BODY_LIMIT as u64),
    };
    if size > BODY_LIMIT as u64 {
        return Err(Refusal::TooLarge);
    }
    let _share = rules.body_budget.acquire_many(size as u32).await;
    let (body, rest) = if streams {
        read_start(body).await?
    } else {
        (read_whole(body).await?, None)
    };

    let is_whole = rest.is_none();
    let preview = || Preview {
        method: &head.method,
        url: &url,
        headers: &head.headers,
        body_start: &body,
        is_whole,
    };
    let permitted = tokio::select! {
        biased;
        permitted = route.credential.permit(preview()) => permitted,
        // What a client has given up on must not happen once a person approves it.
        Ok(()) = client_left => return Err(Refusal::IncompleteBody),
    };
    if let Err(why) = permitted {
        let answer = route.credential.refusal(preview(), why);
        let answer = answer.ok_or(Refusal::NotPermitted(why))?;
        // A client reads such an answer only once it has sent everything.
        if let Some(mut rest) = rest {
            while let Some(Ok(_)) = rest.frame().await {}
        }
        return Ok(answer.map(Body::from));
    }
    let exchange = Exchange {
        route,
        upstream: &rules.upstream,
        method: head.method,
        url,
        headers: head.headers,
        body,
        rest: Mutex::new(rest),
    };
    let outcome = exchange.run().await;
    let Some(mut tap) = exchange.report(&outcome) else {
        return outcome;
    };
    let tapped =
        |body: Body| Body::wrap_stream(body.into_data_stream().inspect_ok(move |piece| tap(piece)));
    Ok(outcome?.map(tapped))
}

async fn read_whole(body: Incoming) -> Result<Bytes, Refusal> {
    match Limited::new(body, BODY_LIMIT).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Refusal::TooLarge),
        Err(_) => Err(Refusal::IncompleteBody),
    }
}

/// Also gives what has not been read, if anything is left.
async fn read_start(mut body: Incoming) -> Result<(Bytes, Option<Incoming>), Refusal> {
    let mut start = Vec::new();
    while start.len() < PREVIEW_BYTES {
        let Some(frame) = body.frame().await else {
            return Ok((start.into(), None));
        };
        let frame = frame.map_err(|_| Refusal::IncompleteBody)?;
        start.extend(frame.into_data().unwrap_or_default());
    }
    Ok((start.into(), Some(body)))
}

struct Exchange<'a> {
    route: &'a Route,
    upstream: &'a Upstream,
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Bytes,
    /// What follows `body` on a route that streams.
    rest: Mutex<Option<Incoming>>,
}

impl Exchange<'_> {
    async fn run(&self) -> Result<Response<Body>, Refusal> {
        let credential = self.route.credential.clone();
        let secret = to_completion(async move { credential.secret().await })
            .await
            .ok_or(Refusal::NoCredential)?;
        let response = self.send(&secret).await?;

        if response.status() == StatusCode::UNAUTHORIZED
            && self.holds_placeholder()
            && !self.route.credential.streams()
        {
            let credential = self.route.credential.clone();
            let rejected = secret.clone();
            let renewal = to_completion(async move { credential.renew(&rejected).await });
            if let Some(renewed) = renewal.await {
                let response = self.send(&renewed).await?;
                return self.scrubbed(response, &[secret, renewed]).await;
            }
        }
        self.scrubbed(response, &[secret]).await
    }

    fn holds_placeholder(&self) -> bool {
        headers::credentials(&self.headers).any(|held| held == self.route.placeholder)
    }

    async fn send(&self, secret: &SecretString) -> Result<reqwest::Response, Refusal> {
        let mut request = reqwest::Request::new(self.method.clone(), self.url.clone());
        *request.headers_mut() =
            headers::with_secret(&self.headers, &self.route.placeholder, secret)?;
        for named in self.route.credential.named_secrets() {
            named.put_into(&mut request)?;
        }
        *request.body_mut() = Some(match self.rest.lock().unwrap().take() {
            Some(rest) => Body::wrap_stream(
                stream::iter([Ok(self.body.clone())]).chain(rest.into_data_stream()),
            ),
            None => self.body.clone().into(),
        });
        self.upstream
            .send(request, Reach::of_route(self.route.private))
            .await
    }

    async fn scrubbed(
        &self,
        response: reqwest::Response,
        secrets: &[SecretString],
    ) -> Result<Response<Body>, Refusal> {
        if headers::is_compressed(response.headers()) {
            return Err(Refusal::Compressed(self.url.authority().to_owned()));
        }
        let secrets = secrets.iter().map(|secret| secret.expose_secret());
        let mut scrubber = Scrubber::new(secrets, &self.route.placeholder);
        for named in self.route.credential.named_secrets() {
            named.teach(&mut scrubber, &self.headers);
        }
        crate::query_keys::teach(&mut scrubber, &self.route.upstream);
        let status = response.status();
        let mut headers = scrubber.headers(response.headers());
        headers::remove_per_hop(&mut headers);
        if self.method != Method::HEAD {
            // A replacement changes the length.
            headers.remove(CONTENT_LENGTH);
        }

        let mut body = Body::wrap_stream(scrubber.body(response));
        let rewriter = self.route.credential.rewriter(&self.url);
        if let Some(rewrite) = rewriter.filter(|_| status.is_success()) {
            let whole = Limited::new(body, BODY_LIMIT).collect().await;
            let rewritten = whole.ok().and_then(|it| rewrite(&self.url, &it.to_bytes()));
            let unreadable = || Refusal::unreachable(self.url.authority(), "its answer is garbled");
            body = rewritten.ok_or_else(unreadable)?.into();
        }
        let mut answer = Response::new(body);
        *answer.status_mut() = status;
        *answer.headers_mut() = headers;
        Ok(answer)
    }

    fn report(&self, outcome: &Result<Response<Body>, Refusal>) -> Option<Tap> {
        if !self.holds_placeholder() {
            return None;
        }
        let none = HeaderMap::new();
        let result = match outcome {
            Ok(response) => Ok((response.status().as_u16(), response.headers())),
            Err(Refusal::NoCredential | Refusal::UnsendableCredential) => Ok((401, &none)),
            Err(refusal) => Err(refusal),
        };
        self.route.credential.answered(Answer {
            method: &self.method,
            url: &self.url,
            request_bytes: self.body.len(),
            result,
        })
    }
}

/// Outlives the request on purpose: see [`crate::Credential`].
async fn to_completion(
    lookup: impl Future<Output = Option<SecretString>> + Send + 'static,
) -> Option<SecretString> {
    tokio::spawn(lookup).await.ok().flatten()
}
