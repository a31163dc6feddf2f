//! The points between a chat's turns: what its agent knew there, and a copy of the log up to one.

use std::ops::Range;

use berth_chat::{Chat, Checkpoint, Step};
use berth_model::{
    AgentId, ChatId, ChatSummary, ForkPoint, NewChat, Problem, Seq, Timestamp, Topic,
};

use super::{
    ChatStore, NewRow, OpenChat,
    log::{insert_event, save_state},
};
use crate::{Result, database::Json, now};

pub struct TurnEnd {
    /// The event that began the turn.
    pub turn: Seq,
    /// The last event before the next turn, and when that was.
    pub last: Seq,
    pub at: Timestamp,
    pub checkpoint: Checkpoint,
    pub abandoned: Vec<Range<Seq>>,
}

impl ChatStore {
    /// For `agent` to go on from.
    pub async fn checkpoint_before(
        &self,
        chat: ChatId,
        turn: Seq,
        agent: &AgentId,
    ) -> Result<Checkpoint> {
        let query = "SELECT checkpoint, agent FROM turns WHERE chat_id = $1 AND seq = $2";
        let row = self
            .database
            .optional::<(Option<Json<Option<Checkpoint>>>, Option<String>)>(sql!(
                query, chat, turn
            ));
        let (stored, of) = row.await?.ok_or(Problem::NoSuchTurn)?;
        Ok(match stored.and_then(|it| it.0) {
            Some(checkpoint) if of.as_deref() == Some(agent.as_str()) => checkpoint,
            Some(checkpoint) => checkpoint.for_other_agent(),
            None => Checkpoint::unknown(),
        })
    }

    pub async fn turn_end(
        &self,
        chat: &ChatSummary,
        point: ForkPoint,
        agent: &AgentId,
    ) -> Result<TurnEnd> {
        // In this order, a turn that begins meanwhile is the next one, and not a part of the last.
        let stored = self.open_log(chat.id, chat.bot).await?.stored;
        let query = sql!(
            "SELECT seq FROM turns WHERE chat_id = $1 AND seq <= $2 ORDER BY seq",
            chat.id,
            stored.head
        );
        let starts: Vec<Seq> = self.database.column(query).await?;
        let ended = &starts[..starts
            .len()
            .saturating_sub(stored.state.turn.is_some().into())];
        let mut kept = ended
            .iter()
            .copied()
            .filter(|it| !stored.state.is_abandoned(*it));
        let turn = match point {
            ForkPoint::Turn(turn) => kept.find(|it| *it == turn),
            ForkPoint::Number(number) => number.checked_sub(1).and_then(|it| kept.nth(it as usize)),
            ForkPoint::Last => kept.next_back(),
        };
        let turn = turn.ok_or(Problem::NoSuchTurn)?;
        let next = starts.iter().copied().find(|it| *it > turn);
        let last = next.map_or(stored.head, |next| next - 1);
        if last < stored.state.copied_until {
            return Err(Problem::TurnNotRecorded);
        }
        let checkpoint = match next {
            Some(next) => self.checkpoint_before(chat.id, next, agent).await?,
            None if *agent == chat.agent => stored.resume.checkpoint(),
            None => stored.resume.checkpoint().for_other_agent(),
        };
        let at = self
            .events(chat.id, last - 1, last + 1)
            .await?
            .pop()
            .map_or(0, |it| it.at);
        let mut abandoned = stored.state.abandoned;
        abandoned.retain(|it| it.end <= last);
        Ok(TurnEnd {
            turn,
            last,
            at,
            checkpoint,
            abandoned,
        })
    }

    /// Its log is that of `source`, with the same numbers, up to where `machine` has made `step`.
    pub async fn create_fork(
        &self,
        source: &OpenChat,
        chat: NewChat,
        mut row: NewRow,
        machine: &Chat,
        step: &Step,
    ) -> Result<()> {
        let (id, last) = (chat.id, machine.state().copied_until);
        // Packs are copied as they are, and must stay so meanwhile.
        let _packing = self.packing.lock().await;
        let query = sql!(
            "SELECT COALESCE(MAX(seq), 0) FROM events WHERE chat_id = $1 AND seq <= $2",
            source.id,
            last
        );
        let mut copied: Seq = self.database.value(query).await?;
        let copies = [
            (
                "INSERT INTO events (chat_id, seq, at, event) SELECT $1, seq, at, event FROM events WHERE chat_id = $2 AND seq <= $3",
                copied,
            ),
            (
                "INSERT INTO turns (chat_id, seq) SELECT $1, seq FROM turns WHERE chat_id = $2 AND seq <= $3",
                last,
            ),
            (
                "INSERT INTO passages (chat_id, seq, words) SELECT $1, seq, words FROM passages WHERE chat_id = $2 AND seq <= $3",
                last,
            ),
        ];
        row.with
            .push(sql!("DELETE FROM events WHERE chat_id = $1", id));
        row.with
            .extend(copies.map(|(copy, until)| sql!(copy, id, source.id, until)));
        let packed = "UPDATE chats SET packed_seq = (SELECT CASE WHEN packed_seq < $3 THEN packed_seq ELSE $3 END FROM chats WHERE id = $2) WHERE id = $1";
        row.with.push(sql!(packed, id, source.id, copied));
        // The last pack may reach past the fork.
        while copied < last {
            let events = self.events(source.id, copied, last + 1).await?;
            copied = events.last().ok_or(Problem::NotFound)?.seq;
            row.with.extend(
                events
                    .iter()
                    .map(|it| insert_event(id, it.seq, it.at, &it.event)),
            );
        }
        let added = (last + 1..).zip(&step.events);
        row.with
            .extend(added.map(|(seq, event)| insert_event(id, seq, now(), event)));
        row.with.push(save_state(id, machine));
        self.create(source.member(), chat, row).await?;
        self.changes.announce(Topic::Chats(source.bot));
        Ok(())
    }
}
