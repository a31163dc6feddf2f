//! Finds the tokens of a code block, on the server: the grammars are too large for a page.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use syntect::{
    easy::ScopeRangeIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
    util::LinesWithEndings,
};

use super::highlight::{Span, Token};

/// Grammars backtrack, so a minified line could take minutes.
const MAX_LINE_BYTES: usize = 1000;
const TIME_LIMIT: Duration = Duration::from_secs(3);

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first prefix that fits a scope decides.
static TOKENS: LazyLock<Vec<(Scope, Token)>> = LazyLock::new(|| {
    let prefixes = [
        ("comment", Token::Comment),
        ("string", Token::String),
        ("markup.inserted", Token::Added),
        ("markup.deleted", Token::Removed),
        ("markup.heading", Token::Name),
        ("constant", Token::Constant),
        ("keyword.operator", Token::Plain),
        ("keyword", Token::Keyword),
        ("storage", Token::Keyword),
        ("entity", Token::Name),
        ("support", Token::Name),
        ("variable.function", Token::Name),
    ];
    let scope = |(prefix, token)| Some((Scope::new(prefix).ok()?, token));
    prefixes.into_iter().filter_map(scope).collect()
});

/// Covers `code` from its start. What the limits leave out stays plain.
pub fn spans(language: &str, code: &str) -> Vec<Span> {
    let language = match language.to_ascii_lowercase().as_str() {
        "shell" | "console" => "sh",
        "jsx" => "tsx",
        "jsonc" => "json",
        "csharp" => "cs",
        "golang" => "go",
        _ => language,
    };
    let Some(grammar) = GRAMMARS.find_syntax_by_token(language) else {
        return Vec::new();
    };
    let mut parser = ParseState::new(grammar);
    let mut scopes = ScopeStack::new();
    let mut spans: Vec<Span> = Vec::new();
    let deadline = Instant::now() + TIME_LIMIT;
    for line in LinesWithEndings::from(code) {
        if line.len() > MAX_LINE_BYTES || Instant::now() > deadline {
            break;
        }
        let Ok(changes) = parser.parse_line(line, &GRAMMARS) else {
            break;
        };
        for (range, change) in ScopeRangeIterator::new(&changes, line) {
            if scopes.apply(change).is_err() {
                return spans;
            }
            match (token(&scopes), spans.last_mut()) {
                _ if range.is_empty() => {}
                (token, Some(Span(last, bytes))) if *last == token => *bytes += range.len(),
                (token, _) => spans.push(Span(token, range.len())),
            }
        }
    }
    spans
}

fn token(scopes: &ScopeStack) -> Token {
    let known = |scope: &Scope| {
        TOKENS
            .iter()
            .find(|(prefix, _)| prefix.is_prefix_of(*scope))
    };
    let innermost = scopes.as_slice().iter().rev().find_map(known);
    innermost.map_or(Token::Plain, |(_, token)| *token)
}
