//! Single situations, with the exact feed that each leaves.

use berth_chat::QueueChange;
use berth_chat::{Command, Input, Outage, Report};
use berth_model::*;

use crate::{
    agent::{Kind, ToAgent, id},
    world::World,
};

/// A chat whose agent has read its first prompt.
pub fn prompted(kind: Kind) -> World {
    let mut world = World::new(kind);
    world.send();
    world.run_jobs();
    world.agent_acts();
    world
}

pub fn call(command: &str) -> ToolCall {
    ToolCall {
        id: command.into(),
        kind: ToolKind::Execute,
        command: Some(command.into()),
        ..ToolCall::default()
    }
}

pub fn ended(reason: StopReason) -> Report {
    Report::PromptEnded(reason.into())
}

impl World {
    pub fn run_jobs(&mut self) {
        while !self.jobs.is_empty() {
            self.finish_job();
        }
    }

    pub fn agent_acts(&mut self) {
        let agent = self.agent.as_mut().unwrap();
        agent.act(
            &mut self.sessions[agent.session],
            &mut self.rng,
            false,
            self.now,
        );
    }

    pub fn hear(&mut self, reports: impl IntoIterator<Item = Report>) {
        self.input(Input::Reports(Vec::from_iter(reports)));
    }

    pub fn hear_request(&mut self, call: ToolCall) -> ApprovalId {
        let id = id(&mut self.rng);
        let started = Report::Event(Event::ToolStarted(call.clone()));
        let ordinary_edit = false;
        let subject = Subject::Action(Box::new(Action {
            call,
            ordinary_edit,
            ..Action::default()
        }));
        (self.agent.as_mut().unwrap().asked).push((id, subject.clone()));
        self.hear([started, Report::Request(id, subject)]);
        self.run_jobs();
        id
    }

    pub fn restart(&mut self) {
        self.go_down(Outage::Restart);
        self.recover();
        self.run_jobs();
    }

    pub fn queue_message(&mut self) -> MessageId {
        self.send();
        self.log.state.queue.last().unwrap().message.id
    }

    /// The text of the prompt that waits for the agent.
    pub fn prompt(&self) -> Vec<&str> {
        match self.agent.as_ref().unwrap().inbox.back() {
            Some(ToAgent::Prompt(told)) => told.iter().map(|it| it.text.as_str()).collect(),
            other => panic!("{other:?} is no prompt"),
        }
    }

    pub fn outline(&self) -> Vec<String> {
        let line = |entry: &Entry| match &entry.kind {
            EntryKind::User { returned: true, .. } => "returned".into(),
            EntryKind::User { .. } => "user".into(),
            EntryKind::Text(text) | EntryKind::Thought(text) => text.clone(),
            EntryKind::Tool { call, .. } => format!("call {:?}", call.status),
            EntryKind::Request { outcome: None, .. } => "asks".into(),
            EntryKind::Request { .. } => "asked".into(),
            EntryKind::Notice(notice) => format!("{notice:?}"),
            EntryKind::Stop(stop) => format!("{:?}", stop.reason),
        };
        self.log.feed.entries.iter().map(line).collect()
    }
}

#[test]
fn only_a_message_that_no_agent_got_returns_to_the_queue() {
    let mut world = World::new(Kind::ClaudeCode);
    world.send();
    world.command(Command::Stop);
    world.run_jobs();
    assert_eq!(world.outline(), ["returned", "ByUser"]);

    let mut world = prompted(Kind::ClaudeCode);
    world.hear([ended(StopReason::Quota)]);
    assert_eq!(world.outline(), ["user", "Quota"]);

    let mut world = prompted(Kind::Worse);
    world.hear([ended(StopReason::Quota)]);
    assert_eq!(world.outline(), ["user", "Unconfirmed", "Quota"]);
}

#[test]
fn a_message_that_is_told_again_after_stop_is_said_to_be_stopped() {
    let mut world = prompted(Kind::Codex);
    world.command(Command::Stop);
    world.hear([ended(StopReason::ByUser)]);
    world.run_jobs();
    assert_eq!(world.outline(), ["user", "Unconfirmed", "ByUser"]);
    world.send();
    world.run_jobs();
    assert!(world.prompt().iter().any(|it| it.contains("stopped")));
}

#[test]
fn a_flood_is_not_stored_while_its_process_is_ended() {
    let mut world = prompted(Kind::Worse);
    let flood = || Report::Event(Event::Text("x".repeat(9 << 20)));
    world.hear([flood()]);
    let stored = world.log.feed.entries.clone();
    world.hear([flood()]);
    assert!(world.log.feed.entries == stored);
}

#[test]
fn a_turn_that_completes_while_its_process_is_ended_is_not_continued() {
    let mut world = prompted(Kind::ClaudeCode);
    world.hear([Report::Event(Event::ToolStarted(call("make")))]);
    world.command(Command::SetAccess(Access::ReadOnly));
    let done = ToolCall {
        status: ToolStatus::Done,
        ..call("make")
    };
    world.hear([
        Report::Event(Event::ToolUpdated(done)),
        ended(StopReason::Completed),
    ]);
    world.run_jobs();
    assert_eq!(world.outline(), ["user", "call Done", "Completed"]);
    assert!(world.agent.is_none());
}

#[test]
fn an_approved_call_that_a_crash_cuts_off_is_said_to_have_perhaps_run() {
    let mut world = prompted(Kind::Codex);
    let request = world.hear_request(call("deploy"));
    world.answer(request, Answer::AllowOnce);
    world.restart();
    let notice = r#"MayHaveRun { action: "deploy" }"#;
    assert_eq!(
        world.outline(),
        ["user", "call Cancelled", "asked", notice, "Interrupted"]
    );
    assert!(world.prompt()[0].ends_with("Check before you repeat it: deploy"));
}

#[test]
fn a_long_edit_that_is_approved_after_a_restart_asks_once() {
    let edit = |id: &str, digest: &str| ToolCall {
        id: id.into(),
        kind: ToolKind::Edit,
        diffs: vec![FileDiff {
            omitted: 500,
            digest: Some(digest.into()),
            ..FileDiff::default()
        }],
        ..ToolCall::default()
    };
    let mut world = prompted(Kind::ClaudeCode);
    let request = world.hear_request(edit("first", "a"));
    world.restart();
    assert_eq!(world.outline(), ["user", "call Postponed", "asks"]);
    world.answer(request, Answer::AllowOnce);
    world.run_jobs();
    world.hear_request(edit("different", "b"));
    world.hear_request(edit("same", "a"));
    world.hear_request(edit("again", "a"));
    assert_eq!(
        world.outline()[3..],
        [
            "Resumed",
            "call Running",
            "asks",
            "call Running",
            "call Running",
            "asks"
        ]
    );
}

#[test]
fn a_message_waits_while_it_is_edited() {
    let mut world = prompted(Kind::BuiltIn);
    let user = id(&mut world.rng);
    let edited = world.queue_message();
    world.queue_message();
    // A second device opens its editor too, and cancels.
    for change in [true, true, false].map(QueueChange::Editing) {
        world.command(Command::ChangeQueued(user, edited, change));
    }
    world.hear([ended(StopReason::Completed)]);
    assert_eq!(world.outline(), ["user", "Completed"]);
    world.command(Command::ChangeQueued(
        user,
        edited,
        QueueChange::Text("New words".into()),
    ));
    world.run_jobs();
    assert_eq!(world.prompt(), ["New words"]);
}

#[test]
fn send_now_cuts_short_an_agent_that_cannot_be_steered_and_restarts_one_that_goes_on() {
    let mut world = prompted(Kind::Worse);
    world.hear([Report::Event(Event::ToolStarted(call("make")))]);
    let message = world.queue_message();
    world.command(Command::SendNow(message));
    world.run_jobs();
    world.agent_acts();
    world.pass_reports();
    assert_eq!(
        world.outline(),
        ["user", "call Running", "user", "CutShort"]
    );
    world.wait();
    world.wait();
    world.run_jobs();
    assert_eq!(
        world.outline()[1..],
        [
            "call Cancelled",
            "user",
            "CutShort",
            "RestartedFor(IgnoredCancel)"
        ]
    );
    assert_eq!(world.prompt(), [&world.messages[&message]]);
}

#[test]
fn the_feed_gives_the_true_cause_of_an_ended_process() {
    let outline_after = |command, completed: bool| {
        let mut world = prompted(Kind::ClaudeCode);
        world.hear([Report::Event(Event::ToolStarted(call("serve")))]);
        world.hear(completed.then(|| ended(StopReason::Completed)));
        world.command(command);
        world.hear([ended(StopReason::ByUser)]);
        world.run_jobs();
        world.outline().pop().unwrap()
    };
    let restart = Command::Restart(RestartCause::NetworkOff);
    let read_only = Command::SetAccess(Access::ReadOnly);
    assert_eq!(outline_after(restart, false), "RestartedFor(NetworkOff)");
    assert_eq!(outline_after(read_only.clone(), false), "Restarted");
    assert_eq!(outline_after(read_only, true), "BackgroundStopped");
    assert_eq!(outline_after(Command::SwitchOff, false), "SwitchedOff");
}
