//! Starts the runs that are due.
//!
//! A run's row, with its chat's id, is stored together with the next time. The chat follows, and
//! starting it is safe to repeat, so no restart makes a run happen twice or not at all. A run ends with
//! its chat's first turn, whose stop reason is read from the chat's log.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use berth_model::{
    ChatId, Draft, NewChat, Problem, ScheduleId, Stop, StopReason, Timestamp, WorktreeChoice,
};
use sqlx::FromRow;

use super::{Schedules, StoredSchedule, timing::Parsed};
use crate::{
    Result,
    announcements::{Announcement, Listener},
    chat_store::FirstTurn,
    database::{Durability, Id, Json, Statement},
    failure::internal,
    now,
};

/// Sleep does not follow the wall clock, which may be set or the machine suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(20);

/// Changes nothing while the schedule's last run goes on.
pub fn begin_run(schedule: ScheduleId) -> Statement {
    let insert = "INSERT INTO runs (chat_id, schedule_id, started_at) SELECT $1, $2, $3
                  WHERE NOT EXISTS (SELECT 1 FROM runs WHERE schedule_id = $2 AND outcome IS NULL)";
    sql!(insert, ChatId::random(), schedule, now())
}

#[derive(FromRow)]
struct OpenRun {
    chat_id: Id<ChatId>,
    #[sqlx(flatten)]
    of: StoredSchedule,
}

impl Schedules {
    pub async fn keep_running(self: Arc<Self>) {
        loop {
            let _ = self.end_finished_runs(None).await;
            let next_at = self.begin_due_runs().await.ok().flatten();
            let _ = self.start_chats().await;
            let wait = next_at.map(|at| Duration::from_millis((at - now()).max(0) as u64));
            let wait = wait.map_or(LONGEST_SLEEP, |wait| wait.min(LONGEST_SLEEP));
            let _ = tokio::time::timeout(wait, self.changed.notified()).await;
        }
    }

    /// Returns the next time that one falls due. However many times were missed, one run makes
    /// up for them, after the one that is still going on.
    async fn begin_due_runs(&self) -> Result<Option<Timestamp>> {
        let at = now();
        let query = "SELECT bot_id, owner_id, schedule, next_at FROM schedules WHERE next_at <= $1";
        for due in self.database.all::<StoredSchedule>(sql!(query, at)).await? {
            let schedule = due.schedule.0;
            let next_at = Parsed::new(&schedule.timing)
                .ok()
                .and_then(|it| it.next_after(at));
            let advance = "UPDATE schedules SET next_at = $3 WHERE id = $1 AND next_at = $2";
            let advance = sql!(advance, schedule.id, due.next_at, next_at);
            let mut transaction = self.database.begin(Durability::Flushed).await?;
            if transaction.run(advance).await? == 1
                && transaction.run(begin_run(schedule.id)).await? == 1
            {
                transaction.commit().await?;
                self.announce(due.bot_id.0);
            }
        }
        let query = "SELECT MIN(next_at) FROM schedules WHERE next_at > $1";
        self.database.value(sql!(query, at)).await
    }

    /// All of them, or that of one chat.
    async fn open_runs(&self, chat: Option<ChatId>) -> Result<Vec<OpenRun>> {
        let query = "SELECT chat_id, bot_id, owner_id, schedule, next_at FROM runs JOIN schedules ON id = schedule_id
                     WHERE outcome IS NULL AND chat_id = COALESCE($1, chat_id)";
        self.database.all(sql!(query, chat)).await
    }

    pub(super) async fn end_finished_runs(&self, chat: Option<ChatId>) -> Result<()> {
        for run in self.open_runs(chat).await? {
            if let FirstTurn::Ended(stop) = self.store.first_turn(run.chat_id.0).await? {
                self.end_run(&run, stop).await?;
            }
        }
        Ok(())
    }

    async fn end_run(&self, run: &OpenRun, stop: Stop) -> Result<()> {
        let update = "UPDATE runs SET outcome = $2 WHERE chat_id = $1 AND outcome IS NULL";
        let update = sql!(update, run.chat_id.0, Json(stop));
        self.database.run(update).await?;
        self.announce(run.of.bot_id.0);
        Ok(())
    }

    async fn start_chats(&self) -> Result<()> {
        for run in self.open_runs(None).await? {
            let FirstTurn::NotBegun = self.store.first_turn(run.chat_id.0).await? else {
                continue;
            };
            let not_started = |why: &str| StopReason::NotStarted.because(why);
            let stop = match self.start_chat(&run).await {
                Ok(()) => {
                    self.announce(run.of.bot_id.0);
                    continue;
                }
                // These pass, and the next round tries again.
                Err(Problem::Offline | Problem::DiskFull | Problem::Internal { .. }) => continue,
                Err(Problem::PlanUnsupported) => StopReason::AccessUnavailable.into(),
                Err(Problem::SandboxUnavailable { reason, .. }) => not_started(&reason),
                Err(Problem::ProjectNotReady) => not_started("The project is not ready."),
                Err(problem @ Problem::Review(_)) => {
                    not_started(&format!("Its worktree could not be made: {problem}"))
                }
                Err(_) => not_started("Its role is gone, or its owner may no longer use this bot."),
            };
            self.end_run(&run, stop).await?;
        }
        Ok(())
    }

    async fn start_chat(&self, OpenRun { chat_id, of }: &OpenRun) -> Result<()> {
        let login = self.accounts.on_behalf_of(of.owner_id.0).await?;
        let bot = self.bots.require_member(&login, of.bot_id.0).await?;
        let schedule = of.schedule.0.clone();
        let chat = NewChat {
            id: chat_id.0,
            bot: bot.id,
            project: schedule.project,
            agent: schedule.agent,
            role: schedule.role,
            choices: schedule.choices,
            discuss: false,
            worktree_branch: None,
            worktree: WorktreeChoice::IfBusy,
            time_zone: Some(schedule.timing.time_zone),
        };
        let draft = Draft::new(
            chat.id.to_string().parse().map_err(internal)?,
            schedule.prompt,
        );
        self.spend.note_run(chat.id, schedule.id).await?;
        self.chats.start_run(&bot, chat, draft, schedule.name).await
    }
}

#[async_trait]
impl Listener for Schedules {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        match announcement {
            Announcement::TurnEnded(chat) => self.end_finished_runs(Some(*chat)).await?,
            Announcement::AccessLost(user, of) => {
                self.pause_where(|bot, owner, _| owner == *user && of.is_none_or(|of| of == bot))
                    .await?
            }
            // A run that stayed open without its chat would be started again.
            Announcement::DeletingChat(chat) => {
                self.end_finished_runs(Some(*chat)).await?;
                for run in self.open_runs(Some(*chat)).await? {
                    self.end_run(&run, StopReason::ByUser.into()).await?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}
