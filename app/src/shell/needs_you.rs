//! The approvals and questions that wait, across bots.

use berth_model::{Topic, Waiting};
use futures::future::try_join;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use super::{PageHeader, PushSetting};
use crate::{
    Route,
    api::{self, ApiError},
    chat::Approvals,
    live::Loaded,
    paths::at,
    ui::{Empty, Icon, Show, rows},
    wording::tr,
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Item {
    waiting: Waiting,
    managed: bool,
}

#[component]
pub fn NeedsYouPage() -> impl IntoView {
    let loaded = Loaded::new(load).follow(Topic::Waiting).follow(Topic::Bots);
    let content = loaded.view(|items| {
        let nothing = || {
            view! { <Empty icon=Icon::Inbox title=tr!(shell.waiting.none) help=tr!(shell.waiting.none_help) /> }
        };
        view! {
            <Show when=move || !items.read().is_empty() fallback=nothing>
                <ul class="waiting-list" aria-label=tr!(shell.waiting.title)>
                    {rows(items, |item| item.waiting.chat.id, row)}
                </ul>
            </Show>
        }
        .into_any()
    });
    view! {
        <PageHeader title=tr!(shell.waiting.title) />
        <div class="page">{content}<div class="card"><PushSetting /></div></div>
    }
}

async fn load() -> Result<Vec<Item>, ApiError> {
    let (waiting, bots) = try_join(api::needs_you(), api::bots()).await?;
    let item = |waiting: Waiting| Item {
        managed: (bots.iter()).any(|bot| bot.id == waiting.chat.bot && bot.managed),
        waiting,
    };
    Ok(waiting.into_iter().map(item).collect())
}

fn row(item: Signal<Item>) -> impl IntoView {
    let chat = item.read_untracked().waiting.chat.id;
    let title = move || item.read().waiting.chat.title.clone();
    let approvals = Memo::new(move |_| item.read().waiting.approvals.clone());
    view! {
        <li aria-label=title>
            <a href=at(Route::Chat(chat))>
                <strong class="truncate">{title}</strong>
                <span class="muted truncate">{move || item.read().waiting.bot_name.clone()}</span>
                <Icon name=Icon::ArrowRight />
            </a>
            <Approvals chat approvals managed=Signal::derive(move || item.read().managed) />
        </li>
    }
}
