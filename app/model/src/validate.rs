//! Checks and cleans values as people really type and paste them.

use crate::{Field, Problem, limits};

const QUOTES: [char; 11] = ['"', '\'', '`', '“', '”', '„', '‘', '’', '«', '»', '＂'];

/// Spaces, line ends, and the marks that editors and web pages slip in unseen.
fn is_blank(character: char) -> bool {
    character.is_whitespace()
        || matches!(
            character,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}'
        )
}

pub fn within(text: &str, limit: usize, field: Field) -> Result<(), Problem> {
    match text.chars().nth(limit) {
        Some(_) => Err(Problem::TooLong { field, limit }),
        None => Ok(()),
    }
}

/// A name or a title, on one line.
pub fn name(text: &str) -> Result<String, Problem> {
    let words: Vec<&str> = text.trim_matches(is_blank).split_whitespace().collect();
    let name = words.join(" ");
    within(&name, limits::NAME_CHARS, Field::Name)?;
    match name {
        name if name.is_empty() => Err(Problem::Empty(Field::Name)),
        name if name.contains(char::is_control) => Err(Problem::Malformed(Field::Name)),
        name => Ok(name),
    }
}

/// A value without the spaces and quotes around it.
pub fn value(text: &str, field: Field) -> Result<&str, Problem> {
    within(text, limits::VALUE_CHARS, field)?;
    Ok(text.trim_matches(|character| is_blank(character) || QUOTES.contains(&character)))
}

/// A value that holds no spaces, so those in it come from a wrapped line.
pub fn unwrapped(text: &str, field: Field) -> Result<String, Problem> {
    Ok(value(text, field)?.replace(is_blank, ""))
}

/// A key or token, also from a line such as `export NAME="…"` or `Bearer …`. `None` if blank.
pub fn secret(text: &str, field: Field) -> Result<Option<String>, Problem> {
    let text = value(text, field)?;
    let text = text.strip_prefix("export ").unwrap_or(text);
    let names_secret = |name: &str| name.ends_with("_KEY") || name.ends_with("_TOKEN");
    let text = match text.split_once('=') {
        Some((variable, rest)) if names_secret(variable.trim_end()) => rest,
        _ => text.strip_prefix("Bearer ").unwrap_or(text),
    };
    let secret = unwrapped(text, field)?;
    if !secret.chars().all(|character| character.is_ascii_graphic()) {
        return Err(Problem::Malformed(field));
    }
    Ok((!secret.is_empty()).then_some(secret))
}

/// Refuses the variables that keep a workspace on the gateway, and an agent on its managed credential.
pub fn variable_name(text: &str) -> Result<&str, Problem> {
    const RESERVED: [&str; 10] = [
        "HOME",
        "PATH",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
        "NO_PROXY",
        "SSL_CERT_FILE",
        "NODE_EXTRA_CA_CERTS",
        "BASH_ENV",
        "PROMPT_COMMAND",
    ];
    const RESERVED_STARTS: [&str; 5] = ["BERTH_", "ANTHROPIC_", "CLAUDE_", "CODEX_", "GIT_CONFIG"];
    let name = value(text, Field::Variable)?;
    within(name, limits::NAME_CHARS, Field::Name)?;
    let is_plain = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let upper = name.to_ascii_uppercase();
    if name.is_empty() {
        Err(Problem::Empty(Field::Name))
    } else if name.starts_with(char::is_numeric) || !name.chars().all(is_plain) {
        Err(Problem::NotVariable { name: name.into() })
    } else if RESERVED.contains(&&*upper) || RESERVED_STARTS.iter().any(|it| upper.starts_with(it))
    {
        Err(Problem::ReservedVariable { name: name.into() })
    } else {
        Ok(name)
    }
}

/// A number as people write it: `$2.50`, `2,5`, `1 000 000`, `500k`. `1,500` is a thousand and a
/// half only where it must be whole, and is otherwise refused as ambiguous.
pub fn amount(text: &str, is_whole: bool, field: Field) -> Result<f64, Problem> {
    let is_mark = |letter: char| letter.is_whitespace() || "$_'’".contains(letter);
    let text = text.replace(is_mark, "").to_lowercase();
    let (digits, factor) = match (text.strip_suffix(['k', 'к']), text.strip_suffix(['m', 'м'])) {
        (Some(digits), _) => (digits, 1e3),
        (_, Some(digits)) => (digits, 1e6),
        _ => (&text[..], 1.0),
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let groups = Vec::from_iter(whole.split(','));
    let is_grouped =
        groups.len() > 1 && !whole.starts_with('0') && groups[1..].iter().all(|it| it.len() == 3);
    let plain = match is_grouped {
        true if groups.len() > 2 || !fraction.is_empty() || (is_whole && factor == 1.0) => {
            digits.replace(',', "")
        }
        true => String::new(),
        false => digits.replace(',', "."),
    };
    let number = plain.parse::<f64>().map(|it| it * factor).ok();
    let is_sound =
        |it: &f64| it.is_finite() && *it >= 0.0 && !(is_whole && (it - it.round()).abs() > 1e-3);
    number.filter(is_sound).ok_or(Problem::Malformed(field))
}
