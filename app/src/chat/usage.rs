//! The context ring, and what it opens to: the subscription's meters, the spend and its budgets.

use std::time::Duration;

use berth_model::{BudgetScope, Meter, Usage, dollars_text};
use leptos::prelude::*;

use super::context::{ChatContext, use_chat_context};
use crate::{
    Deferred,
    i18n::{t_string, use_i18n},
    settings::moment::{moment, ticking_now},
    spend::{bar, budgets},
    ui::{Dialog, dynamic, maybe},
    wording::{I18n, tr},
};

const METER_REFRESH: Duration = Duration::from_secs(30);

fn percent_of(usage: &Usage) -> u64 {
    (usage.used.saturating_mul(100) / usage.size.max(1)).min(100)
}

fn context_words(i18n: I18n, usage: &Usage) -> String {
    t_string!(
        i18n,
        chat.usage,
        percent = percent_of(usage),
        used = usage.used,
        size = usage.size
    )
}

pub fn ring() -> AnyView {
    let (context, i18n) = (use_chat_context(), use_i18n());
    let usage = Memo::new(move |_| context.state.read().usage.clone().filter(|it| it.size > 0));
    let percent = move || usage.read().as_ref().map(percent_of);
    let words = Signal::derive(move || match &*usage.read() {
        Some(usage) => context_words(i18n, usage),
        None => t_string!(i18n, spend.title).to_owned(),
    });
    let open = context.menus.usage;
    view! {
        <button type="button" class="usage" class:full=move || { percent() >= Some(90) } aria-label=words title=words aria-haspopup="dialog" on:click=move |_| open.set(true)>
            <svg viewBox="0 0 16 16" aria-hidden="true">
                <circle cx="8" cy="8" r="6" />
                <circle cx="8" cy="8" r="6" pathLength="100" stroke-dasharray=move || format!("{} 100", percent().map_or(0, |it| it.max(2))) />
            </svg>
            {move || percent().map_or_else(|| words.get(), |percent| format!("{percent}%"))}
        </button>
        <Dialog open title=tr!(spend.title)>{Deferred::ChatUsage.view()}</Dialog>
    }
    .into_any()
}

/// As they stand now: a window that has ended is empty again.
fn meters(context: ChatContext) -> Memo<Vec<Meter>> {
    let now = ticking_now(METER_REFRESH);
    Memo::new(move |_| {
        let now = Some(now.get()).filter(|now| *now > 0);
        let all = context.agent.get().zip(now).map(|(agent, now)| {
            let current = |meter: Meter| Meter {
                used_percent: meter.percent_at(now),
                resets_at: meter.resets_at.filter(|at| *at > now),
                ..meter
            };
            agent.meters.into_iter().map(current).collect()
        });
        all.unwrap_or_default()
    })
}

/// Its name, and how it stands.
fn meter_words(i18n: I18n, meter: &Meter) -> (String, String) {
    let window = match meter.window_minutes {
        10_080 => t_string!(i18n, spend.meter.week).to_owned(),
        minutes @ 2880.. => t_string!(i18n, spend.meter.days, days = minutes / 1440),
        minutes => t_string!(i18n, spend.meter.hours, hours = minutes.div_ceil(60)),
    };
    let name = meter
        .label
        .iter()
        .fold(window, |window, label| format!("{window} · {label}"));
    let percent = meter.used_percent;
    let state = match meter.resets_at {
        Some(at) => t_string!(
            i18n,
            spend.meter.used_until,
            percent,
            time = moment(Signal::stored(at)).get()
        ),
        None => t_string!(i18n, spend.meter.used, percent),
    };
    (name, state)
}

/// For a note above the composer, while a meter is about to run out.
pub fn meter_warning(context: ChatContext) -> Memo<Option<String>> {
    let (meters, i18n) = (meters(context), use_i18n());
    let is_waiting = Memo::new(move |_| context.state.read().is_waiting());
    Memo::new(move |_| {
        let fullest = meters.get().into_iter().max_by_key(|it| it.used_percent)?;
        let (name, state) = meter_words(i18n, &fullest);
        (fullest.used_percent >= Meter::WARNS_AT_PERCENT && !is_waiting.get())
            .then(|| format!("{name}: {state}"))
    })
}

pub fn usage_details() -> AnyView {
    let (context, i18n) = (use_chat_context(), use_i18n());
    let gauge = |name: String, state: String, percent: u64, warns_at: u8| {
        view! {
            <div class="gauge" role="group" aria-label=name.clone()>
                <p><strong>{name.clone()}</strong><span class="muted">{state}</span></p>
                {bar(percent as f64 / 100.0, percent >= u64::from(warns_at))}
            </div>
        }
    };
    let usage = Memo::new(move |_| context.state.read().usage.clone());
    let of_context = move || {
        let usage = usage.get().filter(|it| it.size > 0)?;
        let state = t_string!(
            i18n,
            spend.context_used,
            used = berth_model::tokens_text(usage.used),
            size = berth_model::tokens_text(usage.size)
        );
        Some(gauge(
            t_string!(i18n, spend.context).into(),
            state,
            percent_of(&usage),
            90,
        ))
    };
    let meters = meters(context);
    let of_subscription = move || {
        let each = |meter: Meter| {
            let (name, state) = meter_words(i18n, &meter);
            gauge(
                name,
                state,
                meter.used_percent.into(),
                Meter::WARNS_AT_PERCENT,
            )
        };
        meters.get().into_iter().map(each).collect_view()
    };
    let own_count = move || {
        let cost = match usage.get()?.cost? {
            (amount, currency) if currency == "USD" => dollars_text(amount),
            (amount, currency) => format!("{amount:.2} {currency}"),
        };
        Some(view! { <p class="help">{tr!(chat.cost)}": "{cost}</p> })
    };
    let managed = context.about.read_untracked().managed;
    view! {
        {maybe(of_context)}
        {dynamic(of_subscription)}
        {context.chat.map(|chat| budgets(context.bot, BudgetScope::Chat(chat), managed))}
        {maybe(own_count)}
    }
    .into_any()
}
