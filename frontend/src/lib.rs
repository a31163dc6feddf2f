//! The browser's entry point: it makes the page that the server rendered interactive.

#![cfg(target_arch = "wasm32")]

use berth_app::Deferred;
use leptos::prelude::location;

#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::server_fn::client::set_server_url(berth_app::paths::base());
    wasm_bindgen_futures::spawn_local(async {
        let page = Deferred::at(&location().pathname().unwrap_or_default());
        // Without its code the page stays as the server sent it, as it would without this module.
        if let Some(page) = page
            && page.fetch().await.is_err()
        {
            return;
        }
        leptos::mount::hydrate_body(berth_app::App);
    });
}
