//! The Agents tab: a row for each agent, which opens to its settings.

mod adapter;
mod built_in;
mod custom;
mod device_login;
mod setup_form;
mod test;

use berth_model::{AgentId, AgentSetup, AgentStatus, Missing};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::Detail;
use crate::{
    api,
    settings::controls::opener,
    ui::{Call, Dialog, Icon, Note, Section, Show, Toggle, effect, maybe, removable, rows},
    wording::{ProblemNote, tr},
};

/// One agent of one bot.
#[derive(Clone, Copy)]
struct Agent {
    detail: Detail,
    setup: Signal<AgentSetup>,
}

impl Agent {
    fn id(self) -> AgentId {
        self.setup.read_untracked().id.clone()
    }

    fn part<T: PartialEq + Send + Sync + 'static>(self, part: fn(&AgentSetup) -> T) -> Signal<T> {
        Memo::new(move |_| self.setup.with(part)).into()
    }
}

pub(super) fn tab(detail: Detail) -> AnyView {
    let query = use_query_map();
    let linked = Memo::new(move |_| query.read().get("agent").map(AgentId));
    let agents = detail.part(|overview| overview.agents.clone());
    let signing_in = || {
        Some(
            agents
                .get_untracked()
                .into_iter()
                .find(device_login::is_waiting)?
                .id,
        )
    };
    let opened = RwSignal::new(linked.get_untracked().or_else(signing_in));
    effect(move || {
        if let Some(agent) = linked.get() {
            opened.set(Some(agent));
        }
    });
    let adding = RwSignal::new(false);
    let add = move || {
        detail
            .managed
            .then(|| opener("button", "plus", tr!(agents.add), adding))
    };
    let help = if detail.managed {
        tr!(agents.help)
    } else {
        tr!(agents.member_help)
    };
    let added = Callback::new(move |agent| {
        adding.set(false);
        opened.set(Some(agent));
    });
    view! {
        <Section title=tr!(agents.title) help action=add>
            <ul class="card">
                {rows(agents, |agent| agent.id.clone(), move |setup| row(Agent { detail, setup }, opened))}
            </ul>
        </Section>
        <Dialog open=adding title=tr!(agents.add)>{custom::add(detail, added)}</Dialog>
    }
    .into_any()
}

fn row(agent: Agent, opened: RwSignal<Option<AgentId>>) -> AnyView {
    let (call, detail) = (Call::default(), agent.detail);
    let name = agent.part(|setup| setup.name.clone());
    let status = agent.part(AgentSetup::status);
    let summary = match agent.id().is_built_in() {
        true => built_in::summary(detail),
        false => adapter::summary(agent),
    };
    // A member may still connect a model of their own.
    if !detail.managed && !agent.id().is_built_in() {
        return view! {
            <li class="row fixed-agent" aria-label=name><span class="row-title row-text">{name}</span>{move || badge(status.get())}</li>
        }
        .into_any();
    }
    let is_open = Memo::new(move |_| opened.get() == Some(agent.id()));
    let switch = move |enabled| {
        if enabled && agent.setup.read_untracked().missing().is_some() {
            opened.set(Some(agent.id()));
        }
        detail.change(call, api::enable_agent(detail.bot, agent.id(), enabled));
    };
    view! {
        <li class="agent" aria-label=name>
            <div class="row">
                <button
                    type="button"
                    class="row-main"
                    aria-expanded=move || is_open.get().to_string()
                    on:click=move |_| opened.set((!is_open.get_untracked()).then(|| agent.id()))
                >
                    <Icon name="chevron-right" class="disclosure" />
                    <span class="row-text">
                        <span class="row-title">{name}</span>
                        <span class="help">{summary}</span>
                    </span>
                    {move || badge(status.get())}
                </button>
                {detail.managed.then(|| view! { <Toggle label=name checked=agent.part(|setup| setup.enabled) on_change=switch /> })}
            </div>
            <div class="row-notes"><ProblemNote problem=call.problem /></div>
            {maybe(move || is_open.get().then(|| removable(|| panel(agent))))}
        </li>
    }
    .into_any()
}

fn badge(status: AgentStatus) -> AnyView {
    let (class, text) = match status {
        AgentStatus::Disabled => ("badge", tr!(agents.disabled)),
        AgentStatus::NeedsSetup(_) => ("badge warning", tr!(agents.needs_setup)),
        AgentStatus::Ready => {
            let ready = tr!(agents.ready);
            return view! { <span class="ready-dot" title=ready><span class="visually-hidden">{ready}</span></span> }.into_any();
        }
    };
    view! { <span class=class>{text}</span> }.into_any()
}

fn panel(agent: Agent) -> AnyView {
    if agent.id().is_built_in() {
        return built_in::panel(agent.detail);
    }
    let rejected = agent.part(|setup| setup.missing() == Some(Missing::AcceptedCredential));
    let settings = match agent.setup.get_untracked().custom {
        Some(custom) => custom::edit(agent, custom),
        None => (setup_form::form(agent), adapter::pin(agent)).into_any(),
    };
    view! {
        <div class="row-panel">
            <Show when=move || rejected.get()>
                <Note tone="warning">{tr!(agents.rejected)}</Note>
            </Show>
            {adapter::trouble(agent)}
            {settings}
        </div>
    }
    .into_any()
}
