//! A feed as Markdown: for an export, the command line, and an agent that has lost its session.

use pulldown_cmark::{Event, Parser, TagEnd};

use crate::{
    EntryKind, Feed, LineKind, Message, Notice, Stop, StopReason, Subject, ToolCall, ToolStatus,
};

impl Feed {
    pub fn to_markdown(&self) -> String {
        let mut parts = Vec::new();
        let mut agent_has_floor = false;
        for entry in &self.entries {
            let Some(part) = entry.kind.to_markdown() else {
                continue;
            };
            let is_agents = !matches!(entry.kind, EntryKind::User { .. });
            if is_agents && !agent_has_floor {
                parts.push("## Agent".to_owned());
            }
            agent_has_floor = is_agents;
            parts.push(closed(part));
        }
        parts.join("\n\n")
    }
}

impl EntryKind {
    fn to_markdown(&self) -> Option<String> {
        Some(match self {
            Self::User {
                message,
                returned: false,
                ..
            } => user_message(message),
            Self::Text(text) => text.trim().to_owned(),
            Self::Tool { call, .. } => tool_call(call),
            Self::Request { approval, .. } => match &approval.subject {
                Subject::Plan { markdown } => format!("**Proposed plan**\n\n{markdown}"),
                _ => return None,
            },
            Self::Notice(Notice::WentBack { .. }) => "*Went back to an earlier turn*".into(),
            Self::Notice(Notice::Cleared) => "*Context cleared*".into(),
            Self::Notice(Notice::Switched { name }) => format!("*Switched to {}*", plain(name)),
            Self::Stop(stop) if stop.reason != StopReason::Completed => stopped(stop),
            _ => return None,
        })
    }
}

fn user_message(message: &Message) -> String {
    let author = message.author.as_ref().map_or("User", |who| &who.name);
    let mut body = String::new();
    for line in message.quote.iter().flat_map(|quote| quote.text.lines()) {
        body += &format!("> {line}\n");
    }
    body += &format!("\n{}\n", message.text);
    for file in &message.attachments {
        body += &format!("\n- Attached: {}", plain(&file.name));
    }
    format!("## {}\n\n{}", plain(author), body.trim_matches('\n'))
}

/// Such as `*Stopped: rate limit*`, and the provider's words.
fn stopped(stop: &Stop) -> String {
    let mut text = "*Stopped:".to_owned();
    for letter in format!("{:?}*", stop.reason).chars() {
        if letter.is_ascii_uppercase() {
            text.push(' ');
        }
        text.push(letter.to_ascii_lowercase());
    }
    if !stop.detail.is_empty() {
        text += &format!("\n\n{}", fenced("text", stop.detail.trim_end()));
    }
    text
}

fn tool_call(call: &ToolCall) -> String {
    let status = if call.status == ToolStatus::Done {
        String::new()
    } else {
        format!(" ({:?})", call.status).to_lowercase()
    };
    let mut text = match &call.command {
        Some(command) => format!("**Run**{status}\n\n{}", fenced("sh", command)),
        None => match plain(&call.title).trim() {
            "" => format!("**Tool call**{status}"),
            title => format!("**{title}**{status}"),
        },
    };
    for diff in &call.diffs {
        let mut patch = format!("+++ {}", diff.path);
        for line in diff.hunks.iter().flat_map(|hunk| &hunk.lines) {
            patch += match line.0 {
                LineKind::Same => "\n ",
                LineKind::Added => "\n+",
                LineKind::Removed => "\n-",
            };
            patch += &line.1;
        }
        text += &format!("\n\n{}", fenced("diff", &patch));
    }
    text
}

/// Ends a code block or HTML that was left open, as by Stop, and would swallow all that follows.
fn closed(text: String) -> String {
    let followed = format!("{text}\n\n#");
    match Parser::new(&followed).into_offset_iter().last() {
        Some((Event::End(TagEnd::CodeBlock), block)) => {
            let block = followed[block].trim_start();
            let mark = if block.starts_with('~') { '~' } else { '`' };
            let fence = &block[..block.len() - block.trim_start_matches(mark).len()];
            format!("{text}\n{fence}")
        }
        Some((Event::End(TagEnd::HtmlBlock), block)) => {
            let (before, html) = text.split_at(block.start);
            format!("{before}{}", fenced("html", html))
        }
        _ => text,
    }
}

/// With a fence that nothing in the code can close.
fn fenced(language: &str, code: &str) -> String {
    let runs = code.split(|character| character != '`');
    let longest = runs.map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}\n{fence}")
}

/// One line of text that stays text.
pub fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.replace(char::is_control, " ").chars() {
        if "\\`*_[]<>&~|#".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
