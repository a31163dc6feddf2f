//! The menu of access modes. It shows the mode in force, never one that was only asked for.

use berth_model::Access;
use leptos::prelude::*;

use super::ChipMenu;
use crate::{
    chat::context::use_chat_context,
    i18n::{t_string, use_i18n},
    ui::{Icon, MenuItem, maybe},
    wording::{I18n, tr},
};

pub fn access_menu() -> AnyView {
    let context = use_chat_context();
    let i18n = use_i18n();
    let access = Memo::new(move |_| context.choices.read().access);
    let words = Signal::derive(move || name(i18n, access.get()).to_owned());
    let offered = Memo::new(move |_| {
        let catalog = context.catalog.read();
        // An agent that has not run yet has not said what it can do.
        let plans = catalog.can_plan || catalog.models.is_empty() || access.get() == Access::Plan;
        let is_offered = |mode: &Access| *mode != Access::Plan || plans;
        Vec::from_iter(Access::ALL.into_iter().filter(is_offered))
    });
    let restarts = move |mode: Access| {
        let defers = context.agent.get().is_some_and(|it| it.defers_modes);
        context.state.read().restarts_for(mode, defers)
    };
    let hint = move || {
        let modes = offered.get().into_iter().filter(|mode| restarts(*mode));
        let names: Vec<_> = modes.map(|mode| name(i18n, mode)).collect();
        let words = match names[..] {
            [] => return None,
            [mode] => t_string!(i18n, chat.access.restarts_to, mode),
            _ => t_string!(i18n, chat.access.restarts_now).to_owned(),
        };
        Some(
            view! { <p class="menu-remark ruled"><Icon name=Icon::RotateCw /><span>{words}</span></p> },
        )
    };
    let item = move |mode: Access| {
        let checked = move || access.get() == mode;
        view! {
            <MenuItem icon=icon(mode) checked on_select=move || context.choose_access(mode)>
                {move || name(i18n, mode)}
                <small>{help(mode)}</small>
            </MenuItem>
        }
    };
    let icon = move || icon(access.get());
    view! {
        <ChipMenu label=tr!(chat.access.label) words icon class="up access-menu" open=context.menus.access>
            <For each=move || offered.get() key=|mode| *mode children=item />
            {maybe(hint)}
        </ChipMenu>
    }
    .into_any()
}

fn name(i18n: I18n, access: Access) -> &'static str {
    match access {
        Access::Ask => t_string!(i18n, chat.access.ask),
        Access::AutoEdits => t_string!(i18n, chat.access.auto_edits),
        Access::NoApprovals => t_string!(i18n, chat.access.no_approvals),
        Access::ReadOnly => t_string!(i18n, chat.access.read_only),
        Access::Plan => t_string!(i18n, chat.plan),
    }
}

fn help(access: Access) -> Signal<String> {
    match access {
        Access::Ask => tr!(chat.access.ask_help),
        Access::AutoEdits => tr!(chat.access.auto_edits_help),
        Access::NoApprovals => tr!(chat.access.no_approvals_help),
        Access::ReadOnly => tr!(chat.access.read_only_help),
        Access::Plan => tr!(chat.access.plan_help),
    }
}

fn icon(access: Access) -> Icon {
    match access {
        Access::Ask => Icon::Hand,
        Access::AutoEdits => Icon::FilePen,
        Access::NoApprovals => Icon::ShieldOff,
        Access::ReadOnly => Icon::Eye,
        Access::Plan => Icon::ListTodo,
    }
}
