//! Why a service refused a request, and when to try again.

use berth_model::{Stop, StopReason, Timestamp};
use http::HeaderMap;
use serde_json::Value;

/// Waiting cures none of these, though some come with status 429.
const USED_UP: [&str; 8] = [
    "insufficient_quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
    "usage_not_included",
    "specified api usage limits",
    "spending limit",
    "exceeded_current_quota",
];
/// Gemini reports a bad key with status 400.
const BAD_KEY: [&str; 3] = [
    "api key not valid",
    "pass a valid api key",
    "api_key_invalid",
];
/// What stands before a length of time in an error.
const BEFORE_DELAYS: [&str; 4] = ["retrydelay", "try again in", "retry in", "retry after"];

/// Its detail is whole, and may hold whatever the service has echoed.
pub fn refusal(status: u16, headers: &HeaderMap, body: &str, now: Timestamp) -> Stop {
    let json = serde_json::from_str(body);
    let words = match &json {
        Ok(body) => error_message(body),
        Err(_) if body.trim_start().starts_with('<') => String::new(),
        Err(_) => body.trim().into(),
    };
    let detail = match (words.as_str(), http::StatusCode::from_u16(status)) {
        ("", Ok(status)) => format!("HTTP {status}").replace(" <unknown status code>", ""),
        (words, _) => format!("HTTP {status}: {words}"),
    };
    let reason = reason_for(status, body);
    let error = json.unwrap_or_default();
    let resets_at = reset_in(headers, &error["error"], now)
        .or_else(|| now.checked_add(delay_in(body)?))
        .filter(|_| reason.passes());
    Stop {
        reason,
        detail,
        resets_at,
    }
}

pub fn reason_for(status: u16, body: &str) -> StopReason {
    let body = body.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        _ if status == 402 || says(&USED_UP) => StopReason::Quota,
        403 if says(&["moderation", "flagged"]) => StopReason::Refusal,
        _ if matches!(status, 401 | 403) || says(&BAD_KEY) => StopReason::CredentialRejected,
        // One request is above the limit for a whole minute.
        429 if says(&["request too large"]) => StopReason::Provider,
        429 => StopReason::RateLimit,
        408 | 500 | 502..=504 | 520.. => StopReason::Overloaded,
        _ => StopReason::Provider,
    }
}

/// The sentence for people in an error body.
pub fn error_message(body: &Value) -> String {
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

fn reset_in(headers: &HeaderMap, error: &Value, now: Timestamp) -> Option<Timestamp> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name| header(name)?.parse::<f64>().ok().filter(|it| *it >= 0.0);
    let after = |milliseconds: f64| now.saturating_add(milliseconds as Timestamp);
    let at = |seconds: f64| (seconds * 1e3) as Timestamp;
    let is_rejected = header("anthropic-ratelimit-unified-status") == Some("rejected");
    let date = || {
        let date = httpdate::parse_http_date(header("retry-after")?).ok()?;
        Some(jiff::Timestamp::try_from(date).ok()?.as_millisecond())
    };
    // OpenRouter passes its header on in the body, and counts in milliseconds.
    let of_router = || {
        error["metadata"]["headers"]["X-RateLimit-Reset"]
            .as_str()?
            .parse()
            .ok()
    };
    (number("anthropic-ratelimit-unified-reset")
        .filter(|_| is_rejected)
        .map(at))
    .or(error["resets_at"].as_f64().map(at))
    .or(error["resets_in_seconds"]
        .as_f64()
        .map(|it| after(it * 1e3)))
    .or(number("retry-after-ms").map(after))
    .or(number("retry-after").map(|it| after(it * 1e3)))
    .or_else(date)
    .or_else(of_router)
}

/// In milliseconds, from words such as `"retryDelay": "37s"` or `try again in 6m0.5s`.
pub fn delay_in(words: &str) -> Option<i64> {
    let words = words.to_lowercase();
    BEFORE_DELAYS.iter().find_map(|before| {
        let rest = words.split_once(before)?.1;
        let rest = rest.trim_start_matches([' ', '"', '\\', ':']);
        // The longest start that is a length of time, as in `2 hours 5 minutes`.
        let ends = rest
            .char_indices()
            .take(40)
            .map(|(at, _)| at)
            .chain([rest.len()]);
        let ends = ends.filter(|at| !rest[*at..].starts_with(char::is_alphanumeric));
        let delays = ends.filter_map(|end| rest[..end].parse::<jiff::SignedDuration>().ok());
        delays.last()?.as_millis().try_into().ok()
    })
}
