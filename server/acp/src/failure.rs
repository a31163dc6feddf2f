//! Why a turn failed. Agents have few error codes, so the provider's words often decide.

use agent_client_protocol as acp;
use berth_model::{Stop, StopReason};
use serde_json::Value;

use crate::output::shortened;

const AUTHENTICATION_REQUIRED: i32 = -32000;
const RESOURCE_NOT_FOUND: i32 = -32002;
const QUOTA_EXCEEDED: i32 = -32003;
const DETAIL_BYTES: usize = 4096;

/// The first row with a match wins. A number matches only as an HTTP status.
const SIGNS: [(StopReason, &str); 10] = [
    (
        StopReason::RateLimit,
        "hit your usage limit|hit your limit|usage_limit_reached",
    ),
    (
        StopReason::Quota,
        "quota|credit balance|insufficient credits|usage limit|billing|402",
    ),
    (
        StopReason::RateLimit,
        "rate limit|rate_limit|too many requests|429",
    ),
    (
        StopReason::CredentialRejected,
        "unauthorized|incorrect api key|invalid api key|api key not valid|authentication required|401",
    ),
    (
        StopReason::OutputLimit,
        "max_output_tokens|output token maximum",
    ),
    (
        StopReason::Refusal,
        "content_filter|usage policy|content policy|flagged",
    ),
    (StopReason::Provider, "context window|400|403|404"),
    (
        StopReason::Overloaded,
        "high demand|overloaded|at capacity|internal server error|service unavailable|500|503|529",
    ),
    (
        StopReason::Network,
        "disconnected|connection|unable to connect|cannot connect|econn|enotfound|network|timed out|\
         error sending request|fetch failed|routing discovery failed|502|504",
    ),
    (StopReason::Provider, "api error|unexpected status"),
];

/// `said` is what the agent told the user about this error.
pub fn of_error(error: &acp::Error, said: Option<&str>) -> Stop {
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    if let Ok(stop) = serde::Deserialize::deserialize(&data["berth"]["stop"]) {
        return stop;
    }
    let detail = said.map_or_else(|| words(error), |said| shortened(said.trim(), DETAIL_BYTES));
    let by_words = reason_in(&detail);
    let reason = match (i32::from(error.code), data["errorKind"].as_str()) {
        (AUTHENTICATION_REQUIRED, _)
        | (_, Some("authentication_failed" | "oauth_org_not_allowed" | "cloud_credential_error")) => {
            StopReason::CredentialRejected
        }
        // A subscription's window names its pool. A balance or a spend limit has no data.
        (QUOTA_EXCEEDED, _) if data["poolId"].is_string() || data["resetsAt"].is_string() => {
            StopReason::RateLimit
        }
        (QUOTA_EXCEEDED, _) | (_, Some("billing_error" | "account_on_hold")) => StopReason::Quota,
        (429, _) | (_, Some("rate_limit")) => StopReason::RateLimit,
        (_, Some("max_output_tokens")) => StopReason::OutputLimit,
        (_, Some("model_not_found")) => StopReason::ModelUnavailable,
        (_, Some("server_error" | "overloaded")) | (500..600, _) => by_words
            .filter(|it| *it != StopReason::Provider)
            .unwrap_or(StopReason::Overloaded),
        (_, Some("invalid_request")) | (400..500, _) => by_words.unwrap_or(StopReason::Provider),
        _ if data["errorName"] == "APIError" => by_words.unwrap_or(StopReason::Provider),
        _ => by_words.unwrap_or(StopReason::Crashed),
    };
    let resets_at = data["resetsAt"].as_str().and_then(|it| it.parse().ok());
    let stop = with_delay(reason, detail);
    Stop {
        resets_at: resets_at
            .map(jiff::Timestamp::as_millisecond)
            .or(stop.resets_at),
        ..stop
    }
}

/// Gemini calls a limit of one minute a quota, and only its delay tells the two apart.
fn with_delay(reason: StopReason, detail: String) -> Stop {
    match (berth_provider::delay_in(&detail), reason) {
        (Some(delay), StopReason::Quota | StopReason::RateLimit) => Stop {
            resets_at: jiff::Timestamp::now().as_millisecond().checked_add(delay),
            ..StopReason::RateLimit.because(detail)
        },
        _ => reason.because(detail),
    }
}

/// A model request failed, and all that is known is what the agent said.
pub fn of_words(said: &str) -> Stop {
    let detail = shortened(said.trim(), DETAIL_BYTES);
    with_delay(reason_in(&detail).unwrap_or(StopReason::Provider), detail)
}

pub fn words(error: &acp::Error) -> String {
    let message = error
        .message
        .strip_prefix("Internal error: ")
        .unwrap_or(&error.message);
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    let words = match [data, &data["details"], &data["message"]]
        .into_iter()
        .find_map(Value::as_str)
    {
        Some(more) if message == "Internal error" => more.to_owned(),
        Some(more) if !message.contains(more) => format!("{message}: {more}"),
        _ => message.to_owned(),
    };
    shortened(&words, DETAIL_BYTES)
}

/// Whether trying again could never bring the session back.
pub fn is_lost_session(error: &acp::Error) -> bool {
    i32::from(error.code) == RESOURCE_NOT_FOUND || tells_of_lost_session(&words(error))
}

/// Whether an agent's words for an error say that it does not have the session.
pub fn tells_of_lost_session(words: &str) -> bool {
    const SIGNS: [&str; 9] = [
        "session not found",
        "unknown session",
        "invalid session",
        "no previous sessions",
        "no conversation found",
        "no rollout found",
        "thread not found",
        "thread not loaded",
        "this chat uses model provider",
    ];
    let words = words.to_lowercase();
    SIGNS.iter().any(|sign| words.contains(sign))
}

fn reason_in(words: &str) -> Option<StopReason> {
    let words = words.to_lowercase();
    let shows = |sign: &str| match sign.parse::<u16>() {
        Ok(_) => words
            .split_whitespace()
            .any(|word| word.trim_matches(['(', ')', ':', ',', '.']) == sign),
        Err(_) => words.contains(sign),
    };
    SIGNS
        .iter()
        .find(|(_, signs)| signs.split('|').any(shows))
        .map(|(reason, _)| *reason)
}
