use berth_model::{Field, Problem, validate};

#[test]
fn a_key_survives_however_it_was_pasted() {
    for text in [
        "sk-abc_DEF=",
        "  sk-abc_DEF=\r\n",
        "\u{feff}\"sk-abc_DEF=\"\n",
        "«sk-abc_DEF=»",
        "sk-abc\r\n  _DEF=",
        "sk-abc\u{200b}_DEF=\u{a0}",
        "export OPENAI_API_KEY='sk-abc_DEF='",
        "Bearer sk-abc_DEF=",
    ] {
        assert_eq!(
            validate::secret(text, Field::ApiKey),
            Ok(Some("sk-abc_DEF=".into())),
            "{text:?}"
        );
    }
    assert_eq!(validate::secret(" \n", Field::ApiKey), Ok(None));
    assert_eq!(
        validate::secret("sk-abc…xyz", Field::ApiKey),
        Err(Problem::Malformed(Field::ApiKey))
    );
}

#[test]
fn a_name_is_one_tidy_line_in_any_script() {
    assert_eq!(
        validate::name("\u{feff} Мой \t бот\r\n"),
        Ok("Мой бот".into())
    );
    assert_eq!(validate::name(" \u{a0}"), Err(Problem::Empty(Field::Name)));
    assert_eq!(
        validate::name(&"я".repeat(101)),
        Err(Problem::TooLong {
            field: Field::Name,
            limit: 100
        })
    );
}
