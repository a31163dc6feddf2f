//! Reads a chat's log.

use std::{future::ready, sync::Arc};

use berth_model::{
    ChatId, ChatPage, ChatState, ChatSummary, Event, Excerpt, Feed, Logged, Problem, Seq, Stop,
    ToolStatus, terminal,
};
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};

use super::{ChatStore, OpenChat};
use crate::{Result, database::Json};

const TURNS_PER_PAGE: i64 = 10;

pub enum FirstTurn {
    /// The chat does not exist, or has no message yet.
    NotBegun,
    Running,
    Ended(Stop),
}

impl ChatStore {
    pub async fn page(self: &Arc<Self>, chat: &OpenChat) -> Result<ChatPage> {
        // In this order, the feed begins at or before the state and ends at or after it.
        let (first, older_before) = self.page_start(chat.id, Seq::MAX).await?;
        let (state, state_seq) = self.state(chat.id).await?;
        let mut page = ChatPage {
            summary: ChatSummary::clone(chat),
            state,
            feed: Feed::default(),
            seq: state_seq,
            last_event_at: 0,
        };
        page.feed.older_before = older_before;
        let mut events = self.replay(chat.id, first - 1, Seq::MAX);
        while let Some(logged) = events.try_next().await? {
            page.feed.apply(&logged);
            if logged.seq > state_seq {
                page.state.apply(&logged.event);
            }
            page.seq = logged.seq;
            page.last_event_at = logged.at;
        }
        // The summary was read first, and may be older.
        page.summary.status = page.state.status();
        Ok(page)
    }

    pub async fn older_turns(self: &Arc<Self>, chat: &OpenChat, before: Seq) -> Result<Feed> {
        let (first, older_before) = self.page_start(chat.id, before).await?;
        let mut feed = self.past_feed(chat.id, first, before).await?;
        feed.older_before = older_before;
        Ok(feed)
    }

    /// A page of turns that begins with the one that holds `entry`.
    pub async fn turns_from(self: &Arc<Self>, chat: &OpenChat, entry: Seq) -> Result<Excerpt> {
        let (first, newer_from) = self.turn_bounds(chat.id, entry, TURNS_PER_PAGE).await?;
        let mut feed = self
            .past_feed(chat.id, first, newer_from.unwrap_or(Seq::MAX))
            .await?;
        let (_, oldest) = self.turn_bounds(chat.id, 0, 1).await?;
        feed.older_before = oldest.filter(|oldest| *oldest < first).and(Some(first));
        Ok(Excerpt { feed, newer_from })
    }

    /// The whole output of the tool call that began at `entry`.
    pub async fn tool_output(
        self: &Arc<Self>,
        chat: &OpenChat,
        entry: Seq,
    ) -> Result<BoxStream<'static, Result<String>>> {
        let mut events = self
            .replay(chat.id, entry.saturating_sub(1), Seq::MAX)
            .map_ok(|it| it.event);
        let Some(Event::ToolStarted(call)) = events.try_next().await? else {
            return Err(Problem::NotFound);
        };
        // The output's start may have been stored last, so a first pass looks for it.
        let mut start = String::new();
        while let Some(event) = events.try_next().await? {
            match event {
                Event::ToolOutputStart { id, text } if id == call.id => start = text,
                Event::ToolUpdated(it) if it.id == call.id && it.status != ToolStatus::Running => {
                    break;
                }
                Event::AgentEnded => break,
                _ => {}
            }
        }
        let events = self.replay(chat.id, entry, Seq::MAX).map_ok(|it| it.event);
        let events = events.try_take_while(|event| ready(Ok(*event != Event::AgentEnded)));
        let output = events.try_filter_map(move |event| {
            ready(Ok(match event {
                Event::ToolOutput { id, text } if id == call.id => Some(text),
                _ => None,
            }))
        });
        // A line is handed on once it has ended, since it may be redrawn until then.
        let pieces = stream::iter([Ok(start)])
            .chain(output)
            .map_ok(Some)
            .chain(stream::iter([Ok(None)]));
        let mut open = String::new();
        let ended_lines = move |piece: Option<String>| match piece {
            Some(piece) => {
                terminal::append(&mut open, &piece);
                let end = piece.contains('\n').then(|| open.rfind('\n')).flatten();
                open.drain(..end.map_or(0, |at| at + 1)).collect()
            }
            None => std::mem::take(&mut open),
        };
        Ok(pieces.map_ok(ended_lines).boxed())
    }

    /// The log up to the event that is returned too, reduced.
    pub async fn state(&self, chat: ChatId) -> Result<(ChatState, Seq)> {
        let query = sql!("SELECT state, state_seq FROM chats WHERE id = $1", chat);
        let (Json(state), seq) = self.database.one(query).await?;
        Ok((state, seq))
    }

    pub async fn first_turn(self: &Arc<Self>, chat: ChatId) -> Result<FirstTurn> {
        let state = match self.state(chat).await {
            Err(Problem::NotFound) => ChatState::default(),
            state => state?.0,
        };
        if state.last_stop.is_none() {
            return Ok(state
                .turn
                .map_or(FirstTurn::NotBegun, |_| FirstTurn::Running));
        }
        let mut events = self.replay(chat, 0, Seq::MAX);
        while let Some(logged) = events.try_next().await? {
            if let Event::TurnEnded(stop) = logged.event {
                return Ok(FirstTurn::Ended(stop));
            }
        }
        Err(Problem::NotFound)
    }

    /// The first event of the page of turns that ends at `before`, and that again if older ones exist.
    pub async fn page_start(&self, chat: ChatId, before: Seq) -> Result<(Seq, Option<Seq>)> {
        let query = "SELECT seq FROM turns WHERE chat_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT 2 OFFSET $3";
        let query = sql!(query, chat, before, TURNS_PER_PAGE - 1);
        let starts: Vec<Seq> = self.database.column(query).await?;
        Ok(match starts[..] {
            [first, _] => (first, Some(first)),
            _ => (1, None),
        })
    }

    /// The first event of the turn that holds `seq`, and that of the turn `count` later.
    pub(super) async fn turn_bounds(
        &self,
        chat: ChatId,
        seq: Seq,
        count: i64,
    ) -> Result<(Seq, Option<Seq>)> {
        let query = "SELECT (SELECT MAX(seq) FROM turns WHERE chat_id = $1 AND seq <= $2),
                            (SELECT seq FROM turns WHERE chat_id = $1 AND seq > $2 ORDER BY seq LIMIT 1 OFFSET $3)";
        let (first, next): (Option<Seq>, _) =
            self.database.one(sql!(query, chat, seq, count - 1)).await?;
        Ok((first.unwrap_or(1), next))
    }

    pub async fn event(&self, chat: ChatId, seq: Seq) -> Result<Option<Event>> {
        let events = self.events(chat, seq.saturating_sub(1), seq.saturating_add(1));
        Ok(events.await?.pop().map(|logged| logged.event))
    }

    /// The events that lie between the two.
    pub(super) fn replay(
        self: &Arc<Self>,
        chat: ChatId,
        after: Seq,
        before: Seq,
    ) -> BoxStream<'static, Result<Logged>> {
        let reads = stream::try_unfold((self.clone(), after), move |(store, after)| async move {
            let events = store.events(chat, after, before).await?;
            let last = events.last().map(|last| last.seq);
            Ok::<_, Problem>(last.map(|last| (stream::iter(events).map(Ok), (store, last))))
        });
        reads.try_flatten().boxed()
    }

    async fn past_feed(self: &Arc<Self>, chat: ChatId, first: Seq, before: Seq) -> Result<Feed> {
        let mut feed = self.feed(chat, first, before).await?;
        // What was still open then has been settled in later turns, which are not read here.
        feed.apply(&Logged {
            seq: before,
            at: 0,
            event: Event::AgentEnded,
        });
        Ok(feed)
    }

    pub async fn feed(self: &Arc<Self>, chat: ChatId, first: Seq, before: Seq) -> Result<Feed> {
        let mut feed = Feed::default();
        let mut events = self.replay(chat, first - 1, before);
        while let Some(logged) = events.try_next().await? {
            feed.apply(&logged);
        }
        Ok(feed)
    }
}
