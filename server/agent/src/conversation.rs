//! The messages that a model is shown. Each is encoded once, so a request costs only a copy.

use berth_model::Stop;

use crate::{
    Model,
    journal::Journal,
    message::{AssistantMessage, Input, Message},
};

const INTERRUPTED: &str = "This call was interrupted. It may have taken effect in whole, in part \
    or not at all, so check before you repeat it.";

const CANCELLED: &str = "[The user stopped me here. I go on with this only if they ask me to.]";

#[derive(Default)]
pub struct Conversation {
    entries: Vec<Entry>,
    /// A subagent has no journal.
    journal: Option<Journal>,
    /// Whether the journal holds what `entries` hold, so that appending is enough.
    in_step: bool,
    /// The model name and image support that `Entry::encoded` is for.
    dialect: (String, bool),
    /// Calls of the last answer that have no result yet.
    unanswered: Vec<String>,
    /// How many more tokens the server last counted than we had estimated.
    correction: i64,
    /// The text of the answer that is streaming.
    pub partial: String,
}

struct Entry {
    message: Message,
    encoded: Option<String>,
}

impl Conversation {
    /// What the journal held before stays until there is a first message to replace it.
    pub fn new(journal: Journal) -> Self {
        Self {
            journal: Some(journal),
            ..Self::default()
        }
    }

    pub fn resume(journal: Journal, messages: Vec<Message>) -> Self {
        let mut conversation = Self::new(journal);
        conversation.in_step = true;
        for message in messages {
            conversation.add(message);
        }
        conversation
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> + ExactSizeIterator {
        self.entries.iter().map(|entry| &entry.message)
    }

    pub async fn push(&mut self, message: Message) -> Result<(), Stop> {
        let journal = self.journal.as_ref().filter(|_| self.in_step);
        let appended = journal.map(|journal| journal.append(&message));
        self.add(message);
        match appended {
            Some(appended) => appended.await.inspect_err(|_| self.in_step = false),
            None => self.store().await,
        }
    }

    /// Keeps the order that servers insist on. A resumed history passes through here too, so
    /// whatever a crash left open is closed in the same way.
    fn add(&mut self, message: Message) {
        if let Message::Tool { call, .. } = &message {
            let Some(place) = self.unanswered.iter().position(|id| id == call) else {
                return;
            };
            self.unanswered.remove(place);
        } else {
            self.close_calls();
        }
        match (&message, self.entries.last_mut()) {
            // Some chat templates refuse two user messages in a row.
            (
                Message::User(input),
                Some(Entry {
                    message: Message::User(earlier),
                    encoded,
                }),
            ) => {
                // A message that failed is sent again as it was.
                if earlier != input {
                    earlier.text = format!("{}\n\n{}", earlier.text, input.text);
                    earlier.images.extend_from_slice(&input.images);
                    *encoded = None;
                }
                return;
            }
            (Message::Assistant(answer), _) => {
                self.unanswered = answer.calls.iter().map(|call| call.id.clone()).collect();
            }
            _ => {}
        }
        self.entries.push(message.into());
    }

    fn close_calls(&mut self) {
        let closed = self.unanswered.drain(..).map(|call| Message::Tool {
            call,
            text: INTERRUPTED.into(),
        });
        self.entries.extend(closed.map(Entry::from));
    }

    /// After a turn that was cut short: keeps what the user saw of the answer.
    pub async fn settle(&mut self) -> Result<(), Stop> {
        self.close_calls();
        let text = std::mem::take(&mut self.partial);
        if text.trim().is_empty() {
            return Ok(());
        }
        self.say(text).await
    }

    /// Keeps a stopped request from becoming part of the user's next one.
    pub async fn note_cancel(&mut self) -> Result<(), Stop> {
        if !matches!(self.messages().next_back(), Some(Message::User(_))) {
            return Ok(());
        }
        self.say(CANCELLED.into()).await
    }

    async fn say(&mut self, text: String) -> Result<(), Stop> {
        let answer = AssistantMessage {
            text,
            ..AssistantMessage::default()
        };
        self.push(Message::Assistant(answer)).await
    }

    /// Replaces the first `count` messages.
    pub async fn replace_start(&mut self, count: usize, summary: Input) -> Result<(), Stop> {
        let kept = self.entries.split_off(count);
        self.entries.clear();
        self.unanswered.clear();
        self.add(Message::User(summary));
        kept.into_iter().for_each(|entry| self.add(entry.message));
        self.correction = 0;
        self.store().await
    }

    /// Returns whether there were any.
    pub async fn drop_images(&mut self) -> Result<bool, Stop> {
        let mut dropped = false;
        for entry in &mut self.entries {
            if let Message::User(input) = &mut entry.message
                && !input.images.is_empty()
            {
                input.images.clear();
                input.text += "\n[An image is left out: the model service refused it.]";
                (entry.encoded, dropped) = (None, true);
            }
        }
        if dropped {
            self.store().await?;
        }
        Ok(dropped)
    }

    async fn store(&mut self) -> Result<(), Stop> {
        if let Some(journal) = &self.journal {
            self.in_step = false;
            journal.replace(self.messages().collect()).await?;
            self.in_step = true;
        }
        Ok(())
    }

    pub fn encoded(&mut self, model: &Model) -> Vec<&str> {
        let dialect = (model.model.clone(), model.takes_images);
        if self.dialect != dialect {
            self.dialect = dialect;
            for entry in &mut self.entries {
                entry.encoded = None;
            }
        }
        let entries = self.entries.iter_mut();
        entries
            .map(|Entry { message, encoded }| {
                encoded
                    .get_or_insert_with(|| message.encode(model))
                    .as_str()
            })
            .collect()
    }

    pub fn estimate(&self) -> u64 {
        self.messages().map(Message::tokens).sum()
    }

    /// The size of the next request, where `overhead` is that of the instructions and tools.
    pub fn used(&self, overhead: u64) -> u64 {
        (overhead + self.estimate()).saturating_add_signed(self.correction)
    }

    pub fn calibrate(&mut self, overhead: u64, counted: u64) {
        self.correction = counted as i64 - (overhead + self.estimate()) as i64;
    }
}

impl From<Message> for Entry {
    fn from(message: Message) -> Self {
        Self {
            message,
            encoded: None,
        }
    }
}
