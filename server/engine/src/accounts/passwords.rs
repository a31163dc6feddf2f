use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use berth_model::{Field, Problem, limits, validate};
use tokio::sync::Semaphore;

use crate::{Result, failure::internal};

/// Limits concurrent hashes, since each takes 19 MiB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);

pub async fn hash(password: &str) -> Result<String> {
    if password.chars().count() < limits::PASSWORD_MIN_CHARS {
        return Err(Problem::PasswordTooShort);
    }
    with_argon2(password, |argon2, password| {
        Ok(argon2.hash_password(password)?.to_string())
    })
    .await
}

/// Takes as long without a hash as with one, so that the time does not tell which users exist.
pub async fn verify(password: &str, hash: Option<String>) -> Result<bool> {
    with_argon2(password, move |argon2, password| match hash {
        Some(hash) => Ok(argon2
            .verify_password(password, &PasswordHash::new(&hash)?)
            .is_ok()),
        None => Ok(argon2.hash_password(password).map(|_| false)?),
    })
    .await
}

async fn with_argon2<T: Send + 'static>(
    password: &str,
    work: impl FnOnce(Argon2<'static>, &[u8]) -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    validate::within(password, limits::PASSWORD_MAX_CHARS, Field::Password)?;
    let password = password.to_owned();
    let permit = HASHING.acquire().await.map_err(internal)?;
    let hashing = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work(Argon2::default(), password.as_bytes())
    });
    hashing.await.map_err(internal)?.map_err(internal)
}
