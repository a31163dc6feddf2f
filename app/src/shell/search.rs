//! Search in a bot's chats.

use berth_model::{BotId, Passage, Problem, SearchHit};
use gloo_timers::future::TimeoutFuture;
use leptos::{ev, prelude::*};

use crate::{
    Route,
    api::{self, ApiError},
    live::Loaded,
    paths::at,
    ui::{Icon, TextInput, keyed},
    wording::{ProblemNote, tr},
};

/// A search reads every message, so it waits for a pause in the typing.
const PAUSE_MS: u32 = 150;

pub fn search_for(bot: Signal<Option<BotId>>, query: RwSignal<String>) -> Loaded<Vec<SearchHit>> {
    Loaded::in_browser(move || search(bot.get(), query.get()))
}

async fn search(bot: Option<BotId>, query: String) -> Result<Vec<SearchHit>, ApiError> {
    let Some(bot) = bot.filter(|_| !query.trim().is_empty()) else {
        return Ok(Vec::new());
    };
    TimeoutFuture::new(PAUSE_MS).await;
    api::search(bot, query).await
}

/// The chat's page, opened at the match.
pub fn address_of(hit: &SearchHit) -> String {
    let chat = Route::Chat(hit.chat.id);
    match &hit.passage {
        Some(Passage { entry, found, .. }) => {
            chat.with_query(&[("at", &entry.to_string()), ("mark", found)])
        }
        None => chat.to_string(),
    }
}

pub fn passage(passage: Passage) -> impl IntoView {
    view! { <small class="passage" dir="auto">{passage.before}<mark>{passage.found}</mark>{passage.after}</small> }
}

pub fn search_field(query: RwSignal<String>) -> impl IntoView {
    let press_key = move |event: ev::KeyboardEvent| {
        if event.key() == "Escape" && !query.read_untracked().is_empty() {
            query.set(String::new());
            event.stop_propagation();
        }
    };
    let label = tr!(shell.search.label);
    view! {
        <div class="chat-search" role="search" on:keydown=press_key>
            <Icon name=Icon::Search />
            <TextInput kind="search" value=query label placeholder=label />
        </div>
    }
}

pub fn search_results(bot: BotId, query: RwSignal<String>) -> AnyView {
    let found = search_for(Some(bot).into(), query);
    let remark = |words| view! { <p class="help" role="status">{words}</p> }.into_any();
    let content = move |reply: (Option<Vec<SearchHit>>, Option<Problem>)| match reply {
        (_, Some(problem)) => view! { <ProblemNote problem=Some(problem) /> }.into_any(),
        (None, _) => remark(tr!(shell.search.searching)),
        (Some(hits), _) if hits.is_empty() => remark(tr!(shell.search.nothing)),
        (Some(hits), _) => {
            let links: Vec<_> = hits.into_iter().map(link).collect();
            view! { <ul aria-label=tr!(shell.search.results)>{links}</ul> }.into_any()
        }
    };
    view! { <div class="chat-links hits">{keyed(move || Some((found.get(), found.problem())), content)}</div> }.into_any()
}

fn link(hit: SearchHit) -> impl IntoView {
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
}
