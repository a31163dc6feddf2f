//! Edits, against a plain replacement.

use berth_seeded::cases;
use proptest::{collection::vec, prelude::*, sample::select};

use super::part;

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn an_edit_is_a_plain_replacement_but_for_line_ends(
        file in "(a|b|я|\n|\r\n){0,14}",
        old in "(a|b|я|\n){1,3}",
        new in "(a|b|ю|\n){0,3}",
        all: bool,
    ) {
        let plain = file.replace("\r\n", "\n");
        let places = (0..plain.len()).filter(|at| plain.as_bytes()[*at..].starts_with(old.as_bytes())).count();
        let is_possible = old != new && (places == 1 || (all && places > 1));
        let edited = part(file.as_bytes(), &old, &new, all).ok();
        let edited = edited.map(|edited| String::from_utf8(edited.bytes).unwrap());
        let expected = is_possible.then(|| plain.replace(&old, &new));
        prop_assert_eq!(edited.as_ref().map(|text| text.replace("\r\n", "\n")), expected);
        let has_only_crlf = |text: &str| !text.replace("\r\n", "").contains('\n');
        if let Some(edited) = edited {
            prop_assert!(file.contains('\r') || !edited.contains('\r'));
            prop_assert!(!(file.contains('\r') && has_only_crlf(&file)) || has_only_crlf(&edited));
        }
    }

    #[test]
    fn an_edit_keeps_the_bytes_around_it(around in vec(vec(select(b"\r\n\xff\xd1a".to_vec()), 0..6), 2), new in "[ю\\[]{1,3}") {
        let with = |middle: &str| [&around[0], middle.as_bytes(), &around[1]].concat();
        prop_assert_eq!(part(&with("<я>"), "<я>", &new, false).unwrap().bytes, with(&new));
    }
}
