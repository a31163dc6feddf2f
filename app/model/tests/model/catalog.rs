use berth_model::{Choice, Choices, ModelOption};

fn model() -> ModelOption {
    let efforts = ["low", "medium", "high"]
        .map(|id| Choice {
            id: id.into(),
            ..Choice::default()
        })
        .into();
    ModelOption {
        efforts,
        default_effort: Some("medium".into()),
        ..ModelOption::default()
    }
}

#[test]
fn a_remembered_level_gives_way_and_a_chosen_one_does_not() {
    let level = |effort: Option<&str>, starting: Option<&str>| {
        let choices = Choices {
            effort: effort.map(Into::into),
            starting_effort: starting.map(Into::into),
            ..Choices::default()
        };
        model().effort_for(&choices).map(|choice| choice.id.clone())
    };
    assert_eq!(level(None, None).as_deref(), Some("medium"));
    assert_eq!(level(None, Some("low")).as_deref(), Some("low"));
    assert_eq!(level(None, Some("max")).as_deref(), Some("medium"));
    assert_eq!(level(Some("high"), Some("low")).as_deref(), Some("high"));
    assert_eq!(level(Some("max"), Some("low")), None);
}

#[test]
fn stepping_stops_at_the_ends() {
    let step = |from, up| {
        model()
            .step_effort(from, up)
            .map(|choice| choice.id.clone())
    };
    assert_eq!(
        [step("low", false), step("low", true), step("high", true)],
        [None, Some("medium".into()), None]
    );
}

#[test]
fn the_ordinary_cost_has_no_label() {
    let labels = [None, Some(1.0), Some(3.0), Some(0.25)].map(|multiplier| {
        ModelOption {
            multiplier,
            ..model()
        }
        .cost_label()
    });
    assert_eq!(
        labels,
        [None, None, Some("x3".into()), Some("x0.25".into())]
    );
}
