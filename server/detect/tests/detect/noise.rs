//! A repository is a stranger's input, and a tool's name ends up as a word of a shell script.

use berth_detect::{READ, tools};
use berth_seeded::cases;
use proptest::{collection::vec, prelude::*, sample::select};

use crate::propose;

const SHAPES: [&str; 9] = [
    "§",
    "node §\n§ 1",
    "go §\ntoolchain go§",
    "<release>§</release>",
    "tools = ['§']",
    "[tools]\n'§' = '§'\n[env]\n'§' = '§'",
    "[project]\nrequires-python = '§'\n[toolchain]\nchannel = '§'",
    r#"{"packageManager": "§", "engines": {"node": "§"}, "volta": {"node": "§"}}"#,
    r#"{"image": "§", "features": {"§": "§"}, "remoteEnv": {"§": "§"}}"#,
];

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn whatever_the_files_say_each_tool_is_one_plain_word(
        files in vec((select(&READ[..]), select(&SHAPES[..]), "(node|java|pnpm|lts|[-@/:.,<>^|!$;* vя\n]|[0-9]{1,12}){0,6}"), 1..4),
    ) {
        let texts = Vec::from_iter(files.iter().map(|(_, shape, noise)| shape.replace('§', noise)));
        let files = Vec::from_iter(files.iter().zip(&texts).map(|(file, text)| (file.0, &**text)));
        for tool in propose(&files).recipe.tools {
            prop_assert!(tools::clean(&tool).is_some(), "{}", tool);
            for source in tools::sources(&tool) {
                prop_assert!(source.starts_with(|it: char| it.is_ascii_alphanumeric()), "{}", source);
                prop_assert!(source.chars().all(|it| it.is_ascii_alphanumeric() || ":@/._+-".contains(it)), "{}", source);
            }
        }
    }
}
