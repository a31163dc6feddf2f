//! Cuts a folder's history into spans, in each of which the same chats and people could write to it.
//!
//! A snapshot is taken whenever that changes. It ends the span of every chat in the folder, and
//! begins the next.

use std::sync::{Arc, Mutex};

use berth_model::{
    BotId, ChatSummary, Problem, Timestamp, Topic,
    review::{Doubt, FilePath, Place, ReviewProblem, SnapshotId, TurnChanges},
};
use berth_review::{Circumstances, OpenSpan};
use tokio_util::sync::CancellationToken;

use super::{Activity, Presence, Review, activity::State, people::TerminalWork, records};
use crate::{Result, database::Durability, now};

/// A person needs longer than this for an edit.
const SHORTEST_SPAN: Timestamp = 1000;

pub struct Timeline {
    pub bot: BotId,
    pub place: Place,
    /// When someone first typed in one of the bot's terminals since the last snapshot.
    pub typed_at: Mutex<Option<Timestamp>>,
    pub parties: tokio::sync::Mutex<Parties>,
}

#[derive(Default)]
pub struct Parties {
    pub chats: Vec<ChatSpan>,
    pub writers: Vec<Writer>,
    /// As it was at the last snapshot.
    pub terminal_work: Vec<TerminalWork>,
}

#[derive(Clone)]
pub struct ChatSpan {
    pub chat: ChatSummary,
    pub activity: Arc<Activity>,
    /// As it was when the span began.
    pub presence: Presence,
    /// `None` until a snapshot succeeds.
    pub before: Option<SnapshotId>,
    pub began_at: Timestamp,
    /// Set for a span that the last server left, of whose circumstances no more is known.
    pub stored_doubt: Option<Option<Doubt>>,
}

/// Berth, writing for a person.
pub struct Writer {
    /// `None` if it may write anywhere.
    pub paths: Option<Vec<FilePath>>,
    pub done: CancellationToken,
}

impl ChatSpan {
    fn may_have_written(&self, state: &State) -> bool {
        !matches!(self.presence, Presence::Resting(_)) || state.woke_at >= self.began_at
    }
}

impl Review {
    pub(super) fn timeline(&self, bot: BotId, place: Place) -> Arc<Timeline> {
        let mut all = self.timelines.lock().unwrap();
        all.retain(|_, it| {
            Arc::strong_count(it) > 1 || it.parties.try_lock().is_ok_and(|it| !it.chats.is_empty())
        });
        let new = || Timeline {
            bot,
            place: place.clone(),
            typed_at: Mutex::default(),
            parties: Default::default(),
        };
        all.entry((bot, place.clone()))
            .or_insert_with(|| new().into())
            .clone()
    }

    /// Returns once the agent may write: the folder as it is now is recorded, or is known not to be.
    pub async fn before_writing(self: Arc<Self>, chat: ChatSummary, activity: Arc<Activity>) {
        let tasks = self.tasks.clone();
        let joining = async move {
            let timeline = self.timeline(chat.bot, chat.place());
            let mut parties = timeline.parties.lock().await;
            let presence = activity.presence();
            let is_due = match parties
                .chats
                .iter()
                .find(|it| Arc::ptr_eq(&it.activity, &activity))
            {
                // A snapshot ahead of each call keeps a person's edit of the same file apart from it.
                Some(span) => {
                    span.presence != presence
                        || (now() - span.began_at > SHORTEST_SPAN
                            && span.before.is_some()
                            && self.has_outsiders(&timeline, span.began_at).await)
                }
                None => {
                    let joins = presence != Presence::Away;
                    let span = ChatSpan {
                        chat,
                        activity,
                        presence,
                        before: None,
                        began_at: now(),
                        stored_doubt: None,
                    };
                    parties.chats.extend(joins.then_some(span));
                    joins
                }
            };
            if is_due {
                self.cut(&timeline, &mut parties).await
            } else {
                Ok(())
            }
        };
        let _ = tasks.finish(joining).await;
    }

    /// Takes in that the agent has stopped or gone, and what its background work has changed.
    pub fn follow(self: &Arc<Self>, chat: &ChatSummary) {
        let (review, chat) = (self.clone(), chat.clone());
        self.tasks
            .spawn_to_end(async move { review.catch_up(&chat).await });
    }

    pub(super) async fn catch_up(&self, chat: &ChatSummary) -> Result<()> {
        let timeline = self.timeline(chat.bot, chat.place());
        let mut parties = timeline.parties.lock().await;
        let is_behind = |it: &ChatSpan| {
            it.presence != it.activity.presence() || matches!(it.presence, Presence::Background(_))
        };
        match parties
            .chats
            .iter()
            .any(|it| it.chat.id == chat.id && is_behind(it))
        {
            true => self.cut(&timeline, &mut parties).await,
            false => Ok(()),
        }
    }

    /// Whether the background work of some chat runs in the folder.
    pub async fn has_background_work(&self, bot: BotId, place: Place) -> bool {
        let timeline = self.timeline(bot, place);
        let parties = timeline.parties.lock().await;
        parties
            .chats
            .iter()
            .any(|it| matches!(it.activity.presence(), Presence::Background(_)))
    }

    /// After a failure the spans stay open, for the next cut to end.
    pub(super) async fn cut(&self, timeline: &Timeline, parties: &mut Parties) -> Result<()> {
        let began_at = now();
        let typed_at = timeline.typed_at.lock().unwrap().take();
        let is_writing = Vec::from_iter(parties.writers.iter().map(|it| !it.done.is_cancelled()));
        let outcome = self.try_cut(timeline, parties, began_at, typed_at).await;
        match &outcome {
            Ok(()) => {
                let mut is_writing = is_writing.into_iter();
                parties
                    .writers
                    .retain(|_| is_writing.next().unwrap_or(true));
            }
            // The project, or a chat, has just been deleted.
            Err(Problem::NotFound) => parties
                .chats
                .retain(|it| it.activity.presence() != Presence::Away),
            Err(problem) => {
                if typed_at.is_some() {
                    *timeline.typed_at.lock().unwrap() = typed_at;
                }
                let problem = match problem {
                    Problem::Review(problem) => problem.clone(),
                    other => ReviewProblem::Failed {
                        detail: other.to_string(),
                    },
                };
                for span in &mut parties.chats {
                    if let Presence::Working(turn) = span.presence {
                        let failed = TurnChanges::failed(turn, problem.clone());
                        let _ = self
                            .database
                            .run(records::save_summary(span.chat.id, failed))
                            .await;
                    }
                    if span.before.is_none() {
                        span.presence = span.activity.presence();
                    }
                }
                parties.chats.retain(|it| it.presence != Presence::Away);
                self.changes.announce(Topic::Files(timeline.bot));
            }
        }
        outcome
    }

    async fn try_cut(
        &self,
        timeline: &Timeline,
        parties: &mut Parties,
        began_at: Timestamp,
        typed_at: Option<Timestamp>,
    ) -> Result<()> {
        // A command that was typed before the span may write at any time in it.
        let terminal_work = self.terminal_work(timeline.bot).await;
        let has_worked = (parties.terminal_work.iter()).any(|it| !terminal_work.contains(it));
        let typed_at = has_worked.then_some(0).or(typed_at);
        let states = Vec::from_iter(
            parties
                .chats
                .iter()
                .map(|it| it.activity.since(it.began_at)),
        );
        let spans = || parties.chats.iter().zip(&states);
        let written = Vec::from_iter(
            spans().filter(|(span, state)| span.before.is_some() && span.may_have_written(state)),
        );
        let mut open = Vec::new();
        for &(span, state) in &written {
            let is_shared = written
                .iter()
                .any(|(other, _)| other.chat.id != span.chat.id);
            let has_outsiders = self.has_outsiders(timeline, span.began_at).await;
            let turn = span.presence.turn().unwrap_or_default();
            open.push(OpenSpan {
                chat: span.chat.id,
                before: span.before.clone().unwrap_or(SnapshotId(String::new())),
                circumstances: Circumstances {
                    typed_at,
                    ..circumstances(span, state, &parties.writers, is_shared, has_outsiders)
                },
                earlier: Vec::from_iter(
                    self.spans(span.chat.id, turn..=turn)
                        .await?
                        .into_iter()
                        .map(|it| it.snapshots),
                ),
            });
        }
        let next = |(span, state): (&ChatSpan, &State)| ChatSpan {
            presence: state.presence,
            began_at,
            stored_doubt: None,
            ..span.clone()
        };
        let mut next = Vec::from_iter(spans().map(next).filter(|it| it.presence != Presence::Away));
        if open.is_empty() && next.is_empty() {
            parties.chats.clear();
            return Ok(());
        }
        let chats = Vec::from_iter(parties.chats.iter().map(|it| it.chat.id));
        let counts = Vec::from_iter(open.iter().map(|it| it.earlier.len()));
        let folder = self.projects.folder(timeline.bot, &timeline.place).await?;
        let (snapshot, closed) = folder.snapshot(&chats, open).await?;

        let mut statements = Vec::from_iter(chats.iter().copied().map(records::close_spans));
        for (((span, _), closed), earlier) in written.iter().zip(closed).zip(counts) {
            statements.extend(records::save(
                span.chat.id,
                span.presence.turn().unwrap_or_default(),
                earlier,
                closed,
            ));
        }
        let at_work = next
            .iter()
            .filter(|it| !matches!(it.presence, Presence::Resting(_)));
        let noted = written.iter().map(|it| it.0).chain(at_work);
        statements.extend(noted.filter_map(|span| records::note_folder(span, &snapshot)));
        let is_at_work = |it: &&mut ChatSpan| !matches!(it.presence, Presence::Resting(_));
        let is_shared = next.iter_mut().filter(is_at_work).count() > 1;
        let is_written_to =
            !terminal_work.is_empty() || parties.writers.iter().any(|it| !it.done.is_cancelled());
        let doubt = is_shared
            .then_some(Doubt::OtherChat)
            .or(is_written_to.then_some(Doubt::Person));
        next.iter_mut()
            .for_each(|span| span.before = Some(snapshot.clone()));
        statements.extend(
            next.iter_mut()
                .filter(is_at_work)
                .map(|span| records::open_span(span, &snapshot, doubt)),
        );
        self.database
            .commit(Durability::Streamed, statements)
            .await?;
        // A turn that changed no file may still have committed, pushed or switched branches.
        if !written.is_empty() {
            self.changes.announce(Topic::Files(timeline.bot));
        }
        (parties.chats, parties.terminal_work) = (next, terminal_work);
        Ok(())
    }
}

/// With `has_outsiders`, people can write to the folder without Berth knowing when.
fn circumstances(
    span: &ChatSpan,
    state: &State,
    writers: &[Writer],
    is_shared: bool,
    has_outsiders: bool,
) -> Circumstances {
    let is_background = matches!(span.presence, Presence::Background(_));
    let rested = matches!(span.presence, Presence::Resting(_));
    let has_stopped = matches!(state.presence, Presence::Resting(_) | Presence::Away);
    let doubts = [
        span.stored_doubt.flatten(),
        is_shared.then_some(Doubt::OtherChat),
        writers
            .iter()
            .any(|it| it.paths.is_none())
            .then_some(Doubt::Person),
        (is_background && has_outsiders).then_some(Doubt::Background),
    ];
    Circumstances {
        began_at: span.began_at,
        persons_paths: writers
            .iter()
            .flat_map(|it| it.paths.iter().flatten())
            .cloned()
            .collect(),
        doubt: doubts.into_iter().flatten().next(),
        typed_at: None,
        active: match state.stopped_at {
            _ if is_background => None,
            _ if rested || (has_outsiders && span.stored_doubt.is_none()) => {
                Some(state.calls.clone())
            }
            stopped_at => stopped_at.filter(|_| has_stopped).map(|at| vec![0..=at]),
        },
        rested,
    }
}
