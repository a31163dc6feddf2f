//! Text as search sees it.

use berth_seeded::cases;
use proptest::prelude::*;

use super::*;

const TEXT: &str = "([a-cA-C %_\\\\\n\0]|[ßẞİıΣςЁйéﬁ％＿㍿한]|\u{301}|\u{345}|\\PC){0,40}";

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn a_word_is_safe_in_a_pattern_and_finds_itself(text in TEXT) {
        for word in words(&text) {
            prop_assert!(!word.contains(['%', '_', '\\', '\0', ' ']));
            prop_assert_eq!(Vec::from_iter(words(&word)), [word]);
        }
    }

    #[test]
    fn a_passage_is_a_piece_of_the_text_around_the_word(text in TEXT, pick: prop::sample::Index) {
        let words = Vec::from_iter(words(&text));
        if !words.is_empty() {
            let word = pick.get(&words);
            let passage = passage(1, &text, word);
            let shown = [passage.before.trim_start_matches('…'), &passage.found, &passage.after].concat();
            prop_assert!(text.replace('\n', " ").contains(&shown));
            prop_assert!(passage.found.is_empty() || fold(&passage.found).chars().count() >= word.chars().count());
            prop_assert!(!word.is_ascii() || fold(&passage.found).contains(word));
        }
    }
}
