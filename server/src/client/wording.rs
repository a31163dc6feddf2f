//! Failures and notices in English, from the pages' own sentences. Their keys are the names that serde gives.

use std::sync::LazyLock;

use berth_model::{Notice, Problem, Stop, limits};
use serde::Serialize;
use serde_json::{Value, json};

static SENTENCES: LazyLock<Value> = LazyLock::new(|| {
    let read = |text| serde_json::from_str::<Value>(text).unwrap_or_default();
    json!({
        "chat": read(include_str!("../../../app/locales/en/chat.json")),
        "problem": read(include_str!("../../../app/locales/en/problem.json")),
        "review": read(include_str!("../../../app/locales/en/review.json")),
        "stop": read(include_str!("../../../app/locales/en/stop.json")),
    })
});

/// The error and its causes.
pub fn explain(error: &anyhow::Error) -> String {
    let words = error.chain().map(|cause| match cause.downcast_ref() {
        Some(cause) => problem(cause),
        None => cause.to_string(),
    });
    words.collect::<Vec<_>>().join(": ")
}

pub fn stop(stop: &Stop) -> String {
    let words = sentence("stop", &variant(&stop.reason));
    format!("{words}\n{}", stop.detail).trim_end().to_owned()
}

fn problem(problem: &Problem) -> String {
    let words = sentence("problem", &variant(problem));
    let with = |name: &str, value: &dyn ToString| {
        words.replace(&format!("{{{{ {name} }}}}"), &value.to_string())
    };
    match problem {
        Problem::SignedOut => "The server does not accept BERTH_TOKEN. Make a new one in Settings, or with `berth token create USER`.".to_owned(),
        Problem::TokenAsApiKey => "This is a subscription token, not an API key. Save it under OAuth on the bot’s Agents tab.".to_owned(),
        Problem::AgentFailed(failure) => stop(failure),
        Problem::Review(problem) => sentence("review/problem",  &variant(problem)),
        Problem::Malformed(field) => sentence("problem/malformed", &variant(field)),
        Problem::Empty(field) => with("field", &sentence("problem/field", &variant(field))),
        Problem::TooLong { field, limit } => {
            with("limit", limit).replace("{{ field }}", &sentence("problem/field", &variant(field)))
        }
        Problem::TooManyAttempts { retry_in_seconds } => with("seconds", retry_in_seconds),
        Problem::PasswordTooShort => with("limit", &limits::PASSWORD_MIN_CHARS),
        Problem::QueueFull => with("limit", &limits::QUEUED_MESSAGES),
        Problem::TooManyAttachments => with("limit", &limits::ATTACHMENTS_PER_MESSAGE),
        Problem::AttachmentTooLarge => with("limit", &(limits::ATTACHMENT_BYTES >> 20)),
        Problem::AttachmentMissing { name } => with("name", name),
        Problem::Internal { reference } => with("reference", reference),
        Problem::SandboxUnavailable { reason, remedy } => format!("{words}\n{reason}\n{remedy}"),
        Problem::IssuerUnreachable { detail } | Problem::McpFailed { detail } => {
            format!("{words}\n{detail}")
        }
        _ => words,
    }
}

pub fn notice(notice: &Notice) -> String {
    let words = sentence("chat/notice", &variant(notice));
    match notice {
        Notice::RestartedFor(cause) => sentence("chat/notice/restarted_for", &variant(cause)),
        Notice::MayHaveRun { action } => format!("{words} {action}"),
        Notice::AgentFailed(failure) => stop(failure),
        Notice::Warning { detail } => format!("Warning: {detail}"),
        Notice::Rewound { files, .. } => format!("Files put back: {files}."),
        Notice::ImageSentAsFile { name } => words.replace("{{ name }}", name),
        _ => words,
    }
}

/// A key with no sentence still says something.
fn sentence(group: &str, key: &str) -> String {
    let found = SENTENCES.pointer(&format!("/{group}/{key}"));
    match found.and_then(Value::as_str) {
        Some(words) => words.to_owned(),
        None => format!("The server reported: {}.", key.replace('_', " ")),
    }
}

fn variant(value: &impl Serialize) -> String {
    match json!(value) {
        Value::String(name) => name,
        Value::Object(fields) => fields.keys().next().cloned().unwrap_or_default(),
        other => other.to_string(),
    }
}
