//! What went wrong with a request, and what may help.

use std::time::{Duration, SystemTime};

use berth_model::{Stop, StopReason};
use reqwest::{StatusCode, header::HeaderMap};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::text;

const DETAIL_BYTES: usize = 1_000;

/// Servers share no error code for a full context, so it is recognised by their wording.
const OVERFLOW: [&str; 9] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "maximum model length",
    "prompt is too long",
    "input is too long",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
];
const QUOTA: [&str; 3] = [
    "insufficient_quota",
    "insufficient balance",
    "insufficient credits",
];
/// Gemini reports a bad key with status 400, so that too is recognised by its wording.
const BAD_KEY: [&str; 3] = [
    "api key not valid",
    "pass a valid api key",
    "api_key_invalid",
];
const IMAGE: [&str; 3] = ["image", "multimodal", "vision"];

pub struct Failure {
    pub stop: Stop,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Worth another attempt, after the time that the server asked for.
    Passing(Option<Duration>),
    Empty,
    Overflow,
    Image,
    Lasting,
}

impl Failure {
    pub fn lasting(reason: StopReason, detail: &str) -> Self {
        Self {
            stop: reason.because(detail),
            cause: Cause::Lasting,
        }
    }

    pub fn network(detail: impl Into<String>) -> Self {
        Self {
            stop: StopReason::Network.because(detail),
            cause: Cause::Passing(None),
        }
    }

    pub fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let words = match serde_json::from_str(body) {
            Ok(body) => error_message(&body),
            Err(_) if body.trim_start().starts_with('<') => String::new(),
            Err(_) => body.trim().into(),
        };
        let detail = match words.as_str() {
            "" => format!("HTTP {status}"),
            words => format!("HTTP {}: {words}", status.as_u16()),
        };
        Self::classify(status.as_u16().into(), body, detail, retry_after(headers))
    }

    /// An error inside a response that began well.
    pub fn of_event(event: &Value) -> Self {
        let error = event.get("error").unwrap_or(event);
        let status = error["code"].as_u64().unwrap_or(500);
        Self::classify(status, &event.to_string(), error_message(event), None)
    }

    fn classify(status: u64, body: &str, detail: String, pause: Option<Duration>) -> Self {
        let body = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let (reason, cause) = match status {
            _ if status == 402 || says(&QUOTA) => (StopReason::Quota, Cause::Lasting),
            403 if says(&["moderation", "flagged"]) => (StopReason::Refusal, Cause::Lasting),
            _ if matches!(status, 401 | 403) || says(&BAD_KEY) => {
                (StopReason::CredentialRejected, Cause::Lasting)
            }
            429 => (StopReason::RateLimit, Cause::Passing(pause)),
            _ if status == 413 || says(&OVERFLOW) => (StopReason::Provider, Cause::Overflow),
            400 | 404 | 415 | 422 | 500 if says(&IMAGE) => (StopReason::Provider, Cause::Image),
            408 | 500 | 502.. => (StopReason::Provider, Cause::Passing(pause)),
            _ => (StopReason::Provider, Cause::Lasting),
        };
        Self {
            stop: reason.because(detail),
            cause,
        }
    }

    /// Hides the key before shortening, since a cut could leave half of the key.
    pub fn redacted(mut self, key: Option<&SecretString>) -> Self {
        let detail = text::conceal(&self.stop.detail, key.map(ExposeSecret::expose_secret));
        self.stop.detail = text::head(&detail, DETAIL_BYTES).into();
        self
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let unsendable = error.is_builder() || error.is_redirect();
        let mut failure = Self::network(text::with_causes(&error.without_url()));
        if unsendable {
            failure.cause = Cause::Lasting;
        }
        failure
    }
}

/// The sentence for people in an error body.
fn error_message(body: &Value) -> String {
    // Gemini wraps its error in a list.
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").unwrap_or(body);
    let places = [&error["message"], &error["detail"], error];
    let message = places.into_iter().find_map(Value::as_str);
    // OpenRouter's own message only says that its provider failed.
    match (message, error["metadata"]["raw"].as_str()) {
        (Some(message), Some(raw)) => format!("{message}: {raw}"),
        (Some(message), None) => message.into(),
        (None, _) => error.to_string(),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("retry-after")?.to_str().ok()?.trim();
    match value.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let time = httpdate::parse_http_date(value).ok()?;
            Some(time.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}
