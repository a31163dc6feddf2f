//! What people see and set of the spend: who may, and under which names.

use std::{collections::BTreeMap, future::ready, sync::Arc};

use berth_model::{
    Budget, BudgetScope, BudgetState, Field, Problem, Spent, UsageReport, UsageRow, limits,
};
use jiff::{Timestamp, ToSpan, tz::TimeZone};

use crate::{
    Result,
    accounts::{Accounts, Login},
    bots::{Bots, MemberBot},
    chat_store::ChatStore,
    failure::internal,
    projects::Projects,
    schedules::Schedules,
    spend::{Item, Spend},
};

owner! {
    Usage
    needs {
        spend: Arc<Spend>, accounts: Arc<Accounts>, bots: Arc<Bots>, projects: Arc<Projects>, store: Arc<ChatStore>,
        schedules: Arc<Schedules>,
    }
}

impl Usage {
    /// A person's own, and everyone's on the bots that they manage, for today and the days before.
    pub async fn report(
        &self,
        login: &Login,
        days: u16,
        time_zone: Option<String>,
    ) -> Result<UsageReport> {
        if !(1..=limits::USAGE_DAYS).contains(&days) {
            return Err(Problem::Malformed(Field::Request));
        }
        let zone = time_zone.and_then(|name| TimeZone::get(&name).ok());
        let zone = zone.unwrap_or(TimeZone::UTC);
        let first =
            Timestamp::now().to_zoned_datetime(zone.clone()).date() - (i64::from(days) - 1).days();
        let from = first
            .to_zoned_datetime(zone.clone())
            .map_err(internal)?
            .timestamp();

        let (user, bots) = (login.user(), self.bots.list(login).await?);
        let manages = |item: &Item| bots.iter().any(|it| it.id == item.bot && it.managed);
        let mut items = self.spend.since(from.as_millisecond()).await?;
        items.retain(|item| user.admin || item.user == user.id || manages(item));

        let day_of = |item: &Item| {
            Some(
                Timestamp::from_millisecond(item.at)
                    .ok()?
                    .to_zoned_datetime(zone.clone())
                    .date(),
            )
        };
        let by_day = sums(&items, day_of);
        let day = |day| UsageRow {
            spent: by_day.get(&Some(day)).copied().unwrap_or_default(),
            name: jiff::civil::Date::to_string(&day),
        };
        let bot_name = |id| bots.iter().find(|it| it.id == id).map(|it| it.name.clone());
        let project_name = |(bot, project)| {
            let bot_name = bot_name(bot);
            async move {
                let project = self.projects.get(bot, project).await.ok()?;
                Some(format!("{} / {}", bot_name?, project.name))
            }
        };
        Ok(UsageReport {
            total: sums(&items, |_| ()).remove(&()).unwrap_or_default(),
            days: first.series(1.day()).take(days.into()).map(day).collect(),
            bots: named(sums(&items, |it| it.bot), |id| ready(bot_name(id))).await,
            projects: named(sums(&items, |it| (it.bot, it.project)), project_name).await,
            people: named(sums(&items, |it| it.user), |id| async move {
                self.accounts.name(id).await.ok()
            })
            .await,
            models: named(sums(&items, |it| it.model.clone()), |model| {
                ready(Some(model))
            })
            .await,
            prices: self.spend.prices().await?,
        })
    }

    /// For a chat, all that hold for it. Otherwise that one.
    pub async fn budgets(&self, bot: &MemberBot, scope: BudgetScope) -> Result<Vec<BudgetState>> {
        self.require_own(bot, scope, false).await?;
        let (scopes, run) = match scope {
            BudgetScope::Chat(chat) => (self.spend.scopes_of(bot.id, chat).await?, Some(chat)),
            BudgetScope::Schedule(_) | BudgetScope::Bot(_) => (vec![scope], None),
        };
        let mut states = Vec::new();
        for scope in scopes {
            states.push(self.spend.budget_state(scope, run).await?);
        }
        Ok(states)
    }

    pub async fn set_budget(
        &self,
        bot: &MemberBot,
        scope: BudgetScope,
        budget: Option<Budget>,
    ) -> Result<()> {
        self.require_own(bot, scope, true).await?;
        self.spend.set_budget(bot.id, scope, budget).await
    }

    async fn require_own(
        &self,
        bot: &MemberBot,
        scope: BudgetScope,
        to_change: bool,
    ) -> Result<()> {
        let is_the_bots = match scope {
            BudgetScope::Chat(chat) => {
                let chat = self.store.open(bot.login(), chat).await?;
                let of = chat.bot;
                if to_change {
                    chat.require_chat_owner()?;
                }
                of == bot.id
            }
            BudgetScope::Schedule(schedule) => self.schedules.find(bot, schedule).await?.is_some(),
            BudgetScope::Bot(id) => {
                if to_change {
                    bot.require_manager()?;
                }
                id == bot.id
            }
        };
        is_the_bots.then_some(()).ok_or(Problem::NotFound)
    }
}

fn sums<K: Ord>(items: &[Item], key: impl Fn(&Item) -> K) -> BTreeMap<K, Spent> {
    let mut sums = BTreeMap::<K, Spent>::new();
    for item in items {
        *sums.entry(key(item)).or_default() += item.spent;
    }
    sums
}

/// Largest first. All that has no name any more shares one row.
async fn named<K, F: Future<Output = Option<String>>>(
    sums: BTreeMap<K, Spent>,
    name: impl Fn(K) -> F,
) -> Vec<UsageRow> {
    let mut by_name = BTreeMap::<String, Spent>::new();
    for (key, spent) in sums {
        *by_name
            .entry(name(key).await.unwrap_or_default())
            .or_default() += spent;
    }
    let mut rows = Vec::from_iter(
        by_name
            .into_iter()
            .map(|(name, spent)| UsageRow { name, spent }),
    );
    rows.sort_by_key(|row| std::cmp::Reverse(row.spent.tokens.total()));
    rows
}
