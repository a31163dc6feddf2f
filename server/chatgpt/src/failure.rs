/// No `detail` holds a token or a response body.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("sign-in by device code is not enabled")]
    NotEnabled,
    #[error("the sign-in was denied")]
    Denied,
    #[error("the device code expired")]
    Expired,
    /// The refresh token was refused for good; only a new sign-in helps.
    #[error("the sign-in is no longer valid")]
    Revoked,
    /// A network error, a rate limit or a server error; worth another try.
    #[error("the sign-in service could not be reached: {detail}")]
    Unreachable { detail: String },
    #[error("the sign-in service gave an unexpected answer: {detail}")]
    Unexpected { detail: String },
}

impl Failure {
    pub(crate) fn unexpected(detail: impl ToString) -> Self {
        Self::Unexpected {
            detail: detail.to_string(),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // The outer errors only say that a request failed.
        Self::Unreachable {
            detail: anyhow::Error::new(error).root_cause().to_string(),
        }
    }
}
