//! Which tools a model is offered, and reading its calls of them.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    change::{Edit, Write},
    dialogue::{AskUser, ProposePlan, UpdateSteps},
    read::Read,
    search::{List, Search},
    shell::{CheckJob, Shell},
    subagent::Subagent,
};
use crate::{Model, mcp::McpTool, message::Call, service::Definition, session::Session, text};

const TITLE_CHARS: usize = 200;

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    let functions: Vec<Value> = serde_json::from_str(include_str!("definitions.json"))
        .expect("definitions.json is a list of functions");
    let define = |function: &Value| {
        let text = |field: &str| function[field].as_str().unwrap_or_default();
        Definition::new(text("name"), text("description"), &function["parameters"])
    };
    functions.iter().map(define).collect()
});

pub struct Offer<'a> {
    pub tools: Vec<&'a Definition>,
    /// How many of the first are Berth's own. The rest are MCP servers'.
    pub built_in: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Read(Read),
    List(List),
    Search(Search),
    Write(Write),
    Edit(Edit),
    Shell(Shell),
    Job(CheckJob),
    UpdateSteps(UpdateSteps),
    AskUser(AskUser),
    Subagent(Subagent),
    ProposePlan(ProposePlan),
    #[serde(skip)]
    Mcp(Arc<McpTool>, Map<String, Value>),
}

pub async fn offered<'a>(session: &'a Session, model: &Model, main: bool) -> Offer<'a> {
    let mut tools: Vec<&Definition> = built_in(session, main).collect();
    let built_in = tools.len();
    if session.may_change_things() {
        tools.extend(session.mcp.tools(&session.client, model).await);
    }
    Offer { tools, built_in }
}

fn built_in(session: &Session, main: bool) -> impl Iterator<Item = &'static Definition> + use<> {
    let may_change = session.may_change_things();
    let planning = session.is_planning();
    DEFINITIONS.iter().filter(move |tool| match &*tool.name {
        "read" | "list" | "search" => true,
        "update_steps" | "ask_user" | "subagent" => main,
        "propose_plan" => main && planning,
        _ => may_change,
    })
}

impl Tool {
    /// Also returns the arguments, to show. An error is worded for the model.
    pub fn parse(session: &Session, main: bool, call: &Call) -> Result<(Self, Value), String> {
        let name = call.name.as_str();
        if let Some(tool) = session.mcp.find(name)
            && session.may_change_things()
        {
            let mut arguments = arguments(call)?;
            unquote(&mut arguments, &tool.definition);
            return Ok((Self::Mcp(tool, arguments.clone()), arguments.into()));
        }
        let Some(definition) = built_in(session, main).find(|tool| tool.name == name) else {
            let names: Vec<_> = built_in(session, main).map(|tool| &*tool.name).collect();
            return Err(format!(
                "There is no tool {name} now. You have: {}.",
                names.join(", ")
            ));
        };
        let mut arguments = arguments(call)?;
        arguments.retain(|_, value| !value.is_null());
        unquote(&mut arguments, definition);
        match serde_json::from_value(json!({name: arguments})) {
            Ok(tool) => Ok((tool, arguments.into())),
            Err(error) => Err(format!(
                "Bad arguments: {error}. {name} takes {}",
                definition.properties
            )),
        }
    }

    /// Whether it can run beside its neighbours, whatever their order.
    pub fn is_independent(&self) -> bool {
        matches!(
            self,
            Self::Read(_) | Self::List(_) | Self::Search(_) | Self::Subagent(_)
        )
    }

    /// The fields of its ACP tool call.
    pub fn describe(&self, session: &Session, arguments: Value) -> Value {
        let short = |path: &str| session.workspace.short(path);
        let (kind, title, path) = match self {
            Self::Read(Read { path, .. }) => ("read", format!("Read {}", short(path)), Some(path)),
            Self::List(List { path, glob }) => {
                let subject = glob.clone().unwrap_or_else(|| short(path));
                ("search", format!("List {subject}"), None)
            }
            Self::Search(search) => ("search", format!("Search {}", search.pattern), None),
            Self::Write(Write { path, .. }) => {
                ("edit", format!("Write {}", short(path)), Some(path))
            }
            Self::Edit(Edit { path, .. }) => ("edit", format!("Edit {}", short(path)), Some(path)),
            Self::Shell(shell) => ("execute", shell.command.clone(), None),
            Self::Job(job) if job.stop => ("other", format!("Stop job {}", job.id), None),
            Self::Job(job) => ("other", format!("Check job {}", job.id), None),
            Self::UpdateSteps(_) => ("think", "Update steps".into(), None),
            Self::AskUser(_) => ("other", "Ask the user".into(), None),
            Self::Subagent(subagent) => ("other", subagent.description.clone(), None),
            Self::ProposePlan(_) => ("switch_mode", "Propose a plan".into(), None),
            Self::Mcp(tool, _) => ("other", tool.title.clone(), None),
        };
        let title = text::first_line(&title, TITLE_CHARS);
        let mut fields = json!({"kind": kind, "title": title, "rawInput": arguments});
        if let Some(path) = path {
            fields["locations"] = json!([{"path": session.workspace.absolute(path)}]);
        }
        if matches!(self, Self::Subagent(_)) {
            fields["_meta"]["berth"]["subagent"] = true.into();
        }
        fields
    }
}

/// Small models, and the parsers of XML call formats, give every value as a string.
fn unquote(arguments: &mut Map<String, Value>, definition: &Definition) {
    for (key, value) in arguments {
        let kind = definition.properties[key]["type"].as_str();
        if kind.is_some_and(|kind| kind != "string")
            && let Some(Ok(meant)) = value.as_str().map(serde_json::from_str)
        {
            *value = meant;
        }
    }
}

fn arguments(call: &Call) -> Result<Map<String, Value>, String> {
    let parsed = match serde_json::from_str(&call.arguments) {
        _ if call.arguments.trim().is_empty() => return Ok(Map::new()),
        // Encoded twice.
        Ok(Value::String(inner)) => serde_json::from_str(&inner),
        parsed => parsed.and_then(serde_json::from_value),
    };
    parsed.map_err(|error| {
        let sent = text::without_middle(&call.arguments, 400);
        format!("The arguments are not a JSON object: {error}. You sent: {sent}")
    })
}
