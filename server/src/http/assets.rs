//! The files that `build.rs` embedded.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::{Failure, api::internal};

struct Asset {
    name: &'static str,
    plain: &'static [u8],
    /// Content encodings with their bytes, smallest first.
    encoded: &'static [(&'static str, &'static [u8])],
}

include!(concat!(env!("OUT_DIR"), "/assets.rs"));
include!("stylesheet.rs");

pub async fn serve(Path((hash, name)): Path<(String, String)>, request: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return match name.as_str() {
            "berth.css" => stylesheet_from_source().into_response(),
            _ => StatusCode::NOT_FOUND.into_response(),
        };
    };
    // A tab from before an upgrade still gets its icons, but nothing is kept under the old address.
    let caching = match ROOT.strip_prefix("/assets/") {
        Some(current) if current == hash => "public, max-age=31536000, immutable",
        // A WASM module works only with the modules of its own build.
        _ if name.ends_with(".wasm") => return StatusCode::NOT_FOUND.into_response(),
        _ => "no-store",
    };
    let media_type = mime_guess::from_path(&name).first_or_text_plain();
    let headers = [
        (header::CONTENT_TYPE, media_type.as_ref()),
        (header::CACHE_CONTROL, caching),
        (header::VARY, "accept-encoding"),
    ];
    let mut encodings = asset.encoded.iter();
    match encodings.find(|(encoding, _)| accepts(&request, encoding)) {
        Some(&(encoding, bytes)) => {
            (headers, [(header::CONTENT_ENCODING, encoding)], bytes).into_response()
        }
        None => (headers, asset.plain).into_response(),
    }
}

/// Only a release build embeds the stylesheet. A debug build shows an edit at the next reload.
fn stylesheet_from_source() -> Result<impl IntoResponse, Failure> {
    let css = stylesheet(concat!(env!("CARGO_MANIFEST_DIR"), "/../style")).map_err(internal)?;
    Ok(([(header::CONTENT_TYPE, "text/css")], css))
}

/// The names of the files that hold a deferred module's code.
pub fn files_of(module: &str) -> impl Iterator<Item = String> {
    let found = MODULES.iter().filter(move |(name, _)| *name == module);
    found
        .flat_map(|(_, files)| *files)
        .map(|file| format!("{file}.wasm"))
}

fn accepts(request: &HeaderMap, encoding: &str) -> bool {
    let offers = request.get(header::ACCEPT_ENCODING);
    let offers = offers.and_then(|offers| offers.to_str().ok());
    offers.unwrap_or_default().split(',').any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let refused = weight.trim().trim_start_matches("q=").parse() == Ok(0.0);
        name.trim().eq_ignore_ascii_case(encoding) && !refused
    })
}
