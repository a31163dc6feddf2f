//! The store of npm packages that agents run from.
//!
//! It looks up versions and installs them with the host's npm and its settings, but never runs a
//! package's code. Several servers may share one folder. It knows nothing of bots or containers.

mod completeness;
mod folder;
mod install;
mod lockfile;
mod npm;
mod program;
mod spec;
mod store;

pub use folder::Installed;
pub use npm::Limits;
pub use spec::parse_spec;
pub use store::Store;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("the npm registry did not answer in time")]
    TimedOut,
    /// npm, the registry or the disk failed; another try may work.
    #[error("{detail}")]
    Npm { detail: String },
    /// The request or the package itself is unusable.
    #[error("{detail}")]
    Invalid { detail: String },
}

impl Failure {
    fn npm(detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self::Npm { detail }
    }

    fn invalid(detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self::Invalid { detail }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::npm(format!("cannot use the package store: {error}"))
    }
}
