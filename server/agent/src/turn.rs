//! The loop of the main agent and of a subagent: ask the model, run its calls, ask again.

mod culprit;
mod recovery;

use std::sync::{Arc, atomic::Ordering::Relaxed};

use berth_model::{Stop, StopReason};
use futures::future::BoxFuture;
use recovery::Recoveries;
use serde_json::json;
use tokio::task::JoinHandle;

use crate::{
    Model, answer,
    compaction::{self, Keep},
    conversation::Conversation,
    inbox::Item,
    instructions,
    message::{BYTES_PER_TOKEN, Input, Message},
    service::{Definition, Finish, Reply, Request},
    session::{Session, locked},
    tools::{self, Caller, Offer},
};

/// Limits the model requests that background work causes. The client counts them only during a prompt.
const UNPROMPTED_REQUESTS: u32 = 50;

struct Turn<'a> {
    session: &'a Arc<Session>,
    conversation: &'a mut Conversation,
    /// The call that started this subagent.
    parent: Option<&'a str>,
    instructions: Option<String>,
    /// The tokens of the instructions and tools in the last request.
    overhead: u64,
}

/// Works until the inbox is empty, the model has answered and no subagent runs.
pub fn start(session: Arc<Session>) -> JoinHandle<Option<Result<(), Stop>>> {
    session.work().spawn(async move {
        let mut conversation = session.conversation.lock().await;
        Turn::new(&session, &mut conversation, None).run().await
    })
}

/// Returns the subagent's report. Boxed, since a turn's calls lead back here.
pub fn run_subagent<'a>(
    session: &'a Arc<Session>,
    parent: &'a str,
    task: String,
) -> BoxFuture<'a, Result<String, Stop>> {
    Box::pin(async move {
        let mut conversation = Conversation::default();
        conversation.push(Message::User(Input::text(task))).await?;
        let mut turn = Turn::new(session, &mut conversation, Some(parent));
        loop {
            if let Some(report) = turn.step().await? {
                return Ok(report);
            }
        }
    })
}

impl<'a> Turn<'a> {
    fn new(
        session: &'a Arc<Session>,
        conversation: &'a mut Conversation,
        parent: Option<&'a str>,
    ) -> Self {
        Self {
            session,
            conversation,
            parent,
            instructions: None,
            overhead: 0,
        }
    }

    async fn run(&mut self) -> Result<(), Stop> {
        let inbox = &self.session.inbox;
        let mut answered = true;
        loop {
            while let Some(item) = inbox.take() {
                match item {
                    Item::Message(input) => {
                        self.conversation.push(Message::User(input)).await?;
                        answered = false;
                    }
                    Item::Compact(focus) => self.compact_on_request(&focus).await?,
                }
            }
            if answered {
                if !inbox.has_more().await {
                    return Ok(());
                }
                continue;
            }
            answered = match self.step().await {
                // The user has said what to do instead.
                Err(stop) if stop.reason == StopReason::Denied && !inbox.is_empty() => false,
                stepped => stepped?.is_some(),
            };
        }
    }

    /// One answer of the model, with its calls. Returns its text if it made none.
    async fn step(&mut self) -> Result<Option<String>, Stop> {
        self.count_request()?;
        let (model, reply) = self.ask().await?;
        let Reply {
            mut message,
            finish,
            prompt_tokens,
        } = reply;
        if finish != Finish::Whole {
            message.calls.clear();
            message.blocks.clear();
        }
        self.take_count(&model, prompt_tokens);
        self.conversation.partial.clear();
        let text = message.text.clone();
        let calls = message.calls.clone();
        if !text.is_empty() || !calls.is_empty() {
            self.conversation.push(Message::Assistant(message)).await?;
        }
        self.show_usage(&model);
        match finish {
            Finish::Cut => return Err(StopReason::OutputLimit.into()),
            Finish::Refused => return Err(StopReason::Refusal.into()),
            Finish::Whole if calls.is_empty() => return Ok(Some(text)),
            Finish::Whole => {}
        }
        let caller = Caller {
            session: self.session,
            model: &model,
            parent: self.parent,
        };
        caller.run_all(calls, self.conversation).await?;
        Ok(None)
    }

    fn count_request(&self) -> Result<(), Stop> {
        if let Some(requests) = &mut locked(&self.session.counters).unprompted {
            *requests += 1;
            if *requests > UNPROMPTED_REQUESTS {
                return Err(StopReason::TooManyCalls.because(format!(
                    "The model was called {UNPROMPTED_REQUESTS} times with no message from you."
                )));
            }
        }
        Ok(())
    }

    /// Makes room in the context as needed, and asks the model.
    async fn ask(&mut self) -> Result<(Model, Reply), Stop> {
        let session = self.session;
        let main = self.parent.is_none();
        let (model, effort) = session.choose_model().await?;
        let system = self.system_message(&model).await?;
        let mut offer = self.offer(&model, &system).await;
        if compaction::is_due(self.conversation, self.overhead, model.context_size) {
            self.compact(&model, model.context_size, Keep::Newest)
                .await?;
        }
        let mut recoveries = Recoveries::default();
        loop {
            let (messages, encoded, partial) = self.conversation.for_request();
            let request = Request {
                effort: effort.as_deref(),
                system: &system,
                tools: &offer.tools,
                messages,
                postscript: &[],
                cache_key: Some(self.parent.unwrap_or(&session.client.session)),
            };
            let shown = main.then_some(partial);
            let failure = match answer::get(session, &model, request, encoded, shown).await {
                Ok(reply) => return Ok((model, reply)),
                Err(failure) => failure,
            };
            let effort = effort.as_deref();
            let recovered = self.recover(&model, effort, &offer, &failure, &mut recoveries);
            if !recovered.await? {
                return Err(failure.advised());
            }
            offer = self.offer(&model, &system).await;
        }
    }

    async fn offer(&mut self, model: &Model, system: &str) -> Offer<'a> {
        let offer = tools::offered(self.session, model, self.parent.is_none()).await;
        let tools = offer.tools.iter().copied().map(Definition::bytes);
        self.overhead = ((system.len() + tools.sum::<usize>()) / BYTES_PER_TOKEN) as u64;
        offer
    }

    async fn system_message(&mut self, model: &Model) -> Result<String, Stop> {
        let subagent = self.parent.is_some();
        if self.instructions.is_none() {
            let composed = instructions::compose(self.session, subagent, model.result_bytes());
            self.instructions = Some(composed.await?);
        }
        let mut text = self.instructions.clone().unwrap_or_default();
        if self.session.is_planning() && !subagent {
            text = format!("{text}\n\n{}", instructions::PLANNING);
        }
        Ok(text)
    }

    async fn compact(&mut self, model: &Model, room: u64, keep: Keep<'_>) -> Result<bool, Stop> {
        let compacted =
            compaction::compact(self.session, self.conversation, model, room, keep).await?;
        if compacted && self.parent.is_none() {
            self.session.client.info(json!({"compacted": true}));
            self.show_usage(model);
        }
        Ok(compacted)
    }

    async fn compact_on_request(&mut self, focus: &str) -> Result<(), Stop> {
        let (model, _) = self.session.choose_model().await?;
        let room = model.context_size;
        if !self.compact(&model, room, Keep::Nothing { focus }).await? {
            self.session.client.text("There is nothing to compact yet.");
        }
        Ok(())
    }

    /// Ollama drops the start of a prompt that is too long, and only its count gives that away.
    fn take_count(&mut self, model: &Model, prompt_tokens: Option<u64>) {
        /// Below the smallest real context, a count is a placeholder.
        const CREDIBLE: u64 = 1_000;
        let Some(counted) = prompt_tokens else {
            return;
        };
        let messages = self.conversation.messages();
        let sent = self.overhead + messages.map(Message::text_tokens).sum::<u64>();
        if counted >= sent / 2 {
            self.conversation.calibrate(self.overhead, counted);
        } else if counted >= CREDIBLE && !self.session.warned_of_truncation.swap(true, Relaxed) {
            self.session.client.warn(&format!(
                "The server of {} read {counted} of about {sent} tokens, so it seems to cut the \
                 conversation. Raise its context length (OLLAMA_CONTEXT_LENGTH for Ollama), or \
                 lower the context size in Settings → Models.",
                model.name
            ));
        }
    }

    fn show_usage(&self, model: &Model) {
        if self.parent.is_some() {
            return;
        }
        let used = self.conversation.used(self.overhead);
        let mut usage = json!({"used": used, "size": model.context_size});
        if let Some(amount) = locked(&self.session.counters).cost {
            usage["cost"] = json!({"amount": amount, "currency": "USD"});
        }
        self.session.client.update("usage_update", usage);
    }
}
