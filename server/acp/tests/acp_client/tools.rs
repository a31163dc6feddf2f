use berth_acp::{CLAUDE_CODE, CODEX, CUSTOM};
use berth_model::{DiffLine, Event, LineKind, Step, StepStatus, ToolCall, ToolKind, ToolStatus};
use serde_json::{Value, json};

use crate::scripted::{Chat, answer_in, call, end_turn, patch, rows_in, say};

fn content(text: &str) -> Value {
    json!([{ "type": "content", "content": { "type": "text", "text": text } }])
}

fn piece(id: &str, data: &str) -> Value {
    patch(
        id,
        json!({ "_meta": { "terminal_output_delta": { "data": data } } }),
    )
}

#[tokio::test]
async fn a_command_is_merged_and_its_output_comes_before_its_end() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let exit = json!({ "terminal_output_delta": { "data": "1mred\n" }, "terminal_exit": { "exit_code": 2 } });
    let events = chat
        .turn(vec![
            call(
                "1",
                json!({ "title": "make", "kind": "execute", "rawInput": { "command": "make" } }),
            ),
            patch("1", json!({ "status": "in_progress", "title": "make" })),
            piece("1", "plain \x1b[3"),
            patch("1", json!({ "status": "failed", "_meta": exit })),
        ])
        .await;
    let id = rows_in(&events)[0].0.id.clone();
    let started = ToolCall {
        id: id.clone(),
        kind: ToolKind::Execute,
        title: "make".into(),
        command: Some("make".into()),
        ..ToolCall::default()
    };
    let expected = [
        Event::ToolStarted(started.clone()),
        Event::ToolOutput {
            id: id.clone(),
            text: "plain ".into(),
        },
        Event::ToolOutput {
            id,
            text: "red\n".into(),
        },
        Event::ToolUpdated(ToolCall {
            status: ToolStatus::Failed,
            exit_code: Some(2),
            ..started
        }),
    ];
    assert_eq!(events, expected);
}

#[tokio::test]
async fn the_start_of_an_output_that_is_reported_last_is_shown_first_and_once() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let start = patch(
        "1",
        json!({ "_meta": { "berth": { "outputStart": "\x1b[1mfirst\n" } } }),
    );
    let events = chat
        .turn(vec![
            call("1", json!({ "title": "run", "kind": "execute" })),
            piece("1", "second\n"),
            start.clone(),
            start,
            patch("1", json!({ "status": "completed" })),
        ])
        .await;
    assert_eq!(rows_in(&events)[0].1, "first\nsecond\n");
}

#[tokio::test]
async fn output_that_is_sent_whole_is_shown_once_and_unfenced() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let events = chat
        .turn(vec![
            call("1", json!({ "title": "run", "kind": "execute", "status": "in_progress", "content": content("Runs it") })),
            patch("1", json!({ "content": content("```sh\nодин\n```") })),
            patch("1", json!({ "content": content("```sh\nодин\nдва\n```") })),
            patch("1", json!({ "status": "completed", "rawOutput": "один\nдва" })),
        ])
        .await;
    assert_eq!(rows_in(&events)[0].1, "один\nдва");
}

#[tokio::test]
async fn endless_output_is_cut_with_a_closing_line() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let mut updates = vec![call("1", json!({ "title": "yes", "kind": "execute" }))];
    updates.extend(vec![piece("1", &"y".repeat(6 << 20)); 4]);
    let (_, output) = rows_in(&chat.turn(updates).await).remove(0);
    assert_eq!(
        &output[(16 << 20) - 1..],
        "y\n[Berth keeps 16 MiB of a call's output. The rest is left out.]\n"
    );
}

#[tokio::test]
async fn a_shell_wrapper_goes_only_if_nothing_is_lost() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    for (input, shown) in [
        (json!({ "command": "/bin/bash -lc 'ls | wc'" }), "ls | wc"),
        (
            json!({ "command": ["sh", "-c", "echo 'a b'"] }),
            "echo 'a b'",
        ),
        (json!({ "command": "bash -c 'ls';rm" }), "bash -c 'ls';rm"),
        (
            json!({ "command": "bash -c 'echo $0' x" }),
            "bash -c 'echo $0' x",
        ),
        (json!({ "command": "./bash -c ls" }), "./bash -c ls"),
        (json!({ "command": "ls", "cwd": "/workspace/app/" }), "ls"),
        (
            json!({ "command": "ls", "cwd": "/workspace/app/my docs" }),
            "cd 'my docs' && ls",
        ),
    ] {
        let fields =
            json!({ "title": "", "kind": "execute", "status": "completed", "rawInput": input });
        let events = chat.turn(vec![call("1", fields)]).await;
        assert_eq!(rows_in(&events)[0].0.command.as_deref(), Some(shown));
    }
}

#[tokio::test]
async fn an_edit_has_one_bounded_diff_for_each_file() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let diff = |path: &str, old: &str, new: &str| json!({ "type": "diff", "path": path, "oldText": old, "newText": new });
    let diffs = [
        diff("/workspace/app/a", "same\nold\n", "same\nnew\n"),
        diff("/workspace/app/a", "gone\n", ""),
        diff("/workspace/app-2/b", "", &"line\n".repeat(2500)),
    ];
    let events = chat
        .turn(vec![
            call(
                "1",
                json!({ "title": "Edit", "kind": "edit", "content": diffs }),
            ),
            patch(
                "1",
                json!({ "status": "completed", "content": content("Written.") }),
            ),
        ])
        .await;
    let (edit, output) = rows_in(&events).remove(0);
    let summary: Vec<_> = edit
        .diffs
        .iter()
        .map(|diff| (diff.path.as_str(), diff.added, diff.removed, diff.omitted))
        .collect();
    assert_eq!(
        summary,
        [("a", 1, 2, 0), ("/workspace/app-2/b", 2500, 0, 500)]
    );
    let lines = [
        (LineKind::Same, "same"),
        (LineKind::Removed, "old"),
        (LineKind::Added, "new"),
    ];
    assert_eq!(
        edit.diffs[0].hunks[0].lines,
        lines.map(|(kind, text)| DiffLine(kind, text.into()))
    );
    assert_eq!(output, "");
}

#[tokio::test]
async fn ids_stay_unique_when_agents_use_them_again() {
    let mut ids = std::collections::HashSet::new();
    for _process in 0..2 {
        let mut chat = Chat::open(&CUSTOM, json!({})).await;
        let events = chat
            .turn(vec![
                call(
                    "1",
                    json!({ "title": "Look", "status": "completed" })
                );
                2
            ])
            .await;
        ids.extend(rows_in(&events).into_iter().map(|(call, _)| call.id));
    }
    assert_eq!(ids.len(), 4);
}

#[tokio::test]
async fn calls_that_carry_plans_steps_or_questions_get_no_row() {
    let mut chat = Chat::open(
        &CLAUDE_CODE,
        json!({ "modes": { "currentModeId": "plan" } }),
    )
    .await;
    let todos = json!({ "todos": [{ "content": "Test", "status": "in_progress" }] });
    let events = chat
        .turn(vec![
            call("1", json!({ "title": "Which?", "name": "AskUserQuestion" })),
            call("2", json!({ "title": "Preparing file…", "kind": "edit" })),
            patch("2", json!({ "status": "completed", "locations": [{ "path": "/tmp/berth/claude/plans/a.md" }] })),
            call("3", json!({ "title": "Approve Plan", "kind": "switch_mode" })),
            call("4", json!({ "title": "todowrite", "rawInput": todos })),
            patch("4", json!({ "title": "1 todos", "status": "completed" })),
        ])
        .await;
    assert_eq!(
        events,
        [Event::Steps(vec![Step {
            text: "Test".into(),
            status: StepStatus::InProgress
        }])]
    );
}

#[tokio::test]
async fn a_claude_subagent_owns_its_calls_and_words() {
    let mut chat = Chat::open(&CLAUDE_CODE, json!({})).await;
    let inside = json!({ "claudeCode": { "parentToolUseId": "1" } });
    let mut words = say(Some("a"), "Found it.");
    words["_meta"] = inside.clone();
    let events = chat
        .turn(vec![
            call(
                "1",
                json!({ "title": "Explore", "name": "Agent", "kind": "think" }),
            ),
            call(
                "2",
                json!({ "title": "Read", "kind": "read", "_meta": inside }),
            ),
            words,
            say(Some("b"), "Done."),
        ])
        .await;
    let rows = rows_in(&events);
    assert_eq!(
        (rows[0].0.kind, rows[0].1.as_str()),
        (ToolKind::Subagent, "Found it.")
    );
    assert_eq!(rows[1].0.parent.as_ref(), Some(&rows[0].0.id));
    assert_eq!(answer_in(&events), "Done.");
}

#[tokio::test]
async fn a_codex_child_session_is_a_subagent_call() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let mut ending = end_turn();
    ending["id"] = chat.begin_turn().await;
    let script = &mut chat.script;
    script
        .update(
            json!({ "sessionUpdate": "subagent_update", "sessionId": "child", "title": "Explore" }),
        )
        .await;
    script
        .update_in(
            "child",
            call("1", json!({ "title": "Read", "kind": "read" })),
        )
        .await;
    script.update_in("child", say(Some("a"), "Found it.")).await;
    script.update_in("stranger", say(Some("b"), "Hello.")).await;
    let idle = json!({ "state": "idle", "stopReason": "end_turn" });
    script
        .update(json!({ "sessionUpdate": "subagent_update", "sessionId": "child", "state": idle }))
        .await;
    script.send(ending).await;

    let (events, _) = chat.reports.until_turn_ends().await;
    let [(subagent, words), (child, _)] = &rows_in(&events)[..] else {
        panic!("{events:?}")
    };
    assert_eq!(
        (subagent.kind, subagent.status, words.as_str()),
        (ToolKind::Subagent, ToolStatus::Done, "Found it.")
    );
    assert_eq!(child.parent.as_ref(), Some(&subagent.id));
    assert_eq!(answer_in(&events), "");
}
