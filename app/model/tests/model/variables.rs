use berth_model::{Problem, Variable, parse_env};

#[test]
fn a_dotenv_file_is_read_as_people_write_it() {
    let text = "# Ours\nexport A = one # why\nB=a#b=c\nC=\n\nD='$x \\n' # why\nE=\"two\nlines\\n\\\"\"\nA=Привет\n";
    let expected = [
        ("B", "a#b=c"),
        ("C", ""),
        ("D", "$x \\n"),
        ("E", "two\nlines\n\""),
        ("A", "Привет"),
    ];
    let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned()));
    for saved in [
        text.into(),
        format!("\u{feff} {}", text.replace('\n', "\r\n")),
        text.replace('\n', "\r"),
    ] {
        assert_eq!(parse_env(&saved).unwrap(), expected);
    }
    for (bad, name) in [
        ("A=1\ntwo words", "two words"),
        ("B='open", "B"),
        ("C=\"one\" two", "C"),
    ] {
        assert_eq!(
            parse_env(bad),
            Err(Problem::NotVariable { name: name.into() })
        );
    }
}

#[test]
fn a_pasted_variable_is_a_secret_if_it_looks_like_one() {
    let is_secret = |name: &str, value: &str| Variable::guessed(name.into(), value.into()).secret;
    assert!(is_secret("npm_token", "0123456789"));
    assert!(is_secret("DATABASE_URL", "postgres://a:b@db/app"));
    assert!(!is_secret("SITE", "https://example.com"));
    assert!(!is_secret("USE_KEYS", "true"));
}
