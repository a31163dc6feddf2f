use berth_model::{Access, ChatKind, Field, discuss, review::FilePath, validate};
use berth_seeded::cases;
use proptest::prelude::*;

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn a_path_survives_its_text_form(bytes in prop::collection::vec(any::<u8>(), 0..12), text in "[a~/.0-9Fя]{0,10}") {
        for path in [FilePath::new(bytes), text.parse()].into_iter().flatten() {
            prop_assert!(!path.as_bytes().split(|byte| *byte == b'/').any(|part| part == b".."));
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }

    #[test]
    fn an_escape_in_a_path_is_two_hex_digits(digits in "[0-9a-gA-G+ -]{2}") {
        let is_escape = digits.bytes().all(|digit| digit.is_ascii_hexdigit()) && digits != "00";
        prop_assert_eq!(format!("a~{digits}b").parse::<FilePath>().is_ok(), is_escape);
    }

    #[test]
    fn an_ordinary_path_stays_in_the_project_and_out_of_git(path in "(a|\\.|\\.\\.|/|\\.git|\\.GIT){0,7}") {
        let is_harmless = |part| match part {
            std::path::Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
            other => other == std::path::Component::CurDir,
        };
        let expected = !path.is_empty() && std::path::Path::new(&path).components().all(is_harmless);
        prop_assert_eq!(Access::is_ordinary_path(&path), expected);
    }

    #[test]
    fn a_cleaned_name_stays_as_it_is(text in "(a|я|\\s|\u{200b}|\u{feff}|\\PC){0,8}") {
        if let Ok(name) = validate::name(&text) {
            prop_assert_eq!(validate::name(&name), Ok(name));
        }
    }

    #[test]
    fn a_cleaned_secret_fits_a_header(text in "(export |Bearer |A_KEY=|\\PC|\\s|\"){0,10}") {
        if let Ok(Some(secret)) = validate::secret(&text, Field::ApiKey) {
            prop_assert!(!secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()));
        }
    }

    #[test]
    fn no_text_starts_an_external_agents_chat_or_mentions_without_a_sign(text in "(/new|acp_agent|chat|berth|İ|@|\\s|\\PC){0,6}") {
        prop_assert!(discuss::new_conversation(&text).is_none_or(|(kind, _)| kind != ChatKind::AcpAgent));
        prop_assert!(!discuss::mentions_agent(&text, "İx") || text.contains('@'));
    }
}
