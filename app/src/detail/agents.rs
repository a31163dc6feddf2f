//! The Agents tab: a row for each agent, which opens to its settings.

mod adapter;
mod built_in;
mod custom;
mod device_login;
mod setup_form;
mod test;

use berth_model::{AgentId, AgentSetup, AgentStatus, Missing, Topic};
use futures::future::try_join;
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::Detail;
use crate::{
    api,
    ui::{Badge, Call, Icon, ListSection, Note, Show, Toggle, Tone, Value, effect, part, rows},
    wording::{ProblemNote, tr},
};

/// One agent of one bot.
#[derive(Clone, Copy)]
struct Agent {
    detail: Detail,
    setup: Signal<AgentSetup>,
    /// The names of the models that the built-in agent can use.
    models: Signal<Vec<String>>,
}

impl Agent {
    fn id(self) -> AgentId {
        self.setup.read_untracked().id.clone()
    }

    fn part<T: Value>(self, read: fn(&AgentSetup) -> T) -> Signal<T> {
        part(self.setup, read)
    }
}

pub(super) fn tab(detail: Detail) -> AnyView {
    let fetch = move || try_join(api::agents(detail.bot), api::connected_models());
    let loaded = detail.load(&[Topic::Agents(detail.bot)], fetch);
    loaded.view(move |both| {
        let agents = part(both, |(agents, _)| agents.clone());
        let models = part(both, |(_, models)| {
            models.iter().map(|it| it.name.clone()).collect()
        });
        list(detail, agents, models)
    })
}

fn list(detail: Detail, agents: Signal<Vec<AgentSetup>>, models: Signal<Vec<String>>) -> AnyView {
    let query = use_query_map();
    let linked = Memo::new(move |_| query.read().get("agent").map(AgentId));
    let signing_in = || {
        let mut agents = agents.get_untracked().into_iter();
        Some(agents.find(device_login::is_waiting)?.id)
    };
    let opened = RwSignal::new(linked.get_untracked().or_else(signing_in));
    effect(move || {
        if let Some(agent) = linked.get() {
            opened.set(Some(agent));
        }
    });
    let help = tr!(if detail.managed => agents.help, agents.member_help);
    let form = move || custom::add(detail, opened);
    view! {
        <ListSection title=tr!(agents.title) help add=tr!(agents.add) form may_add=detail.managed>
            <ul class="card">
                {rows(agents, |agent| agent.id.clone(), move |setup| row(Agent { detail, setup, models }, opened))}
            </ul>
        </ListSection>
    }
    .into_any()
}

fn row(agent: Agent, opened: RwSignal<Option<AgentId>>) -> AnyView {
    let call = Call::default();
    let detail = agent.detail;
    let name = agent.part(|setup| setup.name.clone());
    let status = agent.part(AgentSetup::status);
    let summary = match agent.id().is_built_in() {
        true => built_in::summary(agent.models),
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
    // A row that was open stays in the page, so that what was typed in it is kept.
    let was_open = Memo::new(move |was: Option<&bool>| is_open.get() || was == Some(&true));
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
                    <Icon name=Icon::ChevronRight class="disclosure" />
                    <span class="row-text">
                        <span class="row-title">{name}</span>
                        <span class="help">{summary}</span>
                    </span>
                    {move || badge(status.get())}
                </button>
                {detail.managed.then(|| view! { <Toggle label=name checked=agent.part(|setup| setup.enabled) on_change=switch /> })}
            </div>
            <div class="row-notes"><ProblemNote problem=call.problem /></div>
            <div hidden=move || !is_open.get()><Show when=was_open>{panel(agent)}</Show></div>
        </li>
    }
    .into_any()
}

fn badge(status: AgentStatus) -> AnyView {
    let (tone, text) = match status {
        AgentStatus::Disabled => (Tone::Neutral, tr!(agents.disabled)),
        AgentStatus::NeedsSetup(_) => (Tone::Warning, tr!(agents.needs_setup)),
        AgentStatus::Ready => {
            let ready = tr!(agents.ready);
            return view! { <span class="ready-dot" title=ready><span class="visually-hidden">{ready}</span></span> }.into_any();
        }
    };
    view! { <Badge tone text /> }.into_any()
}

fn panel(agent: Agent) -> AnyView {
    if agent.id().is_built_in() {
        return built_in::panel(agent.models);
    }
    let rejected = agent.part(|setup| setup.missing() == Some(Missing::AcceptedCredential));
    let settings = match agent.setup.get_untracked().custom {
        Some(custom) => custom::edit(agent, custom),
        None => (setup_form::form(agent), adapter::pin(agent)).into_any(),
    };
    view! {
        <div class="row-panel">
            <Show when=rejected>
                <Note tone=Tone::Warning>{tr!(agents.rejected)}</Note>
            </Show>
            {adapter::trouble(agent)}
            {settings}
        </div>
    }
    .into_any()
}
