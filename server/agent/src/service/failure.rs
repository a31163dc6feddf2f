//! What went wrong with a request, and what may help.

use std::time::Duration;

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
const NAMED: [(&str, u16); 10] = [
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
        let now = jiff::Timestamp::now().as_millisecond();
        let stop = berth_provider::refusal(status.as_u16(), headers, body, now);
        let pause = stop
            .resets_at
            .map(|at| Duration::from_millis(at.saturating_sub(now).max(0) as u64));
        Self::classify(status.as_u16(), body, stop, pause)
    }

    /// An error inside a response that began well.
    pub fn of_event(event: &Value) -> Self {
        let error = event.get("error").unwrap_or(event);
        let mut named = NAMED.iter();
        let named = named.find(|(name, _)| error["code"] == *name || error["type"] == *name);
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok());
        let status = status.or(named.map(|(_, status)| *status)).unwrap_or(500);
        let body = event.to_string();
        let stop =
            berth_provider::reason_for(status, &body).because(berth_provider::error_message(event));
        Self::classify(status, &body, stop, None)
    }

    fn classify(status: u16, body: &str, mut stop: Stop, pause: Option<Duration>) -> Self {
        let body = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let cause = match status {
            _ if stop.reason == StopReason::RateLimit => Cause::Passing(pause),
            _ if !matches!(stop.reason, StopReason::Provider | StopReason::Overloaded) => {
                Cause::Lasting
            }
            400 | 500 if says(&BAD_ANSWER) => Cause::Empty,
            _ if status == 413 || says(&OVERFLOW) => Cause::Overflow,
            400 | 404 | 500 if says(&STALE_REASONING) => Cause::Reasoning,
            400 | 404 | 415 | 422 | 500 if says(&IMAGE) => Cause::Image,
            400 | 422 => Cause::Refused,
            500 if says(&UNRENDERABLE) => Cause::Refused,
            _ if stop.reason.passes() => Cause::Passing(pause),
            _ => Cause::Lasting,
        };
        // Some servers give a request that they can never take the status of an outage.
        if stop.reason.passes() && !matches!(cause, Cause::Passing(_)) {
            stop = StopReason::Provider.because(stop.detail);
        }
        Self { stop, cause }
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
            (failure.stop.reason, failure.cause) = (StopReason::Provider, Cause::Lasting);
        }
        failure
    }
}
