//! Text in the form that is searched, and the way back from a match.

use std::collections::BTreeSet;

use berth_model::{Passage, Seq};
use caseless::Caseless;
use unicode_normalization::UnicodeNormalization;

const CONTEXT_CHARS: [usize; 2] = [30, 120];

pub fn words(text: &str) -> BTreeSet<String> {
    let is_gap = |character: char| {
        character.is_whitespace()
            || character.is_control()
            || character.is_ascii_punctuation()
            || "«»“”‘’—–…。、".contains(character)
    };
    fold(text)
        .split(is_gap)
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

/// Without letter case, compatibility forms or accents.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfkd()
        .default_case_fold()
        .nfkd()
        .filter(|character| !('\u{300}'..='\u{36f}').contains(character))
        .collect()
}

/// The first place of a folded `word` in `text`, or else the start.
pub fn passage(entry: Seq, text: &str, word: &str) -> Passage {
    // Folding changes lengths, so each folded byte remembers the character that it came from.
    let (characters, mut folded, mut origins): (Vec<char>, _, _) =
        (text.chars().collect(), String::new(), Vec::new());
    for (place, character) in characters.iter().enumerate() {
        folded.push_str(&fold(character.encode_utf8(&mut [0; 4])));
        origins.resize(folded.len(), place);
    }
    let (start, end) = folded.find(word).map_or((0, 0), |found| {
        (origins[found], origins[found + word.len() - 1] + 1)
    });
    let part = |from: usize, to: usize| {
        characters[from..to.min(characters.len())]
            .iter()
            .collect::<String>()
            .replace('\n', " ")
    };
    let mut before = part(start.saturating_sub(CONTEXT_CHARS[0]), start);
    if start > CONTEXT_CHARS[0] {
        before.insert(0, '…');
    }
    Passage {
        entry,
        before,
        found: part(start, end),
        after: part(end, end + CONTEXT_CHARS[1]),
    }
}

#[cfg(test)]
mod tests;
