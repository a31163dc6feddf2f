//! What people type: amounts, patterns and slash commands.

use berth_model::{Action, Field, slash::OwnCommand, tokens_text, validate};

#[test]
fn an_amount_is_read_as_people_write_it_or_refused() {
    let dollars = |text| validate::amount(text, false, Field::Budget).ok();
    let tokens = |text| validate::amount(text, true, Field::Budget).ok();
    assert_eq!(
        [" $2.50 ", "2,5", "0,250", "1,000.5", "1\u{a0}000"].map(dollars),
        [2.5, 2.5, 0.25, 1000.5, 1000.0].map(Some)
    );
    assert_eq!(
        ["500K", "1.5m", "1,500", "2,000,000", "1,5м"].map(tokens),
        [5e5, 15e5, 1500.0, 2e6, 15e5].map(Some)
    );
    assert_eq!(
        ["1,500", "", "-1", "inf", "NaN", "five", "1,2,3"].map(dollars),
        [None; 7]
    );
    assert_eq!(["2.5", "1,500k"].map(tokens), [None; 2]);
    assert_eq!(
        [950, 12_440, 999_999, 10_040_000].map(tokens_text),
        ["950", "12.4k", "1M", "10M"]
    );
}

#[test]
fn edited_patterns_must_cover_the_command_and_nothing_unrelated() {
    let action = Action {
        uncovered: vec![
            vec!["git".into(), "add".into(), "-A".into()],
            vec!["git".into(), "status".into()],
        ],
        ..Action::default()
    };
    let covers = |patterns: &[&str]| {
        action.is_covered_by(&Vec::from_iter(patterns.iter().map(|it| it.to_string())))
    };
    assert!(covers(&["git *"]) && covers(&["  git   add * ", "git 'status'"]));
    for patterns in [
        &["*"][..],
        &[" *"],
        &["git*"],
        &["git add *"],
        &["git *", "rm *"],
        &["git ' *"],
        &[],
    ] {
        assert!(!covers(patterns), "{patterns:?}");
    }
}

#[test]
fn berths_own_slash_commands_are_found_in_any_case() {
    assert_eq!(
        OwnCommand::parse(" /Clear\r\n"),
        Some(OwnCommand::Clear(""))
    );
    assert_eq!(
        OwnCommand::parse("/plan\nthe fix"),
        Some(OwnCommand::Plan("the fix"))
    );
    assert_eq!(
        OwnCommand::parse("/model  Opus 5"),
        Some(OwnCommand::Model("Opus 5"))
    );
    assert_eq!(
        ["/planet", "/model/user.rs", "use /clear"].map(OwnCommand::parse),
        [None; 3]
    );
}
