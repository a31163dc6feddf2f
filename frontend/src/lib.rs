//! The browser's entry point: it makes the page that the server rendered interactive.

#![cfg(target_arch = "wasm32")]

#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::server_fn::client::set_server_url(berth_app::paths::base());
    leptos::mount::hydrate_body(berth_app::App);
}
