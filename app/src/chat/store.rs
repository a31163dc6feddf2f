//! A [`Feed`] arranged in rows, each of which hears only of changes to its own entry.

use std::collections::HashMap;

use berth_model::{Entry, EntryKind, Feed, Logged, Message, Seq, Subject, ToolKind};
use leptos::prelude::*;

/// Views recurse, and the agent decides how deep its subagents go.
const MAX_NESTING: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FeedStore {
    arranged: StoredValue<Arranged>,
    /// False for older turns that were loaded later.
    is_newest: bool,
}

/// A line of the feed, by the index of its first entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Row {
    Entry(usize),
    /// One or more reads and searches in a row.
    Reads(usize),
}

#[derive(Default)]
struct Arranged {
    feed: Feed,
    changed: Vec<ArcTrigger>,
    top: Level,
    /// The calls that a subagent made, by the index of the call that started it.
    nested: HashMap<usize, Level>,
    reads: HashMap<usize, ArcRwSignal<Vec<usize>>>,
    /// Each call's index and depth, by its id.
    calls: HashMap<String, (usize, usize)>,
    /// For the entries that begin and end a turn, the key of the one that began it.
    turns: HashMap<usize, Seq>,
    open_turn: Option<Seq>,
}

#[derive(Default)]
struct Level {
    rows: ArcRwSignal<Vec<Row>>,
    /// The row that another read would join.
    open_reads: Option<usize>,
}

impl FeedStore {
    pub fn new(feed: Feed, is_newest: bool) -> Self {
        let mut arranged = Arranged {
            feed,
            ..Arranged::default()
        };
        (0..arranged.feed.entries.len()).for_each(|index| arranged.add_row(index));
        Self {
            arranged: StoredValue::new(arranged),
            is_newest,
        }
    }

    pub fn apply(self, logged: &Logged) {
        self.arranged.update_value(|arranged| {
            for index in arranged.feed.apply(logged) {
                match arranged.changed.get(index) {
                    Some(changed) => changed.notify(),
                    None => {
                        // The entry before it is no longer being written.
                        arranged.changed.last().inspect(|last| last.notify());
                        arranged.add_row(index);
                    }
                }
            }
        });
    }

    pub fn rows(self) -> Signal<Vec<Row>> {
        self.arranged.read_value().top.rows.clone().into()
    }

    pub fn rows_under(self, call: usize) -> Vec<Row> {
        self.track(call);
        let rows = |all: &Arranged| all.nested.get(&call).map(|level| level.rows.get());
        self.arranged.with_value(rows).unwrap_or_default()
    }

    pub fn reads_from(self, first: usize) -> Signal<Vec<usize>> {
        self.arranged.read_value().reads[&first].clone().into()
    }

    /// Reads an entry in place, and subscribes to it.
    pub fn with<T>(self, index: usize, read: impl FnOnce(&Entry) -> T) -> T {
        self.track(index);
        self.peek(index, read)
    }

    pub fn peek<T>(self, index: usize, read: impl FnOnce(&Entry) -> T) -> T {
        read(&self.arranged.read_value().feed.entries[index])
    }

    /// The turn that this entry begins or ends.
    pub fn turn_at(self, index: usize) -> Option<Seq> {
        self.arranged.read_value().turns.get(&index).copied()
    }

    /// The turn that ends right after this entry.
    pub fn turn_ended_after(self, index: usize) -> Option<Seq> {
        self.track(index);
        let ends = |all: &Arranged| {
            matches!(
                all.feed.entries.get(index + 1),
                Some(Entry {
                    kind: EntryKind::Stop(_),
                    ..
                })
            )
        };
        self.turn_at(index + 1)
            .filter(|_| self.arranged.with_value(ends))
    }

    /// The text of the newest message that `is_own` holds for.
    pub fn last_message(self, is_own: impl Fn(&Message) -> bool) -> Option<String> {
        let all = self.arranged.read_value();
        all.feed
            .entries
            .iter()
            .rev()
            .find_map(|entry| match &entry.kind {
                EntryKind::User { message, .. } if is_own(message) && !message.text.is_empty() => {
                    Some(message.text.clone())
                }
                _ => None,
            })
    }

    pub fn has_call(self, id: &str) -> bool {
        self.arranged.with_value(|all| all.calls.contains_key(id))
    }

    /// Whether it is the last entry of the whole chat.
    pub fn is_last(self, index: usize) -> bool {
        self.track(index);
        let ends = |all: &Arranged| index + 1 == all.feed.entries.len();
        self.is_newest && self.arranged.with_value(ends)
    }

    /// If the entries before this one end with an unanswered message: whether it returned to the queue.
    pub fn unanswered_before(self, index: usize) -> Option<bool> {
        let all = self.arranged.read_value();
        let mut kinds = all.feed.entries[..index].iter().map(|entry| &entry.kind);
        match kinds.rfind(|kind| !matches!(kind, EntryKind::Notice(_)))? {
            EntryKind::User { returned, .. } => Some(*returned),
            _ => None,
        }
    }

    fn track(self, index: usize) {
        self.arranged.with_value(|all| all.changed[index].track());
    }
}

impl Arranged {
    fn note_turn(&mut self, index: usize) {
        let Entry { key, kind } = &self.feed.entries[index];
        let turn = match kind {
            EntryKind::User { begins_turn, .. } if *begins_turn => {
                Some(*self.open_turn.insert(*key))
            }
            EntryKind::Stop(_) => self.open_turn.take(),
            _ => None,
        };
        self.turns.extend(turn.map(|turn| (index, turn)));
    }

    fn add_row(&mut self, index: usize) {
        self.changed.push(ArcTrigger::new());
        self.note_turn(index);
        let (parent, is_read) = match &self.feed.entries[index].kind {
            EntryKind::Tool { call, .. } => {
                let parent = call.parent.as_ref().and_then(|id| self.calls.get(id));
                let parent = parent.copied().filter(|(_, depth)| *depth < MAX_NESTING);
                let depth = parent.map_or(0, |(_, depth)| depth + 1);
                self.calls.insert(call.id.clone(), (index, depth));
                let is_read = matches!(call.kind, ToolKind::Read | ToolKind::Search);
                (parent.map(|(parent, _)| parent), is_read)
            }
            // An action's request mostly shows nothing, so it does not split a run of reads.
            EntryKind::Request { approval, .. }
                if matches!(approval.subject, Subject::Action(_)) =>
            {
                return self.top.rows.write().push(Row::Entry(index));
            }
            _ => (None, false),
        };
        let level = match parent {
            Some(parent) => {
                self.changed[parent].notify();
                self.nested.entry(parent).or_default()
            }
            None => &mut self.top,
        };
        match (is_read, level.open_reads) {
            (true, Some(first)) => self.reads[&first].write().push(index),
            (true, None) => {
                self.reads.insert(index, ArcRwSignal::new(vec![index]));
                level.open_reads = Some(index);
                level.rows.write().push(Row::Reads(index));
            }
            (false, _) => {
                level.open_reads = None;
                level.rows.write().push(Row::Entry(index));
            }
        }
    }
}
