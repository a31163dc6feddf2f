//! Search in a bot's chats.

use berth_model::{BotId, Passage, Problem, SearchHit};
use gloo_timers::future::TimeoutFuture;
use leptos::{ev, prelude::*, task::spawn_local_scoped_with_cancellation};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    api,
    paths::at,
    ui::{Icon, TextInput, dynamic, effect, removable},
    wording::{ProblemNote, tr},
};

/// A search reads every message, so it waits for a pause in the typing.
const PAUSE_MS: u32 = 150;

/// `None` until the first reply, and for an empty query.
pub type Found = RwSignal<Option<Result<Vec<SearchHit>, Problem>>>;

pub fn search_for(bot: Signal<Option<BotId>>, query: RwSignal<String>) -> Found {
    let found = Found::default();
    // Running again cancels the search before.
    effect(move || match (bot.get(), query.get()) {
        (Some(bot), query) if !query.trim().is_empty() => {
            spawn_local_scoped_with_cancellation(async move {
                TimeoutFuture::new(PAUSE_MS).await;
                let hits = api::search(bot, query).await;
                found.set(Some(hits.map_err(|error| error.0)));
            });
        }
        _ => found.set(None),
    });
    found
}

/// The chat's page, opened at the match.
pub fn address_of(hit: &SearchHit) -> String {
    let chat = hit.chat.id;
    match &hit.passage {
        Some(Passage { entry, found, .. }) => {
            let found = utf8_percent_encode(found, NON_ALPHANUMERIC);
            format!("/chats/{chat}?at={entry}&mark={found}")
        }
        None => format!("/chats/{chat}"),
    }
}

pub fn passage(passage: Passage) -> AnyView {
    view! { <small class="passage" dir="auto">{passage.before}<mark>{passage.found}</mark>{passage.after}</small> }
        .into_any()
}

pub fn search_field(query: RwSignal<String>) -> AnyView {
    let press_key = move |event: ev::KeyboardEvent| {
        if event.key() == "Escape" && !query.read_untracked().is_empty() {
            query.set(String::new());
            event.stop_propagation();
        }
    };
    let label = tr!(shell.search.label);
    view! {
        <div class="chat-search" role="search" on:keydown=press_key>
            <Icon name="search" />
            <TextInput kind="search" value=query label placeholder=label />
        </div>
    }
    .into_any()
}

pub fn search_results(found: Found) -> AnyView {
    let remark = |words| view! { <p class="help" role="status">{words}</p> }.into_any();
    let content = move || {
        let found = found.get();
        removable(|| match found {
            None => remark(tr!(shell.search.searching)),
            Some(Err(problem)) => view! { <ProblemNote problem=Some(problem) /> }.into_any(),
            Some(Ok(hits)) if hits.is_empty() => remark(tr!(shell.search.nothing)),
            Some(Ok(hits)) => {
                let links: Vec<_> = hits.into_iter().map(link).collect();
                view! { <ul aria-label=tr!(shell.search.results)>{links}</ul> }.into_any()
            }
        })
    };
    view! { <div class="chat-links hits">{dynamic(content)}</div> }.into_any()
}

fn link(hit: SearchHit) -> AnyView {
    let href = at(address_of(&hit));
    let archived = (hit.chat.archived).then(|| view! { <small>{tr!(shell.kind.archived)}</small> });
    view! {
        <li>
            <a class="nav-link" href=href>
                <span class="truncate">{hit.chat.title}</span>
                {archived}
                {hit.passage.map(passage)}
            </a>
        </li>
    }
    .into_any()
}
