//! Outages and limits, with the exact times at which a turn goes on.

use berth_chat::{Command, Effect, Part, Report};
use berth_model::*;

use crate::{
    agent::{Kind, id},
    scenes::{call, ended, prompted},
    world::World,
};

fn limit_until(seconds: Timestamp) -> Stop {
    Stop {
        resets_at: Some(seconds * 1000),
        ..StopReason::RateLimit.into()
    }
}

impl World {
    /// Lets time pass until the next prompt is on its way, and returns the time in seconds.
    fn sit_out(&mut self) -> u64 {
        self.run_jobs();
        while self.log.state.is_waiting() {
            self.wait();
            self.run_jobs();
        }
        self.now.as_secs()
    }
}

#[test]
fn an_outage_is_tried_again_for_an_hour_and_then_ends_with_its_reason() {
    let mut world = prompted(Kind::ClaudeCode);
    let mut tries = Vec::new();
    loop {
        world.hear([ended(StopReason::Overloaded)]);
        if world.log.state.turn.is_none() {
            break;
        }
        tries.push(world.sit_out());
        assert!(matches!(world.prompt()[..], [only] if only.starts_with("Continue.")));
    }
    assert_eq!(tries[..7], [5, 15, 35, 75, 155, 315, 615]);
    assert_eq!(tries.last(), Some(&3315));
    assert_eq!(world.outline(), ["user", "Overloaded"]);
}

#[test]
fn progress_gives_the_next_outage_its_own_hour() {
    let mut world = prompted(Kind::Codex);
    for _ in 0..50 {
        world.hear([
            Report::Event(Event::ToolStarted(call("make"))),
            ended(StopReason::Network),
        ]);
        world.sit_out();
    }
    assert_eq!(
        (world.now.as_secs(), world.log.state.status()),
        (250, ChatStatus::Working)
    );
}

#[test]
fn a_limit_holds_no_process_and_goes_on_once_after_any_number_of_restarts() {
    let mut world = prompted(Kind::ClaudeCode);
    world.hear([
        Report::ModelRefused(limit_until(7200)),
        ended(StopReason::Quota),
    ]);
    world.run_jobs();
    assert!(world.agent.is_none());
    (0..3).for_each(|_| world.restart());
    assert_eq!(world.log.state.status(), ChatStatus::Waiting);

    world.wait();
    assert!(matches!(
        world.jobs[..],
        [Effect::Launch {
            after_wait: true,
            ..
        }]
    ));
    assert_eq!(world.sit_out(), 7202);
    assert_eq!(world.agent.as_ref().unwrap().inbox.len(), 1);
    world.hear([
        Report::ModelRefused(limit_until(9000)),
        ended(StopReason::RateLimit),
    ]);
    assert_eq!(world.outline(), ["user", "LimitReached { until: 7202000 }"]);
}

#[test]
fn a_limit_keeps_its_time_though_another_model_answers() {
    let mut world = prompted(Kind::ClaudeCode);
    world.hear([
        Report::ModelRefused(limit_until(7200)),
        Report::ModelStreams(true),
        Report::ModelStreams(false),
        ended(StopReason::RateLimit),
    ]);
    assert_eq!(world.sit_out(), 7202);
}

#[test]
fn an_agent_that_sleeps_through_a_limit_is_ended_unless_another_answer_is_coming() {
    let mut world = prompted(Kind::Worse);
    world.hear([
        Report::ModelStreams(true),
        Report::ModelRefused(limit_until(7200)),
    ]);
    assert_eq!(world.chat.as_ref().unwrap().deadline(), None);
    world.hear([Report::ModelStreams(false)]);
    world.wait();
    world.wait();
    world.run_jobs();
    assert!(world.agent.is_none() && world.log.state.is_waiting());
}

#[test]
fn what_waiting_cannot_cure_in_time_ends_the_turn() {
    for (max_wait_seconds, stop) in [
        (None, StopReason::Quota.into()),
        (None, limit_until(30 * 86_400)),
        (Some(3600), limit_until(7200)),
        (Some(0), StopReason::Network.into()),
    ] {
        let mut world = World::new(Kind::BuiltIn);
        let draft = Draft::new(id(&mut world.rng), "Go".into());
        world.command(Command::Send(
            Draft {
                max_wait_seconds,
                ..draft
            }
            .into(),
        ));
        world.run_jobs();
        world.hear([Report::PromptEnded(stop.clone())]);
        assert_eq!(
            world.log.feed.entries.last().unwrap().kind,
            EntryKind::Stop(stop)
        );
    }
}

#[test]
fn a_slash_command_goes_alone_and_what_was_owed_goes_with_the_next_message() {
    let mut world = World::new(Kind::ClaudeCode);
    let paths = vec!["a.txt".into()];
    world.command(Command::Rewound {
        paths,
        is_undo: false,
    });
    let compact = Message {
        is_command: true,
        ..Draft::new(id(&mut world.rng), "/compact".into()).into()
    };
    world.command(Command::Send(compact.clone()));
    world.finish_job();
    assert!(
        matches!(&world.jobs[..], [Effect::Prepare { parts, .. }] if *parts == [Part::Message(compact)])
    );
    world.come_to_rest();
    world.send();
    world.run_jobs();
    assert!(world.prompt()[0].contains("a.txt"));
}

#[test]
fn an_unknown_agent_that_hides_a_failed_request_has_not_completed() {
    let failed = || Report::ModelRefused(StopReason::Overloaded.into());
    for reason in [StopReason::Completed, StopReason::Crashed] {
        let mut world = prompted(Kind::Worse);
        world.hear([failed(), ended(reason)]);
        assert_eq!(world.log.state.status(), ChatStatus::Waiting);
    }

    // Only its request for a title has failed.
    let mut world = prompted(Kind::Worse);
    world.hear([
        Report::ModelStreams(true),
        failed(),
        ended(StopReason::Completed),
    ]);
    assert_eq!(world.log.state.status(), ChatStatus::Done);
}
