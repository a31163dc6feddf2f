//! What a person sends, and the slash commands that they may send.

use agent_client_protocol::v1::schema::{ContentBlock, ImageContent, ResourceLink, TextContent};
use base64::prelude::{BASE64_STANDARD, Engine};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    Image { media_type: String, bytes: Vec<u8> },
    Link { name: String, uri: String },
}

/// Commands, with their aliases, that change what Berth keeps track of: the login, the mode, the
/// model, what is allowed, what runs later, and which session this is.
const RESERVED_COMMANDS: &str = "\
    login logout auth \
    plan mode approvals approval-mode yolo sandbox permissions allowed-tools add-dir \
    config settings update-config fewer-permission-prompts auto-mode-setup hooks \
    plugin plugins marketplace reload-plugins remote-control rc \
    model models effort fast \
    loop schedule \
    clear reset new resume continue fork branch rewind undo checkpoint rename exit quit";

pub fn is_reserved(command: &str) -> bool {
    RESERVED_COMMANDS
        .split(' ')
        .any(|name| name.eq_ignore_ascii_case(command))
}

pub fn blocks(role: Option<String>, parts: Vec<Part>) -> Vec<ContentBlock> {
    let role = role.map(|role| Part::Text(format!("{role}\n\n")));
    let block = |part| match part {
        Part::Text(text) => ContentBlock::Text(TextContent::new(defused(text))),
        Part::Image { media_type, bytes } => {
            ContentBlock::Image(ImageContent::new(BASE64_STANDARD.encode(bytes), media_type))
        }
        Part::Link { name, uri } => ContentBlock::ResourceLink(ResourceLink::new(name, uri)),
    };
    role.into_iter().chain(parts).map(block).collect()
}

/// Quotes a reserved command, so that it reaches the model as words.
fn defused(text: String) -> String {
    // What JavaScript trims. Codex also allows it after the slash.
    let is_space = |letter: char| letter.is_whitespace() || letter == '\u{FEFF}';
    let Some(line) = text.trim_start_matches(is_space).strip_prefix('/') else {
        return text;
    };
    let line = line.trim_start_matches(is_space);
    let (name, rest) = line.split_at(line.find(is_space).unwrap_or(line.len()));
    if is_reserved(&name.to_lowercase()) {
        format!("`/{name}`{rest}")
    } else {
        text
    }
}
