use berth_model::{ChatKind, Field, discuss, pasted, review::FilePath};
use proptest::{prelude::*, test_runner::RngSeed};

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_path_survives_its_text_form(bytes in prop::collection::vec(any::<u8>(), 0..12), text in "[a~/.0-9Fя]{0,10}") {
        for path in [FilePath::new(bytes), text.parse()].into_iter().flatten() {
            prop_assert!(!path.as_bytes().split(|byte| *byte == b'/').any(|part| part == b".."));
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }

    #[test]
    fn a_cleaned_secret_fits_a_header(text in "(export |Bearer |A_KEY=|\\PC|\\s|\"){0,10}") {
        if let Ok(Some(secret)) = pasted::secret(&text, Field::ApiKey) {
            prop_assert!(!secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic()));
        }
    }

    #[test]
    fn no_text_starts_an_external_agents_chat_or_mentions_without_a_sign(text in "(/new|acp_agent|chat|berth|İ|@|\\s|\\PC){0,6}") {
        prop_assert!(discuss::new_conversation(&text).is_none_or(|(kind, _)| kind != ChatKind::AcpAgent));
        prop_assert!(!discuss::mentions_agent(&text, "İx") || text.contains('@'));
    }
}
