use leptos::{ev, html, prelude::*};
use serde::Serialize;
use web_sys::HtmlSelectElement;

use super::{
    Binding, Call, Icon, Show, Value, dialog::InDialog, dynamic, effect, escape_text, use_page,
};
use crate::wording::{ProblemNote, tr};

#[component]
pub fn Form(
    call: Call,
    #[prop(into)] on_submit: Callback<()>,
    #[prop(default = "form")] class: &'static str,
    children: Children,
) -> impl IntoView {
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        on_submit.run(());
    };
    // `Submit` blocks sending before hydration; should it happen anyway, POST keeps it out of the URL.
    view! {
        <form class=class method="post" novalidate on:submit=submit on:input=move |_| call.reset()>
            {children()}
        </form>
    }
}

/// A [`Form`] that ends with its failure and its [`Submit`].
#[component]
pub fn SaveForm(
    call: Call,
    #[prop(into)] on_submit: Callback<()>,
    #[prop(default = "form")] class: &'static str,
    #[prop(optional)] label: Option<Signal<String>>,
    children: Children,
) -> impl IntoView {
    let in_dialog = use_context::<InDialog>().is_some();
    view! {
        <Form call on_submit class>
            {children()}
            <ProblemNote problem=call.problem />
            <div class="actions" class:end=in_dialog><Submit call nostrip:label=label /></div>
        </Form>
    }
}

/// With no label it is Save, and says so once it has saved.
#[component]
pub fn Submit(call: Call, #[prop(optional)] label: Option<Signal<String>>) -> impl IntoView {
    let interactive = use_page().interactive;
    view! {
        <button
            type="submit"
            class="button primary"
            disabled=move || !interactive.get()
            aria-busy=move || call.pending.get().to_string()
        >
            {label.unwrap_or_else(|| tr!(common.save))}
        </button>
        <Show when=move || label.is_none() && call.succeeded.get()>
            <span class="saved" role="status"><Icon name=Icon::Check />{tr!(common.saved)}</span>
        </Show>
    }
}

/// One control under its label, with a line of help that is no part of its name.
#[component]
pub fn Labelled(
    label: Signal<String>,
    #[prop(optional)] help: Option<Signal<String>>,
    children: Children,
) -> impl IntoView {
    view! {
        <div class="field">
            <label><span class="field-label">{label}</span>{children()}</label>
            {help.map(|help| view! { <p class="help">{help}</p> })}
        </div>
    }
}

#[component]
pub fn TextInput(
    #[prop(into)] value: Binding<String>,
    #[prop(default = "text")] kind: &'static str,
    #[prop(optional)] autocomplete: Option<&'static str>,
    #[prop(optional, into)] placeholder: Option<Signal<String>>,
    /// Its accessible name, where no label is around it.
    #[prop(optional)]
    label: Option<Signal<String>>,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    // With `off`, browsers would fill in the user's own password.
    let autocomplete = autocomplete.unwrap_or(match kind {
        "password" => "new-password",
        _ => "off",
    });
    let element = NodeRef::<html::Input>::new();
    effect(move |adopted: Option<bool>| {
        element.get().is_some_and(|input| {
            keep_in_step(value, adopted, input.value(), &|text| input.set_value(text))
        })
    });
    view! {
        <input
            class="input"
            type=kind
            node_ref=element
            value=untrack(|| value.get())
            placeholder=move || placeholder.get()
            aria-label=move || label.get()
            autocomplete=autocomplete
            autocapitalize="none"
            spellcheck="false"
            autofocus=autofocus
            on:input=move |event| value.set(event_target_value(&event))
        />
    }
}

#[component]
pub fn TextArea(
    #[prop(into)] value: Binding<String>,
    #[prop(default = 4)] rows: u32,
    #[prop(optional)] placeholder: &'static str,
    /// For hosts and variables rather than prose.
    #[prop(optional)]
    code: bool,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    let element = NodeRef::<html::Textarea>::new();
    effect(move |adopted: Option<bool>| {
        element.get().is_some_and(|area| {
            keep_in_step(value, adopted, area.value(), &|text| area.set_value(text))
        })
    });
    if autofocus {
        // The attribute does nothing for a field that comes after its dialog has opened.
        effect(move || _ = element.get().map(|area| area.focus()));
    }
    view! {
        <textarea
            class=if code { "input code" } else { "input" }
            node_ref=element
            rows=rows
            placeholder=placeholder
            spellcheck=(!code).to_string()
            autofocus=autofocus
            inner_html=escape_text(&untrack(|| value.get()))
            on:input=move |event| value.set(event_target_value(&event))
        />
    }
}

/// What was typed or filled in before hydration wins; from then on the signal leads.
fn keep_in_step(
    value: Binding<String>,
    adopted: Option<bool>,
    shown: String,
    show: &dyn Fn(&str),
) -> bool {
    let held = value.get();
    match (held == shown, adopted) {
        (true, _) => {}
        (false, Some(true)) => show(&held),
        (false, _) => value.set(shown),
    }
    true
}

#[component]
pub fn Toggle(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] checked: Signal<bool>,
    #[prop(into)] on_change: Callback<bool>,
) -> impl IntoView {
    view! {
        <button
            type="button"
            class="toggle"
            role="switch"
            aria-label=label
            aria-checked=move || checked.get().to_string()
            on:click=move |_| on_change.run(!checked.get_untracked())
        />
    }
}

#[component]
pub fn Checkbox(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] checked: Signal<bool>,
    #[prop(into)] on_change: Callback<bool>,
    #[prop(optional)] disabled: bool,
) -> impl IntoView {
    let change = move |event| on_change.run(event_target_checked(&event));
    view! { <input type="checkbox" aria-label=label disabled=disabled prop:checked=checked on:change=change /> }
}

/// Radio buttons side by side.
#[component]
pub fn Segments<T: Copy + Value>(
    /// Unique on the page.
    #[prop(into)]
    name: String,
    label: Signal<String>,
    options: Vec<(T, Signal<String>)>,
    value: RwSignal<T>,
) -> impl IntoView {
    let segments = options.into_iter().map(|(option, text)| {
        let checked = move || value.get() == option;
            view! {
                <label>
                    <input type="radio" name=name.clone() checked=untrack(checked) prop:checked=checked on:change=move |_| value.set(option) />
                    {text}
                </label>
            }
    });
    view! { <div class="segments" role="radiogroup" aria-label=label>{segments.collect_view()}</div> }
}

/// A field's value. It follows what is saved, unless the user has changed it and not yet saved.
pub fn draft<T: Value>(saved: Signal<T>, call: Call) -> RwSignal<T> {
    let draft = RwSignal::new(saved.get_untracked());
    effect(move |before: Option<T>| {
        let now = saved.get();
        if let Some(before) = before.filter(|before| *before != now) {
            let own_change = call.pending.get_untracked() || call.succeeded.get_untracked();
            if own_change || draft.get_untracked() == before {
                draft.set(now.clone());
            }
        }
        now
    });
    draft
}

#[component]
pub fn Select<T: Value + Serialize>(
    label: Signal<String>,
    /// Values, each with its text.
    options: Signal<Vec<(T, String)>>,
    #[prop(into)] value: Binding<T>,
) -> impl IntoView {
    let options = Memo::new(move |_| options.get());
    let option = move |(own, text): (T, String)| {
        let json = serde_json::to_value(&own).unwrap_or_default();
        let name = json.as_str().map(str::to_owned);
        let selected = Signal::derive(move || value.get() == own);
        view! { <option value=name selected=selected.get_untracked() prop:selected=selected>{text}</option> }
    };
    let change = move |event| {
        let index = event_target::<HtmlSelectElement>(&event).selected_index();
        if let Some((chosen, _)) = options.get_untracked().into_iter().nth(index as usize) {
            value.set(chosen);
        }
    };
    view! {
        <select class="input" aria-label=label on:change=change>
            {dynamic(move || options.get().into_iter().map(option).collect_view())}
        </select>
    }
}

/// A [`Select`] under its label.
#[component]
pub fn SelectField<T: Value + Serialize>(
    label: Signal<String>,
    #[prop(into)] options: Signal<Vec<(T, String)>>,
    #[prop(into)] value: Binding<T>,
) -> impl IntoView {
    view! { <Labelled label><Select<T> label options value /></Labelled> }
}
