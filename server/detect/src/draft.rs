//! A proposal while it is put together.

use berth_model::Proposal;
use serde_json::Value;

use crate::{FILE_BYTES, Files, tools};

const MOST_LISTED: usize = 50;
const LISTED_CHARS: usize = 200;

pub struct Draft<'a> {
    pub files: &'a Files,
    proposal: Proposal,
}

impl<'a> Draft<'a> {
    pub fn new(files: &'a Files) -> Self {
        let proposal = Proposal::default();
        Self { files, proposal }
    }

    /// Notes the file as a source, if it is there.
    pub fn has(&mut self, file: &str) -> bool {
        let is_there = self.files.contains_key(file);
        if is_there {
            add(&mut self.proposal.sources, file);
        }
        is_there
    }

    pub fn text(&mut self, file: &str) -> Option<String> {
        let bytes = self.has(file).then(|| &self.files[file])?;
        if bytes.len() > FILE_BYTES {
            self.unusable(file, &format!("> {} KiB", FILE_BYTES >> 10));
            return None;
        }
        Some(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n"))
    }

    /// JSON, also with comments, or TOML. `Null` if it is missing or cannot be read.
    pub fn data(&mut self, file: &str) -> Value {
        let Some(text) = self.text(file) else {
            return Value::Null;
        };
        let parsed = match file {
            "package.json" => serde_json::from_str(&text).map_err(|error| error.to_string()),
            _ if !file.ends_with(".json") => {
                toml::from_str(&text).map_err(|error| error.message().to_owned())
            }
            _ if nests_deeply(&text) => Err("too many brackets".to_owned()),
            _ => json5::from_str(&text).map_err(|error| error.to_string()),
        };
        parsed.unwrap_or_else(|cause| {
            self.unusable(file, &cause);
            Value::Null
        })
    }

    pub fn has_tool(&self, name: &str) -> bool {
        let mut known = self.proposal.recipe.tools.iter();
        known.any(|tool| tools::split(tool).0 == name)
    }

    /// An empty version is the latest. One that is there already stays.
    pub fn tool(&mut self, file: &str, name: &str, version: &str) {
        match tools::clean(&format!("{name} {version}")) {
            Some(tool) if self.has_tool(tools::split(&tool).0) => {}
            Some(tool) => add(&mut self.proposal.recipe.tools, &tool),
            None => self.unusable(file, &format!("{name} {version}")),
        }
    }

    pub fn has_steps(&self) -> bool {
        !self.proposal.recipe.script.is_empty()
    }

    pub fn step(&mut self, line: &str) {
        let script = &mut self.proposal.recipe.script;
        if !script.lines().any(|known| known == line) {
            script.extend([line.trim(), "\n"]);
        }
    }

    pub fn check(&mut self, command: &str) {
        let check = &mut self.proposal.recipe.check;
        let joint = if check.is_empty() { "" } else { " && " };
        check.extend([joint, command.trim()]);
    }

    pub fn variable(&mut self, file: &str, name: &str, value: &str) {
        let variables = &mut self.proposal.recipe.variables;
        if berth_model::validate::variable_name(name).is_err() || value.contains(['\n', '\0']) {
            self.unusable(file, name);
        } else if variables.len() < MOST_LISTED {
            variables.retain(|(known, _)| known != name);
            variables.push((name.to_owned(), value.trim().to_owned()));
        }
    }

    pub fn secret(&mut self, name: &str) {
        add(&mut self.proposal.secrets, name);
    }

    pub fn unusable(&mut self, file: &str, what: &str) {
        add(&mut self.proposal.unusable, &format!("{file}: {what}"));
    }

    pub fn finish(mut self) -> Proposal {
        let script = &mut self.proposal.recipe.script;
        script.truncate(script.trim_end().len());
        self.proposal
    }
}

fn add(list: &mut Vec<String>, item: &str) {
    let item = String::from_iter(item.chars().take(LISTED_CHARS));
    if list.len() < MOST_LISTED && !list.contains(&item) {
        list.push(item);
    }
}

/// The parser of JSON with comments recurses without a limit. Brackets in strings count too, so
/// that none can hide a level.
fn nests_deeply(text: &str) -> bool {
    const MOST_OPENINGS: usize = 200;
    text.matches(['[', '{']).count() > MOST_OPENINGS
}

/// The entries of a table or an object, and none for anything else.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A string, or a number or a boolean as it was written.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
