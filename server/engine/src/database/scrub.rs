//! Takes deleted rows out of SQLite's files. PostgreSQL's files are its administrator's.
//!
//! `secure_delete` zeroes a row where it lay last. Older copies are in the write-ahead log, and now and
//! then in the unused part of a page that the row was moved from, which only `VACUUM` rewrites.

use berth_model::Problem;
use sqlx::Executor;

use super::{Database, SAVE_FACT};
use crate::{Result, failure::internal};

const NEEDS_VACUUM: &str = "needs_vacuum";
/// `VACUUM` holds up every writer, so a larger database waits for the daily tidying.
const QUICK_BYTES: i64 = 64 << 20;

impl Database {
    pub async fn scrub(&self) -> Result<()> {
        if self.leader_lock.is_some() {
            return Ok(());
        }
        let size =
            sql!("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()");
        if self.value::<i64>(size).await? > QUICK_BYTES || !self.vacuum().await {
            self.run(sql!(SAVE_FACT, NEEDS_VACUUM, "yes")).await?;
        }
        self.empty_log().await
    }

    pub async fn vacuum_if_due(&self) -> Result<()> {
        if self.leader_lock.is_none()
            && self.fact(NEEDS_VACUUM).await?.is_some()
            && self.vacuum().await
        {
            self.empty_log().await?;
            self.run(sql!("DELETE FROM facts WHERE name = $1", NEEDS_VACUUM))
                .await?;
        }
        Ok(())
    }

    /// It fails on a full disk.
    async fn vacuum(&self) -> bool {
        let _writing = self.write_lock.lock().await;
        let vacuumed = self.writer.execute("VACUUM").await;
        vacuumed
            .inspect_err(|error| tracing::warn!(%error, "the database cannot be compacted now"))
            .is_ok()
    }

    async fn empty_log(&self) -> Result<()> {
        let _writing = self.write_lock.lock().await;
        let mut connection = self.writer.acquire().await.map_err(internal)?;
        // A reader keeps the log in use, and a backup reads for long.
        connection
            .execute("PRAGMA busy_timeout = 500")
            .await
            .map_err(internal)?;
        let is_busy = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)")
            .fetch_one(&mut *connection)
            .await;
        connection
            .execute("PRAGMA busy_timeout = 5000")
            .await
            .map_err(internal)?;
        match is_busy.map_err(internal)? {
            0_i64 => Ok(()),
            _ => Err(Problem::StillRunning),
        }
    }
}
