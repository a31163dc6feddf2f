//! Failures and notices in English: the pages' own sentences, unless a terminal needs others.

use berth_app::{Locale, notice_text, problem_detail, problem_text, stop_text};
use berth_model::{Notice, Problem, Stop, StopReason, Timestamp};

/// The error and its causes.
pub fn explain(error: &anyhow::Error) -> String {
    let words = error.chain().map(|cause| match cause.downcast_ref() {
        Some(cause) => problem(cause),
        None => cause.to_string(),
    });
    words.collect::<Vec<_>>().join(": ")
}

pub fn stop(stop: &Stop) -> String {
    let mut words = stop_text(Locale::en, stop.reason);
    words.extend(
        stop.resets_at
            .map(|at| format!(" It resets at {}.", local_time(at))),
    );
    format!("{words}\n{}", stop.detail).trim_end().to_owned()
}

pub fn wait(cause: &Stop, until: Timestamp) -> String {
    let what = match cause.reason {
        StopReason::RateLimit => "the provider’s limit to reset",
        StopReason::Network => "the model service to be reachable",
        _ => "the model service to recover",
    };
    format!(
        "Waiting for {what}; trying again at {}. {}",
        local_time(until),
        cause.detail
    )
    .trim_end()
    .to_owned()
}

fn local_time(at: Timestamp) -> String {
    let at = jiff::Timestamp::from_millisecond(at).unwrap_or(jiff::Timestamp::MAX);
    at.to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%F %T %Z")
        .to_string()
}

fn problem(problem: &Problem) -> String {
    match (problem, problem_detail(problem)) {
        (Problem::SignedOut, _) => "The server does not accept BERTH_TOKEN. Make a new one in Settings, or with `berth token create USER`.".to_owned(),
        (Problem::TokenAsApiKey, _) => "This is a subscription token, not an API key. Save it under OAuth on the bot’s Agents tab.".to_owned(),
        (_, Some(detail)) => format!("{}\n{}", problem_text(Locale::en, problem), detail.trim_end()),
        (_, None) => problem_text(Locale::en, problem),
    }
}

pub fn notice(notice: &Notice) -> String {
    let words = notice_text(Locale::en, notice);
    match notice {
        Notice::MayHaveRun { action } => format!("{words} {action}"),
        Notice::AgentFailed(failure) => stop(failure),
        Notice::Warning { detail } => format!("Warning: {detail}"),
        Notice::Rewound { files, .. } => format!("Files put back: {files}."),
        _ => words,
    }
}
