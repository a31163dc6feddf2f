//! A turn that waits for an outage or a limit to pass, and the ways to go on sooner.

use std::time::Duration;

use berth_model::{AgentSetup, ModelOption, Stop, StopReason, Timestamp};
use leptos::prelude::*;

use crate::{
    api,
    chat::{context::use_chat_context, text_node::TextNode},
    i18n::{t_string, use_i18n},
    settings::moment::{moment, ticking_now},
    ui::{Button, Icon, Menu, MenuItem, Show, dynamic},
    wording::tr,
};

/// A longer wait is told by its end.
const COUNTED_SECONDS: i64 = 120;

pub fn waiting(cause: Stop, until: Timestamp) -> AnyView {
    let (context, i18n) = (use_chat_context(), use_i18n());
    let service = move || {
        let named = context.agent.get().and_then(|agent| agent.service);
        named.unwrap_or_else(|| t_string!(i18n, chat.wait.service).to_owned())
    };
    let why = move || match cause.reason {
        StopReason::RateLimit => t_string!(i18n, chat.wait.limit, service = service()),
        StopReason::Network => t_string!(i18n, chat.wait.network, service = service()),
        _ => t_string!(i18n, chat.wait.overloaded, service = service()),
    };
    let (now, time) = (
        ticking_now(Duration::from_millis(500)),
        moment(until.into()),
    );
    let when = move || match (until - now.get() + 999) / 1000 {
        _ if now.get() == 0 => String::new(),
        ..=0 => t_string!(i18n, chat.wait.now).to_owned(),
        seconds @ ..COUNTED_SECONDS => t_string!(i18n, chat.wait.in_seconds, seconds),
        seconds @ ..=600 => t_string!(i18n, chat.wait.in_minutes, minutes = (seconds + 59) / 60),
        _ => t_string!(i18n, chat.wait.at, time = time.get()),
    };
    let retry = move || {
        context
            .chat
            .into_iter()
            .for_each(|chat| context.request(api::retry_now(chat)))
    };
    let detail = (!cause.detail.is_empty())
        .then(|| view! { <pre class="note-detail"><code>{TextNode(cause.detail)}</code></pre> });
    view! {
        <div class="note waiting" role="group" aria-label=tr!(shell.status.waiting)>
            <Icon name=Icon::Clock />
            <div>
                // The countdown would be read out every second.
                <p><span role="status">{why}</span>{when}</p>
                {detail}
                <div class="actions">
                    <Button label=tr!(chat.wait.retry) on_press=retry />
                    {continue_with()}
                    <Button label=tr!(chat.wait.stop) on_press=move || context.draft.stop() />
                </div>
            </div>
        </div>
    }
    .into_any()
}

fn continue_with() -> AnyView {
    let context = use_chat_context();
    let agents = Memo::new(move |_| {
        let mut agents = context.agents.get();
        agents.retain(|it| {
            it.is_ready()
                && context.agent_id.get().as_ref() != Some(&it.id)
                && !context.is_discussion()
        });
        agents
    });
    let models = Memo::new(move |_| {
        let (mut models, current) = (context.catalog.get().models, context.model.get());
        models.retain(|it| current.as_ref().is_none_or(|current| current.id != it.id));
        models
    });
    let agent = move |AgentSetup { id, name, .. }| {
        view! { <MenuItem icon=Icon::Bot on_select=move || context.choose_agent(Some(id.clone()))>{name}</MenuItem> }
    };
    let model = move |ModelOption { id, name, .. }| {
        view! { <MenuItem icon=Icon::Cpu on_select=move || context.choose_model(id.clone())>{name}</MenuItem> }
    };
    let label = tr!(chat.wait.continue_with);
    view! {
        <Show when=move || !(agents.read().is_empty() && models.read().is_empty())>
            <Menu label class="up" button_class="button" trigger=move || view! { {label}<Icon name=Icon::ChevronDown /> }>
                {dynamic(move || agents.get().into_iter().map(agent).collect_view())}
                {dynamic(move || models.get().into_iter().map(model).collect_view())}
            </Menu>
        </Show>
    }
    .into_any()
}
