//! Finds chats by their titles and messages, in any script and letter case. A match has all the
//! query's words, each also as part of a longer one, which serves scripts without spaces too.

use std::collections::{BTreeSet, HashSet};

use berth_model::{BotId, ChatId, EntryKind, Field, Passage, SearchHit, Seq, limits, pasted};
use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

use crate::{
    Caller, Engine, Result,
    database::{Id, Statement},
};

const MOST_HITS: usize = 30;
const MOST_WORDS: usize = 6;
const CONTEXT_CHARS: [usize; 2] = [30, 120];

impl Caller {
    /// Archived chats are included. The most recently active come first.
    pub async fn search(&self, bot: BotId, query: String) -> Result<Vec<SearchHit>> {
        self.visit(bot).await?;
        pasted::within(&query, limits::ID_CHARS, Field::Query)?;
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
        // Folding changes lengths, so each folded byte remembers the character that it came from.
        let (characters, mut folded, mut origins): (Vec<char>, _, _) =
            (text.chars().collect(), String::new(), Vec::new());
        for (place, character) in characters.iter().enumerate() {
            folded.push_str(&fold(character.encode_utf8(&mut [0; 4])));
            origins.resize(folded.len(), place);
        }
        let (start, end) = folded.find(word).map_or((0, 0), |found| {
            (origins[found], origins[found + word.len() - 1] + 1)
        });
        let part = |from: usize, to: usize| {
            characters[from..to.min(characters.len())]
                .iter()
                .collect::<String>()
                .replace('\n', " ")
        };
        let before = part(start.saturating_sub(CONTEXT_CHARS[0]), start);
        let before = if start > CONTEXT_CHARS[0] {
            format!("…{before}")
        } else {
            before
        };
        Ok(Some(Passage {
            entry,
            before,
            found: part(start, end),
            after: part(end, end + CONTEXT_CHARS[1]),
        }))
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

fn words(text: &str) -> BTreeSet<String> {
    let is_gap = |character: char| {
        character.is_whitespace()
            || character.is_control()
            || character.is_ascii_punctuation()
            || "«»“”‘’—–…。、".contains(character)
    };
    fold(text)
        .split(is_gap)
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Without letter case, compatibility forms or accents.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd()
        .default_case_fold()
        .nfkd()
        .filter(|character| !('\u{300}'..='\u{36f}').contains(character))
        .collect()
}
