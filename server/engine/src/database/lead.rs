//! Sees to it that one server alone writes to a PostgreSQL database.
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
/// Shorter than [`NOTICE_DEATH`] takes, so that agents have ended before a standby starts them again.
const SILENCE_LIMIT: Duration = Duration::from_secs(15);
/// So that the lock of a server whose machine has vanished is freed within half a minute.
const NOTICE_DEATH: &str = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;
     SET tcp_keepalives_count = 4; SET tcp_user_timeout = 30000";
/// The number spells "berth". Advisory locks are per database.
const TAKE: &str = "SELECT CASE WHEN pg_try_advisory_lock(422626063464) THEN CAST(pg_backend_pid() AS BIGINT) ELSE 0 END";
const HELD_BY: &str =
    "SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid = $1";

#[derive(Clone)]
pub struct Lead {
    pub writer: AnyPool,
    /// A connection of its own, so that a busy server is not taken for a lost one.
    lookout: AnyPool,
    /// The database's process that holds the lock for us.
    holder: Arc<OnceLock<i64>>,
    replaced: CancellationToken,
}

impl Lead {
    pub async fn connect(url: &str) -> Result<Self> {
        let (holder, replaced) = (Arc::new(OnceLock::new()), CancellationToken::new());
        let (held, replacing) = (holder.clone(), replaced.clone());
        let options = pool_options(1)
            .idle_timeout(None)
            .max_lifetime(None)
            .test_before_acquire(false)
            .after_connect(move |connection, _| {
                let setting = if held.get().is_some() {
                    replacing.cancel();
                    "SET default_transaction_read_only = on"
                } else {
                    NOTICE_DEATH
                };
                Box::pin(async move { connection.execute(setting).await.map(drop) })
            });
        Ok(Self {
            writer: options.connect(url).await?,
            lookout: pool_options(1).connect_lazy(url)?,
            holder,
            replaced,
        })
    }

    /// Waits for as long as another server has it, and through restarts of the database.
    pub async fn take(&self) {
        let mut said = String::new();
        loop {
            let reason = match self.try_take().await {
                Ok(true) if said.is_empty() => return,
                Ok(true) => return tracing::info!("taking over"),
                Ok(false) => "another server is using this database".to_owned(),
                Err(error) => format!("the database does not answer ({error})"),
            };
            if reason != said {
                tracing::info!("{reason}; waiting as a standby");
                said = reason;
            }
            sleep(POLL).await;
        }
    }

    async fn try_take(&self) -> Result<bool> {
        // Kept until the holder is noted, so that no unmarked replacement can come between.
        let mut connection = self.writer.acquire().await?;
        let process: i64 = sqlx::query_scalar(TAKE).fetch_one(&mut *connection).await?;
        Ok(process != 0 && self.holder.set(process).is_ok())
    }

    pub async fn lost(&self) {
        let watch = async {
            let mut deadline = Instant::now() + SILENCE_LIMIT;
            loop {
                let held = sqlx::query_scalar::<_, i64>(HELD_BY).bind(self.holder.get().copied());
                match timeout_at(deadline, held.fetch_one(&self.lookout)).await {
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
