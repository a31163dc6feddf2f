//! Running the calls of one answer.

mod catalog;
mod change;
mod dialogue;
mod glob;
mod read;
mod replace;
mod search;
mod shell;
mod subagent;

use std::sync::Arc;

use berth_model::{Stop, StopReason};
use catalog::Tool;
pub use catalog::{Offer, offered};
use futures::{StreamExt, stream::FuturesOrdered};
use serde_json::{Map, Value, json};
pub use shell::BackgroundJobs;

use crate::{
    Model,
    client::ShownCall,
    conversation::Conversation,
    mcp::McpTool,
    message::{Call, Input, Message},
    session::Session,
    text,
    workspace::Fault,
};

const DENIED: &str = "The user denied this. Do not try it another way.";
const SKIPPED: &str = "Not run, since the user denied an earlier call.";

/// The agent whose calls these are.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub session: &'a Arc<Session>,
    pub model: &'a Model,
    /// The call that started it, if it is a subagent.
    pub parent: Option<&'a str>,
}

/// What a tool tells the model.
#[derive(Default)]
struct Done {
    answer: Input,
    failed: bool,
    /// Whether the user has seen it already, as a diff or as streamed output.
    is_shown: bool,
}

#[derive(derive_more::From)]
enum Failed {
    #[from(String, &str)]
    Because(String),
    Denied(&'static str),
}

type Outcome = Result<Done, Failed>;

impl Caller<'_> {
    /// Records a result for every call. A denial ends the turn, so that the user can say why.
    pub async fn run_all(
        self,
        calls: Vec<Call>,
        conversation: &mut Conversation,
    ) -> Result<(), Stop> {
        // All are shown before one ends, which tells the client that they came from one answer.
        let calls: Vec<_> = calls.into_iter().map(|call| self.show(call)).collect();
        let mut calls = calls.into_iter().peekable();
        let independent =
            |(_, tool, _): &(_, Result<Tool, _>, _)| tool.as_ref().is_ok_and(Tool::is_independent);
        let mut denied = false;
        let mut images = Vec::new();
        let mut stored = Ok(());
        while let Some(first) = calls.next() {
            let mut group = vec![first];
            while independent(&group[0])
                && let Some(next) = calls.next_if(independent)
            {
                group.push(next);
            }
            let mut results = FuturesOrdered::new();
            for (id, tool, shown) in group {
                let tool = if denied { Err(SKIPPED.into()) } else { tool };
                results.push_back(async move { (id, self.run(tool, shown).await) });
            }
            // A group runs to its end in any case, so that no command is left unwatched.
            while let Some((call, outcome)) = results.next().await {
                denied |= matches!(outcome, Err(Failed::Denied(_)));
                let answer = worded(outcome);
                images.extend(answer.images);
                let text = answer.text;
                stored = stored.and(conversation.push(Message::Tool { call, text }).await);
            }
            stored.clone()?;
        }
        // Chat Completions takes images only from the user.
        if !images.is_empty() {
            let text = Input::notice("The images that your calls returned.").text;
            conversation
                .push(Message::User(Input { text, images }))
                .await?;
        }
        if denied {
            return Err(StopReason::Denied.into());
        }
        Ok(())
    }

    fn show(self, call: Call) -> (String, Result<Tool, String>, ShownCall) {
        let (tool, mut fields) = match Tool::parse(self.session, self.parent.is_none(), &call) {
            Ok((tool, arguments)) => {
                let fields = tool.describe(self.session, arguments);
                (Ok(tool), fields)
            }
            Err(why) => {
                let input = json!({"arguments": call.arguments});
                let fields = json!({"kind": "other", "title": call.name, "rawInput": input});
                (Err(why), fields)
            }
        };
        if let Some(parent) = self.parent {
            fields["_meta"]["berth"]["parent"] = parent.into();
        }
        (call.id, tool, self.session.client.show_call(fields))
    }

    async fn run(self, tool: Result<Tool, String>, mut shown: ShownCall) -> Outcome {
        let outcome = match tool {
            Err(why) => Err(why.into()),
            Ok(Tool::Read(read)) => read.run(self).await,
            Ok(Tool::List(list)) => list.run(self).await,
            Ok(Tool::Search(search)) => search.run(self).await,
            Ok(Tool::Write(write)) => write.run(self, &mut shown).await,
            Ok(Tool::Edit(edit)) => edit.run(self, &mut shown).await,
            Ok(Tool::Shell(shell)) => shell.run(self, &shown).await,
            Ok(Tool::Job(job)) => job.run(self).await,
            Ok(Tool::UpdateSteps(steps)) => steps.run(self),
            Ok(Tool::AskUser(ask)) => ask.run(self, &shown).await,
            Ok(Tool::ProposePlan(plan)) => plan.run(self, &shown).await,
            Ok(Tool::Subagent(subagent)) if subagent.background => {
                return subagent.start(self, shown);
            }
            Ok(Tool::Subagent(subagent)) => subagent.run(self, &shown).await,
            Ok(Tool::Mcp(tool, arguments)) => self.call_mcp(&tool, arguments, &shown).await,
        };
        finish(shown, &outcome);
        outcome
    }

    /// The mode is looked at after the wait too, since it can change at any moment.
    async fn get_approval(self, shown: &ShownCall) -> Result<(), Failed> {
        if self.session.may_change_things() && !shown.is_allowed().await {
            return Err(Failed::Denied(DENIED));
        }
        if !self.session.may_change_things() {
            return Err("Not run: the user now wants a plan first.".into());
        }
        shown.begin();
        Ok(())
    }

    async fn call_mcp(
        self,
        tool: &McpTool,
        arguments: Map<String, Value>,
        shown: &ShownCall,
    ) -> Outcome {
        self.get_approval(shown).await?;
        let (mut answer, succeeded) = self.session.mcp.call(tool, arguments).await?;
        answer.text = self.fit(answer.text).await;
        Ok(Done {
            answer,
            failed: !succeeded,
            is_shown: false,
        })
    }

    /// Cuts a long result, and leaves the whole where the model can read it.
    async fn fit(self, text: String) -> String {
        let limit = self.model.result_bytes();
        if text.len() <= limit {
            return text;
        }
        let cut = text::without_middle(&text, limit);
        match self.session.workspace.save_output(&text).await {
            Ok(path) => format!("{cut}\n[Use read or search on {path} for the rest.]"),
            Err(_) => cut,
        }
    }
}

fn finish(shown: ShownCall, outcome: &Outcome) {
    match outcome {
        Ok(done) if !done.is_shown => shown.output(&done.answer.text),
        Err(Failed::Because(why)) => shown.output(why),
        Ok(_) | Err(Failed::Denied(_)) => {}
    }
    shown.finish(outcome.as_ref().is_ok_and(|done| !done.failed));
}

fn worded(outcome: Outcome) -> Input {
    match outcome {
        Ok(Done { mut answer, .. }) => {
            // Some servers refuse an empty result.
            if answer.text.is_empty() {
                answer.text = "(no output)".into();
            }
            answer
        }
        Err(Failed::Because(why)) => Input::text(format!("Error: {why}")),
        Err(Failed::Denied(words)) => Input::text(words),
    }
}

impl Done {
    fn text(text: impl Into<String>) -> Self {
        Self {
            answer: Input::text(text),
            ..Self::default()
        }
    }

    fn shown(text: impl Into<String>) -> Self {
        Self {
            is_shown: true,
            ..Self::text(text)
        }
    }
}

impl From<Fault> for Failed {
    fn from(fault: Fault) -> Self {
        Self::Because(fault.to_string())
    }
}
