//! News of chats that are not in view: in the page, and in the tab's title.

use berth_model::{Alert, AlertKind, ChatId, Topic};
use leptos::prelude::*;

use super::use_path;
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    live::{kept_current, use_live},
    paths::at,
    ui::{Button, Icon, dynamic, effect, removable, use_page},
    wording::{I18n, stop_text, tr},
};

/// Older ones appear as these are dismissed.
const SHOWN: usize = 3;

/// The chats of every bot that wait for an answer. It is empty until the socket connects.
pub fn waiting_chats() -> Signal<Vec<ChatId>> {
    let live = use_live();
    let waiting = kept_current(Vec::new(), move || {
        live.version(Topic::Waiting);
        live.version(Topic::Bots);
        async {
            let waiting = api::needs_you().await?;
            Ok::<_, ApiError>(waiting.iter().map(|each| each.chat.id).collect())
        }
    });
    waiting.into()
}

#[component]
pub fn Alerts(waiting: Signal<Vec<ChatId>>) -> impl IntoView {
    let (alerts, live, path) = (use_page().alerts, use_live(), use_path());
    let forget = move |is_stale: &dyn Fn(&Alert) -> bool| {
        alerts.maybe_update(|alerts| alerts.extract_if(.., |alert| is_stale(alert)).count() > 0);
    };
    effect(move || {
        alerts.track();
        if live.visible() {
            let path = path.get();
            forget(&|alert| path == format!("/chats/{}", alert.chat));
        }
    });
    // An alert may come before the list that has its chat, so only leaving the list counts.
    effect(move |before: Option<Vec<ChatId>>| {
        let (before, now) = (before.unwrap_or_default(), waiting.get());
        forget(&|Alert { chat, kind, .. }| {
            *kind == AlertKind::NeedsYou && before.contains(chat) && !now.contains(chat)
        });
        now
    });
    let cards = move || {
        let newest = alerts.get().into_iter().rev().take(SHOWN);
        removable(|| newest.map(card).collect::<Vec<_>>().into_any())
    };
    view! { <section class="alerts" aria-live="polite" aria-label=tr!(shell.alert.label)>{dynamic(cards)}</section> }
        .into_any()
}

fn card(Alert { chat, title, kind }: Alert) -> AnyView {
    let (alerts, i18n) = (use_page().alerts, use_i18n());
    let (icon, class, reason) = match kind {
        AlertKind::Finished => ("circle-check", "finished", None),
        AlertKind::NeedsYou => ("hand", "needs-you", None),
        AlertKind::Stopped(reason) => ("triangle-alert", "stopped", Some(reason)),
    };
    let reason = reason.map(|reason| view! { <small>{move || stop_text(i18n, reason)}</small> });
    let dismiss = move || alerts.write().retain(|alert| alert.chat != chat);
    view! {
        <div class="alert">
            <a href=at(format!("/chats/{chat}"))>
                <strong class=class><Icon name=icon />{move || kind_name(i18n, kind)}</strong>
                <span class="truncate">{title}</span>
                {reason}
            </a>
            <Button class="icon-button" icon="x" label=tr!(shell.alert.dismiss) on_press=dismiss />
        </div>
    }
    .into_any()
}

fn kind_name(i18n: I18n, kind: AlertKind) -> &'static str {
    match kind {
        AlertKind::Finished => t_string!(i18n, shell.alert.finished),
        AlertKind::NeedsYou => t_string!(i18n, shell.alert.needs_you),
        AlertKind::Stopped(_) => t_string!(i18n, shell.alert.stopped),
    }
}

/// What the tab is called while there is news. A chat that waits goes before the others.
pub fn alert_title(i18n: I18n, alerts: &[Alert]) -> Option<String> {
    let is_waiting = |alert: &&Alert| alert.kind == AlertKind::NeedsYou;
    let first = alerts.iter().rfind(is_waiting).or(alerts.last())?;
    let (count, kind) = (alerts.len(), kind_name(i18n, first.kind));
    Some(format!("({count}) {kind}: {}", first.title))
}
