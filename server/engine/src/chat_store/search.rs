//! Finds chats by their titles and messages, in any script and letter case. A match has all the
//! query's words, each also as part of a longer one, which serves scripts without spaces too.

mod words;

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use berth_model::{ChatId, EntryKind, Field, Passage, SearchHit, Seq, Timestamp, limits, validate};
use sqlx::FromRow;
use words::{fold, passage, words};

use super::{ChatStore, is_visible};
use crate::{
    Result,
    bots::MemberBot,
    database::{Id, Statement},
};

const MOST_HITS: usize = 30;
const MOST_WORDS: usize = 6;

/// A chat by its title, or by the words of the entry `seq`.
#[derive(FromRow)]
struct MatchRow {
    id: Id<ChatId>,
    active_at: Timestamp,
    #[sqlx(default)]
    title: String,
    #[sqlx(default)]
    seq: Option<Seq>,
}

impl ChatStore {
    /// Archived chats are included. The most recently active come first.
    pub async fn search(self: &Arc<Self>, bot: &MemberBot, query: &str) -> Result<Vec<SearchHit>> {
        validate::within(query, limits::ID_CHARS, Field::Query)?;
        let mut words = Vec::from_iter(words(query));
        words.sort_by_key(|word| Reverse(word.len()));
        words.truncate(MOST_WORDS);
        if words.is_empty() {
            return Ok(Vec::new());
        }

        let user = bot.user().id;
        let titles = concat!(
            "SELECT id, active_at, title FROM chats WHERE bot_id = $2 AND ",
            is_visible!()
        );
        let mut found: Vec<MatchRow> = self.database.all(sql!(titles, user, bot.id)).await?;
        found.retain(|row| {
            let title = fold(&row.title);
            words.iter().all(|word| title.contains(word))
        });

        // Words hold no `%`, `_` or `\`, so they need no escaping.
        let passages = concat!(
            "SELECT id, active_at, MAX(seq) AS seq FROM chats JOIN passages ON chat_id = id WHERE bot_id = $2 AND ",
            is_visible!(),
            " AND words LIKE $4 AND words LIKE $5 AND words LIKE $6 AND words LIKE $7 AND words LIKE $8 AND words LIKE $9
              GROUP BY active_at, id ORDER BY active_at DESC LIMIT $3"
        );
        let mut passages = sql!(passages, user, bot.id, MOST_HITS as i64);
        for word in words.iter().cycle().take(MOST_WORDS) {
            passages = passages.bind(&format!("%{word}%"));
        }
        found.extend(self.database.all(passages).await?);

        found.sort_by_key(|row| Reverse((row.active_at, row.seq, row.id.0)));
        let mut seen = HashSet::new();
        found.retain(|row| seen.insert(row.id.0));
        found.truncate(MOST_HITS);
        let mut hits = Vec::new();
        for row in found {
            let passage = match row.seq {
                Some(entry) => self.passage(row.id.0, entry, &words[0]).await?,
                None => None,
            };
            let chat = self.get(row.id.0).await?.summary;
            hits.push(SearchHit { chat, passage });
        }
        Ok(hits)
    }

    async fn passage(
        self: &Arc<Self>,
        chat: ChatId,
        entry: Seq,
        word: &str,
    ) -> Result<Option<Passage>> {
        let (_, next_turn) = self.turn_bounds(chat, entry, 1).await?;
        let feed = self
            .feed(chat, entry, next_turn.unwrap_or(Seq::MAX))
            .await?;
        let text = match feed.entries.into_iter().next().map(|entry| entry.kind) {
            Some(EntryKind::User { message, .. }) => message.text,
            Some(EntryKind::Text(text)) => text,
            _ => return Ok(None),
        };
        Ok(Some(passage(entry, &text, word)))
    }
}

pub fn index(chat: ChatId, entry: Seq, text: &str) -> Statement {
    let words = Vec::from_iter(words(text)).join(" ");
    let insert =
        "INSERT INTO passages (chat_id, seq, words) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    sql!(insert, chat, entry, words)
}
