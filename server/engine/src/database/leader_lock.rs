//! Ensures that only one server writes to a PostgreSQL database.
//!
//! Every write goes over the one connection that holds an advisory lock. A connection that replaces
//! it is read-only, so a server that was frozen or cut off cannot write once another has taken over.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::Result;
use sqlx::{AnyPool, Executor};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;

use super::connect::pool_options;

const POLL: Duration = Duration::from_millis(500);
/// How long the database may stay silent before this server gives up the lock. It is shorter than the
/// timeout of [`KEEPALIVES`], so that our agents have ended before a standby starts them again.
const SILENCE_LIMIT: Duration = Duration::from_secs(15);
/// Makes PostgreSQL free the lock within half a minute when the leader's machine has vanished.
const KEEPALIVES: &str = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;
     SET tcp_keepalives_count = 4; SET tcp_user_timeout = 30000";
/// The number spells "berth". Advisory locks are per database.
const TRY_LOCK: &str = "SELECT CASE WHEN pg_try_advisory_lock(422626063464) THEN CAST(pg_backend_pid() AS BIGINT) ELSE 0 END";
const HELD_BY: &str =
    "SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid = $1";

#[derive(Clone)]
pub struct LeaderLock {
    pub writer: AnyPool,
    /// Checks the lock over a separate connection, so that a busy writer does not look like a lost one.
    monitor: AnyPool,
    /// The database's process that holds the lock for us.
    holder: Arc<OnceLock<i64>>,
    replaced: CancellationToken,
}

impl LeaderLock {
    pub async fn connect(url: &str) -> Result<Self> {
        let holder = Arc::new(OnceLock::new());
        let replaced = CancellationToken::new();
        let held = holder.clone();
        let replacing = replaced.clone();
        let options = pool_options(1)
            .idle_timeout(None)
            .max_lifetime(None)
            .test_before_acquire(false)
            .after_connect(move |connection, _| {
                let setting = if held.get().is_some() {
                    replacing.cancel();
                    "SET default_transaction_read_only = on"
                } else {
                    KEEPALIVES
                };
                Box::pin(async move { connection.execute(setting).await.map(drop) })
            });
        Ok(Self {
            writer: options.connect(url).await?,
            monitor: pool_options(1).connect_lazy(url)?,
            holder,
            replaced,
        })
    }

    /// Waits for as long as another server holds the lock, and through restarts of the database.
    pub async fn acquire(&self) {
        let mut logged_reason = String::new();
        loop {
            let reason = match self.try_acquire().await {
                Ok(true) if logged_reason.is_empty() => return,
                Ok(true) => return tracing::info!("taking over"),
                Ok(false) => "another server is using this database".to_owned(),
                Err(error) => format!("the database does not answer ({error})"),
            };
            if reason != logged_reason {
                tracing::info!("{reason}; waiting as a standby");
                logged_reason = reason;
            }
            sleep(POLL).await;
        }
    }

    async fn try_acquire(&self) -> Result<bool> {
        // The connection is held until `holder` is set. One that replaced it sooner would not be read-only.
        let mut connection = self.writer.acquire().await?;
        let process: i64 = sqlx::query_scalar(TRY_LOCK)
            .fetch_one(&mut *connection)
            .await?;
        Ok(process != 0 && self.holder.set(process).is_ok())
    }

    pub async fn lost(&self) {
        let watch = async {
            let mut deadline = Instant::now() + SILENCE_LIMIT;
            loop {
                let held = sqlx::query_scalar::<_, i64>(HELD_BY).bind(self.holder.get().copied());
                match timeout_at(deadline, held.fetch_one(&self.monitor)).await {
                    Ok(Ok(0)) | Err(_) => return,
                    Ok(Ok(_)) => deadline = Instant::now() + SILENCE_LIMIT,
                    Ok(Err(error)) => tracing::warn!(%error, "the database does not answer"),
                }
                sleep(POLL).await;
            }
        };
        self.replaced.run_until_cancelled(watch).await;
    }
}
