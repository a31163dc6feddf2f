use serde::{Deserialize, Serialize};

use crate::{ChatSummary, Feed, Seq};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchHit {
    pub chat: ChatSummary,
    /// `None` if only the title matched.
    pub passage: Option<Passage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The key of the feed entry.
    pub entry: Seq,
    pub before: String,
    pub found: String,
    pub after: String,
}

/// Some turns from the middle of a chat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub feed: Feed,
    /// Where the turns after these begin, if there are any.
    pub newer_from: Option<Seq>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Markdown,
    Json,
}
