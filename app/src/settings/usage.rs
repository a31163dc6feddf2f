//! Settings → Usage: tokens and their cost by day, bot, project, person and model.

mod price;

use berth_model::{Spent, Topic, UsageReport, UsageRow, tokens_text};
use leptos::prelude::*;

use super::moment::day;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    shell::use_shell,
    spend::{bar, cost_text},
    time_zone::browser_zone,
    ui::{Empty, Icon, Section, Segments, keyed},
    wording::tr,
};

pub fn tab() -> AnyView {
    let days = RwSignal::new(30u16);
    let report = Loaded::in_browser(move || api::usage(days.get(), Some(browser_zone())))
        .follow(Topic::Preferences);
    let periods = vec![
        (7, tr!(spend.week)),
        (30, tr!(spend.month)),
        (90, tr!(spend.quarter)),
    ];
    view! {
        <Section title=tr!(spend.title) help=tr!(spend.help)>
            <Segments name="period" label=tr!(spend.period) options=periods value=days />
            {report.view(|report| keyed(move || Some(report.get()), charts))}
        </Section>
    }
    .into_any()
}

fn charts(report: UsageReport) -> AnyView {
    if report.total.tokens.total() == 0 {
        return view! { <Empty icon=Icon::Zap title=tr!(spend.empty) help=tr!(spend.empty_help) /> }.into_any();
    }
    let (prices, admin) = (report.prices, use_shell().user().admin);
    let set_price = move |model: &str| {
        let saved = prices.iter().find(|it| it.0 == model).map(|it| it.1);
        admin.then(|| price::button(model.to_owned(), saved))
    };
    view! {
        {totals(report.total)}
        {by_day(report.days)}
        {table(tr!(spend.model), report.models, tr!(spend.unnamed), &set_price)}
        {table(tr!(spend.bot), report.bots, tr!(spend.deleted), &|_| None)}
        {table(tr!(spend.project), report.projects, tr!(spend.deleted), &|_| None)}
        {table(tr!(spend.person), report.people, tr!(spend.deleted), &|_| None)}
    }
    .into_any()
}

fn totals(total: Spent) -> AnyView {
    let i18n = use_i18n();
    let figure = |name: Signal<String>, value: Signal<String>| view! { <div><dt>{name}</dt><dd>{value}</dd></div> };
    let tokens = |name, count| figure(name, tokens_text(count).into());
    view! {
        <dl class="card usage-totals">
            {figure(tr!(spend.cost), Signal::derive(move || cost_text(i18n.get_locale(), &total)))}
            {tokens(tr!(spend.input), total.tokens.input)}
            {tokens(tr!(spend.cache_read), total.tokens.cache_read)}
            {tokens(tr!(spend.cache_write), total.tokens.cache_write)}
            {tokens(tr!(spend.output), total.tokens.output)}
        </dl>
    }
    .into_any()
}

fn most_of(rows: &[UsageRow]) -> u64 {
    rows.iter()
        .map(|it| it.spent.tokens.total())
        .max()
        .unwrap_or(0)
}

fn by_day(days: Vec<UsageRow>) -> AnyView {
    let i18n = use_i18n();
    let most = most_of(&days).max(1);
    let label = |row: Option<&UsageRow>| row.map(|it| day(i18n, &it.name));
    let (first, last) = (label(days.first()), label(days.last()));
    // A finger cannot hover, so a press names a day too.
    let named = RwSignal::new(None::<String>);
    let column = |UsageRow { name, spent }| {
        let (tokens, cost) = (
            tokens_text(spent.tokens.total()),
            cost_text(i18n.get_locale(), &spent),
        );
        let words = format!(
            "{}: {}",
            day(i18n, &name),
            t_string!(i18n, spend.tokens_and_cost, tokens, cost)
        );
        let height = (spent.tokens.total() as f64 / most as f64 * 100.0).ceil();
        let shown = words.clone();
        view! {
            <svg role="img" aria-label=words on:pointerenter=move |_| named.set(Some(shown.clone()))>
                <rect y=format!("{}%", 100.0 - height) width="100%" height=format!("{height}%") />
            </svg>
        }
    };
    let peak = tr!(spend.by_day, tokens = tokens_text(most));
    view! {
        <figure class="card usage-days">
            <figcaption>{move || named.get().unwrap_or_else(|| peak.get())}</figcaption>
            <div class="columns" on:mouseleave=move |_| named.set(None)>{days.into_iter().map(column).collect_view()}</div>
            <p class="help"><span>{first}</span><span>{last}</span></p>
        </figure>
    }
    .into_any()
}

fn table(
    heading: Signal<String>,
    rows: Vec<UsageRow>,
    nameless: Signal<String>,
    action: &dyn Fn(&str) -> Option<AnyView>,
) -> AnyView {
    let i18n = use_i18n();
    let most = most_of(&rows).max(1) as f64;
    let row = |UsageRow { name, spent }| {
        let action = action(&name);
        let name = if name.is_empty() {
            nameless
        } else {
            name.into()
        };
        view! {
            <tr>
                <th scope="row"><span dir="auto">{name}</span>{bar(spent.tokens.total() as f64 / most, false)}</th>
                <td>{tokens_text(spent.tokens.total())}</td>
                <td><span>{move || cost_text(i18n.get_locale(), &spent)}{action}</span></td>
            </tr>
        }
    };
    view! {
        <div class="card">
            <table class="usage-table" aria-label=heading>
                <thead><tr><th scope="col">{heading}</th><th scope="col">{tr!(spend.tokens)}</th><th scope="col">{tr!(spend.cost)}</th></tr></thead>
                <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
            </table>
        </div>
    }
    .into_any()
}
