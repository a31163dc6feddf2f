//! Lucide's icons. `app/build.rs` makes a variant of `Icon` for each one in `server/assets/icons.svg`.

use leptos::prelude::*;

use crate::assets;

include!(concat!(env!("OUT_DIR"), "/icon.rs"));

#[component]
pub fn Icon(name: Icon, #[prop(optional)] class: &'static str) -> impl IntoView {
    view! {
        <svg class=format!("icon {class}") aria-hidden="true">
            <use href=format!("{}#{}", assets::url("icons.svg"), <&str>::from(name)) />
        </svg>
    }
}

#[component]
pub fn Spinner() -> impl IntoView {
    view! { <Icon name=Icon::LoaderCircle class="spin" /> }
}
