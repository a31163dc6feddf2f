//! Counts what model requests use, and holds it against budgets.

mod budgets;

use std::sync::Arc;

use berth_model::{
    BotId, ChatId, Field, Price, Problem, ProjectId, Spent, Timestamp, Tokens, Topic, UserId,
    limits, validate,
};
use berth_provider::Used;
use sqlx::FromRow;

use crate::{
    Result,
    accounts::Admin,
    changes::Changes,
    database::{Database, Durability, Id, Json},
    now,
};

/// Every time zone's day begins at such a boundary.
const PERIOD: Timestamp = 15 * 60 * 1000;
/// Far above any one request, so that a service's nonsense overflows no sum.
const MOST_TOKENS: u64 = 1 << 32;
const MOST_DOLLARS: f64 = 100_000.0;
const PRICED: &str = "priced";
const UNPRICED: &str = "unpriced";
const SUBSCRIBED: &str = "subscribed";

owner! {
    Spend
    needs { database: Database, changes: Arc<Changes> }
}

/// Whose request it is.
#[derive(Clone, Copy)]
pub struct Spender {
    pub chat: ChatId,
    pub bot: BotId,
    pub project: ProjectId,
    pub user: UserId,
}

/// What one person spent on one model in a project, in one period.
pub struct Item {
    pub at: Timestamp,
    pub bot: BotId,
    pub project: ProjectId,
    pub user: UserId,
    pub model: String,
    pub spent: Spent,
}

#[derive(FromRow)]
struct SumRow {
    model: String,
    billing: String,
    input: i64,
    cache_read: i64,
    cache_write: i64,
    output: i64,
    nano_dollars: i64,
}

#[derive(FromRow)]
struct ItemRow {
    period: Timestamp,
    bot_id: Id<BotId>,
    project_id: Id<ProjectId>,
    user_id: Id<UserId>,
    #[sqlx(flatten)]
    sum: SumRow,
}

/// PostgreSQL would make each sum a decimal.
macro_rules! select_sums {
    ($columns:literal, $condition:literal) => {
        concat!(
            "SELECT ", $columns, "model, billing, CAST(SUM(input) AS BIGINT) AS input, CAST(SUM(cache_read) AS BIGINT) AS cache_read,
                    CAST(SUM(cache_write) AS BIGINT) AS cache_write, CAST(SUM(output) AS BIGINT) AS output,
                    CAST(SUM(nano_dollars) AS BIGINT) AS nano_dollars
             FROM spend WHERE ", $condition, " GROUP BY ", $columns, "model, billing"
        )
    };
}
use select_sums;

impl SumRow {
    /// An administrator's price holds for the past too, and in place of any other.
    fn spent(&self, prices: &[(String, Price)]) -> Spent {
        let tokens = Tokens {
            input: self.input as u64,
            cache_read: self.cache_read as u64,
            cache_write: self.cache_write as u64,
            output: self.output as u64,
        };
        let mut spent = Spent {
            tokens,
            ..Spent::default()
        };
        match (
            self.billing.as_str(),
            prices.iter().find(|it| it.0 == self.model),
        ) {
            (SUBSCRIBED, _) => spent.subscribed = tokens.total(),
            (_, Some((_, price))) => spent.dollars = price.of(tokens),
            (PRICED, None) => spent.dollars = self.nano_dollars as f64 / 1e9,
            (_, None) => spent.unpriced = tokens.total(),
        }
        spent
    }
}

impl Spend {
    pub async fn record(&self, by: Spender, used: &Used, is_subscribed: bool) -> Result<()> {
        let dollars = used.dollars().filter(|_| !is_subscribed);
        let billing = match dollars {
            _ if is_subscribed => SUBSCRIBED,
            Some(_) => PRICED,
            None => UNPRICED,
        };
        let name = used.model.chars().filter(|it| !it.is_control());
        let model = String::from_iter(name.take(limits::NAME_CHARS));
        let count = |tokens: u64| tokens.min(MOST_TOKENS) as i64;
        let add = "INSERT INTO spend (chat_id, period, model, billing, bot_id, project_id, user_id, input, cache_read, cache_write, output, nano_dollars)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
                   ON CONFLICT (chat_id, period, model, billing) DO UPDATE SET input = spend.input + $8, cache_read = spend.cache_read + $9,
                       cache_write = spend.cache_write + $10, output = spend.output + $11, nano_dollars = spend.nano_dollars + $12";
        let add = sql!(
            add,
            by.chat,
            now() / PERIOD * PERIOD,
            model,
            billing,
            by.bot,
            by.project,
            by.user,
            count(used.tokens.input),
            count(used.tokens.cache_read),
            count(used.tokens.cache_write),
            count(used.tokens.output),
            (dollars.unwrap_or(0.0).min(MOST_DOLLARS) * 1e9).round() as i64
        );
        self.database
            .commit(Durability::Streamed, vec![add])
            .await?;
        self.changes.announce(Topic::Spend(by.bot));
        Ok(())
    }

    pub async fn since(&self, from: Timestamp) -> Result<Vec<Item>> {
        let prices = self.prices().await?;
        let query = select_sums!("period, bot_id, project_id, user_id, ", "period >= $1");
        let item = |row: ItemRow| Item {
            at: row.period,
            bot: row.bot_id.0,
            project: row.project_id.0,
            user: row.user_id.0,
            spent: row.sum.spent(&prices),
            model: row.sum.model,
        };
        self.database.map(sql!(query, from), item).await
    }

    pub async fn prices(&self) -> Result<Vec<(String, Price)>> {
        let query = sql!("SELECT model, price FROM prices ORDER BY model");
        self.database
            .map(query, |(model, Json(price))| (model, price))
            .await
    }

    /// `None` takes it away.
    pub async fn set_price(&self, _: &Admin, model: String, price: Option<Price>) -> Result<()> {
        validate::within(&model, limits::NAME_CHARS, Field::Model)?;
        let is_sound = |it: Price| {
            [it.input, it.cache_read, it.cache_write, it.output]
                .iter()
                .all(|part| (0.0..=MOST_DOLLARS).contains(part))
        };
        let save = "INSERT INTO prices (model, price) VALUES ($1, $2) ON CONFLICT (model) DO UPDATE SET price = $2";
        let change = match price {
            _ if model.contains(char::is_control) => return Err(Problem::Malformed(Field::Model)),
            Some(price) if is_sound(price) => sql!(save, model, Json(price)),
            Some(_) => return Err(Problem::Malformed(Field::Price)),
            None => sql!("DELETE FROM prices WHERE model = $1", model),
        };
        self.database.run(change).await?;
        self.changes.announce(Topic::Preferences);
        Ok(())
    }
}
