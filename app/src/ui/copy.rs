use std::time::Duration;

use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlDocument, HtmlElement, HtmlTextAreaElement};

use super::{Icon, dynamic};
use crate::wording::tr;

#[component]
pub fn CopyButton(
    #[prop(into)] text: Signal<String>,
    /// Its accessible name, if more than "Copy".
    #[prop(optional, into)]
    label: Option<Signal<String>>,
) -> impl IntoView {
    let copied = RwSignal::new(None);
    let idle = label.unwrap_or_else(|| tr!(common.copy));
    let done = tr!(common.copied);
    let failed = tr!(common.copy_failed);
    let label = Signal::derive(move || match copied.get() {
        None => idle.get(),
        Some(true) => done.get(),
        Some(false) => failed.get(),
    });
    let press = move |event: web_sys::MouseEvent| {
        let text = text.get_untracked();
        let button = event_target::<HtmlElement>(&event);
        spawn_local(async move {
            copied.try_set(Some(copy(&text, &button).await.unwrap_or(false)));
            let forget = move || _ = copied.try_set(None);
            set_timeout(forget, Duration::from_millis(1500));
        });
    };
    let icon = move || match copied.get() {
        None => Icon::Copy,
        Some(true) => Icon::Check,
        Some(false) => Icon::X,
    };
    view! {
        <button type="button" class="icon-button copy-button" aria-label=label title=label on:click=press>
            {dynamic(move || view! { <Icon name=icon() /> })}
        </button>
    }
}

async fn copy(text: &str, button: &HtmlElement) -> Result<bool, JsValue> {
    if window().is_secure_context() {
        let written = window().navigator().clipboard().write_text(text);
        if written.await.is_ok() {
            return Ok(true);
        }
    }
    // Plain HTTP has no clipboard API. The field goes beside the button, since all that is
    // outside an open dialog is inert.
    let field: HtmlTextAreaElement = document().create_element("textarea")?.unchecked_into();
    field.set_class_name("visually-hidden");
    field.set_read_only(true);
    field.set_value(text);
    button.after_with_node_1(&field)?;
    field.select();
    let page: HtmlDocument = document().unchecked_into();
    let copied = page.exec_command("copy");
    field.remove();
    button.focus()?;
    copied
}
