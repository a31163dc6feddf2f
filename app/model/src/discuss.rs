//! The two kinds of conversation with the built-in agent.

use crate::{AgentId, ChatKind};

/// Reads `/new chat` or `/new discuss`, and returns the kind with any text that follows.
pub fn new_conversation(text: &str) -> Option<(ChatKind, &str)> {
    let (command, rest) = first_word(text);
    let (kind, rest) = first_word(rest);
    let kind = ChatKind::parse(&kind.to_lowercase()).filter(|kind| *kind != ChatKind::AcpAgent)?;
    command
        .eq_ignore_ascii_case("/new")
        .then_some((kind, rest.trim()))
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

/// Whether `text` has `@berth` or `@` and the bot's name, as a word of its own.
pub fn mentions_agent(text: &str, bot_name: &str) -> bool {
    let (text, bot_name) = (text.to_lowercase(), bot_name.to_lowercase());
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices('@').any(|(place, _)| {
        let mut ends = [AgentId::BUILT_IN, &bot_name]
            .into_iter()
            .filter_map(|name| text[place + 1..].strip_prefix(name));
        !text[..place].ends_with(is_word)
            && ends.any(|end| !end.starts_with(is_word) && !end.starts_with(['/', '-']))
    })
}
