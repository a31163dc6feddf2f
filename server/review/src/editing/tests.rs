use berth_seeded::cases;
use proptest::prelude::*;

use super::*;

const TEXT: &str = "\u{feff}?(a|b c|я| |\n|\n|\r\n|\r){0,30}";

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn saving_what_was_opened_changes_no_byte(file in TEXT) {
        prop_assert_eq!(in_the_manner_of(&file, &for_editor(&file)), file);
    }

    #[test]
    fn what_was_saved_is_opened_again(file in "\u{feff}?(a|b|\n|\r\n){0,20}", typed in "(a|b|я|\n){0,20}") {
        let saved = in_the_manner_of(&file, &typed);
        prop_assert_eq!(for_editor(&saved), typed);
        prop_assert_eq!(saved.starts_with('\u{feff}'), file.starts_with('\u{feff}'));
    }
}
