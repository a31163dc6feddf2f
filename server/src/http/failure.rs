use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use berth_model::{Field, Problem};

/// A problem as JSON, with the status that fits it.
pub struct Failure(pub Problem);

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = (status(&self.0), Json(&self.0)).into_response();
        if let Problem::TooManyAttempts { retry_in_seconds } = self.0 {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, retry_in_seconds.into());
        }
        response
    }
}

fn status(problem: &Problem) -> StatusCode {
    match problem {
        Problem::SignedOut | Problem::WrongPassword => StatusCode::UNAUTHORIZED,
        Problem::AdminOnly
        | Problem::OwnerOnly
        | Problem::OwnAccount
        | Problem::PrivateAddress
        | Problem::LinkInvalid
        | Problem::SetupLinkInvalid => StatusCode::FORBIDDEN,
        Problem::NotFound | Problem::Review(berth_model::review::ReviewProblem::NotFound) => {
            StatusCode::NOT_FOUND
        }
        Problem::TooManyAttempts { .. } => StatusCode::TOO_MANY_REQUESTS,
        Problem::AttachmentTooLarge
        | Problem::TooLong {
            field: Field::Request,
            ..
        } => StatusCode::PAYLOAD_TOO_LARGE,
        Problem::NameTaken
        | Problem::NetworkOff
        | Problem::ProjectNotReady
        | Problem::AgentNotReady
        | Problem::DeviceLoginOff
        | Problem::AlreadyAnswered
        | Problem::NoLongerQueued
        | Problem::StillRunning
        | Problem::QueueFull => StatusCode::CONFLICT,
        Problem::AgentFailed(_)
        | Problem::McpFailed { .. }
        | Problem::McpSignInFailed { .. }
        | Problem::PushFailed { .. }
        | Problem::IssuerUnreachable { .. } => StatusCode::BAD_GATEWAY,
        Problem::SandboxUnavailable { .. } | Problem::Offline => StatusCode::SERVICE_UNAVAILABLE,
        Problem::DiskFull => StatusCode::INSUFFICIENT_STORAGE,
        Problem::Internal { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    }
}
