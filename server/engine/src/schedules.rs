//! Prompts that run by the clock. A schedule is its maker's own, like the chats that it starts.

mod runner;
mod timing;

use std::sync::Arc;

use berth_model::{
    BotId, ChatId, Field, Problem, Run, Schedule, ScheduleId, ScheduleRow, Stop, Timestamp, Timing,
    Topic, UserId, validate,
};
use sqlx::FromRow;
use tokio::sync::Notify;

use crate::{
    Result,
    accounts::{Accounts, Login},
    agents::Agents,
    bots::{Bots, MemberBot},
    changes::Changes,
    chat_store::ChatStore,
    chats::{Chats, clean_text},
    database::{Database, Durability, Id, Json},
    edits, now,
    projects::Projects,
    roles::Roles,
    spend::Spend,
};

const PREVIEWED_RUNS: usize = 5;
const LISTED_RUNS: i64 = 100;

owner! {
    Schedules
    needs {
        database: Database, changes: Arc<Changes>, accounts: Arc<Accounts>, roles: Arc<Roles>, bots: Arc<Bots>,
        projects: Arc<Projects>, agents: Arc<Agents>, store: Arc<ChatStore>, chats: Arc<Chats>, spend: Arc<Spend>,
    }
    keeps {
        /// Wakes the runner when a schedule changes or a run ends.
        changed: Notify,
        editing: tokio::sync::Mutex<()>,
    }
}

#[derive(FromRow)]
struct StoredSchedule {
    bot_id: Id<BotId>,
    owner_id: Id<UserId>,
    schedule: Json<Schedule>,
    next_at: Option<Timestamp>,
}

#[derive(FromRow)]
struct RunRow {
    chat_id: Id<ChatId>,
    started_at: Timestamp,
    outcome: Option<Json<Stop>>,
}

impl Schedules {
    async fn own(&self, bot: &MemberBot) -> Result<Vec<StoredSchedule>> {
        let query = "SELECT bot_id, owner_id, schedule, next_at FROM schedules WHERE bot_id = $1 AND owner_id = $2 ORDER BY created_at";
        self.database.all(sql!(query, bot.id, bot.user().id)).await
    }

    pub async fn find(&self, bot: &MemberBot, id: ScheduleId) -> Result<Option<Schedule>> {
        let mut schedules = self.own(bot).await?.into_iter().map(|row| row.schedule.0);
        Ok(schedules.find(|schedule| schedule.id == id))
    }

    pub async fn list(&self, bot: &MemberBot) -> Result<Vec<ScheduleRow>> {
        let mut rows = Vec::new();
        for stored in self.own(bot).await? {
            rows.push(ScheduleRow {
                last_run: self.latest_runs(stored.schedule.0.id, 1).await?.pop(),
                schedule: stored.schedule.0,
                next_at: stored.next_at,
            });
        }
        Ok(rows)
    }

    /// Each with the same moment in the schedule's own zone, such as `2027-01-31T09:00:00+01:00`.
    pub async fn preview_runs(
        &self,
        _: &Login,
        timing: Timing,
    ) -> Result<Vec<(Timestamp, String)>> {
        let timing = timing::Parsed::new(&timing)?;
        let runs = std::iter::successors(timing.next_after(now()), |last| timing.next_after(*last));
        let runs = runs.take(PREVIEWED_RUNS).map(|at| (at, timing.in_zone(at)));
        let runs = Vec::from_iter(runs);
        if runs.is_empty() {
            return Err(timing.never());
        }
        Ok(runs)
    }

    /// Also pauses and resumes it. Runs that fell into a pause are not made up.
    pub async fn save(
        &self,
        bot: &MemberBot,
        form: Schedule,
        before: Option<Schedule>,
    ) -> Result<()> {
        let user = bot.user().id;
        let _editing = self.editing.lock().await;
        let saved = self.find(bot, form.id).await?;
        let mut schedule = edits::merged(before, form, saved.as_ref())?;
        schedule.name = validate::name(&schedule.name)?;
        schedule.prompt = clean_text(&schedule.prompt)?;
        if schedule.prompt.is_empty() {
            return Err(Problem::Empty(Field::Message));
        }
        self.projects.get(bot.id, schedule.project).await?;
        let timing = timing::Parsed::new(&schedule.timing)?;
        if !schedule.paused {
            self.agents
                .require_ready(bot.id, &schedule.agent, Some(user))
                .await?;
            self.roles.find(bot.login(), schedule.role).await?;
        }
        let keeps_time =
            saved.is_some_and(|it| it.timing == schedule.timing && it.paused == schedule.paused);
        let next_at = match schedule.paused || keeps_time {
            true => None,
            false => Some(timing.next_after(now()).ok_or_else(|| timing.never())?),
        };
        let save = "INSERT INTO schedules (id, bot_id, owner_id, project_id, schedule, next_at, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
                    ON CONFLICT (id) DO UPDATE SET project_id = $4, schedule = $5, next_at = CASE WHEN $8 = 1 THEN schedules.next_at ELSE $6 END
                    WHERE schedules.bot_id = $2 AND schedules.owner_id = $3";
        let Schedule { id, project, .. } = schedule;
        let save = sql!(
            save,
            id,
            bot.id,
            user,
            project,
            Json(schedule),
            next_at,
            now(),
            keeps_time
        );
        self.database.run_on_row(save).await?;
        self.announce(bot.id);
        Ok(())
    }

    /// Everyone's, each with its owner.
    pub async fn all(&self) -> Result<Vec<(UserId, Schedule)>> {
        let query =
            sql!("SELECT bot_id, owner_id, schedule, next_at FROM schedules ORDER BY created_at");
        self.database
            .map(query, |row: StoredSchedule| {
                (row.owner_id.0, row.schedule.0)
            })
            .await
    }

    pub async fn pause_where(
        &self,
        which: impl Fn(BotId, UserId, &Schedule) -> bool,
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        let query = sql!(
            "SELECT bot_id, owner_id, schedule, next_at FROM schedules WHERE next_at IS NOT NULL"
        );
        for row in self.database.all::<StoredSchedule>(query).await? {
            if which(row.bot_id.0, row.owner_id.0, &row.schedule.0) {
                let paused = Schedule {
                    paused: true,
                    ..row.schedule.0
                };
                let update = sql!(
                    "UPDATE schedules SET schedule = $2, next_at = NULL WHERE id = $1",
                    paused.id,
                    Json(&paused)
                );
                self.database.run(update).await?;
                self.announce(row.bot_id.0);
            }
        }
        Ok(())
    }

    /// The chats of its runs stay.
    pub async fn delete(&self, bot: &MemberBot, id: ScheduleId) -> Result<()> {
        self.find(bot, id).await?.ok_or(Problem::NotFound)?;
        let delete = sql!("DELETE FROM schedules WHERE id = $1", id);
        self.database.run(delete).await?;
        self.announce(bot.id);
        Ok(())
    }

    /// Leaves the next timed run where it is.
    pub async fn run_now(&self, bot: &MemberBot, id: ScheduleId) -> Result<()> {
        self.find(bot, id).await?.ok_or(Problem::NotFound)?;
        self.end_finished_runs(None).await?;
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        // Locks the row as a timed run does. PostgreSQL would otherwise let two begin at once.
        let lock = sql!("UPDATE schedules SET next_at = next_at WHERE id = $1", id);
        transaction.run(lock).await?;
        if transaction.run(runner::begin_run(id)).await? == 0 {
            return Err(Problem::StillRunning);
        }
        transaction.commit().await?;
        self.announce(bot.id);
        Ok(())
    }

    /// Newest first.
    pub async fn runs(&self, bot: &MemberBot, id: ScheduleId) -> Result<Vec<Run>> {
        self.find(bot, id).await?.ok_or(Problem::NotFound)?;
        self.latest_runs(id, LISTED_RUNS).await
    }

    async fn latest_runs(&self, schedule: ScheduleId, limit: i64) -> Result<Vec<Run>> {
        let query = "SELECT chat_id, started_at, outcome FROM runs WHERE schedule_id = $1 ORDER BY started_at DESC LIMIT $2";
        let mut runs = Vec::new();
        for row in (self.database.all::<RunRow>(sql!(query, schedule, limit))).await? {
            let Id(chat) = row.chat_id;
            runs.push(Run {
                chat: self.store.exists(chat).await?.then_some(chat),
                started_at: row.started_at,
                outcome: row.outcome.map(|stop| stop.0),
            });
        }
        Ok(runs)
    }

    fn announce(&self, bot: BotId) {
        self.changes.announce(Topic::Schedules(bot));
        self.changed.notify_one();
    }
}
