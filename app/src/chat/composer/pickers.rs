//! The role, agent and project. They are chosen for a new chat, and only the agent can change afterwards.

use berth_model::{
    Access, AgentSetup, AgentStatus, Missing, Project, ProjectState, Role, RoleId, review::Place,
};
use leptos::prelude::*;

use super::{ChipMenu, name_or};
use crate::{
    BotTab, Route, SettingsTab,
    chat::context::{ChatContext, use_chat_context},
    paths::at,
    review::branch_menu,
    shell::use_shell,
    ui::{Icon, MenuItem, Show, dynamic},
    wording::{labelled, tr},
};

pub fn role_menu(roles: Signal<Vec<Role>>) -> (AnyView, Signal<Option<RoleId>>) {
    let picked = use_chat_context().new_role;
    let role = Memo::new(move |_| {
        let id = picked.get()?;
        roles.read().iter().find(|role| role.id == id).cloned()
    });
    let chosen = Signal::derive(move || role.get().map(|role| role.id));
    let standard = tr!(chat.role.standard);
    let words = name_or(role, |it| it.name, standard);
    let item = move |id: Option<RoleId>, name: Signal<String>| {
        view! { <MenuItem checked=move || chosen.get() == id on_select=move || picked.set(id)>{name}</MenuItem> }
    };
    let own = move |role: Role| item(Some(role.id), role.name.into());
    let menu = view! {
        <ChipMenu label=tr!(chat.role.label) words icon=Icon::UserRound class="up role-menu">
            {item(None, standard)}
            {dynamic(move || roles.get().into_iter().map(own).collect_view())}
            <hr />
            {link_item(Icon::Settings, tr!(chat.role.manage), Route::Settings(SettingsTab::Roles))}
        </ChipMenu>
    };
    (menu.into_any(), chosen)
}

pub fn role_label(role: Option<String>) -> AnyView {
    let words = role.map_or_else(|| tr!(chat.role.standard), Signal::from);
    view! {
        <span class="fixed-chip role-menu" title=labelled(tr!(chat.role.label), words)>
            <Icon name=Icon::UserRound />
            <span class="truncate">{words}</span>
        </span>
    }
    .into_any()
}

fn link_item(icon: Icon, words: Signal<String>, route: Route) -> AnyView {
    let shell = use_shell();
    view! { <MenuItem icon on_select=move |()| shell.go(route)>{words}</MenuItem> }.into_any()
}

/// The quiet line under the composer.
pub fn foot() -> AnyView {
    let context = use_chat_context();
    let agent = name_or(context.agent, |it| it.name, tr!(chat.agent.none));
    let project = name_or(context.project, |it| it.name, tr!(chat.project.none));
    let place = Memo::new(move |_| {
        let project = context.project.get()?;
        (project.state == ProjectState::Ready).then(|| Place {
            project: project.id,
            worktree: context.worktree.get_value(),
        })
    });
    let fixed_agent = move || {
        view! {
            <a class="fixed-chip" href=move || at(context.agent_settings()) title=labelled(tr!(chat.agent.label), agent)>
                <Icon name=Icon::Bot />
                <span class="truncate">{agent}</span>
            </a>
        }
    };
    if context.chat.is_none() {
        return view! {
            <Show when=move || context.kind.get().is_none() fallback=fixed_agent>{agent_menu(context, agent)}</Show>
            {project_menu(context, project)}
            {branch_menu(context.bot, place, Some((context.new_worktree, Signal::derive(move || context.choices.read().access != Access::ReadOnly && !context.is_discussion()))))}
        }
        .into_any();
    }
    view! {
        <Show when=move || !context.is_discussion() fallback=fixed_agent>{agent_menu(context, agent)}</Show>
        <a class="fixed-chip" href=at(Route::Bot(context.bot, BotTab::Projects)) title=labelled(tr!(chat.project.label), project)>
            <Icon name=Icon::Folder />
            <span class="truncate">{project}</span>
        </a>
        {branch_menu(context.bot, place, None)}
        <span class="spacer" />
        {crate::chat::usage::ring()}
    }
    .into_any()
}

fn agent_menu(context: ChatContext, words: Signal<String>) -> AnyView {
    let item = move |agent: AgentSetup| {
        let status = agent.status();
        let shell = use_shell();
        let id = StoredValue::new(agent.id);
        let select = move |()| match status {
            AgentStatus::Ready => context.choose_agent(Some(id.get_value())),
            AgentStatus::Disabled | AgentStatus::NeedsSetup(_) => {
                shell.go(context.settings_of(Some(id.get_value())));
            }
        };
        let state = match status {
            AgentStatus::Ready => None,
            AgentStatus::Disabled => Some(tr!(chat.agent.disabled)),
            AgentStatus::NeedsSetup(Missing::Model) => Some(tr!(chat.agent.no_model)),
            AgentStatus::NeedsSetup(_) => Some(tr!(chat.agent.needs_setup)),
        };
        view! {
            <MenuItem checked=move || context.agent_id.get() == Some(id.get_value()) on_select=select>
                {agent.name}
                {state.map(|state| view! { <small>{state}</small> })}
            </MenuItem>
        }
    };
    view! {
        <ChipMenu label=tr!(chat.agent.label) words icon=Icon::Bot>
            <For
                each=move || context.agents.get()
                key=|agent| (agent.id.clone(), agent.enabled, agent.is_ready())
                children=item
            />
            {context.chat.map(|_| {
                let shell = use_shell();
                view! { <hr /><MenuItem icon=Icon::Settings on_select=move |()| shell.go(context.agent_settings())>{tr!(chat.next.agent_settings)}</MenuItem> }
            })}
        </ChipMenu>
    }
    .into_any()
}

fn project_menu(context: ChatContext, words: Signal<String>) -> AnyView {
    let item = move |project: Project| {
        let id = Some(project.id);
        let state = match project.state {
            ProjectState::Ready => None,
            ProjectState::Cloning { .. } => Some(tr!(chat.project.cloning)),
            ProjectState::Failed { .. } => Some(tr!(chat.project.failed)),
        };
        view! {
            <MenuItem checked=move || context.project_id.get() == id on_select=move || context.project_id.set(id)>
                {project.name}
                {state.map(|state| view! { <small>{state}</small> })}
            </MenuItem>
        }
    };
    view! {
        <ChipMenu label=tr!(chat.project.label) words icon=Icon::Folder>
            <For
                each=move || context.projects.get()
                key=|project| (project.id, std::mem::discriminant(&project.state))
                children=item
            />
            <hr />
            {link_item(Icon::Plus, tr!(chat.new.project), Route::Bot(context.bot, BotTab::Projects))}
        </ChipMenu>
    }
    .into_any()
}
