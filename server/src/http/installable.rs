//! What lets a browser install the app and receive notifications.

use axum::{Router, http::header, response::IntoResponse, routing::get};
use berth_app::{assets::url, paths::at};
use serde_json::json;

use super::Server;

/// Neither route needs a login. Unlike the assets they keep their addresses, by which a browser knows
/// them again after an upgrade.
pub fn router() -> Router<Server> {
    Router::new()
        .route("/manifest.webmanifest", get(manifest))
        .route("/service-worker.js", get(service_worker))
}

async fn manifest() -> impl IntoResponse {
    let icon = |file, sizes, purpose| json!({ "src": url(file), "sizes": sizes, "type": "image/png", "purpose": purpose });
    let manifest = json!({
        "name": "Berth",
        "short_name": "Berth",
        "start_url": at("/"),
        "scope": at("/"),
        "display": "standalone",
        "background_color": "#2b2c31",
        "theme_color": "#2b2c31",
        "icons": [
            icon("icon-192.png", "192x192", "any"),
            icon("icon-512.png", "512x512", "any"),
            icon("icon-maskable.png", "512x512", "maskable"),
        ],
    });
    (
        [(header::CONTENT_TYPE, "application/manifest+json")],
        manifest.to_string(),
    )
}

async fn service_worker() -> impl IntoResponse {
    let headers = [
        (header::CONTENT_TYPE, "text/javascript"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'"),
    ];
    (headers, include_str!("../../assets/service-worker.js"))
}
