//! A skill's file: reading the fields that are harmless, and writing only those.
//!
//! Real files are often not sound YAML, which the agents forgive, so this reads them line by line.

use berth_model::{Skill, SkillKind, skills::FOLDER};
use serde_json::json;

/// Moves the front matter of its text, if it has any, into its fields.
pub fn apply(mut skill: Skill) -> Skill {
    let text = skill.text.replace("\r\n", "\n");
    let text = text.trim_start_matches('\u{feff}').trim();
    let (head, body) = split(text).unwrap_or(("", text));
    let named =
        field(head, "name").filter(|_| skill.kind == SkillKind::Subagent || skill.name.is_empty());
    skill.name = named.unwrap_or(skill.name);
    skill.description = field(head, "description").unwrap_or(skill.description);
    skill.tools = field(head, "tools").unwrap_or(skill.tools);
    skill.manual |= field(head, "disable-model-invocation").is_some_and(|it| it == "true");
    skill.text = body.trim().to_owned();
    skill
}

fn split(text: &str) -> Option<(&str, &str)> {
    let (first, rest) = text.split_once('\n')?;
    let (head, body) = rest.split_once("\n---")?;
    (first.trim_end() == "---").then(|| (head, body.split_once('\n').map_or("", |it| it.1)))
}

/// On one line. The items of a list are joined by commas.
fn field(head: &str, name: &str) -> Option<String> {
    let mut lines = head.lines();
    let first = lines
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?
        .trim();
    let first = Some(first).filter(|it| !matches!(*it, "" | ">" | ">-" | ">+" | "|" | "|-" | "|+"));
    let further = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-']));
    let lines = Vec::from_iter(
        first
            .into_iter()
            .chain(further)
            .map(str::trim)
            .filter(|it| !it.is_empty()),
    );
    let items: Option<Vec<_>> = lines.iter().map(|line| line.strip_prefix("- ")).collect();
    let value = items.map_or_else(|| lines.join(" "), |items| items.join(", "));
    let within = |open, close| value.strip_prefix(open)?.strip_suffix(close);
    let value = (serde_json::from_str(&value).ok())
        .or_else(|| within('\'', '\'').map(|it| it.replace("''", "'")))
        .or_else(|| within('[', ']').map(|it| it.replace(['"', '\''], "")))
        .unwrap_or(value.clone());
    (!value.is_empty()).then_some(value)
}

/// A JSON string is a YAML string.
pub fn markdown(skill: &Skill) -> String {
    let Skill {
        name,
        description,
        text,
        tools,
        ..
    } = skill;
    let more = match skill.kind {
        SkillKind::Subagent if !tools.is_empty() => format!("tools: {}\n", json!(tools)),
        _ if skill.manual => "disable-model-invocation: true\n".to_owned(),
        _ => String::new(),
    };
    format!(
        "---\nname: {}\ndescription: {}\n{more}---\n\n{text}\n",
        json!(name),
        json!(description)
    )
}

/// A subagent as Codex reads it.
pub fn toml(skill: &Skill) -> String {
    let fields = json!({ "name": skill.name, "description": skill.description, "developer_instructions": skill.text });
    toml::to_string(&fields).unwrap_or_default()
}

pub fn prompt(skill: &Skill, arguments: &str) -> String {
    let Skill { name, text, .. } = skill;
    let text = text.replace("${CLAUDE_SKILL_DIR}", &format!("{FOLDER}/skills/{name}"));
    let text = fill(&text, arguments);
    let files = match skill.files {
        0 => String::new(),
        _ => format!(" Its files are in {FOLDER}/skills/{name}."),
    };
    format!(
        "Run /{name} {arguments}\n\nIts instructions follow, so do not look it up.{files}\n\n{text}"
    )
}

/// Codex counts `$1` as the first word, and Claude Code `$0`. A number with no word stays as it is.
fn fill(text: &str, arguments: &str) -> String {
    let words = shlex::split(arguments)
        .unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
    let first = u32::from(!text.contains("$0"));
    let mut parts = text.split('$');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let number = |at: usize| part[at..].chars().next()?.to_digit(10);
        let word = |number: u32| Some(words.get(number as usize)?.as_str());
        let (value, length) = match part.strip_prefix("ARGUMENTS") {
            Some(rest) if rest.starts_with('[') && rest.get(2..3) == Some("]") => {
                (number(10).and_then(word), 12)
            }
            Some(_) => (Some(arguments), 9),
            None => (
                number(0)
                    .filter(|_| number(1).is_none())
                    .and_then(|it| word(it.checked_sub(first)?)),
                1,
            ),
        };
        filled.extend(value.map_or(["$", part], |value| [value, &part[length..]]));
    }
    filled
}

#[cfg(test)]
mod tests;
