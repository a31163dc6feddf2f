//! Shortening text, and keeping secrets out of it.

use std::error::Error;

pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The start and the end of `text`, in about `bytes`.
pub fn without_middle(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let end = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    let left_out = text.len() - bytes;
    format!(
        "{}\n[… {left_out} bytes left out …]\n{end}",
        head(text, bytes / 2)
    )
}

/// Whether text that was decoded as UTF-8 was in another encoding. Its last character may be cut off.
pub fn is_garbled(text: &str) -> bool {
    text.trim_end_matches('\u{fffd}')
        .contains(['\0', '\u{fffd}'])
}

pub fn first_line(text: &str, characters: usize) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    line.chars().take(characters).collect()
}

/// With only the characters that every service takes in the name of a tool.
pub fn tool_name(name: &str, characters: usize) -> String {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
    head(&name.replace(|letter| !allowed(letter), "_"), characters).into()
}

pub fn conceal<'a>(text: &str, secrets: impl IntoIterator<Item = &'a str>) -> String {
    let secrets = secrets.into_iter().map(str::trim);
    // Local servers take dummy keys such as `x`, and hiding those would garble the text.
    secrets
        .filter(|secret| secret.len() >= 4)
        .fold(text.into(), |text, secret| text.replace(secret, "[hidden]"))
}

/// An error with its causes, the last of which usually is the one that helps.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut text = String::new();
    for cause in anyhow::Chain::new(error).map(ToString::to_string) {
        if !text.contains(&cause) {
            text += if text.is_empty() { "" } else { ": " };
            text += &cause;
        }
    }
    text
}
