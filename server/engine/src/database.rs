//! Statements, and the conversions between our types and the two column types in use.

/// A statement and the values of its `$1`, `$2`, ….
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::database::Statement::new($text)$(.bind(&$value))*
    };
}

mod connect;
mod dump;
mod facts;
mod group_commit;
mod leader_lock;
mod reserve;
mod schema;
mod scrub;

use std::{borrow::Borrow, str::FromStr, sync::Arc};

use berth_model::{
    AgentId, AttachmentId, BotId, ChatId, McpServerId, MessageId, ModelId, Problem, ProjectId,
    RoleId, RuleId, ScheduleId, TokenId, UserId,
};
pub use dump::Load;
pub use facts::{BACKEND_FACT, INSTALLATION_FACT, SAVE_FACT};
pub use schema::is_known as is_known_version;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{
    Any, AnyPool, Arguments, Decode, FromRow, Type,
    any::{AnyArguments, AnyRow, AnyTypeInfo, AnyValueRef},
    error::BoxDynError,
};
use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{Result, failure::internal};

#[derive(Clone)]
pub struct Database {
    readers: AnyPool,
    writer: AnyPool,
    streaming_writer: AnyPool,
    /// SQLite has one writer at a time and makes the others poll. This lock queues them instead.
    write_lock: Arc<Mutex<()>>,
    group_commit: Arc<group_commit::GroupCommit>,
    /// Only on SQLite.
    reserve: Option<Arc<reserve::Reserve>>,
    /// Only on PostgreSQL, where standby servers may wait for it.
    leader_lock: Option<leader_lock::LeaderLock>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Durability {
    /// Survives a killed server at once, and a power cut from the next flush.
    Streamed,
    /// On the disk before the commit returns.
    Flushed,
}

pub struct Transaction {
    inner: sqlx::Transaction<'static, Any>,
    _write_guard: OwnedMutexGuard<()>,
}

impl Database {
    pub async fn close(&self) {
        for pool in [&self.readers, &self.streaming_writer, &self.writer] {
            pool.close().await;
        }
    }

    pub async fn all<T: Row>(&self, statement: Statement) -> Result<Vec<T>> {
        let values = arguments(&statement.values).map_err(internal)?;
        let query = sqlx::query_as_with(statement.text, values);
        query.fetch_all(&self.readers).await.map_err(internal)
    }

    pub async fn map<R: Row, T>(
        &self,
        statement: Statement,
        convert: impl FnMut(R) -> T,
    ) -> Result<Vec<T>> {
        let rows = self.all(statement).await?;
        Ok(rows.into_iter().map(convert).collect())
    }

    pub async fn optional<T: Row>(&self, statement: Statement) -> Result<Option<T>> {
        Ok(self.all(statement).await?.into_iter().next())
    }

    pub async fn one<T: Row>(&self, statement: Statement) -> Result<T> {
        self.optional(statement).await?.ok_or(Problem::NotFound)
    }

    /// For a query of one column.
    pub async fn column<T>(&self, statement: Statement) -> Result<Vec<T>>
    where
        (T,): Row,
    {
        self.map(statement, |(value,): (T,)| value).await
    }

    pub async fn ids<T>(&self, statement: Statement) -> Result<Vec<T>>
    where
        (Id<T>,): Row,
    {
        self.map(statement, |(id,): (Id<T>,)| id.0).await
    }

    pub async fn json_column<T>(&self, statement: Statement) -> Result<Vec<T>>
    where
        (Json<T>,): Row,
    {
        self.map(statement, |(json,): (Json<T>,)| json.0).await
    }

    /// For a query of one column and one row.
    pub async fn value<T>(&self, statement: Statement) -> Result<T>
    where
        (T,): Row,
    {
        Ok(self.one::<(T,)>(statement).await?.0)
    }

    pub async fn exists(&self, statement: Statement) -> Result<bool> {
        Ok(self.optional::<(String,)>(statement).await?.is_some())
    }

    /// Returns how many rows it changed.
    pub async fn run(&self, statement: Statement) -> Result<u64> {
        self.run_alone(Durability::Flushed, &[statement]).await
    }

    /// In a transaction of their own. What a person does may use up the reserve.
    async fn run_alone(&self, durability: Durability, statements: &[Statement]) -> Result<u64> {
        loop {
            let attempt = async {
                let mut transaction = self.begin(durability).await?;
                let mut changed = 0;
                for statement in statements {
                    changed += transaction.run(statement).await?;
                }
                transaction.commit().await.map(|()| changed)
            };
            let reserve = self
                .reserve
                .as_ref()
                .filter(|_| durability == Durability::Flushed);
            match attempt.await {
                Err(Problem::DiskFull) if reserve.is_some_and(|it| it.release_some()) => {}
                outcome => return outcome,
            }
        }
    }

    /// Like [`Self::run`], but changing no row is [`Problem::NotFound`].
    pub async fn run_on_row(&self, statement: Statement) -> Result<()> {
        (self.run(statement).await? > 0)
            .then_some(())
            .ok_or(Problem::NotFound)
    }

    /// All in one transaction, which is flushed.
    pub async fn run_all(&self, statements: impl IntoIterator<Item = Statement>) -> Result<()> {
        self.commit(Durability::Flushed, statements).await
    }

    pub async fn begin(&self, durability: Durability) -> Result<Transaction> {
        let write_guard = self.write_lock.clone().lock_owned().await;
        Ok(Transaction {
            inner: self.pool(durability).begin().await.map_err(internal)?,
            _write_guard: write_guard,
        })
    }

    fn pool(&self, durability: Durability) -> &AnyPool {
        match durability {
            Durability::Flushed => &self.writer,
            Durability::Streamed => &self.streaming_writer,
        }
    }
}

impl Transaction {
    pub async fn run(&mut self, statement: impl Borrow<Statement>) -> Result<u64> {
        let statement = statement.borrow();
        let values = arguments(&statement.values).map_err(internal)?;
        match sqlx::query_with(statement.text, values)
            .execute(&mut *self.inner)
            .await
        {
            Ok(done) => Ok(done.rows_affected()),
            Err(sqlx::Error::Database(error))
                if statement.claims_name && error.is_unique_violation() =>
            {
                Err(Problem::NameTaken)
            }
            // The row's parent, such as its bot, was deleted meanwhile.
            Err(sqlx::Error::Database(error)) if error.is_foreign_key_violation() => {
                Err(Problem::NotFound)
            }
            Err(error) => Err(internal(error)),
        }
    }

    pub async fn commit(self) -> Result<()> {
        self.inner.commit().await.map_err(internal)
    }
}

pub trait Row: for<'r> FromRow<'r, AnyRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, AnyRow> + Send + Unpin> Row for T {}

pub struct Statement {
    text: &'static str,
    values: Vec<Value>,
    claims_name: bool,
    is_joinable: bool,
}

pub enum Value {
    Text(Option<String>),
    Number(Option<i64>),
    Unwritable(serde_json::Error),
}

impl Statement {
    pub fn new(text: &'static str) -> Self {
        Self {
            text,
            values: Vec::new(),
            claims_name: false,
            is_joinable: false,
        }
    }

    /// Marks a statement that stores a name which must be unique. A unique violation is then
    /// [`Problem::NameTaken`]; in any other statement it is an internal error.
    pub fn claiming_name(mut self) -> Self {
        self.claims_name = true;
        self
    }

    /// Marks an insert that ends in `VALUES ($1, …)`, so that it can be joined with those beside it.
    pub fn joinable(mut self) -> Self {
        self.is_joinable = true;
        self
    }

    pub fn bind(mut self, value: &(impl Bind + ?Sized)) -> Self {
        self.values.push(value.value());
        self
    }
}

/// `($1, $2), ($3, $4)`, for an insert of several rows.
fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row| {
        let numbers = (1..=columns).map(|column| format!("${}", row * columns + column));
        format!("({})", Vec::from_iter(numbers).join(", "))
    };
    Vec::from_iter((0..rows).map(row)).join(", ")
}

fn arguments<'a>(values: impl IntoIterator<Item = &'a Value>) -> sqlx::Result<AnyArguments> {
    let mut arguments = AnyArguments::default();
    for value in values {
        let added = match value {
            // PostgreSQL cannot store NUL. JSON has it escaped already.
            Value::Text(Some(text)) if text.contains('\0') => {
                arguments.add(text.replace('\0', "\u{fffd}"))
            }
            Value::Text(text) => arguments.add(text.clone()),
            Value::Number(number) => arguments.add(*number),
            Value::Unwritable(error) => Err(error.to_string().into()),
        };
        added.map_err(sqlx::Error::Encode)?;
    }
    Ok(arguments)
}

pub trait Bind {
    fn value(&self) -> Value;
}

macro_rules! bind_as_text {
    ($($type:ty),*) => {$(
        impl Bind for $type {
            fn value(&self) -> Value {
                Value::Text(Some(self.to_string()))
            }
        }

        impl Bind for Option<$type> {
            fn value(&self) -> Value {
                Value::Text(self.as_ref().map(ToString::to_string))
            }
        }
    )*};
}

bind_as_text!(
    &str,
    String,
    AgentId,
    AttachmentId,
    BotId,
    ChatId,
    McpServerId,
    MessageId,
    ModelId,
    ProjectId,
    RoleId,
    RuleId,
    ScheduleId,
    TokenId,
    UserId
);

impl<T: Bind> Bind for &T {
    fn value(&self) -> Value {
        T::value(self)
    }
}

impl Bind for i64 {
    fn value(&self) -> Value {
        Value::Number(Some(*self))
    }
}

impl Bind for Option<i64> {
    fn value(&self) -> Value {
        Value::Number(*self)
    }
}

impl Bind for bool {
    fn value(&self) -> Value {
        i64::from(*self).value()
    }
}

/// A `TEXT` column that holds JSON.
#[derive(Default)]
pub struct Json<T>(pub T);

/// A `TEXT` column that holds an id.
pub struct Id<T>(pub T);

/// A `BIGINT` column that holds 0 or 1.
pub struct Flag(pub bool);

impl Type<Any> for Flag {
    fn type_info() -> AnyTypeInfo {
        <i64 as Type<Any>>::type_info()
    }

    fn compatible(other: &AnyTypeInfo) -> bool {
        <i64 as Type<Any>>::compatible(other)
    }
}

impl<'r> Decode<'r, Any> for Flag {
    fn decode(value: AnyValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(<i64 as Decode<Any>>::decode(value)? != 0))
    }
}

impl<T: Serialize> Bind for Json<T> {
    fn value(&self) -> Value {
        serde_json::to_string(&self.0)
            .map_or_else(Value::Unwritable, |text| Value::Text(Some(text)))
    }
}

impl<T> Type<Any> for Json<T> {
    fn type_info() -> AnyTypeInfo {
        <str as Type<Any>>::type_info()
    }
}

impl<T> Type<Any> for Id<T> {
    fn type_info() -> AnyTypeInfo {
        <str as Type<Any>>::type_info()
    }
}

impl<'r, T: DeserializeOwned> Decode<'r, Any> for Json<T> {
    fn decode(value: AnyValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(serde_json::from_str(<&str as Decode<Any>>::decode(
            value,
        )?)?))
    }
}

impl<'r, T: FromStr<Err = uuid::Error>> Decode<'r, Any> for Id<T> {
    fn decode(value: AnyValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(<&str as Decode<Any>>::decode(value)?.parse()?))
    }
}
