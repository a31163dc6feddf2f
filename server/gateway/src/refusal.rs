//! The gateway's own answers. They are read in a terminal or by a model, so each is one sentence.

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use reqwest::Body;

use crate::routed::BODY_LIMIT;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "Berth did not allow a connection to {0}; a person can allow it in the bot's network settings."
    )]
    NotAdmitted(String),
    #[error(
        "Berth did not connect to {0}: its address is not public. An administrator can add it to the private hosts on the bot's Network tab."
    )]
    NotPublic(String),
    #[error("Berth does not forward a path with dot segments or backslashes on this address.")]
    ClimbingPath,
    #[error("Berth does not forward this method.")]
    Method,
    #[error("{0}")]
    NotPermitted(&'static str),
    #[error(
        "Berth has no route of this name; use this address as an HTTP proxy to reach other hosts."
    )]
    NoRoute,
    #[error(
        "Berth cannot read this request's address; it needs an http or https URL, or a host and port."
    )]
    Malformed,
    #[error("Berth did not receive the whole request body.")]
    IncompleteBody,
    #[error("Berth forwards request bodies of up to {} MiB on this address.", BODY_LIMIT >> 20)]
    TooLarge,
    #[error("Berth does not upgrade connections on this address; use plain HTTP requests.")]
    Upgrade,
    #[error("Berth has no credential for this agent; set it up on the bot's Agents tab.")]
    NoCredential,
    #[error("The saved credential has characters that a header cannot carry; enter it again.")]
    UnsendableCredential,
    #[error(
        "{0} compressed its answer although Berth asked it not to, so the answer was withheld."
    )]
    Compressed(String),
    #[error("Berth could not reach {host}: {cause}.")]
    Unreachable { host: String, cause: String },
}

impl Refusal {
    pub fn unreachable(host: impl ToString, cause: impl ToString) -> Self {
        Self::Unreachable {
            host: host.to_string(),
            cause: cause.to_string(),
        }
    }

    pub fn into_response(self) -> Response<Body> {
        let mut response = Response::new(Body::from(format!("{self}\n")));
        *response.status_mut() = self.status();
        let text = HeaderValue::from_static("text/plain; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, text);
        response
    }

    fn status(&self) -> StatusCode {
        match self {
            Self::NotAdmitted(_)
            | Self::NotPermitted(_)
            | Self::NotPublic(_)
            | Self::ClimbingPath
            | Self::Method => StatusCode::FORBIDDEN,
            Self::NoRoute => StatusCode::NOT_FOUND,
            Self::Malformed | Self::IncompleteBody => StatusCode::BAD_REQUEST,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Upgrade => StatusCode::UPGRADE_REQUIRED,
            Self::NoCredential | Self::UnsendableCredential => StatusCode::UNAUTHORIZED,
            Self::Compressed(_) | Self::Unreachable { .. } => StatusCode::BAD_GATEWAY,
        }
    }
}
