use berth_model::*;
use proptest::{prelude::*, test_runner::RngSeed};

use crate::command;

fn id<T: std::str::FromStr<Err: std::fmt::Debug>>(number: u8) -> T {
    format!("00000000-0000-4000-8000-0000000000{number:02x}")
        .parse()
        .unwrap()
}

fn message(number: u8) -> Message {
    serde_json::from_value(
        serde_json::json!({"id": id::<MessageId>(number), "text": format!("message {number}")}),
    )
    .unwrap()
}

/// Any events in any order, over few ids so that they meet.
fn event() -> impl Strategy<Value = Event> {
    let status = prop::sample::select(vec![
        ToolStatus::Running,
        ToolStatus::Done,
        ToolStatus::Failed,
    ]);
    let call =
        (0..4u8, status).prop_map(|(number, status)| command(&number.to_string(), "make", status));
    let outcome =
        prop::sample::select(vec![Outcome::Allowed, Outcome::Refused, Outcome::Withdrawn]);
    let reason = prop::sample::select(vec![
        StopReason::Completed,
        StopReason::ByUser,
        StopReason::Crashed,
    ]);
    prop_oneof![
        "\\PC{0,6}".prop_map(Event::Text),
        "\\PC{0,6}".prop_map(Event::Thought),
        (0..4u8).prop_map(|number| Event::TurnStarted(message(number))),
        (0..4u8).prop_map(|number| Event::Posted(message(number))),
        (0..4u8).prop_map(|number| Event::Queued(message(number))),
        (0..4u8).prop_map(|number| Event::Steered(message(number))),
        (0..4u8).prop_map(|number| Event::Returned(message(number))),
        (0..4u8).prop_map(|number| Event::Unqueued(id(number))),
        call.clone().prop_map(Event::ToolStarted),
        call.clone().prop_map(Event::ToolUpdated),
        (0..4u8, 0..4000usize).prop_map(|(number, size)| Event::ToolOutput {
            id: number.to_string(),
            text: "я☃".repeat(size)
        }),
        (0..4u8, call).prop_map(|(number, call)| {
            Event::Requested(Approval {
                id: id(number),
                subject: Subject::Action(Box::new(Action {
                    call,
                    ordinary_edit: false,
                    ..Action::default()
                })),
            })
        }),
        (0..4u8, outcome).prop_map(|(number, outcome)| Event::Settled {
            id: id(number),
            outcome
        }),
        reason.prop_map(|reason| Event::TurnEnded(reason.into())),
        Just(Event::Phase(Phase::Retrying {
            detail: "HTTP 500".into()
        })),
        Just(Event::Notice(Notice::Interrupted)),
        Just(Event::AgentStarted),
        Just(Event::AgentEnded),
    ]
}

fn log() -> impl Strategy<Value = Vec<Logged>> {
    prop::collection::vec(event(), 0..40).prop_map(|events| {
        (1..)
            .zip(events)
            .map(|(seq, event)| Logged { seq, at: 0, event })
            .collect()
    })
}

fn replay((mut state, mut feed): (ChatState, Feed), log: &[Logged]) -> (ChatState, Feed) {
    for logged in log {
        state.apply(&logged.event);
        feed.apply(logged);
    }
    (state, feed)
}

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn replaying_from_any_point_gives_the_same_transcript(log in log()) {
        let (whole, log) = (replay(Default::default(), &log), through_json(&log));
        for point in 0..=log.len() {
            let page = through_json(&replay(Default::default(), &log[..point]));
            prop_assert_eq!(&replay(page, &log[point..]), &whole);
        }
    }

    #[test]
    fn a_feed_begun_at_any_turn_is_the_end_of_the_whole_feed(log in log()) {
        let (_, whole) = replay(Default::default(), &log);
        for point in (0..log.len()).filter(|point| matches!(log[*point].event, Event::TurnStarted(_))) {
            let (_, end) = replay(Default::default(), &log[point..]);
            let keys = |entries: &[Entry]| entries.iter().map(|entry| entry.key).collect::<Vec<_>>();
            prop_assert_eq!(keys(&whole.entries[whole.entries.len() - end.entries.len()..]), keys(&end.entries));
        }
    }

    #[test]
    fn every_change_is_reported(log in log()) {
        let (mut state, mut feed) = (ChatState::default(), Feed::default());
        for logged in &log {
            let (state_before, feed_before) = (state.clone(), feed.clone());
            prop_assert!(state.apply(&logged.event) || state == state_before);
            let changed = feed.apply(logged);
            for (index, entry) in feed.entries.iter().enumerate() {
                prop_assert!(changed.contains(&index) || feed_before.entries.get(index) == Some(entry));
            }
        }
    }
}

#[test]
fn a_turn_that_does_not_complete_holds_the_queue() {
    for (reason, held) in [
        (StopReason::Completed, false),
        (StopReason::ByUser, true),
        (StopReason::RateLimit, true),
    ] {
        let mut state = ChatState::default();
        for event in [
            Event::TurnStarted(message(1)),
            Event::Queued(message(2)),
            Event::TurnEnded(reason.into()),
        ] {
            state.apply(&event);
        }
        assert_eq!(
            state.queue,
            [Queued {
                message: message(2),
                held,
                editors: 0
            }]
        );
    }
}

#[test]
fn a_late_start_of_an_output_goes_first_or_counts_as_omitted() {
    let shown = |rest: &str| {
        let events = [
            Event::ToolStarted(command("1", "make", ToolStatus::Running)),
            Event::ToolOutput {
                id: "1".into(),
                text: rest.into(),
            },
            Event::ToolOutputStart {
                id: "1".into(),
                text: "start ".into(),
            },
        ];
        let log = (1..)
            .zip(events)
            .map(|(seq, event)| Logged { seq, at: 0, event });
        let (_, mut feed) = replay(Default::default(), &Vec::from_iter(log));
        match feed.entries.remove(0).kind {
            EntryKind::Tool {
                output, omitted, ..
            } => (output, omitted),
            other => panic!("{other:?} is no call"),
        }
    };
    assert_eq!(shown("rest"), ("start rest".into(), 0));
    let full = "x".repeat(limits::SHOWN_OUTPUT_BYTES);
    assert_eq!(shown(&full), (full.clone(), 6));
    assert_eq!(shown(&format!("y{full}")), (full, 7));
}
