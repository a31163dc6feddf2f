//! The menus for the model and for how much it reasons.

use berth_model::{AgentSetup, Choice, ModelOption};
use leptos::{ev, html, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::chip;
use crate::{
    chat::context::{ChatContext, use_chat_context},
    shell::is_mac,
    ui::{Call, Icon, Menu, MenuItem, Show, dynamic, effect, maybe},
    wording::{ProblemNote, labelled, tr},
};

pub fn model_menu() -> AnyView {
    let context = use_chat_context();
    let auto = tr!(chat.model.auto);
    let words = Signal::derive(move || match context.model.get() {
        Some(model) => model.name,
        None => context.choices.get().model.unwrap_or_else(|| auto.get()),
    });
    let refresh = Call::default();
    effect(move || {
        let is_ready = context
            .agent
            .read_untracked()
            .as_ref()
            .is_some_and(AgentSetup::is_ready);
        if context.menus.model.get()
            && is_ready
            && context.catalog.read_untracked().models.is_empty()
        {
            refresh.run(context.refresh_catalog());
        }
    });
    view! {
        <Menu
            label=labelled(tr!(chat.model.label), words)
            class="up model-menu"
            button_class="button ghost chip"
            open=context.menus.model
            trigger=move || chip(None, words)
        >
            {model_list(context, refresh)}
        </Menu>
    }
    .into_any()
}

fn model_list(context: ChatContext, refresh: Call) -> AnyView {
    let levels_open = RwSignal::new(false);
    let item = move |model: ModelOption| {
        let id = StoredValue::new(model.id.clone());
        let cost = model.cost_label();
        let is_current = move || {
            context
                .model
                .get()
                .is_some_and(|it| it.id == *id.read_value())
        };
        view! {
            <MenuItem checked=Signal::derive(is_current) on_select=move |()| context.choose_model(id.get_value())>
                {model.name}
                {cost.map(|cost| view! { " "<span class="cost">{cost}</span> })}
                {(!model.description.is_empty()).then(|| view! { <small>{model.description}</small> })}
            </MenuItem>
        }
    };
    let loading = tr!(chat.model.loading);
    let none = tr!(chat.model.none);
    let empty = move || {
        let words = if refresh.pending.get() { loading } else { none };
        let shown =
            context.catalog.read().models.is_empty() && refresh.problem.with(Option::is_none);
        shown.then(|| view! { <p class="menu-remark" role="status">{words}</p> })
    };
    let reasons = reasons(context);
    view! {
        <div
            class="model-list"
            role="group"
            on:mouseenter=move |_| levels_open.set(false)
            on:focusin=move |_| levels_open.set(false)
        >
            <For
                each=move || context.catalog.get().models
                key=|model| (model.id.clone(), model.name.clone(), model.cost_label())
                children=item
            />
        </div>
        {dynamic(empty)}
        <ProblemNote problem=refresh.problem />
        {maybe(move || reasons.get().then(|| reasoning_item(context, levels_open)))}
    }
    .into_any()
}

/// The row of the model menu that opens the levels when it is hovered, tapped or keyed to.
fn reasoning_item(context: ChatContext, open: RwSignal<bool>) -> AnyView {
    let row = NodeRef::<html::Button>::new();
    let levels = NodeRef::<html::Div>::new();
    let is_open = Memo::new(move |_| open.get());
    let enter_levels = move || {
        let levels = levels.get_untracked()?;
        let find = |selector| levels.query_selector(selector).ok().flatten();
        let level = find("[aria-checked=true]").or_else(|| find("button"))?;
        level.unchecked_into::<HtmlElement>().focus().ok()
    };
    let press_key = move |event: ev::KeyboardEvent| match event.key().as_str() {
        "ArrowRight" => _ = enter_levels(),
        "ArrowLeft" => _ = row.get_untracked().map(|row| row.focus()),
        _ => {}
    };
    let label = tr!(chat.effort.label);
    view! {
        <hr />
        <div class="submenu" role="none" on:keydown=press_key>
            <button
                type="button"
                class="menu-item"
                role="menuitem"
                tabindex="-1"
                aria-haspopup="menu"
                aria-expanded=move || open.get().to_string()
                node_ref=row
                on:mouseenter=move |_| open.set(true)
                on:focus=move |_| open.set(true)
                on:click=move |_| {
                    open.set(true);
                    enter_levels();
                }
            >
                <Icon name=Icon::Brain />
                <span class="menu-text">{label}</span>
                <span class="muted">{effort_name(context)}</span>
                <Icon name=Icon::ChevronRight />
            </button>
            <Show when=is_open>
                <div class="menu-list" role="menu" aria-label=label node_ref=levels>{effort_items(context)}</div>
            </Show>
        </div>
    }
    .into_any()
}

pub fn effort_menu() -> AnyView {
    let context = use_chat_context();
    effect(move || {
        let keys = window_event_listener(ev::keydown, move |event| step_by_key(context, &event));
        on_cleanup(move || keys.remove());
    });
    let words = effort_name(context);
    let reasons = reasons(context);
    view! {
        <Show when=reasons>
            <Menu
                label=labelled(tr!(chat.effort.label), words)
                class="up effort-menu"
                button_class="button ghost chip"
                open=context.menus.effort
                trigger=move || chip(Some(Icon::Brain), words)
            >
                {effort_items(context)}
            </Menu>
        </Show>
    }
    .into_any()
}

pub fn reasons(context: ChatContext) -> Memo<bool> {
    Memo::new(move |_| context.model.get().is_some_and(|it| !it.efforts.is_empty()))
}

fn effort_name(context: ChatContext) -> Signal<String> {
    let choose = tr!(chat.effort.choose);
    Signal::derive(move || {
        context
            .effort
            .get()
            .map_or_else(|| choose.get(), |it| it.name)
    })
}

fn effort_items(context: ChatContext) -> AnyView {
    let item = move |level: Choice| {
        let id = StoredValue::new(level.id);
        let is_current = move || {
            context
                .effort
                .get()
                .is_some_and(|it| it.id == *id.read_value())
        };
        view! {
            <MenuItem checked=Signal::derive(is_current) on_select=move |()| context.choose_effort(id.get_value())>
                {level.name}
                {(!level.description.is_empty()).then(|| view! { <small>{level.description}</small> })}
            </MenuItem>
        }
    };
    let levels = move || context.model.get().map(|it| it.efforts).unwrap_or_default();
    // A menu opens in the browser only.
    let keys = if is_mac() {
        "⌘⌥↑ / ⌘⌥↓"
    } else {
        "Ctrl+Alt+↑ / ↓"
    };
    view! {
        <For each=levels key=|level| level.id.clone() children=item />
        <p class="menu-remark ruled shortcut">{keys}</p>
    }
    .into_any()
}

fn step_by_key(context: ChatContext, event: &ev::KeyboardEvent) {
    let up = match event.code().as_str() {
        _ if !event.alt_key() || !(event.ctrl_key() || event.meta_key()) => return,
        "ArrowUp" => true,
        "ArrowDown" => false,
        _ => return,
    };
    let Some(model) = context
        .model
        .get_untracked()
        .filter(|it| !it.efforts.is_empty())
    else {
        return;
    };
    event.prevent_default();
    let shown = context.effort.get_untracked().map(|level| level.id);
    match context.draft.effort_on_its_way().or(shown) {
        Some(from) => {
            if let Some(level) = model.step_effort(&from, up) {
                context.choose_effort(level.id.clone());
            }
        }
        None => context.menus.effort.set(true),
    }
}
