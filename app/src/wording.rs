//! Words failures in the reader's language.

use berth_model::{AlertKind, Field, Notice, Problem, StopReason, limits};
use leptos::prelude::*;
use leptos_i18n::I18nContext;

use crate::{
    i18n::{Locale, td_string, use_i18n},
    ui::{Call, Icon, Note, Tone, maybe},
};

pub type I18n = I18nContext<Locale>;

/// A text as a `Signal<String>`. Unlike `t!`, every use has the same type, which keeps the browser's
/// download small. It follows its variables, and `tr!(if condition => one, other)` the condition.
macro_rules! tr {
    (if $condition:expr => $($yes:ident).+, $($no:ident).+) => {{
        let texts = [$crate::wording::tr!($($no).+), $crate::wording::tr!($($yes).+)];
        Signal::derive(move || texts[usize::from($condition)].get())
    }};
    ($($key:ident).+) => {
        $crate::wording::phrase(|locale| $crate::i18n::td_string!(locale, $($key).+))
    };
    ($($key:ident).+, $($variable:ident = $value:expr),+) => {{
        let i18n = $crate::i18n::use_i18n();
        Signal::derive(move || $crate::i18n::t_string!(i18n, $($key).+, $($variable = $value),+))
    }};
}
pub(crate) use tr;

pub fn phrase(words: fn(Locale) -> &'static str) -> Signal<String> {
    let i18n = use_i18n();
    Signal::derive(move || words(i18n.get_locale()).to_owned())
}

#[component]
pub fn ProblemNote(#[prop(into)] problem: Signal<Option<Problem>>) -> impl IntoView {
    let i18n = use_i18n();
    let show = move |problem: Problem| {
        view! {
            <div class="note danger" role="alert">
                <Icon name=Icon::CircleAlert />
                <div>
                    <p>{problem_text(i18n.get_locale(), &problem)}</p>
                    {problem_detail(&problem).map(|detail| view! { <pre class="note-detail">{detail}</pre> })}
                </div>
            </div>
        }
    };
    maybe(move || problem.get().map(show))
}

/// The failure of `call`, in other `words` where the usual ones are about something else.
pub fn reworded(call: Call, words: fn(&Problem) -> Option<Signal<String>>) -> AnyView {
    maybe(move || {
        let problem = call.problem.get()?;
        let Some(text) = words(&problem) else {
            return Some(view! { <ProblemNote problem=Some(problem) /> }.into_any());
        };
        let detail = problem_detail(&problem)
            .map(|detail| view! { <pre class="note-detail">{detail}</pre> });
        Some(view! { <Note tone=Tone::Danger><div role="alert"><p>{text.get()}</p>{detail}</div></Note> }.into_any())
    })
}

/// The text under the variant's name in a group of the locale files. A test of the model holds that each has one.
pub fn sentence(locale: Locale, group: &str, variant: impl Into<&'static str>) -> &'static str {
    static SENTENCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sentences.rs"));
    let key = format!("{locale}/{group}/{}", variant.into());
    let found = SENTENCES.iter().find(|(known, _)| *known == key);
    found.map_or("", |(_, text)| text)
}

/// What another program said in its own words, or the files concerned.
pub fn problem_detail(problem: &Problem) -> Option<String> {
    let detail = match problem {
        Problem::AgentFailed(stop) => stop.detail.clone(),
        Problem::Review(problem) => crate::review::problem_detail(problem),
        Problem::IssuerUnreachable { detail }
        | Problem::McpFailed { detail }
        | Problem::McpSignInFailed { detail }
        | Problem::PushFailed { detail }
        | Problem::SkillsUnreadable { detail } => detail.clone(),
        Problem::SandboxUnavailable { reason, remedy } => format!("{reason}\n{remedy}"),
        _ => return None,
    };
    (!detail.is_empty()).then_some(detail)
}

pub fn problem_text(locale: Locale, problem: &Problem) -> String {
    let words = sentence(locale, "problem", problem);
    let fill = |name: &str, value: &dyn ToString| {
        words.replace(&format!("{{{{ {name} }}}}"), &value.to_string())
    };
    let name = |field: &Field| sentence(locale, "problem/field", field);
    match problem {
        Problem::AgentFailed(stop) => stop_text(locale, stop.reason),
        Problem::Review(problem) => sentence(locale, "review/problem", problem).into(),
        Problem::Malformed(field) => sentence(locale, "problem/malformed", field).into(),
        Problem::Empty(field) => fill("field", &name(field)),
        Problem::TooLong { field, limit } => {
            fill("limit", limit).replace("{{ field }}", name(field))
        }
        Problem::TooManyAttempts { retry_in_seconds } => fill("seconds", retry_in_seconds),
        Problem::PasswordTooShort => fill("limit", &limits::PASSWORD_MIN_CHARS),
        Problem::QueueFull => fill("limit", &limits::QUEUED_MESSAGES),
        Problem::TooManyAttachments => fill("limit", &limits::ATTACHMENTS_PER_MESSAGE),
        Problem::AttachmentTooLarge => fill("limit", &(limits::ATTACHMENT_BYTES >> 20)),
        Problem::AttachmentMissing { name }
        | Problem::ReservedVariable { name }
        | Problem::NotVariable { name }
        | Problem::UnknownModel { name }
        | Problem::SecretHost { name }
        | Problem::SecretValueNeeded { name }
        | Problem::SecretTooShort { name } => fill("name", name),
        Problem::SkillsTooLarge => fill("limit", &(limits::SKILLS_BYTES >> 20)),
        Problem::Internal { reference } => fill("reference", reference),
        _ => words.into(),
    }
}

pub fn stop_text(locale: Locale, reason: StopReason) -> String {
    sentence(locale, "stop", reason).into()
}

pub fn notice_text(locale: Locale, notice: &Notice) -> String {
    let words = sentence(locale, "chat/notice", notice);
    match notice {
        Notice::RestartedFor(cause) => sentence(locale, "chat/notice/restarted_for", cause).into(),
        Notice::ImageSentAsFile { name }
        | Notice::PrivateHost { name }
        | Notice::Switched { name }
        | Notice::Forked { name, .. }
        | Notice::McpSignInNeeded { name }
        | Notice::NotUtf8 { name } => words.replace("{{ name }}", name),
        Notice::OlderAgent { name, wanted } => words
            .replace("{{ name }}", name)
            .replace("{{ wanted }}", wanted),
        Notice::FromAgent { detail } => detail.clone(),
        _ => words.into(),
    }
}

/// For a push notification, which is worded on the server.
pub fn alert_text(kind: AlertKind, locale: &str) -> String {
    let locale: Locale = locale.parse().unwrap_or_default();
    let name = alert_name(locale, kind);
    match kind {
        AlertKind::Finished | AlertKind::NeedsYou | AlertKind::Limited => name.to_owned(),
        AlertKind::Stopped(reason) => format!("{name}. {}", stop_text(locale, reason)),
    }
}

pub fn alert_name(locale: Locale, kind: AlertKind) -> &'static str {
    match kind {
        AlertKind::Finished => td_string!(locale, shell.alert.finished),
        AlertKind::NeedsYou => td_string!(locale, shell.alert.needs_you),
        AlertKind::Limited => td_string!(locale, shell.alert.limited),
        AlertKind::Stopped(_) => td_string!(locale, shell.alert.stopped),
    }
}

/// Such as "Model: Opus". A control's accessible name has to hold the text that it shows.
pub fn labelled(what: Signal<String>, value: impl Into<Signal<String>>) -> Signal<String> {
    let value = value.into();
    Signal::derive(move || format!("{}: {}", what.read(), value.read()))
}

/// Such as "Changed files: 3", which needs no plural in any language.
pub fn counted(what: Signal<String>, count: usize) -> Signal<String> {
    labelled(what, count.to_string())
}
