//! Finds things by what people call them.

use anyhow::{Result, bail};
use berth_app::api;
use berth_model::{Access, AgentSetup, Bot, Choice, ModelOption, Project};

use super::connection::Connection;

pub trait Named: Clone {
    const KIND: &str;

    fn id(&self) -> String;
    fn name(&self) -> &str;
}

macro_rules! named {
    ($($type:ty: $kind:literal),*) => {$(
        impl Named for $type {
            const KIND: &str = $kind;

            fn id(&self) -> String {
                self.id.to_string()
            }

            fn name(&self) -> &str {
                &self.name
            }
        }
    )*};
}

named!(Bot: "bot", Project: "project", AgentSetup: "agent", ModelOption: "model", Choice: "level");

impl Named for Access {
    const KIND: &str = "access mode";

    fn id(&self) -> String {
        self.name().replace('-', "_")
    }

    fn name(&self) -> &str {
        access_name(*self)
    }
}

pub fn access_name(access: Access) -> &'static str {
    match access {
        Access::Ask => "ask",
        Access::AutoEdits => "auto-edits",
        Access::NoApprovals => "no-approvals",
        Access::ReadOnly => "read-only",
        Access::Plan => "plan",
    }
}

pub fn find_access(wanted: &str) -> Result<Access> {
    find(&Access::ALL, wanted)
}

pub async fn bot(server: &Connection, wanted: &str) -> Result<Bot> {
    find(&server.call(api::bots::with()).await?, wanted)
}

/// By id, or else by name, in any letter case.
pub fn find<T: Named>(choices: &[T], wanted: &str) -> Result<T> {
    let kind = T::KIND;
    let folded = fold(wanted);
    if let Some(choice) = choices.iter().find(|it| fold(&it.id()) == folded) {
        return Ok(choice.clone());
    }
    let named: Vec<&T> = choices
        .iter()
        .filter(|it| fold(it.name()) == folded)
        .collect();
    match named[..] {
        [choice] => Ok(choice.clone()),
        [] if choices.is_empty() => bail!("There is no {kind} “{wanted}”, nor any other."),
        [] => bail!(
            "There is no {kind} “{wanted}”. Choose from:{}",
            listed(choices)
        ),
        _ => bail!(
            "More than one {kind} is called “{wanted}”. Give its id:{}",
            listed(named)
        ),
    }
}

/// Each on a new line.
pub fn listed<'a, T: Named + 'a>(choices: impl IntoIterator<Item = &'a T>) -> String {
    let line = |choice: &T| format!("\n  {}", label(choice));
    choices.into_iter().map(line).collect()
}

fn label(choice: &impl Named) -> String {
    let name = choice.name();
    let id = choice.id();
    if fold(name).replace('-', "_") == fold(&id) {
        name.to_owned()
    } else {
        format!("{name} ({id})")
    }
}

fn fold(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}
