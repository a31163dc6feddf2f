//! Keeps the record of the chat's folder in step with its agent, and tidies up after a process.

use std::{sync::Arc, time::Duration};

use berth_acp::Runtime;
use berth_chat::Step;
use berth_model::{Event, Seq, SetupMode, ToolStatus};
use tokio_util::task::AbortOnDropHandle;

use super::driver::Driver;
use crate::{agents::LiveAgent, review::Presence, workspaces::keep_session_of};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Driver {
    /// Call it once the step is stored, and before its effects.
    pub(super) async fn follow(&mut self, step: &Step) {
        let was = self.activity.presence();
        let state = self.machine.state();
        let can_write = self.machine.has_process() && state.choices.access.may_write();
        let is_calling = can_write && self.machine.has_unasked_calls();
        let has_ended_call = step.events.iter().any(|it| matches!(it, Event::ToolStarted(call) | Event::ToolUpdated(call) if call.status != ToolStatus::Running));
        let working = self.machine.turn().filter(|_| state.approvals.is_empty());
        let now = match (working, self.machine.turn().or(was.turn())) {
            (Some(turn), _) if can_write => Presence::Working(turn),
            (_, Some(turn))
                if can_write
                    && was == Presence::Resting(turn)
                    && !is_calling
                    && !has_ended_call =>
            {
                was
            }
            (_, Some(turn)) if can_write => Presence::Background(turn),
            _ => Presence::Away,
        };
        let review = self.chats.review.clone();
        let begins_turn = || {
            step.events
                .iter()
                .any(|it| matches!(it, Event::TurnStarted(_)))
        };
        if now != was
            && matches!(now, Presence::Working(_))
            && self.running.agent.is_some()
            && !begins_turn()
        {
            // The agent goes on as soon as it has its answer, with no prompt that could wait for this.
            self.activity.set(now);
            self.watching = None;
            review
                .clone()
                .before_writing(self.chat.summary.clone(), self.activity.clone())
                .await;
            return self.activity.note_calls(is_calling, has_ended_call);
        }
        self.activity.note_calls(is_calling, has_ended_call);
        if now != was {
            self.activity.set(now);
            self.watching = None;
            match now {
                Presence::Background(turn) => self.watch_background(turn),
                _ if was.turn().is_some_and(|turn| now.turn() != Some(turn)) => {
                    review.follow(&self.chat.summary)
                }
                _ => {}
            }
        }
    }

    /// Records what background work changes, less and less often, until none is left.
    fn watch_background(&mut self, turn: Seq) {
        let live = self
            .running
            .agent
            .as_ref()
            .map(Arc::downgrade)
            .unwrap_or_default();
        let (review, chat, activity) = (
            self.chats.review.clone(),
            self.chat.clone(),
            self.activity.clone(),
        );
        let watching = async move {
            let mut pause = FIRST_PAUSE;
            loop {
                let has_work = match live.upgrade() {
                    Some(live) => live.has_work().await,
                    None => false,
                };
                let rests = !has_work && activity.rest(turn);
                review.follow(&chat.summary);
                if rests {
                    return;
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        };
        self.watching = Some(AbortOnDropHandle::new(tokio::spawn(watching)));
    }

    /// Takes what must last out of a home that does not, and what is private out of the shared one.
    pub(super) fn put_away(&self, live: &Arc<LiveAgent>, has_ended: bool) {
        let (workspaces, chat) = (&self.chats.workspaces, &self.chat.summary);
        match live.setup.profile().runtime {
            Runtime::Vendor(_)
                if live.scratch_home && live.setup.stored.mode == SetupMode::SelfManaged =>
            {
                workspaces.return_login(chat.bot, chat.id, has_ended);
            }
            Runtime::Custom if has_ended => {
                workspaces.collect_session(chat.bot, chat.id, &live.opened.session)
            }
            Runtime::Custom
                if let Some(guest) = live.guest().filter(|_| live.scratch_home).cloned() =>
            {
                let session = live.opened.session.clone();
                self.chats
                    .tasks
                    .spawn(async move { keep_session_of(&guest, &session).await });
            }
            _ => {}
        }
    }

    /// For after a process that was killed at work, which may have been in the middle of a git command.
    pub(super) fn clear_dead_locks(&self) {
        let (projects, chat) = (self.chats.projects.clone(), self.chat.clone());
        self.chats.tasks.spawn(async move {
            let folder = projects
                .folder(chat.summary.bot, &chat.summary.place())
                .await
                .ok()?;
            folder.clear_dead_locks().await.ok()
        });
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if self.activity.presence() != Presence::Away {
            self.activity.note_calls(false, false);
            self.activity.set(Presence::Away);
            self.chats.review.follow(&self.chat.summary);
        }
    }
}
