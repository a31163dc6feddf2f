use js_sys::{Intl, Object, Reflect};
use wasm_bindgen::JsCast;

/// Its IANA name.
pub fn browser_zone() -> String {
    let options = Intl::DateTimeFormat::default().resolved_options();
    let zone = Reflect::get(options.unchecked_ref::<Object>(), &"timeZone".into()).ok();
    zone.and_then(|zone| zone.as_string())
        .unwrap_or_else(|| "UTC".to_owned())
}
