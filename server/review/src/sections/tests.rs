use berth_seeded::cases;
use proptest::prelude::*;

use super::*;

const TEXT: &str = "\u{feff}?(a|b c|я| |\n|\n|\r\n|\r){0,30}";

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn a_diff_leads_from_the_old_text_to_the_new(old in TEXT, new in TEXT) {
        let old_lines: Vec<_> = old.split_inclusive('\n').collect();
        let mut patched = Vec::new();
        let mut copied = 0;
        for line in sections(&old, &new).into_iter().flat_map(|section| section.lines) {
            prop_assert!(line.words.iter().all(|word| line.text.get(word.clone()).is_some()));
            let text = line.text + if line.missing_newline { "" } else { "\n" };
            if let Some(number) = line.old.map(|number| number as usize) {
                prop_assert_eq!(&text, old_lines[number - 1]);
                patched.extend(old_lines[copied..number - 1].iter().map(ToString::to_string));
                copied = number;
            }
            if let Some(number) = line.new {
                patched.push(text);
                prop_assert_eq!(patched.len(), number as usize);
            }
        }
        prop_assert_eq!(patched.concat() + &old_lines[copied..].concat(), new);
    }
}
