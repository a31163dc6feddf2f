//! The pane beside the chat, and the header's buttons that open it.

use leptos::{html, prelude::*};
use wasm_bindgen::JsCast;

use super::{Review, Tab, changes, files, rewind};
use crate::{
    Deferred,
    ui::{Button, Icon, IconButton, Look, Show, effect, keyed},
    wording::tr,
};

/// Where the pane covers the chat. `style/review.css` has the same width.
const NARROW: &str = "(width <= 1000px)";

/// Goes after `.chat`, as its sibling. It also holds the rewind dialog.
pub fn pane() -> AnyView {
    let review = expect_context::<Review>();
    view! {
        <Show when=move || review.tab.read().is_some()>{open_pane(review)}</Show>
        {rewind::dialog(review)}
    }
    .into_any()
}

/// For the chat's header.
pub fn pane_buttons() -> AnyView {
    let review = expect_context::<Review>();
    let buttons = tabs().map(|(tab, icon, label)| {
        let is_open = move || review.tab.get() == Some(tab);
        let on_press = move || review.tab.set((!is_open()).then_some(tab));
        view! { <IconButton class="pane-button" icon label pressed=is_open on_press /> }
    });
    Vec::from(buttons).into_any()
}

fn tabs() -> [(Tab, Icon, Signal<String>); 2] {
    [
        (Tab::Review, Icon::FileDiff, tr!(review.title)),
        (Tab::Files, Icon::FolderOpen, tr!(review.files.title)),
    ]
}

pub fn covers_chat() -> bool {
    matches!(window().match_media(NARROW), Ok(Some(query)) if query.matches())
}

fn open_pane(review: Review) -> AnyView {
    let element = NodeRef::<html::Aside>::new();
    let wide = RwSignal::new(false);
    // The keyboard follows the pane in, and returns to whatever opened it.
    let opener = document().active_element();
    let opener = StoredValue::new_local(opener.map(JsCast::unchecked_into::<web_sys::HtmlElement>));
    effect(move || _ = element.get().map(|pane| pane.focus()));
    let close = move || {
        let opener = opener.get_value();
        review.tab.set(None);
        request_animation_frame(move || _ = opener.map(|opener| opener.focus()));
    };

    let tabs = tabs().map(|(tab, _, label)| {
        let pressed = move || review.tab.get() == Some(tab);
        view! { <Button look=Look::Ghost label pressed on_press=move || review.tab.set(Some(tab)) /> }
    });
    view! {
        <aside class="review-pane" class:wide=wide aria-label=tr!(review.pane) tabindex="-1" node_ref=element>
            <header class="page-header">
                <Button look=Look::Ghost class="back-to-chat" icon=Icon::ChevronLeft label=tr!(review.chat) on_press=close />
                {tabs}
                <span class="spacer" />
                <IconButton class="beside-chat" icon=Icon::PanelRight label=tr!(review.widen) pressed=wide on_press=move || wide.set(!wide.get()) />
                <IconButton class="beside-chat" icon=Icon::X label=tr!(review.close) on_press=close />
            </header>
            {Deferred::ReviewPane.view()}
        </aside>
    }
    .into_any()
}

pub fn pane_content() -> AnyView {
    let review = expect_context::<Review>();
    let shown = move || Some((review.tab.get() == Some(Tab::Files), review.place.get()));
    keyed(shown, move |(on_files, place)| match on_files {
        true => files::browser(review.bot, place, review.cursor),
        false => changes::view(review),
    })
}
