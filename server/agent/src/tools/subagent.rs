use berth_model::{SkillKind, StopReason};
use serde::Deserialize;

use super::{Caller, Done, Failed, Outcome};
use crate::{client::ShownCall, inbox::Item, message::Input, turn};

#[derive(Deserialize)]
pub struct Subagent {
    pub description: String,
    prompt: String,
    #[serde(default)]
    agent: String,
    #[serde(default)]
    pub background: bool,
}

impl Subagent {
    pub async fn run(self, caller: Caller<'_>, shown: &ShownCall) -> Outcome {
        let mut prompt = self.prompt;
        if !self.agent.is_empty() {
            let mut skills = caller.session.config.skills.iter();
            let own = skills.find(|it| it.kind == SkillKind::Subagent && it.name == self.agent);
            let own = own.ok_or("The user has no subagent of that name.")?;
            prompt = format!("{}\n\n# Your task\n\n{prompt}", own.text);
        }
        let _place = caller.session.subagents.acquire().await;
        shown.begin();
        match turn::run_subagent(caller.session, &shown.id, prompt).await {
            Ok(report) => Ok(Done::text(caller.fit(report).await)),
            Err(stop) if stop.reason == StopReason::Denied => Err(Failed::Denied(
                "The subagent stopped, since the user denied one of its calls.",
            )),
            Err(stop) => {
                Err(format!("The subagent failed ({:?}). {}", stop.reason, stop.detail).into())
            }
        }
    }

    /// The call stays open for the user, and the turn for the report.
    pub fn start(self, caller: Caller<'_>, shown: ShownCall) -> Outcome {
        let session = caller.session.clone();
        let model = caller.model.clone();
        let promise = session.inbox.promise();
        caller.session.work().spawn(async move {
            let caller = Caller {
                session: &session,
                model: &model,
                parent: None,
            };
            let opening = format!("The subagent \"{}\" has ended.", self.description);
            let outcome = self.run(caller, &shown).await;
            super::finish(shown, &outcome);
            let notice = Input::notice(&format!("{opening}\n{}", super::worded(outcome).text));
            session.inbox.post(Item::Message(notice));
            drop(promise);
        });
        Ok(Done::text(
            "It runs in the background. Go on with other work, or end your answer to wait for it.",
        ))
    }
}
