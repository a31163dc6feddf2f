//! News of chats that are not in view: in the page, and in the tab's title.

use berth_model::{Alert, AlertKind, ChatId, Topic};
use leptos::prelude::*;

use super::use_route;
use crate::{
    Route, api,
    i18n::use_i18n,
    live::{Loaded, use_live},
    paths::at,
    ui::{Icon, IconButton, dynamic, effect, removable, use_page},
    wording::{I18n, alert_name, stop_text, tr},
};

/// Older ones appear as these are dismissed.
const SHOWN: usize = 3;

/// The chats of every bot that wait for an answer. It is empty until the socket connects.
pub fn waiting_chats() -> Signal<Vec<ChatId>> {
    let fetch = || async {
        let waiting = api::needs_you().await?;
        Ok(waiting.iter().map(|each| each.chat.id).collect())
    };
    let waiting = Loaded::starting_with(Vec::new(), fetch);
    waiting.follow(Topic::Waiting).follow(Topic::Bots).signal()
}

#[component]
pub fn Alerts(waiting: Signal<Vec<ChatId>>) -> impl IntoView {
    let alerts = use_page().alerts;
    let live = use_live();
    let route = use_route();
    let forget = move |is_stale: &dyn Fn(&Alert) -> bool| {
        alerts.maybe_update(|alerts| alerts.extract_if(.., |alert| is_stale(alert)).count() > 0);
    };
    effect(move || {
        alerts.track();
        if live.visible() {
            let route = route.get();
            forget(&|alert| route == Some(Route::Chat(alert.chat)));
        }
    });
    // An alert may come before the list that has its chat, so only leaving the list counts.
    effect(move |before: Option<Vec<ChatId>>| {
        let before = before.unwrap_or_default();
        let now = waiting.get();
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
}

fn card(Alert { chat, title, kind }: Alert) -> impl IntoView {
    let alerts = use_page().alerts;
    let i18n = use_i18n();
    let (icon, class, reason) = match kind {
        AlertKind::Finished => (Icon::CircleCheck, "finished", None),
        AlertKind::NeedsYou => (Icon::Hand, "needs-you", None),
        AlertKind::Limited => (Icon::Clock, "stopped", None),
        AlertKind::Stopped(reason) => (Icon::TriangleAlert, "stopped", Some(reason)),
    };
    let reason = reason
        .map(|reason| view! { <small>{move || stop_text(i18n.get_locale(), reason)}</small> });
    let dismiss = move || alerts.write().retain(|alert| alert.chat != chat);
    view! {
        <div class="alert">
            <a href=at(Route::Chat(chat))>
                <strong class=class><Icon name=icon />{move || alert_name(i18n.get_locale(), kind)}</strong>
                <span class="truncate">{title}</span>
                {reason}
            </a>
            <IconButton icon=Icon::X label=tr!(shell.alert.dismiss) on_press=dismiss />
        </div>
    }
}

/// What the tab is called while there is news. A chat that waits goes before the others.
pub fn alert_title(i18n: I18n, alerts: &[Alert]) -> Option<String> {
    let is_waiting = |alert: &&Alert| alert.kind == AlertKind::NeedsYou;
    let first = alerts.iter().rfind(is_waiting).or(alerts.last())?;
    let count = alerts.len();
    let kind = alert_name(i18n.get_locale(), first.kind);
    Some(format!("({count}) {kind}: {}", first.title))
}
