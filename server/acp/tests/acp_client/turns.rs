use berth_acp::{CLAUDE_CODE, CODEX, CUSTOM, Report};
use berth_model::{Event, Phase, StopReason};
use serde_json::{Value, json};

use crate::scripted::{Chat, answer_in, end_turn, say, text};

const OWN_MESSAGE: Option<&str> = Some("0b0e5f0c-52a1-4c0e-9d53-6f1f3d1f0a11");

fn codex(status: Value) -> Value {
    json!({ "sessionUpdate": "session_info_update", "_meta": { "codex": status } })
}

#[tokio::test]
async fn a_turn_ends_after_all_its_text() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let numbers: Vec<_> = (0..500).map(|number| format!("{number} ")).collect();
    let events = chat
        .turn(numbers.iter().map(|number| say(None, number)).collect())
        .await;
    assert_eq!(answer_in(&events), numbers.concat());
}

#[tokio::test]
async fn messages_in_a_row_are_paragraphs() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let updates = vec![
        say(Some("a"), "One"),
        say(Some("a"), "."),
        say(Some("b"), "Two."),
    ];
    assert_eq!(answer_in(&chat.turn(updates).await), "One.\n\nTwo.");
}

#[tokio::test]
async fn a_retry_does_not_repeat_what_was_shown() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let retry = codex(json!({ "error": { "message": "Reconnecting... 1/5", "willRetry": true } }));
    let events = chat
        .turn(vec![
            say(Some("a"), "Half of"),
            retry.clone(),
            say(Some("b"), "Half "),
            say(Some("b"), "of it"),
            retry,
            say(Some("c"), "Half "),
            say(Some("c"), "done"),
        ])
        .await;
    assert_eq!(answer_in(&events), "Half of it\n\nHalf done");
    assert_eq!(
        events[1],
        Event::Phase(Phase::Retrying {
            detail: "Reconnecting... 1/5".into()
        })
    );
}

#[tokio::test]
async fn a_codex_failure_is_no_answer_and_no_success() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    for (said, reason) in [
        (
            "exceeded retry limit, last status: 429 Too Many Requests",
            StopReason::RateLimit,
        ),
        (
            "stream disconnected before completion: error decoding response body",
            StopReason::Network,
        ),
        (
            "stream disconnected before completion: reason: content_filter",
            StopReason::Refusal,
        ),
        (
            "Incomplete response returned, reason: max_output_tokens",
            StopReason::OutputLimit,
        ),
        (
            "unexpected status 404 Not Found, url: http://127.0.0.1:40129/v1",
            StopReason::Provider,
        ),
        ("Something new", StopReason::Provider),
    ] {
        let failed = codex(json!({ "threadStatus": { "type": "systemError" } }));
        let updates = vec![failed, say(None, &format!("{said}\n\n"))];
        assert_eq!(
            chat.turn_ending(updates, end_turn()).await,
            (vec![], reason.because(said))
        );
    }
    assert_eq!(
        chat.turn_ending(vec![], end_turn()).await.1,
        StopReason::Completed.into()
    );
}

#[tokio::test]
async fn a_claude_error_is_told_once() {
    let mut chat = Chat::open(&CLAUDE_CODE, json!({})).await;
    for (code, kind, said, reason) in [
        (
            -32000,
            "",
            "Invalid API key",
            StopReason::CredentialRejected,
        ),
        (-32603, "rate_limit", "Slow down", StopReason::RateLimit),
        (
            -32603,
            "billing_error",
            "Credit balance is too low",
            StopReason::Quota,
        ),
        (
            -32603,
            "server_error",
            "API Error: Connection dropped",
            StopReason::Network,
        ),
        (
            -32603,
            "server_error",
            "API Error: 529",
            StopReason::Overloaded,
        ),
        (
            -32603,
            "max_output_tokens",
            "Too long",
            StopReason::OutputLimit,
        ),
    ] {
        let error = json!({ "error": { "code": code, "message": "Failed", "data": { "errorKind": kind } } });
        let ended = chat
            .turn_ending(
                vec![say(Some("msg_1"), "So"), say(OWN_MESSAGE, said)],
                error,
            )
            .await;
        assert_eq!(
            ended,
            (vec![Event::Text("So".into())], reason.because(said))
        );
    }
    assert_eq!(
        answer_in(&chat.turn(vec![say(OWN_MESSAGE, "12% used")]).await),
        "12% used"
    );
}

#[tokio::test]
async fn only_end_turn_is_success() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    for (given, reason) in [
        ("cancelled", StopReason::ByUser),
        ("max_tokens", StopReason::OutputLimit),
        ("max_turn_requests", StopReason::TooManyCalls),
        ("refusal", StopReason::Refusal),
        ("bored", StopReason::Crashed),
    ] {
        let ending = json!({ "result": { "stopReason": given } });
        assert_eq!(chat.turn_ending(vec![], ending).await.1.reason, reason);
    }
}

#[tokio::test]
async fn commands_that_change_what_berth_tracks_are_hidden_and_defused() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let listed =
        ["plan", "review", "logout"].map(|name| json!({ "name": name, "description": "" }));
    chat.script
        .update(
            json!({ "sessionUpdate": "available_commands_update", "availableCommands": listed }),
        )
        .await;
    let Report::Commands(commands) = chat.reports.next().await else {
        panic!()
    };
    assert_eq!(
        commands
            .iter()
            .map(|command| &command.name)
            .collect::<Vec<_>>(),
        ["review"]
    );

    for (typed, sent) in [
        ("\n / PLAN it", "`/PLAN` it"),
        ("/review", "/review"),
        ("/plan/a.md", "/plan/a.md"),
    ] {
        chat.agent.prompt(text(typed));
        assert_eq!(
            chat.script.expect("session/prompt").await["params"]["prompt"][0]["text"],
            sent
        );
    }
}

#[tokio::test]
async fn steering_never_starts_a_turn() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    assert!(!chat.agent.steer(text("Too early")).await);
    chat.begin_turn().await;
    for (outcome, expected) in [("injected", true), ("promptRequired", false)] {
        let answering = chat
            .script
            .answer("_session/steering", json!({ "outcome": outcome }));
        let (taken, params) = tokio::join!(chat.agent.steer(text("Also this")), answering);
        assert_eq!(taken, expected);
        assert_eq!(
            params["_meta"]["steering"]["idleBehavior"],
            "promptRequired"
        );
    }
}
