//! One answer of the model, through as many attempts as it takes.

use std::time::Duration;

use serde_json::json;

use crate::{
    Model,
    message::{AssistantMessage, Input, Message},
    service::{Cause, Delta, Encoded, Failure, Reply, Request},
    session::Session,
};

/// The chat waits out anything longer, where the user sees it and a restart does not end it.
const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const CONTINUE_PROMPT: &str = "The connection broke during your answer. Go on exactly where it stopped, \
    and repeat nothing.";

/// With `shown`, the answer streams to the client, and its text so far is kept there.
pub async fn get(
    session: &Session,
    model: &Model,
    request: Request<'_>,
    encoded: &mut Encoded,
    mut shown: Option<&mut String>,
) -> Result<Reply, Failure> {
    let client = &session.client;
    let service = session.service(model);
    let mut thought = String::new();
    let mut retries = 0;
    loop {
        let may_spend = session.config.host.may_spend().await;
        may_spend.map_err(|stop| Failure {
            stop,
            cause: Cause::Lasting,
        })?;
        let earlier = shown.as_deref().cloned().unwrap_or_default();
        let postscript = &continuation(&earlier);
        let request = Request {
            postscript,
            ..request
        };
        let mut text_echo = Echo::of(earlier);
        let mut thought_echo = Echo::of(thought.clone());
        let attempt = service.stream(request, encoded, |delta| match (delta, &mut shown) {
            (_, None) => {}
            (Delta::Text(text), Some(shown)) => text_echo.pass(text, |new| {
                shown.push_str(new);
                client.text(new);
            }),
            (Delta::Thought(text), Some(_)) => thought_echo.pass(text, |new| {
                thought.push_str(new);
                client.thought(new);
            }),
        });
        let failure = match attempt.await {
            Ok(mut reply) => {
                if let Some(shown) = shown.filter(|shown| **shown != reply.message.text) {
                    reply.message.text.clone_from(shown);
                    // They hold only this attempt's part of the text.
                    reply.message.blocks.clear();
                }
                return Ok(reply);
            }
            Err(failure) => failure,
        };
        let backoff = FIRST_PAUSE * 2u32.pow(retries);
        let (pause, most) = match failure.cause {
            Cause::Passing(asked) => (asked.unwrap_or(backoff), RETRIES),
            Cause::Empty => (backoff, 1),
            Cause::Overflow | Cause::Image | Cause::Reasoning | Cause::Refused | Cause::Lasting => {
                return Err(failure);
            }
        };
        if retries >= most || pause > LONGEST_PAUSE {
            return Err(failure);
        }
        retries += 1;
        let detail = &failure.stop.detail;
        let seconds = pause.as_secs_f64().ceil();
        client.info(json!({"retry": format!("{detail} ({retries}/{most}, in {seconds} s)")}));
        tokio::time::sleep(pause).await;
    }
}

/// Text that the user has seen cannot be taken back, so the model is asked for the rest.
fn continuation(earlier: &str) -> Vec<Message> {
    if earlier.is_empty() {
        return Vec::new();
    }
    let message = Message::Assistant(AssistantMessage::text(earlier));
    let notice = Message::User(Input::notice(CONTINUE_PROMPT));
    vec![message, notice]
}

/// Swallows the start of an attempt for as long as it repeats what was shown before.
struct Echo {
    shown: String,
    matched: usize,
}

impl Echo {
    /// A shorter match is chance, and belongs to the continuation.
    const DELIBERATE: usize = 16;

    fn of(shown: String) -> Self {
        Self { shown, matched: 0 }
    }

    fn pass(&mut self, text: &str, mut show: impl FnMut(&str)) {
        let expected = &self.shown[self.matched..];
        let pairs = expected.chars().zip(text.chars());
        let same = pairs.take_while(|(old, new)| old == new);
        let same: usize = same.map(|(letter, _)| letter.len_utf8()).sum();
        self.matched += same;
        if same == text.len() {
            return;
        }
        if (1..self.shown.len().min(Self::DELIBERATE)).contains(&self.matched) {
            show(&self.shown[..self.matched]);
        }
        *self = Self::of(String::new());
        show(&text[same..]);
    }
}
