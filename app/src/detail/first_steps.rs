//! Leads from a new bot to its first chat.

use berth_model::{AgentSetup, ProjectState, Topic};
use futures::future::try_join3;
use leptos::prelude::*;

use super::Detail;
use crate::{
    BotTab, Route, api,
    paths::at,
    ui::{Icon, Show},
    wording::tr,
};

pub(super) fn view(detail: Detail) -> AnyView {
    let bot = detail.bot;
    let topics = [Topic::Agents(bot), Topic::Projects(bot)];
    let done = detail.load(&topics, move || async move {
        let chats = api::chats(bot, None, 1);
        let (agents, projects, chats) =
            try_join3(api::agents(bot), api::projects(bot), chats).await?;
        Ok([
            agents.iter().any(AgentSetup::is_ready),
            projects.iter().any(|it| it.state == ProjectState::Ready),
            !chats.is_empty(),
        ])
    });
    let steps = [
        (Route::Bot(bot, BotTab::Agents), tr!(bot.steps.agent)),
        (Route::Bot(bot, BotTab::Projects), tr!(bot.steps.project)),
        (Route::NewChat(bot), tr!(bot.steps.chat)),
    ];
    let step = move |(index, (route, label)): (usize, (Route, Signal<String>))| {
        let is_next =
            move || (done.get()?.iter().position(|done| !done) == Some(index)).then_some("step");
        let number = move || view! { <span aria-hidden="true">{index + 1}</span> };
        view! {
            <a href=at(route) aria-current=is_next>
                <Show when=move || done.get().is_some_and(|done| done[index]) fallback=number>
                    <span role="img" aria-label=tr!(shell.status.done)><Icon name=Icon::Check /></span>
                </Show>
                {label}
            </a>
        }
    };
    // The tab below shows the loading and failed states.
    done.after_first_reply(move || {
        view! {
            <Show when=move || done.get().is_some_and(|[.., has_chats]| !has_chats)>
                <nav class="first-steps" aria-label=tr!(bot.steps.title)>
                    {steps.into_iter().enumerate().map(step).collect_view()}
                </nav>
            </Show>
        }
        .into_any()
    })
}
