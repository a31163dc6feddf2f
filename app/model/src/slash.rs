//! Slash commands that change what Berth keeps track of, and so are Berth's to carry out.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnCommand<'a> {
    /// With the text that follows, which is a message. It may be empty.
    Clear(&'a str),
    Plan(&'a str),
    /// With a model's name, which may be empty.
    Model(&'a str),
}

impl<'a> OwnCommand<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (name, rest) = split(text)?;
        match name.to_lowercase().as_str() {
            "clear" | "reset" => Some(Self::Clear(rest)),
            "plan" => Some(Self::Plan(rest)),
            "model" | "models" => Some(Self::Model(rest)),
            _ => None,
        }
    }

    /// What is left to send.
    pub fn message(self) -> &'a str {
        match self {
            Self::Clear(text) | Self::Plan(text) => text,
            Self::Model(_) => "",
        }
    }
}

/// A slash command's name, and what follows it.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let line = text.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    Some((name, rest.trim_start()))
}
