use serde::{Deserialize, Serialize};

use crate::{AttachmentId, Field, MessageId, Problem, Seq, UserId, limits};

/// What the composer sends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// Made by the client. Sending the same id again changes nothing.
    pub id: MessageId,
    pub text: String,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
    #[serde(default)]
    pub quote: Option<Quote>,
    /// How long its turn may wait for an outage or a limit. `None` is Berth's own limits.
    #[serde(default)]
    pub max_wait_seconds: Option<u32>,
}

/// A draft that the server has checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    /// Set in a discussion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author: Option<Author>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_wait_seconds: Option<u32>,
    /// It is a slash command of the agent's own, which works only as the whole prompt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_command: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub id: UserId,
    pub name: String,
}

/// The message that another replies to or quotes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quote {
    /// The feed entry that it comes from.
    pub entry: Seq,
    pub text: String,
    #[serde(default)]
    pub attachments: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub id: AttachmentId,
    pub name: String,
    pub size: u64,
    /// The media type, if the bytes are a sound PNG, JPEG, GIF or WebP image.
    pub image: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Image,
    File,
}

impl Attachment {
    /// Where an agent finds a chat's attachments.
    pub const FOLDER: &str = "/attachments";

    pub fn delivery(&self, images_accepted: bool) -> Delivery {
        if images_accepted && self.image.is_some() && self.size <= limits::NATIVE_IMAGE_BYTES {
            Delivery::Image
        } else {
            Delivery::File
        }
    }
}

impl Draft {
    pub fn new(id: MessageId, text: String) -> Self {
        Self {
            id,
            text,
            attachments: Vec::new(),
            quote: None,
            max_wait_seconds: None,
        }
    }
}

impl From<Draft> for Message {
    fn from(draft: Draft) -> Self {
        Self {
            id: draft.id,
            text: draft.text,
            attachments: draft.attachments,
            quote: draft.quote,
            author: None,
            max_wait_seconds: draft.max_wait_seconds,
            is_command: false,
        }
    }
}

impl Message {
    pub fn unless_empty(self) -> Result<Self, Problem> {
        let is_empty = self.text.is_empty() && self.attachments.is_empty() && self.quote.is_none();
        (!is_empty)
            .then_some(self)
            .ok_or(Problem::Empty(Field::Message))
    }

    /// Its own attachments, then those of the message that it quotes.
    pub fn all_attachments(&self) -> impl Iterator<Item = &Attachment> {
        self.attachments
            .iter()
            .chain(self.quote.iter().flat_map(|quote| &quote.attachments))
    }

    /// A chat's title until the agent suggests one.
    pub fn headline(&self) -> String {
        let mut lines = self.text.lines().map(str::trim);
        let line = lines.find(|line| !line.is_empty());
        let name = self.attachments.first().map(|file| file.name.as_str());
        let headline = line.or(name).unwrap_or("…");
        headline.chars().take(limits::NAME_CHARS).collect()
    }
}

/// The media type by a file's first bytes, of the formats that browsers and model services take.
pub fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        _ if start.starts_with(b"GIF87a") || start.starts_with(b"GIF89a") => Some("image/gif"),
        _ if start.starts_with(b"RIFF") && start.get(8..12) == Some(b"WEBP") => Some("image/webp"),
        _ => None,
    }
}
