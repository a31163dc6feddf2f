//! The pane beside the chat, and the header's buttons that open it.

use leptos::{html, prelude::*};

use super::{
    Review, Tab, changes, files,
    parts::{Control, anew, button, icon_button, text, when},
    rewind,
};
use crate::{Deferred, ui::effect, wording::tr};

/// Where the pane covers the chat. `style/review.css` has the same width.
const NARROW: &str = "(width <= 1000px)";

/// Goes after `.chat`, as its sibling. It also holds the rewind dialog.
pub fn pane() -> AnyView {
    let review = expect_context::<Review>();
    let pane = when(
        move || review.tab.read().is_some(),
        move || open_pane(review),
    );
    vec![pane, rewind::dialog(review)].into_any()
}

/// For the chat's header.
pub fn pane_buttons() -> AnyView {
    let review = expect_context::<Review>();
    let buttons = tabs().map(|(tab, icon, label)| {
        let is_open = move || review.tab.get() == Some(tab);
        Control::new("icon-button pane-button", Some(icon), label)
            .pressed(is_open)
            .view(move || review.tab.set((!is_open()).then_some(tab)))
    });
    Vec::from(buttons).into_any()
}

fn tabs() -> [(Tab, &'static str, Signal<String>); 2] {
    [
        (Tab::Review, "file-diff", tr!(review.title)),
        (Tab::Files, "folder-open", tr!(review.files.title)),
    ]
}

pub fn covers_chat() -> bool {
    matches!(window().match_media(NARROW), Ok(Some(query)) if query.matches())
}

fn open_pane(review: Review) -> AnyView {
    let (element, wide) = (NodeRef::<html::Aside>::new(), RwSignal::new(false));
    // The keyboard follows the pane in, and returns to whatever opened it.
    let opener = StoredValue::new_local(document().active_element());
    effect(move || _ = element.get().map(|pane| pane.focus()));
    let close = move || {
        let opener = opener
            .get_value()
            .map(wasm_bindgen::JsCast::unchecked_into::<web_sys::HtmlElement>);
        review.tab.set(None);
        request_animation_frame(move || _ = opener.map(|opener| opener.focus()));
    };

    let mut header = vec![button(
        "button ghost back-to-chat",
        Some("chevron-left"),
        tr!(review.chat),
        close,
    )];
    header.extend(tabs().map(|(tab, _, label)| {
        Control::new("button ghost", None, label)
            .pressed(move || review.tab.get() == Some(tab))
            .view(move || review.tab.set(Some(tab)))
    }));
    header.extend([
        text("spacer", ""),
        Control::new(
            "icon-button beside-chat",
            Some("panel-right"),
            tr!(review.widen),
        )
        .pressed(move || wide.get())
        .view(move || wide.set(!wide.get())),
        view! { <span class="beside-chat">{icon_button("x", tr!(review.close), close)}</span> }
            .into_any(),
    ]);
    view! {
        <aside class="review-pane" class:wide=wide aria-label=tr!(review.pane) tabindex="-1" node_ref=element>
            <header class="page-header">{header}</header>
            {Deferred::ReviewPane.view()}
        </aside>
    }
    .into_any()
}

pub fn pane_content() -> AnyView {
    let review = expect_context::<Review>();
    let on_files = Memo::new(move |_| review.tab.get() == Some(Tab::Files));
    anew(
        move || _ = (on_files.get(), review.place.get()),
        move || match on_files.get() {
            true => files::browser(review.bot, review.place.get(), review.cursor),
            false => changes::view(review),
        },
    )
}
