//! One streamed request to a model service, in the protocol that the model speaks.

mod completions;
mod events;
mod failure;
mod messages;
mod quirks;
mod reply;
mod request;
mod responses;
mod think;

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use berth_model::{Protocol, StopReason};
use berth_provider::Used;
use futures::{StreamExt, TryStreamExt};
use reqwest::{
    Method, RequestBuilder, Response,
    header::{CONTENT_TYPE, HeaderValue},
};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::{sync::Notify, time::timeout};
use tokio_util::{codec::FramedRead, io::StreamReader};

use events::Events;
pub use failure::{Cause, Failure};
pub use quirks::Quirks;
pub use reply::{Delta, Finish, Reply};
use reply::{Draft, Reader};
pub use request::{Definition, Encoded, Request};

use crate::{
    Model,
    message::{Input, Message},
    session::locked,
    text,
};

/// A local model may read a long prompt for minutes before its first token.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long usage and `[DONE]` may trail the finish reason.
const TRAILER_TIMEOUT: Duration = Duration::from_secs(2);
/// Reading a body to its end lets the next request use the same connection.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(20);
const BODY_BYTES: usize = 16 << 20;
const READ_BYTES: usize = 2048;

pub struct Service<'a> {
    pub model: &'a Model,
    pub quirks: Arc<Mutex<Quirks>>,
    /// Called for each request that reports usage, however it ends.
    pub on_spent: Box<dyn Fn(Used) + Send + Sync + 'a>,
}

struct Reading<'a> {
    reader: Box<dyn Reader>,
    draft: Draft<'a>,
    meter: Meter<'a>,
}

/// Reports when it is dropped, so that a cancelled request is counted too.
struct Meter<'a> {
    used: Used,
    service: &'a Service<'a>,
}

impl Service<'_> {
    /// Asks again for as long as a refusal names something that the request can do without.
    pub async fn stream(
        &self,
        request: Request<'_>,
        encoded: &mut Encoded,
        mut show: impl FnMut(Delta) + Send,
    ) -> Result<Reply, Failure> {
        let known = *locked(&self.quirks);
        let mut quirks = known;
        loop {
            let body = request.body(self.model, quirks, encoded);
            let failure = match self.attempt(body, &mut show).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let learns = failure.is_refusal();
            if learns && quirks.learn(self.model.protocol, &failure.stop.detail) {
                *locked(&self.quirks) = quirks;
                continue;
            }
            // An error that quotes the whole request names every field, and proves nothing.
            if learns && quirks != known {
                *locked(&self.quirks) = known;
            }
            return Err(failure.redacted(self.model.api_key.as_ref()));
        }
    }

    /// Whether the service takes the request's tools and level, with `text` as the only message.
    pub async fn probe(&self, request: Request<'_>, text: &str) -> Result<(), Failure> {
        let question = format!("{text}\n\nAnswer with the one word: ready");
        let request = Request {
            system: "This is a test of the connection.",
            messages: &[Message::User(Input::text(question.trim_start()))],
            postscript: &[],
            cache_key: None,
            ..request
        };
        // The first token is proof enough, and a model may think for minutes.
        let spoke = Notify::new();
        let mut encoded = Encoded::default();
        tokio::select! {
            biased;
            reply = self.stream(request, &mut encoded, |_| spoke.notify_one()) => reply.map(drop),
            () = spoke.notified() => Ok(()),
        }
    }

    async fn attempt(
        &self,
        body: String,
        show: &mut (dyn FnMut(Delta) + Send),
    ) -> Result<Reply, Failure> {
        let (path, reader): (_, Box<dyn Reader>) = match self.model.protocol {
            Protocol::ChatCompletions => {
                ("chat/completions", Box::<completions::Chunks>::default())
            }
            Protocol::Responses => ("responses", Box::<responses::Items>::default()),
            Protocol::Messages => ("messages", Box::<messages::Blocks>::default()),
        };
        let request = authorized(self.model, Method::POST, path);
        let response = send(request.header(CONTENT_TYPE, "application/json").body(body)).await?;
        let mut reading = Reading {
            reader,
            draft: Draft::new(show),
            meter: Meter {
                used: Used::default(),
                service: self,
            },
        };
        let kind = response.headers().get(CONTENT_TYPE);
        let kind = kind.and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if kind.contains("application/json") || kind.contains("html") {
            reading.take(&read_json(response).await?)?;
        } else {
            read_events(response, &mut reading).await?;
        }
        reading.reader.finish(&mut reading.draft);
        (reading.draft).into_reply(self.model, reading.meter.prompt_tokens())
    }
}

impl Reading<'_> {
    fn take(&mut self, event: &Value) -> Result<(), Failure> {
        self.meter.used.take(event);
        self.reader.take(event, &mut self.draft)
    }
}

impl Meter<'_> {
    fn prompt_tokens(&self) -> Option<u64> {
        let tokens = self.used.tokens;
        let prompt = tokens.total().saturating_sub(tokens.output);
        (1..=u32::MAX.into()).contains(&prompt).then_some(prompt)
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        let mut used = std::mem::take(&mut self.used);
        if used.model.is_empty() {
            used.model.clone_from(&self.service.model.model);
        }
        if used.tokens.total() > 0 || used.cost.is_some() {
            (self.service.on_spent)(used);
        }
    }
}

/// A request to `path` under the model's base URL, with its key.
pub fn authorized(model: &Model, method: Method, path: &str) -> RequestBuilder {
    let mut url = model.base_url.clone();
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    // Anthropic takes a bearer for a subscription's token. Others that speak Messages want one.
    let is_messages = model.protocol == Protocol::Messages;
    let takes_bearer = !is_messages || url.host_str() != Some("api.anthropic.com");
    let mut request = model.client.request(method, url);
    if is_messages {
        request = request.header("anthropic-version", messages::VERSION);
    }
    let key = model.api_key.as_ref().map(|key| key.expose_secret().trim());
    let Some(key) = key.filter(|key| !key.is_empty()) else {
        return request;
    };
    if is_messages && let Ok(mut value) = HeaderValue::from_str(key) {
        value.set_sensitive(true);
        request = request.header("x-api-key", value);
    }
    match takes_bearer {
        true => request.bearer_auth(key),
        false => request,
    }
}

/// Returns only a successful response.
pub async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = unless_silent(request.send()).await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status();
    let headers = response.headers().clone();
    let body = read_body(response).await.unwrap_or_default();
    Err(Failure::of_response(status, &headers, &body))
}

pub async fn read_json(response: Response) -> Result<Value, Failure> {
    serde_json::from_str(&read_body(response).await?).map_err(|_| {
        let detail = "The answer is not that of a model service. Check the base URL, which \
            usually ends in /v1.";
        Failure::lasting(StopReason::Provider, detail)
    })
}

async fn read_body(mut response: Response) -> Result<String, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = unless_silent(response.chunk()).await? {
        body.extend_from_slice(&chunk);
        if body.len() > BODY_BYTES {
            return Err(too_large());
        }
    }
    Ok(String::from_utf8_lossy(&body).into_owned())
}

async fn read_events(response: Response, reading: &mut Reading<'_>) -> Result<(), Failure> {
    let bytes = response
        .bytes_stream()
        .map_err(|error| io::Error::other(error.without_url()));
    let mut events =
        FramedRead::with_capacity(StreamReader::new(bytes), Events::default(), READ_BYTES);
    loop {
        let finished = reading.draft.finish.is_some();
        let patience = match finished {
            true => TRAILER_TIMEOUT,
            false => IDLE_TIMEOUT,
        };
        let event = match timeout(patience, events.next()).await {
            Ok(Some(Ok(event))) => event,
            _ if finished => return Ok(()),
            Ok(Some(Err(error))) if error.kind() == io::ErrorKind::FileTooLarge => {
                return Err(too_large());
            }
            Ok(Some(Err(error))) => return Err(Failure::network(text::with_causes(&error))),
            Ok(None) => return Err(broken_off()),
            Err(_) => return Err(silent()),
        };
        match (event.name.as_str(), event.data.trim()) {
            (_, "[DONE]") => {
                let _ = timeout(DRAIN_TIMEOUT, events.next()).await;
                return Ok(());
            }
            ("error", data) => {
                let error = serde_json::from_str(data).unwrap_or_else(|_| json!(data));
                reading.meter.used.take(&error);
                return Err(Failure::of_event(&error));
            }
            ("ping", _) | (_, "") => {}
            (_, data) => match serde_json::from_str(data) {
                Ok(chunk) => reading.take(&chunk)?,
                Err(_) if finished => return Ok(()),
                Err(_) => return Err(broken_off()),
            },
        }
    }
}

async fn unless_silent<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
    Ok(timeout(IDLE_TIMEOUT, step).await.map_err(|_| silent())??)
}

fn too_large() -> Failure {
    Failure::lasting(StopReason::Provider, "The answer is too large.")
}

fn broken_off() -> Failure {
    Failure::network("The answer broke off before its end.")
}

fn silent() -> Failure {
    let detail = "The model service sent nothing for ten minutes.";
    Failure::lasting(StopReason::Network, detail)
}
