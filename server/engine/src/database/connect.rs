//! Opens SQLite or PostgreSQL, and sees to it that one server alone writes to the latter.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use anyhow::Context;
use sqlx::{AnyPool, Executor, any::AnyPoolOptions, migrate::MigrateError};

use super::Database;

const STANDBY_POLL: Duration = Duration::from_millis(500);
/// The number spells "berth". Advisory locks are per database.
const TAKE_LEAD: &str =
    "SELECT CASE WHEN pg_try_advisory_lock(422626063464) THEN 'lead' ELSE 'wait' END";
/// So that the lock of a server whose machine has vanished is freed within half a minute.
const NOTICE_DEATH: &str =
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3";

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// On PostgreSQL it waits, as a standby, until no other server runs.
    Server,
    /// A command that may run beside a server.
    Visitor,
}

impl Database {
    /// Without a `url` it is SQLite in the data folder.
    pub async fn open(data_dir: &Path, url: Option<&str>, part: Part) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let database = match url.map(str::trim) {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                postgres(url, part)
                    .await
                    .context("cannot connect to the database of BERTH_DATABASE_URL")?
            }
            Some(_) => anyhow::bail!("BERTH_DATABASE_URL must begin with postgres://"),
            None => sqlite(data_dir).await?,
        };
        sqlx::migrate!("../../migrations")
            .run(&database.writer)
            .await
            .map_err(|error| match error {
                MigrateError::VersionMissing(_) => anyhow::anyhow!(
                    "the database was written by a newer Berth; run that version or a later one"
                ),
                error => error.into(),
            })?;
        Ok(database)
    }

    /// Ends once this server has lost its lead, after which none of its writes succeed.
    pub async fn deposed(&self) {
        if !self.is_shared {
            return std::future::pending().await;
        }
        // A busy connection is a live one, so only trouble with the connection itself counts.
        while !self.lead_lost.load(Ordering::Relaxed)
            && (self.writer.execute("SELECT 1").await.is_ok() || self.writer.size() > 0)
        {
            tokio::time::sleep(STANDBY_POLL).await;
        }
        self.lead_lost.store(true, Ordering::Relaxed);
    }
}

async fn sqlite(data_dir: &Path) -> anyhow::Result<Database> {
    let file = std::path::absolute(data_dir.join("berth.db"))?;
    let file = url::Url::from_file_path(file)
        .ok()
        .context("the data folder has no absolute path")?;
    let url = format!("sqlite://{}?mode=rwc", file.path());
    let pool = |size, pragmas: &'static str| {
        let options = pool_options(size).test_before_acquire(false);
        options
            .after_connect(move |connection, _| {
                Box::pin(async move { connection.execute(pragmas).await.map(drop) })
            })
            .connect_lazy(&url)
    };
    Ok(Database {
        writer: pool(1, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?,
        streaming_writer: pool(1, "PRAGMA synchronous = NORMAL")?,
        readers: pool(4, "PRAGMA query_only = ON")?,
        write_turn: Arc::default(),
        is_shared: false,
        lead_lost: Arc::default(),
    })
}

/// Every write goes over the one connection that holds the lock, and no other is ever made. So a
/// server that has been replaced cannot write, however long it was frozen or cut off.
async fn postgres(url: &str, part: Part) -> anyhow::Result<Database> {
    let (has_led, lead_lost) = (
        Arc::new(AtomicBool::new(false)),
        Arc::new(AtomicBool::new(false)),
    );
    let (led, lost) = (has_led.clone(), lead_lost.clone());
    let options = pool_options(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(false)
        .after_connect(move |connection, _| {
            let is_replacement = led.load(Ordering::Relaxed);
            lost.fetch_or(is_replacement, Ordering::Relaxed);
            let setting = if is_replacement {
                "SET default_transaction_read_only = on"
            } else {
                NOTICE_DEATH
            };
            Box::pin(async move { connection.execute(setting).await.map(drop) })
        });
    let writer: AnyPool = options.connect(url).await?;
    if part == Part::Server {
        let mut is_announced = false;
        while sqlx::query_scalar::<_, String>(TAKE_LEAD)
            .fetch_one(&writer)
            .await?
            == "wait"
        {
            if !std::mem::replace(&mut is_announced, true) {
                tracing::info!("another server is using this database; waiting as a standby");
            }
            tokio::time::sleep(STANDBY_POLL).await;
        }
        has_led.store(true, Ordering::Relaxed);
    }
    Ok(Database {
        readers: pool_options(8).connect_lazy(url)?,
        streaming_writer: writer.clone(),
        writer,
        write_turn: Arc::default(),
        is_shared: true,
        lead_lost,
    })
}

fn pool_options(size: u32) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(Duration::from_secs(15))
}
