//! Starts the runs that are due.
//!
//! A run's row, with its chat's id, is stored together with the next time. The chat follows, and
//! starting it is safe to repeat, so no restart makes a run happen twice or not at all.

use std::time::Duration;

use berth_model::{
    BotId, ChatId, Draft, NewChat, Problem, Schedule, ScheduleId, Stop, StopReason, Timestamp,
    UserId,
};

use super::timing::Parsed;
use crate::{
    Engine, Result,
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

/// A run ends with its chat's first turn.
pub fn end_run(chat: ChatId, stop: &Stop) -> Statement {
    sql!(
        "UPDATE runs SET outcome = $2 WHERE chat_id = $1 AND outcome IS NULL",
        chat,
        Json(stop)
    )
}

impl Engine {
    pub(crate) async fn run_schedules(self) {
        loop {
            let next_at = self.begin_due_runs().await.ok().flatten();
            let _ = self.start_run_chats().await;
            let wait = next_at.map_or(LONGEST_SLEEP, |at| {
                Duration::from_millis((at - now()).max(0) as u64).min(LONGEST_SLEEP)
            });
            let _ = tokio::time::timeout(wait, self.schedules_changed.notified()).await;
        }
    }

    /// Returns the next time that one falls due. However many times were missed, one run makes
    /// up for them, after the one that is still going on.
    async fn begin_due_runs(&self) -> Result<Option<Timestamp>> {
        let at = now();
        let due = sql!(
            "SELECT bot_id, schedule, next_at FROM schedules WHERE next_at <= $1",
            at
        );
        for (Id(bot), Json::<Schedule>(schedule), due_at) in
            self.database.all::<(_, _, Timestamp)>(due).await?
        {
            let next_at = Parsed::new(&schedule.timing)
                .ok()
                .and_then(|timing| timing.next_after(at));
            let mut transaction = self.database.begin(Durability::Flushed).await?;
            let advance = sql!(
                "UPDATE schedules SET next_at = $3 WHERE id = $1 AND next_at = $2",
                schedule.id,
                due_at,
                next_at
            );
            if transaction.run(advance).await? == 1
                && transaction.run(begin_run(schedule.id)).await? == 1
            {
                transaction.commit().await?;
                self.schedules_moved(bot);
            }
        }
        let (next_at,) = self
            .database
            .one(sql!(
                "SELECT MIN(next_at) FROM schedules WHERE next_at > $1",
                at
            ))
            .await?;
        Ok(next_at)
    }

    async fn start_run_chats(&self) -> Result<()> {
        let query = "SELECT chat_id, bot_id, owner_id, schedule FROM runs JOIN schedules ON schedules.id = schedule_id
                     WHERE outcome IS NULL AND NOT EXISTS (SELECT 1 FROM messages WHERE messages.chat_id = runs.chat_id)";
        for (Id(chat), Id(bot), Id(owner), Json(schedule)) in self.database.all(sql!(query)).await?
        {
            let stop = match self.start_run_chat(chat, bot, owner, schedule).await {
                Ok(()) => None,
                // These pass, and the next round tries again.
                Err(Problem::Offline | Problem::DiskFull | Problem::Internal { .. }) => continue,

                Err(Problem::PlanUnsupported) => Some(StopReason::AccessUnavailable.into()),
                Err(Problem::SandboxUnavailable { reason, .. }) => {
                    Some(StopReason::NotStarted.because(reason))
                }
                Err(Problem::ProjectNotReady) => {
                    Some(StopReason::NotStarted.because("The project is not ready."))
                }
                Err(_) => Some(
                    StopReason::NotStarted
                        .because("Its role is gone, or its owner may no longer use this bot."),
                ),
            };
            if let Some(stop) = stop {
                self.database.run(end_run(chat, &stop)).await?;
            }
            self.schedules_moved(bot);
        }
        Ok(())
    }

    async fn start_run_chat(
        &self,
        id: ChatId,
        bot: BotId,
        owner: UserId,
        schedule: Schedule,
    ) -> Result<()> {
        let Schedule {
            name,
            prompt,
            project,
            agent,
            role,
            choices,
            ..
        } = schedule;
        let caller = self.caller_for(owner).await?;
        let draft = Draft {
            id: id.to_string().parse().map_err(internal)?,
            text: prompt,
            attachments: Vec::new(),
            quote: None,
        };
        caller
            .start_run(
                NewChat {
                    id,
                    bot,
                    project,
                    agent,
                    role,
                    choices,
                    discuss: false,
                    worktree_branch: None,
                },
                draft,
                name,
            )
            .await
    }
}
