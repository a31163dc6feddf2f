//! Which version of the schema a database has, and bringing it up to this one.

use anyhow::{Context, Result, ensure};
use sqlx::{AnyConnection, migrate::Migrator};

use super::Database;

pub static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations");
pub const MIGRATIONS_TABLE: &str = "_sqlx_migrations";

impl Database {
    /// `None` for a database that Berth has never used. Fails for one that is newer than this program.
    pub async fn version(&self) -> Result<Option<i64>> {
        let mut connection = self.writer.acquire().await?;
        version(&mut connection).await
    }

    pub async fn migrate(&self) -> Result<()> {
        self.version().await?;
        let migration = MIGRATIONS.run(&self.writer).await;
        migration.context("cannot bring the database up to date")
    }
}

pub async fn version(connection: &mut AnyConnection) -> Result<Option<i64>> {
    let tables = tables(connection).await?;
    if !tables.iter().any(|table| table == MIGRATIONS_TABLE) {
        return Ok(None);
    }
    let newest = sqlx::query_scalar("SELECT version FROM _sqlx_migrations ORDER BY version DESC");
    let version = newest.fetch_optional(connection).await?;
    ensure!(
        version.is_none_or(is_known),
        "the database was written by a newer Berth; run that version or a later one"
    );
    Ok(version)
}

pub fn is_known(version: i64) -> bool {
    MIGRATIONS.version_exists(version)
}

pub fn is_postgres(connection: &AnyConnection) -> bool {
    connection.backend_name() == "PostgreSQL"
}

/// Lists tables in the order of their creation, so each comes after those that it refers to.
pub async fn tables(connection: &mut AnyConnection) -> Result<Vec<String>> {
    let query = if is_postgres(connection) {
        "SELECT CAST(relname AS TEXT) FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
         WHERE relkind = 'r' AND nspname = current_schema() ORDER BY pg_class.oid"
    } else {
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid"
    };
    Ok(sqlx::query_scalar(query).fetch_all(connection).await?)
}

/// Each column's name, and whether it holds numbers rather than text.
pub async fn columns(connection: &mut AnyConnection, table: &str) -> Result<Vec<(String, bool)>> {
    let query = if is_postgres(connection) {
        "SELECT CAST(column_name AS TEXT), CAST(data_type AS TEXT) FROM information_schema.columns
         WHERE table_name = $1 AND table_schema = current_schema() ORDER BY ordinal_position"
    } else {
        "SELECT name, type FROM pragma_table_info($1) ORDER BY cid"
    };
    let query = sqlx::query_as::<_, (String, String)>(query).bind(table);
    let columns = query.fetch_all(connection).await?.into_iter();
    let column = |(name, kind): (String, String)| (name, kind.eq_ignore_ascii_case("bigint"));
    Ok(columns.map(column).collect())
}
