//! Lets the commits that wait for the writer share one transaction, since a commit costs far more
//! than a row.

use std::sync::Mutex;

use sqlx::AssertSqlSafe;
use tokio::{runtime::Handle, sync::oneshot};

use super::{Database, Durability, Statement, arguments, placeholders};
use crate::{Result, failure::internal};

/// Each number of rows makes a prepared statement of its own, and a connection caches only 100.
const MOST_ROWS: usize = 48;

/// `None` while nothing is written.
#[derive(Default)]
pub struct GroupCommit(Mutex<Option<Vec<Waiting>>>);

struct Waiting {
    durability: Durability,
    statements: Vec<Statement>,
    /// Gets the statements back if the shared transaction fails.
    outcome: oneshot::Sender<Result<(), Vec<Statement>>>,
}

impl GroupCommit {
    fn next_group(&self) -> Option<Vec<Waiting>> {
        let mut queue = self.0.lock().unwrap();
        let group = queue.take().filter(|group| !group.is_empty())?;
        *queue = Some(Vec::new());
        Some(group)
    }
}

impl Database {
    /// Stores all of the statements or none. They may be stored although the caller stops waiting.
    pub async fn commit(
        &self,
        durability: Durability,
        statements: impl IntoIterator<Item = Statement>,
    ) -> Result<()> {
        let (outcome, shared) = oneshot::channel();
        self.enqueue(Waiting {
            durability,
            statements: Vec::from_iter(statements),
            outcome,
        });
        let Err(statements) = shared.await.map_err(internal)? else {
            return Ok(());
        };
        // Another caller's statement may have been the cause.
        self.run_alone(durability, &statements).await.map(drop)
    }

    fn enqueue(&self, waiting: Waiting) {
        let mut queue = self.group_commit.0.lock().unwrap();
        if queue.is_none() {
            let database = self.clone();
            // On a thread of its own, or each statement's reply would wait behind every chat's task.
            tokio::task::spawn_blocking(move || Handle::current().block_on(database.write_all()));
        }
        queue.get_or_insert_default().push(waiting);
    }

    async fn write_all(self) {
        loop {
            let _write_guard = self.write_lock.lock().await;
            let Some(group) = self.group_commit.next_group() else {
                return;
            };
            let is_stored = self.write(&group).await.is_ok();
            for waiting in group {
                let outcome = is_stored.then_some(()).ok_or(waiting.statements);
                let _ = waiting.outcome.send(outcome);
            }
        }
    }

    async fn write(&self, group: &[Waiting]) -> sqlx::Result<()> {
        let durability = group.iter().map(|it| it.durability).max();
        let pool = self.pool(durability.unwrap_or(Durability::Flushed));
        let statements = Vec::from_iter(group.iter().flat_map(|it| &it.statements));
        let mut queries = Vec::new();
        for alike in statements.chunk_by(|a, b| a.is_joinable && a.text == b.text) {
            for rows in alike.chunks(MOST_ROWS) {
                let text = match rows[0].text.split_once(" VALUES ") {
                    Some((insert, _)) if rows.len() > 1 => {
                        let values = placeholders(rows.len(), rows[0].values.len());
                        format!("{insert} VALUES {values}")
                    }
                    _ => rows[0].text.to_owned(),
                };
                let values = arguments(rows.iter().flat_map(|row| &row.values))?;
                queries.push(sqlx::query_with(AssertSqlSafe(text), values));
            }
        }
        // One statement is a transaction by itself.
        if queries.len() == 1 {
            return queries.remove(0).execute(pool).await.map(drop);
        }
        let mut transaction = pool.begin().await?;
        for query in queries {
            query.execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }
}
