//! Turns errors that a person cannot act on into a logged cause and a reference to it.

use std::io;

use berth_model::Problem;

/// SQLite's result code, and PostgreSQL's, for a full disk.
const DATABASE_FULL: [&str; 2] = ["13", "53100"];

pub fn internal(error: impl Into<anyhow::Error>) -> Problem {
    let error = match error.into().downcast() {
        Ok(problem) => return problem,
        Err(error) => error,
    };
    let reference = uuid::Uuid::new_v4().simple().to_string()[..8].to_owned();
    tracing::error!(reference, "{error:#}");
    if error.chain().any(is_disk_full) {
        Problem::DiskFull
    } else {
        Problem::Internal { reference }
    }
}

/// For what a page loads again when projects change, which their removal is too.
pub fn empty_if_gone<T: Default>(loaded: Result<T, Problem>) -> Result<T, Problem> {
    match loaded {
        Err(Problem::NotFound) => Ok(T::default()),
        loaded => loaded,
    }
}

fn is_disk_full(cause: &(dyn std::error::Error + 'static)) -> bool {
    let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
    let code = cause
        .downcast_ref::<sqlx::Error>()
        .and_then(|error| error.as_database_error()?.code());
    matches!(
        kind,
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
    ) || code.is_some_and(|code| DATABASE_FULL.contains(&code.as_ref()))
}
