//! What people write into a folder while chats work in it, which must not be booked to their turns.

use std::{sync::Arc, time::Duration};

use berth_model::{
    BotId, ProjectSource, Timestamp,
    review::{FilePath, Place},
};
use berth_review::Folder;
use berth_workspace::Observer;
use futures::future::try_join;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    Presence, Review, records,
    timeline::{ChatSpan, Timeline, Writer},
};
use crate::{Result, bots::MemberBot, now};

const ANSWER_LIMIT: Duration = Duration::from_secs(2);

/// Berth writes for a person until it is dropped.
pub struct Writing {
    review: Arc<Review>,
    timeline: Arc<Timeline>,
    done: CancellationToken,
}

/// A terminal or a command of `berth exec` runs until it is dropped.
pub struct TerminalUse(Arc<Review>, BotId);

#[derive(Default)]
pub struct Terminals {
    open: usize,
    closed_at: Timestamp,
    /// Each with the number of processes that it has at rest.
    containers: Vec<(Observer, usize)>,
}

/// A terminal that runs something: its processes, and the bytes that they have stored.
#[derive(PartialEq)]
pub struct TerminalWork(Vec<i32>, u64);

impl Review {
    /// Without `paths` it may write anywhere, and the agents' changes meanwhile are in doubt.
    pub async fn begin_writing(
        self: &Arc<Self>,
        bot: BotId,
        place: &Place,
        paths: Option<Vec<FilePath>>,
    ) -> Writing {
        let writing = Writing {
            review: self.clone(),
            timeline: self.timeline(bot, place.clone()),
            done: CancellationToken::new(),
        };
        let (review, timeline, done) =
            (self.clone(), writing.timeline.clone(), writing.done.clone());
        let beginning = async move {
            let mut parties = timeline.parties.lock().await;
            if parties
                .chats
                .iter()
                .any(|it| !matches!(it.presence, Presence::Resting(_)))
            {
                let _ = review.cut(&timeline, &mut parties).await;
                review.doubt_open_spans(&parties.chats).await;
            }
            parties.writers.push(Writer { paths, done });
            Ok(())
        };
        let _ = self.tasks.finish(beginning).await;
        writing
    }

    /// Changes these files or folders for a member.
    pub async fn write<'a, T, Work: Future<Output = berth_review::Result<T>>>(
        self: &'a Arc<Self>,
        bot: &MemberBot,
        place: Place,
        paths: Vec<FilePath>,
        work: impl FnOnce(Folder<'a>) -> Work,
    ) -> Result<T> {
        let folder = self.projects.folder(bot.id, &place).await?;
        let _writing = self.begin_writing(bot.id, &place, Some(paths)).await;
        self.projects.changed(bot.id, work(folder).await)
    }

    pub fn use_terminal(self: &Arc<Self>, bot: BotId) -> TerminalUse {
        self.terminals.lock().unwrap().entry(bot).or_default().open += 1;
        TerminalUse(self.clone(), bot)
    }

    /// It stays the same while an editor or a server only waits.
    pub(super) async fn terminal_work(&self, bot: BotId) -> Vec<TerminalWork> {
        let containers = self.terminals.lock().unwrap().get_mut(&bot).map(|it| {
            it.containers
                .retain(|(container, _)| container.is_running());
            it.containers.clone()
        });
        let mut work = Vec::new();
        for (container, at_rest) in containers.unwrap_or_default() {
            let asking = try_join(container.guest().processes(), container.guest().written());
            if let Ok(Ok((processes, written))) = timeout(ANSWER_LIMIT, asking).await
                && processes.len() > at_rest
            {
                work.push(TerminalWork(
                    processes.iter().map(|it| it.pid).collect(),
                    written.stored,
                ));
            }
        }
        work
    }

    /// Whether people could write to the folder since then without Berth's help.
    pub(super) async fn has_outsiders(&self, timeline: &Timeline, since: Timestamp) -> bool {
        let has_terminal = (self.terminals.lock().unwrap().get(&timeline.bot))
            .is_some_and(|it| it.open > 0 || it.closed_at >= since);
        has_terminal || self.is_attached(timeline.bot, &timeline.place).await
    }

    pub(super) async fn is_attached(&self, bot: BotId, place: &Place) -> bool {
        let project = self.projects.get(bot, place.project);
        place.worktree.is_none()
            && project
                .await
                .is_ok_and(|it| matches!(it.source, ProjectSource::Host { .. }))
    }

    /// For the next server, should this one be killed before the spans end.
    async fn doubt_open_spans(&self, spans: &[ChatSpan]) {
        let _ = self
            .database
            .run_all(Vec::from_iter(
                spans.iter().map(|it| records::doubt_open_span(it.chat.id)),
            ))
            .await;
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        self.done.cancel();
        let (review, timeline) = (self.review.clone(), self.timeline.clone());
        self.review.tasks.spawn_to_end(async move {
            let mut parties = timeline.parties.lock().await;
            if parties.writers.iter().any(|it| it.done.is_cancelled()) {
                let _ = review.cut(&timeline, &mut parties).await;
            }
        });
    }
}

impl TerminalUse {
    pub fn runs_in(&self, container: &Observer, processes_at_rest: usize) {
        if let Some(terminals) = self.0.terminals.lock().unwrap().get_mut(&self.1) {
            terminals
                .containers
                .retain(|(container, _)| container.is_running());
            terminals
                .containers
                .push((container.clone(), processes_at_rest));
        }
    }

    /// A terminal reaches every folder of its bot.
    pub fn typed(&self) {
        let Self(review, bot) = self;
        for timeline in review
            .timelines
            .lock()
            .unwrap()
            .values()
            .filter(|it| it.bot == *bot)
        {
            let mut typed_at = timeline.typed_at.lock().unwrap();
            if typed_at.is_none() {
                *typed_at = Some(now());
                let (storing, timeline) = (review.clone(), timeline.clone());
                review.tasks.spawn(async move {
                    storing
                        .doubt_open_spans(&timeline.parties.lock().await.chats)
                        .await
                });
            }
        }
    }
}

impl Drop for TerminalUse {
    fn drop(&mut self) {
        if let Some(terminals) = self.0.terminals.lock().unwrap().get_mut(&self.1) {
            terminals.open -= 1;
            terminals.closed_at = now();
        }
    }
}
