//! Words failures in the reader's language.

use berth_model::{AlertKind, Field, Problem, StopReason, limits};
use leptos::prelude::*;
use leptos_i18n::I18nContext;

use crate::{
    i18n::{Locale, t_string, td_string, use_i18n},
    ui::{Icon, maybe},
};

pub type I18n = I18nContext<Locale>;

/// A text with no variables as a `Signal<String>`. Unlike `t!`, every use has the same type, which
/// keeps the browser's download small. `tr!(if condition => one, other)` follows the condition.
macro_rules! tr {
    (if $condition:expr => $($yes:ident).+, $($no:ident).+) => {{
        let texts = [$crate::wording::tr!($($no).+), $crate::wording::tr!($($yes).+)];
        Signal::derive(move || texts[usize::from($condition)].get())
    }};
    ($($key:ident).+) => {
        $crate::wording::phrase(|locale| $crate::i18n::td_string!(locale, $($key).+))
    };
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
                    <p>{problem_text(i18n, &problem)}</p>
                    {detail(&problem).map(|detail| view! { <pre class="note-detail">{detail}</pre> })}
                </div>
            </div>
        }
    };
    maybe(move || problem.get().map(show))
}

/// What another program said, in its own words.
fn detail(problem: &Problem) -> Option<String> {
    let detail = match problem {
        Problem::AgentFailed(stop) => stop.detail.clone(),
        Problem::Review(problem) => crate::review::problem_detail(problem),
        Problem::IssuerUnreachable { detail } | Problem::McpFailed { detail } => detail.clone(),
        Problem::SandboxUnavailable { reason, remedy } => format!("{reason}\n{remedy}"),
        _ => return None,
    };
    (!detail.is_empty()).then_some(detail)
}

pub fn problem_text(i18n: I18n, problem: &Problem) -> String {
    let name = |field: &Field| field_name(i18n, *field);
    let fixed = match problem {
        Problem::TooManyAttempts {
            retry_in_seconds: seconds,
        } => {
            return t_string!(i18n, problem.too_many_attempts, seconds);
        }
        Problem::PasswordTooShort => {
            return t_string!(
                i18n,
                problem.password_too_short,
                limit = limits::PASSWORD_MIN_CHARS
            );
        }
        Problem::Empty(field) => return t_string!(i18n, problem.empty, field = name(field)),
        Problem::Malformed(field) => return malformed_text(i18n, *field).to_owned(),
        Problem::TooLong { field, limit } => {
            return t_string!(i18n, problem.too_long, field = name(field), limit);
        }
        Problem::QueueFull => {
            return t_string!(i18n, problem.queue_full, limit = limits::QUEUED_MESSAGES);
        }
        Problem::TooManyAttachments => {
            let limit = limits::ATTACHMENTS_PER_MESSAGE;
            return t_string!(i18n, problem.too_many_attachments, limit);
        }
        Problem::AttachmentTooLarge => {
            let limit = limits::ATTACHMENT_BYTES >> 20;
            return t_string!(i18n, problem.attachment_too_large, limit);
        }
        Problem::AttachmentMissing { name } => {
            return t_string!(i18n, problem.attachment_missing, name);
        }
        Problem::Internal { reference } => return t_string!(i18n, problem.internal, reference),
        Problem::AgentFailed(stop) => return stop_text(i18n, stop.reason),
        Problem::OwnerOnly => t_string!(i18n, problem.owner_only),
        Problem::UnknownUser => t_string!(i18n, problem.unknown_user),
        Problem::OwnAccount => t_string!(i18n, problem.own_account),
        Problem::LinkInvalid => t_string!(i18n, problem.link_invalid),
        Problem::PrivateAddress => t_string!(i18n, problem.private_address),
        Problem::McpFailed { .. } => t_string!(i18n, problem.mcp_failed),
        Problem::TimeHasPassed => t_string!(i18n, problem.time_has_passed),
        Problem::StillRunning => t_string!(i18n, problem.still_running),
        Problem::Review(problem) => return crate::review::problem_text(i18n, problem),
        Problem::SignedOut => t_string!(i18n, problem.signed_out),
        Problem::NotFound => t_string!(i18n, problem.not_found),
        Problem::AdminOnly => t_string!(i18n, problem.admin_only),
        Problem::WrongPassword => t_string!(i18n, problem.wrong_password),
        Problem::SetupLinkInvalid => t_string!(i18n, problem.setup_link_invalid),
        Problem::NameTaken => t_string!(i18n, problem.name_taken),
        Problem::ApiKeyAsToken => t_string!(i18n, problem.api_key_as_token),
        Problem::TokenAsApiKey => t_string!(i18n, problem.token_as_api_key),
        Problem::SecretNeededForNewAddress => {
            t_string!(i18n, problem.secret_needed_for_new_address)
        }
        Problem::UrlHasCredentials => t_string!(i18n, problem.url_has_credentials),
        Problem::NetworkOff => t_string!(i18n, problem.network_off),
        Problem::FolderMissing => t_string!(i18n, problem.folder_missing),
        Problem::FolderForbidden => t_string!(i18n, problem.folder_forbidden),
        Problem::FolderOwnedByRoot => t_string!(i18n, problem.folder_owned_by_root),
        Problem::FolderUnwritable => t_string!(i18n, problem.folder_unwritable),
        Problem::ProjectNotReady => t_string!(i18n, problem.project_not_ready),
        Problem::AgentNotReady => t_string!(i18n, problem.agent_not_ready),
        Problem::PlanUnsupported => t_string!(i18n, problem.plan_unsupported),
        Problem::DeviceLoginOff => t_string!(i18n, problem.device_login_off),
        Problem::IssuerUnreachable { .. } => t_string!(i18n, problem.issuer_unreachable),
        Problem::SandboxUnavailable { .. } => t_string!(i18n, problem.sandbox_unavailable),
        Problem::AlreadyAnswered => t_string!(i18n, problem.already_answered),
        Problem::NoLongerQueued => t_string!(i18n, problem.no_longer_queued),
        Problem::DiskFull => t_string!(i18n, problem.disk_full),
        Problem::Offline => t_string!(i18n, problem.offline),
    };
    fixed.to_owned()
}

pub fn stop_text(i18n: I18n, reason: StopReason) -> String {
    stop_words(i18n.get_locale(), reason).to_owned()
}

fn stop_words(locale: Locale, reason: StopReason) -> &'static str {
    match reason {
        StopReason::Completed => td_string!(locale, stop.completed),
        StopReason::ByUser => td_string!(locale, stop.by_user),
        StopReason::Denied => td_string!(locale, stop.denied),
        StopReason::Looping => td_string!(locale, stop.looping),
        StopReason::TooManyCalls => td_string!(locale, stop.too_many_calls),
        StopReason::RateLimit => td_string!(locale, stop.rate_limit),
        StopReason::Quota => td_string!(locale, stop.quota),
        StopReason::Network => td_string!(locale, stop.network),
        StopReason::Provider => td_string!(locale, stop.provider),
        StopReason::OutputLimit => td_string!(locale, stop.output_limit),
        StopReason::CredentialRejected => td_string!(locale, stop.credential_rejected),
        StopReason::Refusal => td_string!(locale, stop.refusal),
        StopReason::Crashed => td_string!(locale, stop.crashed),
        StopReason::Garbled => td_string!(locale, stop.garbled),
        StopReason::Unresponsive => td_string!(locale, stop.unresponsive),
        StopReason::NotStarted => td_string!(locale, stop.not_started),
        StopReason::NeedsSetup => td_string!(locale, stop.needs_setup),
        StopReason::SwitchedOff => td_string!(locale, stop.switched_off),
        StopReason::EffortUnavailable => td_string!(locale, stop.effort_unavailable),
        StopReason::ModelUnavailable => td_string!(locale, stop.model_unavailable),
        StopReason::AccessUnavailable => td_string!(locale, stop.access_unavailable),
        StopReason::AttachmentUndeliverable => td_string!(locale, stop.attachment_undeliverable),
        StopReason::Interrupted => td_string!(locale, stop.interrupted),
        StopReason::OutOfMemory => td_string!(locale, stop.out_of_memory),
        StopReason::Storage => td_string!(locale, stop.storage),
    }
}

/// For a push notification, which is worded on the server.
pub fn alert_text(kind: AlertKind, locale: &str) -> String {
    let locale: Locale = locale.parse().unwrap_or_default();
    match kind {
        AlertKind::Finished => td_string!(locale, shell.alert.finished).to_owned(),
        AlertKind::NeedsYou => td_string!(locale, shell.alert.needs_you).to_owned(),
        AlertKind::Stopped(reason) => format!(
            "{}. {}",
            td_string!(locale, shell.alert.stopped),
            stop_words(locale, reason)
        ),
    }
}

fn field_name(i18n: I18n, field: Field) -> &'static str {
    match field {
        Field::Name => t_string!(i18n, problem.field.name),
        Field::Model => t_string!(i18n, problem.field.model),
        Field::ContextSize => t_string!(i18n, problem.field.context_size),
        Field::Effort => t_string!(i18n, problem.field.effort),
        Field::Cron => t_string!(i18n, problem.field.cron),
        Field::Time => t_string!(i18n, problem.field.time),
        Field::TimeZone => t_string!(i18n, problem.field.time_zone),
        Field::Query => t_string!(i18n, problem.field.query),
        Field::Email => t_string!(i18n, problem.field.email),
        Field::Image => t_string!(i18n, problem.field.image),

        Field::Password => t_string!(i18n, problem.field.password),
        Field::ApiKey => t_string!(i18n, problem.field.api_key),
        Field::Token => t_string!(i18n, problem.field.token),
        Field::BaseUrl => t_string!(i18n, problem.field.base_url),
        Field::GitUrl => t_string!(i18n, problem.field.git_url),
        Field::Folder => t_string!(i18n, problem.field.folder),
        Field::Host => t_string!(i18n, problem.field.host),
        Field::Package => t_string!(i18n, problem.field.package),
        Field::Version => t_string!(i18n, problem.field.version),
        Field::Command => t_string!(i18n, problem.field.command),
        Field::Variable => t_string!(i18n, problem.field.variable),
        Field::Instructions => t_string!(i18n, problem.field.instructions),
        Field::Message => t_string!(i18n, problem.field.message),
        Field::Answer => t_string!(i18n, problem.field.answer),
        Field::Limit => t_string!(i18n, problem.field.limit),
        Field::Multiplier => t_string!(i18n, problem.field.multiplier),
        Field::Request => t_string!(i18n, problem.field.request),
    }
}

fn malformed_text(i18n: I18n, field: Field) -> &'static str {
    match field {
        Field::Name => t_string!(i18n, problem.malformed.name),
        Field::Model => t_string!(i18n, problem.malformed.model),
        Field::ContextSize => t_string!(i18n, problem.malformed.context_size),
        Field::Effort => t_string!(i18n, problem.malformed.effort),
        Field::Cron => t_string!(i18n, problem.malformed.cron),
        Field::Time => t_string!(i18n, problem.malformed.time),
        Field::TimeZone => t_string!(i18n, problem.malformed.time_zone),
        Field::Query => t_string!(i18n, problem.malformed.query),
        Field::Email => t_string!(i18n, problem.malformed.email),
        Field::Image => t_string!(i18n, problem.malformed.image),

        Field::Password => t_string!(i18n, problem.malformed.password),
        Field::ApiKey => t_string!(i18n, problem.malformed.api_key),
        Field::Token => t_string!(i18n, problem.malformed.token),
        Field::BaseUrl => t_string!(i18n, problem.malformed.base_url),
        Field::GitUrl => t_string!(i18n, problem.malformed.git_url),
        Field::Folder => t_string!(i18n, problem.malformed.folder),
        Field::Host => t_string!(i18n, problem.malformed.host),
        Field::Package => t_string!(i18n, problem.malformed.package),
        Field::Version => t_string!(i18n, problem.malformed.version),
        Field::Command => t_string!(i18n, problem.malformed.command),
        Field::Variable => t_string!(i18n, problem.malformed.variable),
        Field::Instructions => t_string!(i18n, problem.malformed.instructions),
        Field::Message => t_string!(i18n, problem.malformed.message),
        Field::Answer => t_string!(i18n, problem.malformed.answer),
        Field::Limit => t_string!(i18n, problem.malformed.limit),
        Field::Multiplier => t_string!(i18n, problem.malformed.multiplier),
        Field::Request => t_string!(i18n, problem.malformed.request),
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
