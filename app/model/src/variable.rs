//! Variables and secrets of a bot or a project.

use serde::{Deserialize, Serialize};

use crate::{Field, Problem, ProjectId};

/// A shorter secret would match too much other text to be masked.
pub const SECRET_MIN_BYTES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variable {
    /// `None` for all of the bot's projects.
    pub project: Option<ProjectId>,
    pub name: String,
    /// A secret's is never sent back. Saving it empty keeps the one that is stored.
    pub value: String,
    pub secret: bool,
    /// With one, the secret stays at the gateway, which sends it only there.
    pub host: String,
}

impl Variable {
    /// A pasted one counts as a secret if its name or its value says so.
    pub fn guessed(name: String, value: String) -> Self {
        const WORDS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "DSN"];
        let upper = name.to_uppercase();
        let has_login = value.contains("://") && value.contains('@');
        let looks_secret = has_login || WORDS.iter().any(|word| upper.contains(word));
        Self {
            secret: looks_secret && value.len() >= SECRET_MIN_BYTES,
            name,
            value,
            ..Self::default()
        }
    }
}

/// The lines of a `.env` file, with their comments, `export` and quotes. The last of a name wins.
pub fn parse_env(text: &str) -> Result<Vec<(String, String)>, Problem> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    let mut variables: Vec<(String, String)> = Vec::new();
    while !rest.is_empty() {
        let line = rest.lines().next().unwrap_or_default();
        let mut after = &rest[line.len()..];
        if !line.starts_with('#') {
            let (name, bare) = line.split_once('=').ok_or_else(|| not_variable(line))?;
            let start = &rest[line.len() - bare.trim_start().len()..];
            let value = match start.chars().next() {
                Some(quote @ ('"' | '\'' | '`')) => {
                    let (value, tail) =
                        quoted(&start[1..], quote).ok_or_else(|| not_variable(line))?;
                    let (stray, tail) = tail.split_once('\n').unwrap_or((tail, ""));
                    if !stray.trim().is_empty() && !stray.trim().starts_with('#') {
                        return Err(not_variable(line));
                    }
                    after = tail;
                    value
                }
                _ => without_comment(bare).trim().to_owned(),
            };
            let name = name.strip_prefix("export ").unwrap_or(name).trim();
            variables.retain(|(known, _)| known != name);
            variables.push((name.to_owned(), value));
            if variables.len() > crate::limits::LIST_ITEMS {
                let limit = crate::limits::LIST_ITEMS;
                let field = Field::Variable;
                return Err(Problem::TooLong { field, limit });
            }
        }
        rest = after.trim_start();
    }
    Ok(variables)
}

/// Names the line, without a value that may be secret.
pub fn not_variable(line: &str) -> Problem {
    let start = line.chars().take_while(|it| *it != '=').take(40);
    Problem::NotVariable {
        name: start.collect(),
    }
}

fn without_comment(value: &str) -> &str {
    let starts = [" #", "\t#"].map(|mark| value.find(mark));
    &value[..starts.into_iter().flatten().min().unwrap_or(value.len())]
}

/// The value up to its closing quote, and what follows that. Only double quotes have escapes.
fn quoted(text: &str, quote: char) -> Option<(String, &str)> {
    let mut value = String::new();
    let mut characters = text.chars();
    loop {
        match characters.next()? {
            '\\' if quote == '"' => match characters.next()? {
                'n' => value.push('\n'),
                escaped @ ('"' | '\\' | '$') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            end if end == quote => return Some((value, characters.as_str())),
            other => value.push(other),
        }
    }
}
