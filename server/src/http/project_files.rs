//! Downloads from and uploads to a project.

use axum::Router;

use super::Server;

pub fn router() -> Router<Server> {
    Router::new()
}
