//! Prompts that run by the clock. A schedule is its maker's own, like the chats that it starts.

mod runner;
mod timing;

use berth_model::{
    BotId, ChatId, Field, Problem, Run, Schedule, ScheduleId, ScheduleRow, Timestamp, Timing,
    Topic, validate,
};
pub use runner::end_run;

use crate::{
    Caller, Engine, Result,
    chats::clean_text,
    database::{Durability, Id, Json},
    now,
};

const PREVIEWED_RUNS: usize = 5;
const LISTED_RUNS: i64 = 100;

impl Caller {
    pub async fn schedules(&self, bot: BotId) -> Result<Vec<ScheduleRow>> {
        self.visit(bot).await?;
        let query = sql!(
            "SELECT schedule, next_at FROM schedules WHERE bot_id = $1 AND owner_id = $2 ORDER BY created_at",
            bot,
            self.user.id
        );
        let mut rows = Vec::new();
        for (Json::<Schedule>(schedule), next_at) in self.engine.database.all(query).await? {
            rows.push(ScheduleRow {
                last_run: self.engine.runs(schedule.id, 1).await?.pop(),
                schedule,
                next_at,
            });
        }
        Ok(rows)
    }

    /// Each with the same moment in the schedule's own zone, such as `2027-01-31T09:00:00+01:00`.
    pub async fn preview_runs(&self, timing: Timing) -> Result<Vec<(Timestamp, String)>> {
        let timing = timing::Parsed::new(&timing)?;
        let runs = std::iter::successors(timing.next_after(now()), |last| timing.next_after(*last));
        let runs: Vec<_> = runs
            .take(PREVIEWED_RUNS)
            .map(|at| (at, timing.in_zone(at)))
            .collect();
        if runs.is_empty() {
            Err(timing.never())
        } else {
            Ok(runs)
        }
    }

    /// Also pauses and resumes it. Runs that fell into a pause are not made up.
    pub async fn save_schedule(&self, bot: BotId, mut schedule: Schedule) -> Result<()> {
        self.visit(bot).await?;
        schedule.name = validate::name(&schedule.name)?;
        schedule.prompt = clean_text(&schedule.prompt)?;
        if schedule.prompt.is_empty() {
            return Err(Problem::Empty(Field::Message));
        }
        self.engine.project(bot, schedule.project).await?;
        let timing = timing::Parsed::new(&schedule.timing)?;
        let before = self
            .schedules(bot)
            .await?
            .into_iter()
            .find(|row| row.schedule.id == schedule.id);
        if !schedule.paused {
            self.engine
                .require_ready(bot, &schedule.agent, self.user.id)
                .await?;
            let roles = self.roles().await?;
            if schedule
                .role
                .is_some_and(|id| roles.iter().all(|role| role.id != id))
            {
                return Err(Problem::NotFound);
            }
        }
        let keeps_time = before.is_some_and(|row| {
            row.schedule.timing == schedule.timing && row.schedule.paused == schedule.paused
        });
        let next_at = match schedule.paused || keeps_time {
            true => None,
            false => Some(timing.next_after(now()).ok_or_else(|| timing.never())?),
        };
        let save = "INSERT INTO schedules (id, bot_id, owner_id, project_id, schedule, next_at, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
                    ON CONFLICT (id) DO UPDATE SET project_id = $4, schedule = $5, next_at = CASE WHEN $8 = 1 THEN schedules.next_at ELSE $6 END
                    WHERE schedules.bot_id = $2 AND schedules.owner_id = $3";
        let save = sql!(
            save,
            schedule.id,
            bot,
            self.user.id,
            schedule.project,
            Json(&schedule),
            next_at,
            now(),
            keeps_time
        );
        if self.engine.database.run(save).await? == 0 {
            return Err(Problem::NotFound);
        }
        self.engine.schedules_moved(bot);
        Ok(())
    }

    /// The chats of its runs stay.
    pub async fn delete_schedule(&self, bot: BotId, schedule: ScheduleId) -> Result<()> {
        self.schedule(bot, schedule).await?;
        self.engine
            .database
            .run(sql!("DELETE FROM schedules WHERE id = $1", schedule))
            .await?;
        self.engine.schedules_moved(bot);
        Ok(())
    }

    /// Leaves the next timed run where it is.
    pub async fn run_schedule(&self, bot: BotId, schedule: ScheduleId) -> Result<()> {
        self.schedule(bot, schedule).await?;
        let mut transaction = self.engine.database.begin(Durability::Flushed).await?;
        // Locks the row as a timed run does. PostgreSQL would otherwise let two begin at once.
        transaction
            .run(sql!(
                "UPDATE schedules SET next_at = next_at WHERE id = $1",
                schedule
            ))
            .await?;
        if transaction.run(runner::begin_run(schedule)).await? == 0 {
            return Err(Problem::StillRunning);
        }
        transaction.commit().await?;
        self.engine.schedules_moved(bot);
        Ok(())
    }

    /// Newest first.
    pub async fn schedule_runs(&self, bot: BotId, schedule: ScheduleId) -> Result<Vec<Run>> {
        self.schedule(bot, schedule).await?;
        self.engine.runs(schedule, LISTED_RUNS).await
    }

    async fn schedule(&self, bot: BotId, id: ScheduleId) -> Result<ScheduleRow> {
        self.schedules(bot)
            .await?
            .into_iter()
            .find(|row| row.schedule.id == id)
            .ok_or(Problem::NotFound)
    }
}

impl Engine {
    async fn runs(&self, schedule: ScheduleId, limit: i64) -> Result<Vec<Run>> {
        let query =
            "SELECT chats.id, started_at, outcome FROM runs LEFT JOIN chats ON chats.id = chat_id
                     WHERE schedule_id = $1 ORDER BY started_at DESC LIMIT $2";
        let rows: Vec<(Option<Id<ChatId>>, _, Option<Json<_>>)> =
            self.database.all(sql!(query, schedule, limit)).await?;
        let run = |(chat, started_at, outcome): (Option<Id<_>>, _, Option<Json<_>>)| Run {
            chat: chat.map(|chat| chat.0),
            started_at,
            outcome: outcome.map(|stop| stop.0),
        };
        Ok(rows.into_iter().map(run).collect())
    }

    pub(crate) fn schedules_moved(&self, bot: BotId) {
        self.changes.announce(Topic::Schedules(bot));
        self.schedules_changed.notify_one();
    }
}
