//! The tools that speak to the user: steps, questions and the plan.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Caller, Done, Failed, Outcome};
use crate::{client::ShownCall, session::locked};

const MOST_QUESTIONS: usize = 10;

#[derive(Deserialize)]
pub struct UpdateSteps {
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    #[serde(alias = "content", alias = "step")]
    text: String,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    #[default]
    Pending,
    InProgress,
    #[serde(alias = "done")]
    Completed,
}

#[derive(Deserialize)]
pub struct AskUser {
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    question: String,
    choices: Option<Vec<String>>,
    multiple: Option<bool>,
}

#[derive(Deserialize)]
pub struct ProposePlan {
    plan: String,
}

impl UpdateSteps {
    pub fn run(self, caller: Caller<'_>) -> Outcome {
        let entry = |step: &Step| json!({"content": step.text, "status": step.status, "priority": "medium"});
        let entries: Value = self.steps.iter().map(entry).collect();
        let client = &caller.session.client;
        client.update("plan", json!({"entries": entries}));
        Ok(Done::shown("The steps are shown."))
    }
}

impl AskUser {
    pub async fn run(self, caller: Caller<'_>, shown: &ShownCall) -> Outcome {
        if !(1..=MOST_QUESTIONS).contains(&self.questions.len()) {
            return Err(format!("Ask between 1 and {MOST_QUESTIONS} questions.").into());
        }
        let numbered = || self.questions.iter().enumerate();
        let fields = numbered().map(|(place, question)| (format!("q{place}"), question.field()));
        let form = json!({
            "mode": "form",
            "toolCallId": shown.id,
            "message": if let [only] = &self.questions[..] { &only.question } else { "" },
            "requestedSchema": {"type": "object", "properties": fields.collect::<Map<_, _>>()},
        });
        let client = &caller.session.client;
        let reply = client.request("elicitation/create", form).await;
        let reply = reply.map_err(|_| "The user cannot be asked this way. Ask in your answer.")?;
        if reply["action"] != "accept" {
            return Ok(Done::text("The user chose not to answer."));
        }
        let answers = numbered().map(|(place, question)| {
            let answer = match &reply["content"][format!("q{place}")] {
                Value::Null => "(no answer)".into(),
                Value::String(text) => text.clone(),
                several => several.to_string(),
            };
            format!("{}\n{answer}", question.question)
        });
        Ok(Done::text(answers.collect::<Vec<_>>().join("\n\n")))
    }
}

impl Question {
    fn field(&self) -> Value {
        let choices = self.choices.iter().flatten();
        let choices: Vec<_> = choices
            .map(|text| json!({"const": text, "title": text}))
            .collect();
        let title = &self.question;
        match self.multiple {
            _ if choices.is_empty() => json!({"type": "string", "title": title}),
            Some(true) => json!({"type": "array", "title": title, "items": {"anyOf": choices}}),
            _ => json!({"type": "string", "title": title, "oneOf": choices}),
        }
    }
}

impl ProposePlan {
    pub async fn run(self, caller: Caller<'_>, shown: &ShownCall) -> Outcome {
        if self.plan.trim().is_empty() {
            return Err("The plan is empty.".into());
        }
        if !shown.is_allowed().await {
            return Err(Failed::Denied("The user did not approve the plan."));
        }
        // The client hears of the new mode with the next request.
        locked(&caller.session.options).planning = false;
        Ok(Done::shown("The user approved the plan. Carry it out."))
    }
}
