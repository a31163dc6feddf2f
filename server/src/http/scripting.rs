//! What the command line and scripts need beyond the server functions.

use axum::Router;

use super::Server;

pub fn router() -> Router<Server> {
    Router::new()
}
