//! What went wrong with a request, and what may help.

use std::time::{Duration, SystemTime};

use berth_model::{Stop, StopReason};
use reqwest::{StatusCode, header::HeaderMap};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::text;

const DETAIL_BYTES: usize = 1_000;

/// Servers share no error code for a full context, so it is recognised by their wording.
const OVERFLOW: [&str; 10] = [
    "exceed context limit",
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
const QUOTA: [&str; 4] = [
    "credit balance is too low",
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
/// Signed reasoning holds only for one account, and for the instructions that it was made under.
const STALE_REASONING: [&str; 6] = [
    "in `thinking` block",
    "`redacted_thinking` block",
    "invalid_encrypted_content",
    "of type 'reasoning'",
    "item with id 'rs_",
    "thought signature",
];
/// llama.cpp reports with status 500 a request that its template or grammar cannot take.
const UNRENDERABLE: [&str; 4] = [
    "jinja",
    "roles must alternate",
    "grammar",
    "schema conversion",
];
/// Groq reports with status 400 that the model wrote a call which it cannot parse.
const BAD_ANSWER: [&str; 2] = ["tool_use_failed", "output_parse_failed"];
/// What Messages and Responses call, inside a stream, the errors that have these statuses.
const NAMED: [(&str, u64); 10] = [
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("overloaded_error", 529),
    ("authentication_error", 401),
    ("billing_error", 402),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("request_too_large", 413),
    ("invalid_prompt", 400),
    ("invalid_request_error", 400),
];

pub struct Failure {
    pub stop: Stop,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Worth another attempt, after the time that the server asked for.
    Passing(Option<Duration>),
    /// The model wrote nothing that can be used.
    Empty,
    Overflow,
    Image,
    Reasoning,
    /// Something else in the request is not taken.
    Refused,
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
        let mut named = NAMED.iter();
        let named = named.find(|(name, _)| error["code"] == *name || error["type"] == *name);
        let status = error["code"].as_u64().or(named.map(|(_, status)| *status));
        let status = status.unwrap_or(500);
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
            400 | 500 if says(&BAD_ANSWER) => (StopReason::Provider, Cause::Empty),
            _ if status == 413 || says(&OVERFLOW) => (StopReason::Provider, Cause::Overflow),
            400 | 404 | 500 if says(&STALE_REASONING) => (StopReason::Provider, Cause::Reasoning),
            400 | 404 | 415 | 422 | 500 if says(&IMAGE) => (StopReason::Provider, Cause::Image),
            400 | 422 => (StopReason::Provider, Cause::Refused),
            500 if says(&UNRENDERABLE) => (StopReason::Provider, Cause::Refused),
            408 | 500 | 502.. => (StopReason::Provider, Cause::Passing(pause)),
            _ => (StopReason::Provider, Cause::Lasting),
        };
        Self {
            stop: reason.because(detail),
            cause,
        }
    }

    /// Whether a request with other content could be taken.
    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Cause::Refused | Cause::Reasoning | Cause::Image)
    }

    /// For the end of a turn. OpenAI's advice to use another endpoint means nothing to its reader.
    pub fn advised(mut self) -> Stop {
        if self.is_refusal() && self.stop.detail.contains("/v1/responses") {
            self.stop.detail +=
                " Test the model in Settings → Models to find its protocol, and save.";
        }
        self.stop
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
