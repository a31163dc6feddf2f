//! The menus for the model and for how much it reasons.

use berth_model::{Choice, ModelOption};
use leptos::{ev, html, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::{ChipMenu, name_or};
use crate::{
    chat::context::{ChatContext, use_chat_context},
    shell::is_mac,
    ui::{Call, Icon, MenuItem, Show, effect, maybe},
    wording::{ProblemNote, tr},
};

pub fn model_menu() -> AnyView {
    let context = use_chat_context();
    let auto = tr!(chat.model.auto);
    let unlisted = Signal::derive(move || context.choices.get().model.unwrap_or(auto.get()));
    let words = name_or(context.model, |it| it.name, unlisted);
    let open = context.menus.model;
    let refresh = Call::default();
    effect(move || {
        if let (true, Some(request)) = (open.get(), context.fill_catalog()) {
            refresh.run(request);
        }
    });
    view! {
        <ChipMenu label=tr!(chat.model.label) words class="up model-menu" open>
            {model_list(context, refresh)}
        </ChipMenu>
    }
    .into_any()
}

fn model_list(context: ChatContext, refresh: Call) -> AnyView {
    let levels_open = RwSignal::new(false);
    let item = move |model: ModelOption| {
        let id = StoredValue::new(model.id.clone());
        let cost = model.cost_label();
        let checked = move || context.model.get().map(|it| it.id) == Some(id.get_value());
        view! {
            <MenuItem checked on_select=move || context.choose_model(id.get_value())>
                {model.name}
                {cost.map(|cost| view! { " "<span class="cost">{cost}</span> })}
                {(!model.description.is_empty()).then(|| view! { <small>{model.description}</small> })}
            </MenuItem>
        }
    };
    let words = tr!(if refresh.pending.get() => chat.model.loading, chat.model.none);
    let is_empty =
        move || context.catalog.read().models.is_empty() && refresh.problem.read().is_none();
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
        <Show when=is_empty><p class="menu-remark" role="status">{words}</p></Show>
        <ProblemNote problem=refresh.problem />
        {maybe(move || reasons.get().then(|| reasoning_item(context, levels_open)))}
    }
    .into_any()
}

/// The row of the model menu that opens the levels when it is hovered, tapped or keyed to.
fn reasoning_item(context: ChatContext, open: RwSignal<bool>) -> AnyView {
    let row = NodeRef::<html::Button>::new();
    let levels = NodeRef::<html::Div>::new();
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
            <Show when=open>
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
    view! {
        <Show when=reasons(context)>
            <ChipMenu label=tr!(chat.effort.label) words icon=Icon::Brain class="up effort-menu" open=context.menus.effort>
                {effort_items(context)}
            </ChipMenu>
        </Show>
    }
    .into_any()
}

pub fn reasons(context: ChatContext) -> Memo<bool> {
    Memo::new(move |_| context.model.get().is_some_and(|it| !it.efforts.is_empty()))
}

fn effort_name(context: ChatContext) -> Signal<String> {
    name_or(context.effort, |it| it.name, tr!(chat.effort.choose))
}

fn effort_items(context: ChatContext) -> AnyView {
    let item = move |level: Choice| {
        let id = StoredValue::new(level.id);
        let checked = move || context.effort.get().map(|it| it.id) == Some(id.get_value());
        view! {
            <MenuItem checked on_select=move || context.choose_effort(id.get_value())>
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
    let model = context.model.get_untracked().unwrap_or_default();
    if model.efforts.is_empty() {
        return;
    }
    event.prevent_default();
    let shown = context.effort.get_untracked().map(|level| level.id);
    let Some(from) = context.draft.effort_on_its_way().or(shown) else {
        return context.menus.effort.set(true);
    };
    if let Some(level) = model.step_effort(&from, up) {
        context.choose_effort(level.id.clone());
    }
}
