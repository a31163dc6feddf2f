//! The messages that a model is shown.

use berth_model::Stop;

use crate::{
    journal::Journal,
    message::{AssistantMessage, Input, Message},
    service::Encoded,
};

const INTERRUPTED: &str = "This call was interrupted. It may have taken effect in whole, in part \
    or not at all, so check before you repeat it.";

const CANCELLED: &str = "[The user stopped me here. I go on with this only if they ask me to.]";

const REFUSED: &str = "[This text is left out: the model service refused it.]";

#[derive(Default)]
pub struct Conversation {
    messages: Vec<Message>,
    encoded: Encoded,
    /// A subagent has no journal.
    journal: Option<Journal>,
    /// Whether the journal holds what `messages` hold, so that appending is enough.
    in_step: bool,
    /// Calls of the last answer that have no result yet.
    unanswered: Vec<String>,
    /// How many more tokens the server last counted than we had estimated.
    correction: i64,
    /// The text of the answer that is streaming.
    pub partial: String,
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
        self.messages.iter()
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
        match (&message, self.messages.last_mut()) {
            // Some chat templates refuse two user messages in a row.
            (Message::User(input), Some(Message::User(earlier))) => {
                // A message that failed is sent again as it was.
                if earlier != input {
                    earlier.text = format!("{}\n\n{}", earlier.text, input.text);
                    earlier.images.extend_from_slice(&input.images);
                    self.encoded.forget_from(self.messages.len() - 1);
                }
                return;
            }
            (Message::Assistant(answer), _) => {
                self.unanswered = answer.calls.iter().map(|call| call.id.clone()).collect();
            }
            _ => {}
        }
        self.messages.push(message);
    }

    fn close_calls(&mut self) {
        let closed = self.unanswered.drain(..).map(|call| Message::Tool {
            call,
            text: INTERRUPTED.into(),
        });
        self.messages.extend(closed);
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
        let answer = AssistantMessage::text(text);
        self.push(Message::Assistant(answer)).await
    }

    /// Replaces the first `count` messages.
    pub async fn replace_start(&mut self, count: usize, summary: Input) -> Result<(), Stop> {
        let kept = self.messages.split_off(count);
        self.messages.clear();
        self.encoded.forget_from(0);
        self.unanswered.clear();
        self.add(Message::User(summary));
        kept.into_iter().for_each(|message| self.add(message));
        self.correction = 0;
        self.store().await
    }

    /// Returns whether there were any.
    pub async fn drop_images(&mut self) -> Result<bool, Stop> {
        let drop = |message: &mut Message| match message {
            Message::User(input) if !input.images.is_empty() => {
                input.images.clear();
                input.text += "\n[An image is left out: the model service refused it.]";
                true
            }
            _ => false,
        };
        self.amend_from(0, drop).await
    }

    /// Returns whether there was any.
    pub async fn drop_reasoning(&mut self) -> Result<bool, Stop> {
        let drop = |message: &mut Message| match message {
            Message::Assistant(answer) => answer.drop_reasoning(),
            Message::User(_) | Message::Tool { .. } => false,
        };
        self.amend_from(0, drop).await
    }

    /// Blanks what came after the model's last answer.
    pub async fn drop_new_texts(&mut self) -> Result<bool, Stop> {
        let last_answer = self.messages.iter().rposition(Message::is_answer);
        let drop = |message: &mut Message| match message {
            Message::User(Input { text, .. }) | Message::Tool { text, .. } => {
                std::mem::replace(text, REFUSED.into()) != REFUSED
            }
            Message::Assistant(_) => false,
        };
        self.amend_from(last_answer.unwrap_or(0), drop).await
    }

    /// `change` returns whether it changed a message, and this whether it changed any.
    async fn amend_from(
        &mut self,
        first: usize,
        change: impl Fn(&mut Message) -> bool,
    ) -> Result<bool, Stop> {
        let mut changed = false;
        for message in &mut self.messages[first..] {
            changed |= change(message);
        }
        if changed {
            self.encoded.forget_from(first);
            self.store().await?;
        }
        Ok(changed)
    }

    async fn store(&mut self) -> Result<(), Stop> {
        if let Some(journal) = &self.journal {
            self.in_step = false;
            journal.replace(self.messages().collect()).await?;
            self.in_step = true;
        }
        Ok(())
    }

    /// The messages, their encodings and `partial`, which a request needs at once.
    pub fn for_request(&mut self) -> (&[Message], &mut Encoded, &mut String) {
        (&self.messages, &mut self.encoded, &mut self.partial)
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
