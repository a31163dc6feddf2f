//! Opens SQLite or PostgreSQL.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use sqlx::{Executor, any::AnyPoolOptions};

use super::{Database, leader_lock::LeaderLock, reserve::Reserve};

const SQLITE_FILE: &str = "berth.db";

impl Database {
    /// Opens PostgreSQL at `url`, or without one SQLite in the data folder. Does not migrate.
    pub async fn connect(data_dir: &Path, url: Option<&str>) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        match url.map(str::trim) {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                let database = postgres(url).await;
                database.context("cannot connect to the database of BERTH_DATABASE_URL")
            }
            Some(_) => bail!("BERTH_DATABASE_URL must begin with postgres://"),
            None => sqlite(data_dir),
        }
    }

    /// Fails unless a database exists, so that a command with the wrong folder does not make a new one.
    pub fn require(data_dir: &Path, url: Option<&str>) -> anyhow::Result<()> {
        ensure!(
            url.is_some() || data_dir.join(SQLITE_FILE).exists(),
            "there is no database in {}; pass the server's --data-dir or --database-url",
            data_dir.display()
        );
        Ok(())
    }

    /// Migrates only a new database, since a server may be running on an existing one's schema.
    pub async fn connect_beside_server(data_dir: &Path, url: Option<&str>) -> anyhow::Result<Self> {
        let database = Self::connect(data_dir, url).await?;
        match database.version().await? {
            None => database.migrate().await?,
            Some(version) if super::schema::is_known(version + 1) => {
                bail!("the database is of an older Berth; start this version's server once first")
            }
            Some(_) => {}
        }
        Ok(database)
    }

    /// On PostgreSQL, waits as a standby until no other server runs.
    pub async fn become_leader(&self) {
        if let Some(lock) = &self.leader_lock {
            lock.acquire().await;
        }
    }

    /// Completes once this server has lost the leader lock. On SQLite it never does.
    pub async fn leadership_lost(&self) {
        match &self.leader_lock {
            Some(lock) => lock.lost().await,
            None => std::future::pending().await,
        }
    }
}

fn sqlite(data_dir: &Path) -> anyhow::Result<Database> {
    let file = std::path::absolute(data_dir.join(SQLITE_FILE))?;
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
        writer: pool(
            1,
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON",
        )?,
        streaming_writer: pool(1, "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")?,
        readers: pool(4, "PRAGMA query_only = ON")?,
        write_lock: Arc::default(),
        group_commit: Arc::default(),
        reserve: Some(Arc::new(Reserve::new(data_dir))),
        leader_lock: None,
    })
}

async fn postgres(url: &str) -> anyhow::Result<Database> {
    let lock = LeaderLock::connect(url).await?;
    Ok(Database {
        readers: pool_options(8).connect_lazy(url)?,
        streaming_writer: lock.writer.clone(),
        writer: lock.writer.clone(),
        write_lock: Arc::default(),
        group_commit: Arc::default(),
        reserve: None,
        leader_lock: Some(lock),
    })
}

pub fn pool_options(size: u32) -> AnyPoolOptions {
    AnyPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(Duration::from_secs(15))
}
