//! One streamed Chat Completions request, in the dialects of the compatible servers.

mod calls;
mod events;
mod failure;
mod reply;
mod think;

use std::{io, time::Duration};

use berth_model::StopReason;
use futures::{StreamExt, TryStreamExt};
use reqwest::{RequestBuilder, Response, header::CONTENT_TYPE};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::{codec::FramedRead, io::StreamReader};
use url::Url;

use events::Events;
pub use failure::{Cause, Failure};
use reply::Assembly;
pub use reply::{Delta, Finish, Reply, Usage};

use crate::{Model, text};

/// A local model may read a long prompt for minutes before its first token.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// How long usage and `[DONE]` may trail the finish reason.
const TRAILER_TIMEOUT: Duration = Duration::from_secs(2);
/// Reading a body to its end lets the next request use the same connection.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(20);
const BODY_BYTES: usize = 16 << 20;
const READ_BYTES: usize = 2048;

pub struct Request<'a> {
    pub model: &'a Model,
    pub effort: Option<&'a str>,
    /// Each as JSON, and at least one.
    pub messages: &'a [&'a str],
    /// JSON objects with commas between them.
    pub tools: &'a str,
}

/// A request's body up to its last message, so that a retry can add more.
pub struct BodyPrefix(String);

impl Request<'_> {
    pub fn body_prefix(&self) -> BodyPrefix {
        let model = json!(self.model.model);
        let mut body = format!(
            r#"{{"model":{model},"stream":true,"stream_options":{{"include_usage":true}},"#
        );
        if let Some(effort) = self.effort {
            body += &format!(r#""reasoning_effort":{},"#, json!(effort));
        }
        if !self.tools.is_empty() {
            body.extend([r#""tools":["#, self.tools, "],"]);
        }
        body += r#""messages":["#;
        for message in self.messages {
            body.extend([message, ","]);
        }
        body.pop();
        BodyPrefix(body)
    }
}

impl BodyPrefix {
    pub fn close(&self, more_messages: &[String]) -> String {
        let mut parts = vec![self.0.as_str()];
        parts.extend(more_messages.iter().flat_map(|message| [",", message]));
        parts.push("]}");
        parts.concat()
    }
}

pub async fn stream(
    model: &Model,
    body: String,
    show: impl FnMut(Delta),
) -> Result<Reply, Failure> {
    let request = model
        .client
        .post(endpoint(&model.base_url, "chat/completions"));
    let request = request.header(CONTENT_TYPE, "application/json").body(body);
    let key = model.api_key.as_ref();
    let attempt = async {
        let response = send(request, key).await?;
        let mut assembly = Assembly::new(show);
        let kind = response.headers().get(CONTENT_TYPE);
        let kind = kind.and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if kind.contains("application/json") || kind.contains("html") {
            assembly.take(&read_json(response).await?)?;
        } else {
            read_events(response, &mut assembly).await?;
        }
        assembly.finish(model)
    };
    attempt.await.map_err(|failure| failure.redacted(key))
}

pub fn endpoint(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// Returns only a successful response.
pub async fn send(
    mut request: RequestBuilder,
    key: Option<&SecretString>,
) -> Result<Response, Failure> {
    let key = key.map(|key| key.expose_secret().trim());
    if let Some(key) = key.filter(|key| !key.is_empty()) {
        request = request.bearer_auth(key);
    }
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
        let detail = "The answer is not that of an OpenAI-compatible API. Check the base URL, \
            which usually ends in /v1.";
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

async fn read_events(
    response: Response,
    assembly: &mut Assembly<impl FnMut(Delta)>,
) -> Result<(), Failure> {
    let bytes = response
        .bytes_stream()
        .map_err(|error| io::Error::other(error.without_url()));
    let mut events =
        FramedRead::with_capacity(StreamReader::new(bytes), Events::default(), READ_BYTES);
    loop {
        let finished = assembly.is_finished();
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
                return Err(Failure::of_event(&error));
            }
            ("ping", _) | (_, "") => {}
            (_, data) => match serde_json::from_str(data) {
                Ok(chunk) => assembly.take(&chunk)?,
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
