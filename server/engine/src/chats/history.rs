//! Reads a chat's log. Readers never go through the actor.

use berth_model::{
    ChatId, ChatPage, ChatState, Event, Excerpt, Feed, Logged, Problem, Seq, ToolStatus,
};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};

use crate::{Caller, Engine, Result, database::Json};

const TURNS_PER_PAGE: i64 = 10;

impl Caller {
    pub async fn chat_page(&self, chat: ChatId) -> Result<ChatPage> {
        let summary = self.chat_summary(chat).await?;
        // In this order, the feed begins at or before the state and ends at or after it.
        let (first, older_before) = self.engine.page_start(chat, Seq::MAX).await?;
        let (state, state_seq) = self.engine.stored_state(chat).await?;
        let mut page = ChatPage {
            summary,
            state,
            feed: Feed::default(),
            seq: state_seq,
            last_event_at: 0,
        };
        page.feed.older_before = older_before;
        let mut events = self.engine.replay(chat, first - 1, Seq::MAX);
        while let Some(logged) = events.try_next().await? {
            page.feed.apply(&logged);
            if logged.seq > state_seq {
                page.state.apply(&logged.event);
            }
            (page.seq, page.last_event_at) = (logged.seq, logged.at);
        }
        // The summary was read first, and may be older.
        page.summary.status = page.state.status();
        Ok(page)
    }

    pub async fn older_turns(&self, chat: ChatId, before: Seq) -> Result<Feed> {
        self.chat_summary(chat).await?;
        let (first, older_before) = self.engine.page_start(chat, before).await?;
        let mut feed = self.engine.past_feed(chat, first, before).await?;
        feed.older_before = older_before;
        Ok(feed)
    }

    /// A page of turns that begins with the one that holds `entry`.
    pub async fn turns_from(&self, chat: ChatId, entry: Seq) -> Result<Excerpt> {
        self.chat_summary(chat).await?;
        let (first, newer_from) = self.engine.turn_bounds(chat, entry, TURNS_PER_PAGE).await?;
        let mut feed = self
            .engine
            .past_feed(chat, first, newer_from.unwrap_or(Seq::MAX))
            .await?;
        let has_older = self
            .engine
            .turn_bounds(chat, 0, 1)
            .await?
            .1
            .is_some_and(|oldest| oldest < first);
        feed.older_before = has_older.then_some(first);
        Ok(Excerpt { feed, newer_from })
    }

    /// The whole output of the tool call that began at `entry`.
    pub async fn tool_output(
        &self,
        chat: ChatId,
        entry: Seq,
    ) -> Result<BoxStream<'static, Result<String>>> {
        self.chat_summary(chat).await?;
        let mut events = self.engine.replay(chat, entry.saturating_sub(1), Seq::MAX);
        let Some(Logged {
            event: Event::ToolStarted(call),
            ..
        }) = events.try_next().await?
        else {
            return Err(Problem::NotFound);
        };
        // The output's start may have been stored last, so a first pass looks for it.
        let mut start = String::new();
        while let Some(logged) = events.try_next().await? {
            match logged.event {
                Event::ToolOutputStart { id, text } if id == call.id => start = text,
                Event::ToolUpdated(update)
                    if update.id == call.id && update.status != ToolStatus::Running =>
                {
                    break;
                }
                Event::AgentEnded => break,
                _ => {}
            }
        }
        let events = self
            .engine
            .replay(chat, entry, Seq::MAX)
            .try_take_while(|logged| std::future::ready(Ok(logged.event != Event::AgentEnded)));
        let output = events.try_filter_map(move |logged| {
            std::future::ready(Ok(match logged.event {
                Event::ToolOutput { id, text } if id == call.id => Some(text),
                _ => None,
            }))
        });
        Ok(futures::stream::iter([Ok(start)]).chain(output).boxed())
    }
}

impl Engine {
    pub(super) async fn stored_state(&self, chat: ChatId) -> Result<(ChatState, Seq)> {
        let (Json(state), seq) = self
            .database
            .one(sql!(
                "SELECT state, state_seq FROM chats WHERE id = $1",
                chat
            ))
            .await?;
        Ok((state, seq))
    }

    /// The first event of the page of turns that ends at `before`, and that again if older ones exist.
    pub(super) async fn page_start(&self, chat: ChatId, before: Seq) -> Result<(Seq, Option<Seq>)> {
        let query = "SELECT seq FROM turns WHERE chat_id = $1 AND seq < $2 ORDER BY seq DESC LIMIT 2 OFFSET $3";
        Ok(
            match self
                .database
                .all::<(Seq,)>(sql!(query, chat, before, TURNS_PER_PAGE - 1))
                .await?[..]
            {
                [(first,), _] => (first, Some(first)),
                _ => (1, None),
            },
        )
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

    pub(super) async fn event(&self, chat: ChatId, seq: Seq) -> Result<Option<Event>> {
        Ok(self
            .replay(chat, seq.saturating_sub(1), seq.saturating_add(1))
            .try_next()
            .await?
            .map(|logged| logged.event))
    }

    /// The events that lie between the two.
    pub(super) fn replay(
        &self,
        chat: ChatId,
        after: Seq,
        before: Seq,
    ) -> BoxStream<'static, Result<Logged>> {
        let reads =
            futures::stream::try_unfold((self.clone(), after), move |(engine, after)| async move {
                let events = engine.events(chat, after, before).await?;
                let last = events.last().map(|last| last.seq);
                Ok::<_, Problem>(
                    last.map(|last| (futures::stream::iter(events).map(Ok), (engine, last))),
                )
            });
        reads.try_flatten().boxed()
    }

    async fn past_feed(&self, chat: ChatId, first: Seq, before: Seq) -> Result<Feed> {
        let mut feed = self.feed(chat, first, before).await?;
        // What was still open then has been settled in later turns, which are not read here.
        feed.apply(&Logged {
            seq: before,
            at: 0,
            event: Event::AgentEnded,
        });
        Ok(feed)
    }

    pub(super) async fn feed(&self, chat: ChatId, first: Seq, before: Seq) -> Result<Feed> {
        let (mut feed, mut events) = (Feed::default(), self.replay(chat, first - 1, before));
        while let Some(logged) = events.try_next().await? {
            feed.apply(&logged);
        }
        Ok(feed)
    }
}
