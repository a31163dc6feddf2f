//! The most that a chat, each run of a schedule, or a bot in a month may spend.

use berth_model::{
    BotId, Budget, BudgetScope, BudgetState, ChatId, Field, Problem, ScheduleId, Spent, Stop,
    StopReason, Topic,
};
use jiff::tz::TimeZone;

use super::{Spend, SumRow, select_sums};
use crate::{Result, database::Json, failure::internal};

const MOST_DOLLARS: f64 = 1e9;
const MOST_TOKENS: u64 = 1 << 50;

impl Spend {
    /// `None` takes it away.
    pub async fn set_budget(
        &self,
        bot: BotId,
        scope: BudgetScope,
        budget: Option<Budget>,
    ) -> Result<()> {
        let save = "INSERT INTO budgets (scope, bot_id, budget) VALUES ($1, $2, $3) ON CONFLICT (scope) DO UPDATE SET budget = $3";
        let change = match budget {
            Some(Budget::Dollars(0.01..=MOST_DOLLARS) | Budget::Tokens(1..=MOST_TOKENS)) => {
                sql!(save, Json(scope), bot, Json(budget))
            }
            Some(_) => return Err(Problem::Malformed(Field::Budget)),
            None => sql!("DELETE FROM budgets WHERE scope = $1", Json(scope)),
        };
        self.database.run(change).await?;
        self.changes.announce(Topic::Spend(bot));
        Ok(())
    }

    /// Call it before the chat exists.
    pub async fn note_run(&self, chat: ChatId, schedule: ScheduleId) -> Result<()> {
        let insert = "INSERT INTO scheduled_chats (chat_id, schedule_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.database
            .run(sql!(insert, chat, schedule))
            .await
            .map(drop)
    }

    /// Those that hold for a chat.
    pub async fn scopes_of(&self, bot: BotId, chat: ChatId) -> Result<Vec<BudgetScope>> {
        let query = sql!(
            "SELECT schedule_id FROM scheduled_chats WHERE chat_id = $1",
            chat
        );
        let mut scopes = vec![BudgetScope::Chat(chat)];
        scopes.extend(
            self.database
                .ids(query)
                .await?
                .into_iter()
                .map(BudgetScope::Schedule),
        );
        scopes.push(BudgetScope::Bot(bot));
        Ok(scopes)
    }

    /// A schedule's is shown with what `run` has spent.
    pub async fn budget_state(
        &self,
        scope: BudgetScope,
        run: Option<ChatId>,
    ) -> Result<BudgetState> {
        let query = sql!("SELECT budget FROM budgets WHERE scope = $1", Json(scope));
        let mut spent = Spent::default();
        for (_, more) in self.by_model(scope, run).await? {
            spent += more;
        }
        Ok(BudgetState {
            scope,
            budget: self.database.json_column(query).await?.pop(),
            spent,
        })
    }

    /// Why the chat may make no further model request, if it may not.
    pub async fn overrun(&self, bot: BotId, chat: ChatId) -> Result<Option<Stop>> {
        let query = sql!("SELECT scope FROM budgets WHERE bot_id = $1", bot);
        let budgeted: Vec<BudgetScope> = self.database.json_column(query).await?;
        if budgeted.is_empty() {
            return Ok(None);
        }
        for scope in self
            .scopes_of(bot, chat)
            .await?
            .into_iter()
            .filter(|it| budgeted.contains(it))
        {
            let BudgetState { budget, spent, .. } = self.budget_state(scope, Some(chat)).await?;
            match budget {
                Some(budget) if budget.share(&spent) >= 1.0 => {
                    return Ok(Some(StopReason::Budget.into()));
                }
                // It would otherwise never run out. Another chat's model is no reason to stop this one.
                Some(Budget::Dollars(_)) if spent.unpriced > 0 => {
                    if let Some(model) = self.unpriced_model_of(chat).await? {
                        return Ok(Some(StopReason::Unpriced.because(model)));
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }

    async fn unpriced_model_of(&self, chat: ChatId) -> Result<Option<String>> {
        let mut models = self
            .by_model(BudgetScope::Chat(chat), None)
            .await?
            .into_iter();
        Ok(models
            .find(|(_, spent)| spent.unpriced > 0)
            .map(|(model, _)| model))
    }

    async fn by_model(
        &self,
        scope: BudgetScope,
        run: Option<ChatId>,
    ) -> Result<Vec<(String, Spent)>> {
        let query = match (scope, run) {
            (BudgetScope::Chat(chat), _) | (BudgetScope::Schedule(_), Some(chat)) => {
                sql!(select_sums!("", "chat_id = $1"), chat)
            }
            (BudgetScope::Schedule(_), None) => return Ok(Vec::new()),
            (BudgetScope::Bot(bot), _) => {
                let today = jiff::Timestamp::now()
                    .to_zoned_datetime(TimeZone::UTC)
                    .date();
                let month = today
                    .first_of_month()
                    .to_zoned_datetime(TimeZone::UTC)
                    .map_err(internal)?;
                sql!(
                    select_sums!("", "bot_id = $1 AND period >= $2"),
                    bot,
                    month.timestamp().as_millisecond()
                )
            }
        };
        let prices = self.prices().await?;
        let priced = |row: SumRow| (row.model.clone(), row.spent(&prices));
        self.database.map(query, priced).await
    }
}
