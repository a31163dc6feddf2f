//! The menus for the model and for how much it reasons.

use berth_model::{AgentSetup, Choice, ModelOption};
use leptos::{ev, html, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::chip;
use crate::{
    chat::task::{Task, use_task},
    shell::is_mac,
    ui::{Call, For, Icon, Menu, MenuItem, Show, dynamic, effect, maybe},
    wording::{ProblemNote, labelled, tr},
};

pub fn model_menu() -> AnyView {
    let task = use_task();
    let auto = tr!(chat.model.auto);
    let words = Signal::derive(move || match task.model.get() {
        Some(model) => model.name,
        None => task.choices.get().model.unwrap_or_else(|| auto.get()),
    });
    let refresh = Call::default();
    effect(move || {
        let is_ready = task
            .agent
            .read_untracked()
            .as_ref()
            .is_some_and(AgentSetup::is_ready);
        if task.menus.model.get() && is_ready && task.catalog.read_untracked().models.is_empty() {
            refresh.run(task.refresh_catalog());
        }
    });
    view! {
        <Menu
            label=labelled(tr!(chat.model.label), words)
            class="up model-menu"
            button_class="button ghost chip"
            open=task.menus.model
            trigger=move || chip(None, words)
        >
            {model_list(task, refresh)}
        </Menu>
    }
    .into_any()
}

fn model_list(task: Task, refresh: Call) -> AnyView {
    let levels_open = RwSignal::new(false);
    let item = move |model: ModelOption| {
        let (id, cost) = (StoredValue::new(model.id.clone()), model.cost_label());
        let is_current = move || task.model.get().is_some_and(|it| it.id == *id.read_value());
        view! {
            <MenuItem checked=Signal::derive(is_current) on_select=move |()| task.choose_model(id.get_value())>
                {model.name}
                {cost.map(|cost| view! { " "<span class="cost">{cost}</span> })}
                {(!model.description.is_empty()).then(|| view! { <small>{model.description}</small> })}
            </MenuItem>
        }
    };
    let (loading, none) = (tr!(chat.model.loading), tr!(chat.model.none));
    let empty = move || {
        let words = if refresh.pending.get() { loading } else { none };
        let shown = task.catalog.read().models.is_empty() && refresh.problem.with(Option::is_none);
        shown.then(|| view! { <p class="menu-remark" role="status">{words}</p> })
    };
    let reasons = reasons(task);
    view! {
        <div
            class="model-list"
            role="group"
            on:mouseenter=move |_| levels_open.set(false)
            on:focusin=move |_| levels_open.set(false)
        >
            <For
                each=move || task.catalog.get().models
                key=|model| (model.id.clone(), model.name.clone(), model.cost_label())
                children=item
            />
        </div>
        {dynamic(empty)}
        <ProblemNote problem=refresh.problem />
        {maybe(move || reasons.get().then(|| reasoning_item(task, levels_open)))}
    }
    .into_any()
}

/// The row of the model menu that opens the levels when it is hovered, tapped or keyed to.
fn reasoning_item(task: Task, open: RwSignal<bool>) -> AnyView {
    let (row, levels) = (NodeRef::<html::Button>::new(), NodeRef::<html::Div>::new());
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
                <Icon name="brain" />
                <span class="menu-text">{label}</span>
                <span class="muted">{effort_name(task)}</span>
                <Icon name="chevron-right" />
            </button>
            <Show when=move || is_open.get()>
                <div class="menu-list" role="menu" aria-label=label node_ref=levels>{effort_items(task)}</div>
            </Show>
        </div>
    }
    .into_any()
}

pub fn effort_menu() -> AnyView {
    let task = use_task();
    effect(move || {
        let keys = window_event_listener(ev::keydown, move |event| step_by_key(task, &event));
        on_cleanup(move || keys.remove());
    });
    let (words, reasons) = (effort_name(task), reasons(task));
    view! {
        <Show when=move || reasons.get()>
            <Menu
                label=labelled(tr!(chat.effort.label), words)
                class="up effort-menu"
                button_class="button ghost chip"
                open=task.menus.effort
                trigger=move || chip(Some("brain"), words)
            >
                {effort_items(task)}
            </Menu>
        </Show>
    }
    .into_any()
}

pub fn reasons(task: Task) -> Memo<bool> {
    Memo::new(move |_| task.model.get().is_some_and(|it| !it.efforts.is_empty()))
}

fn effort_name(task: Task) -> Signal<String> {
    let choose = tr!(chat.effort.choose);
    Signal::derive(move || task.effort.get().map_or_else(|| choose.get(), |it| it.name))
}

fn effort_items(task: Task) -> AnyView {
    let item = move |level: Choice| {
        let id = StoredValue::new(level.id);
        let is_current = move || {
            task.effort
                .get()
                .is_some_and(|it| it.id == *id.read_value())
        };
        view! {
            <MenuItem checked=Signal::derive(is_current) on_select=move |()| task.choose_effort(id.get_value())>
                {level.name}
                {(!level.description.is_empty()).then(|| view! { <small>{level.description}</small> })}
            </MenuItem>
        }
    };
    let levels = move || task.model.get().map(|it| it.efforts).unwrap_or_default();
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

fn step_by_key(task: Task, event: &ev::KeyboardEvent) {
    let up = match event.code().as_str() {
        _ if !event.alt_key() || !(event.ctrl_key() || event.meta_key()) => return,
        "ArrowUp" => true,
        "ArrowDown" => false,
        _ => return,
    };
    let Some(model) = task
        .model
        .get_untracked()
        .filter(|it| !it.efforts.is_empty())
    else {
        return;
    };
    event.prevent_default();
    let shown = task.effort.get_untracked().map(|level| level.id);
    match task.draft.effort_on_its_way().or(shown) {
        Some(from) => {
            if let Some(level) = model.step_effort(&from, up) {
                task.choose_effort(level.id.clone());
            }
        }
        None => task.menus.effort.set(true),
    }
}
