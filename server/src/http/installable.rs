//! What lets a browser install the app and receive notifications.

use axum::Router;

use super::Server;

pub fn router() -> Router<Server> {
    Router::new()
}
