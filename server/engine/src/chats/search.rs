//! Finds chats by their titles and messages, in any script and letter case. A match has all the
//! query's words, each also as part of a longer one, which serves scripts without spaces too.

mod words;

use std::collections::HashSet;

use berth_model::{BotId, ChatId, EntryKind, Field, Passage, SearchHit, Seq, limits, validate};
use words::{fold, passage, words};

use crate::{
    Caller, Engine, Result,
    database::{Id, Statement},
};

const MOST_HITS: usize = 30;
const MOST_WORDS: usize = 6;

impl Caller {
    /// Archived chats are included. The most recently active come first.
    pub async fn search(&self, bot: BotId, query: String) -> Result<Vec<SearchHit>> {
        self.visit(bot).await?;
        validate::within(&query, limits::ID_CHARS, Field::Query)?;
        let mut words = Vec::from_iter(words(&query));
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        words.truncate(MOST_WORDS);
        if words.is_empty() {
            return Ok(Vec::new());
        }

        let titles = "SELECT id, active_at, title FROM chats WHERE bot_id = $1 AND (owner_id = $2 OR kind = 'discuss') ORDER BY active_at DESC";
        let titles: Vec<(Id<ChatId>, i64, String)> = self
            .engine
            .database
            .all(sql!(titles, bot, self.user.id))
            .await?;
        let has_words = |title: &str| {
            Some(fold(title)).is_some_and(|title| words.iter().all(|word| title.contains(word)))
        };
        let by_title = titles
            .into_iter()
            .filter(|(_, _, title)| has_words(title))
            .take(MOST_HITS);
        let mut found: Vec<_> = by_title
            .map(|(Id(chat), active_at, _)| (active_at, None, chat))
            .collect();

        // Words hold no `%`, `_` or `\`, so they need no escaping.
        let passages = "SELECT chat_id, active_at, MAX(seq) FROM chats JOIN passages ON chat_id = id
                        WHERE bot_id = $1 AND (owner_id = $2 OR kind = 'discuss')
                          AND words LIKE $4 AND words LIKE $5 AND words LIKE $6 AND words LIKE $7 AND words LIKE $8 AND words LIKE $9
                        GROUP BY active_at, chat_id ORDER BY active_at DESC LIMIT $3";
        let patterns = words
            .iter()
            .map(|word| format!("%{word}%"))
            .cycle()
            .take(MOST_WORDS);
        let passages = patterns.fold(
            sql!(passages, bot, self.user.id, MOST_HITS as i64),
            |statement, pattern| statement.bind(&pattern),
        );
        found.extend(
            self.engine
                .database
                .all(passages)
                .await?
                .into_iter()
                .map(|(Id(chat), active_at, seq)| (active_at, Some(seq), chat)),
        );

        found.sort_by(|one, other| other.cmp(one));
        let (mut seen, mut hits) = (HashSet::new(), Vec::new());
        for (_, entry, chat) in found
            .into_iter()
            .filter(|(_, _, chat)| seen.insert(*chat))
            .take(MOST_HITS)
        {
            let passage = match entry {
                Some(entry) => self.engine.passage(chat, entry, &words[0]).await?,
                None => None,
            };
            hits.push(SearchHit {
                chat: self.engine.chat(chat).await?.summary,
                passage,
            });
        }
        Ok(hits)
    }
}

impl Engine {
    async fn passage(&self, chat: ChatId, entry: Seq, word: &str) -> Result<Option<Passage>> {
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
    sql!(
        "INSERT INTO passages (chat_id, seq, words) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        chat,
        entry,
        words
    )
}
