use std::time::Duration;

use berth_model::{BotSettings, Event, StopReason, ToolCall, ToolStatus, Watchdog};

use crate::command;

/// Plays calls, each a command and its output. Returns the alarm and how many calls it took.
fn alarm(call_limit: u32, call: impl Fn(usize) -> (String, String)) -> Option<(StopReason, usize)> {
    let mut watchdog = Watchdog::new(&BotSettings {
        repeat_limit: 4,
        call_limit,
        ..BotSettings::default()
    });
    (1..=50).find_map(|number| {
        let (id, (text, output)) = (number.to_string(), call(number));
        let events = [
            Event::ToolStarted(command(&id, &text, ToolStatus::Running)),
            Event::ToolOutput {
                id: id.clone(),
                text: output,
            },
            Event::ToolUpdated(command(&id, &text, ToolStatus::Done)),
        ];
        Some((
            events
                .iter()
                .find_map(|event| watchdog.observe(event, Duration::ZERO))?,
            number,
        ))
    })
}

#[test]
fn the_same_calls_with_the_same_results_are_a_loop() {
    assert_eq!(
        alarm(100, |_| ("ls".into(), "a".into())),
        Some((StopReason::Looping, 4))
    );
    assert_eq!(
        alarm(100, |number| (format!("step {}", number % 3), "a".into())),
        Some((StopReason::Looping, 12))
    );
}

#[test]
fn polling_with_changing_results_is_no_loop() {
    assert_eq!(
        alarm(100, |number| ("status".into(), format!("{number}%"))),
        None
    );
}

#[test]
fn work_without_end_is_stopped_at_the_limit() {
    assert_eq!(
        alarm(10, |number| (format!("step {number}"), String::new())),
        Some((StopReason::TooManyCalls, 11))
    );
}

#[test]
fn a_flood_of_text_is_cut_off() {
    let (mut watchdog, mebibyte) = (
        Watchdog::new(&BotSettings::default()),
        Event::Text("x".repeat(1 << 20)),
    );
    assert_eq!(
        (1..20).find_map(|count| Some((watchdog.observe(&mebibyte, Duration::ZERO)?, count))),
        Some((StopReason::OutputLimit, 9))
    );
}

/// The call at which the turn is stopped, and why, if these go round with the same output.
fn stops_at(commands: &[&str], seconds_each: u64) -> (usize, StopReason) {
    let mut watchdog = Watchdog::new(&BotSettings::default());
    let mut now = Duration::ZERO;
    for (number, command) in (1..).zip(commands.iter().cycle()) {
        let mut call = ToolCall {
            id: number.to_string(),
            command: Some((*command).into()),
            ..ToolCall::default()
        };
        let started = watchdog.observe(&Event::ToolStarted(call.clone()), now);
        (call.status, now) = (ToolStatus::Done, now + Duration::from_secs(seconds_each));
        if let Some(reason) = started.or(watchdog.observe(&Event::ToolUpdated(call), now)) {
            return (number, reason);
        }
    }
    unreachable!()
}

#[test]
fn waiting_is_no_loop_but_has_an_end() {
    assert_eq!(
        stops_at(&["sleep 10; cat status"], 10),
        (3001, StopReason::TooManyCalls)
    );
    assert_eq!(
        stops_at(&["sleep 10", "cat status"], 10).1,
        StopReason::TooManyCalls
    );
    assert_eq!(
        stops_at(&["sleep 0; cat status"], 0),
        (8, StopReason::Looping)
    );
    assert_eq!(stops_at(&["make test"], 60), (8, StopReason::Looping));
}
