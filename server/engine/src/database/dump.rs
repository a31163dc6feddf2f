//! Tables as JSON Lines, which either database can write and read: first the columns' names, then
//! an array for each row.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use serde_json::Value as Cell;
use sqlx::{Any, AssertSqlSafe, Executor, Row, Transaction};

use super::{Database, Statement, Value, schema};

const BATCH_ROWS: usize = 200;
const BATCH_BYTES: usize = 1 << 20;

/// The database as it was at one moment, whatever is written meanwhile.
pub struct Dump {
    transaction: Transaction<'static, Any>,
    pub version: i64,
    pub tables: Vec<String>,
}

/// A database being filled. Unless it is committed, not even its tables remain.
pub struct Load(Transaction<'static, Any>);

impl Database {
    pub async fn dump(&self) -> Result<Dump> {
        let mut transaction = self.readers.begin().await?;
        if schema::is_postgres(&transaction) {
            let isolation = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY";
            transaction.execute(isolation).await?;
        }
        let version = schema::version(&mut transaction).await?;
        let mut tables = schema::tables(&mut transaction).await?;
        tables.retain(|table| table != schema::MIGRATIONS_TABLE);
        Ok(Dump {
            transaction,
            version: version.context("the database holds no Berth data")?,
            tables,
        })
    }

    /// Makes the tables as they were at `version`.
    pub async fn load(&self, version: i64) -> Result<Load> {
        let mut transaction = self.writer.begin().await?;
        ensure!(
            schema::tables(&mut transaction).await?.is_empty(),
            "the database is not empty; restore into a new one"
        );
        schema::MIGRATIONS
            .run_to(version, &mut *transaction)
            .await?;
        Ok(Load(transaction))
    }
}

impl Dump {
    /// The text columns of a query's rows.
    pub async fn pairs(&mut self, query: &'static str) -> Result<Vec<(String, String)>> {
        let rows = sqlx::query_as(query).fetch_all(&mut *self.transaction);
        Ok(rows.await?)
    }

    pub async fn write(&mut self, table: &str, mut output: impl Write) -> Result<()> {
        let columns = schema::columns(&mut self.transaction, table).await?;
        let names: Vec<_> = columns.iter().map(|(name, _)| name).collect();
        writeln!(output, "{}", serde_json::to_string(&names)?)?;
        let select = format!("SELECT {} FROM {}", quoted(&names), quoted(&[table]));
        let mut rows = sqlx::query(AssertSqlSafe(select)).fetch(&mut *self.transaction);
        while let Some(row) = rows.try_next().await? {
            let cell = |(index, (_, is_number)): (usize, &(String, bool))| match is_number {
                true => row.try_get::<Option<i64>, _>(index).map(Cell::from),
                false => row.try_get::<Option<String>, _>(index).map(Cell::from),
            };
            let cells: Result<Vec<_>, _> = columns.iter().enumerate().map(cell).collect();
            writeln!(output, "{}", Cell::Array(cells?))?;
        }
        Ok(output.flush()?)
    }
}

impl Load {
    pub async fn read(&mut self, table: &str, input: impl BufRead) -> Result<()> {
        let mut lines = input.lines().peekable();
        let names: Vec<String> = serde_json::from_str(&lines.next().context("it is empty")??)?;
        let columns = schema::columns(&mut self.0, table).await?;
        ensure!(
            !names.is_empty() && columns.iter().map(|(name, _)| name).eq(&names),
            "its columns are not those of its version"
        );
        while lines.peek().is_some() {
            let mut values = Vec::new();
            let mut rows = 0;
            let mut bytes = 0;
            while rows < BATCH_ROWS
                && bytes < BATCH_BYTES
                && let Some(line) = lines.next().transpose()?
            {
                bytes += line.len();
                let cells: Vec<Cell> = serde_json::from_str(&line)?;
                ensure!(cells.len() == columns.len(), "a row has the wrong length");
                for (cell, (_, is_number)) in cells.into_iter().zip(&columns) {
                    values.push(match is_number {
                        true => Value::Number(serde_json::from_value(cell)?),
                        false => Value::Text(serde_json::from_value(cell)?),
                    });
                }
                rows += 1;
            }
            let table = quoted(&[table]);
            let names = quoted(&names);
            let rows = super::placeholders(rows, columns.len());
            let insert = AssertSqlSafe(format!("INSERT INTO {table} ({names}) VALUES {rows}"));
            let insert = sqlx::query_with(insert, super::arguments(&values)?);
            insert.execute(&mut *self.0).await?;
        }
        Ok(())
    }

    pub async fn run(&mut self, statement: Statement) -> Result<()> {
        let query = sqlx::query_with(statement.text, super::arguments(&statement.values)?);
        query.execute(&mut *self.0).await?;
        Ok(())
    }

    /// Leaves the schema at the backup's version. The server's first start migrates it.
    pub async fn commit(self) -> Result<()> {
        Ok(self.0.commit().await?)
    }
}

fn quoted(names: &[impl AsRef<str>]) -> String {
    let quote = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let names: Vec<_> = names.iter().map(|name| quote(name.as_ref())).collect();
    names.join(", ")
}
