use std::time::Duration;

use berth_acp::{Agent, CUSTOM, Report};
use berth_model::{Event, Stop, StopReason};
use futures::FutureExt;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;

use crate::scripted::{Chat, PATIENCE, PIPE_BYTES, answer_in, context, pipes, say};

async fn failed_start(stdio: berth_acp::Stdio, limit: Duration) -> Stop {
    let (sender, mut reports) = mpsc::channel(1);
    let stop = Agent::connect(&CUSTOM, context(), stdio, limit, sender)
        .await
        .err()
        .unwrap();
    assert!(
        reports.recv().await.is_none(),
        "the failure is told only once"
    );
    stop
}

#[tokio::test]
async fn an_agent_that_exits_at_once_leaves_its_last_words() {
    let (stdio, mut script) = pipes();
    script
        .stderr
        .write_all(b"\x1b[31mno such module\x1b[0m\n")
        .await
        .unwrap();
    drop(script);
    assert_eq!(
        failed_start(stdio, PATIENCE).await,
        StopReason::Crashed.because("no such module")
    );
}

#[tokio::test]
async fn a_silent_agent_is_given_up() {
    let (stdio, _script) = pipes();
    assert_eq!(
        failed_start(stdio, Duration::ZERO).await.reason,
        StopReason::Unresponsive
    );
}

#[tokio::test]
async fn a_stream_of_garbage_ends_the_connection() {
    let (stdio, mut script) = pipes();
    script.write(b"not \xff JSON\n".repeat(100)).await;
    let stop = failed_start(stdio, PATIENCE).await;
    assert_eq!(
        (stop.reason, stop.detail.lines().last()),
        (StopReason::Garbled, Some("not \u{FFFD} JSON"))
    );
}

#[tokio::test]
async fn stray_lines_and_unknown_updates_do_not_end_a_turn() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    chat.script
        .write("\r\nUpdate available!\n{\"level\":30}\n")
        .await;
    for _ in 0..20 {
        chat.script
            .send(json!({ "method": "_vendor/status", "params": {} }))
            .await;
        chat.script
            .send(json!({ "id": "never-asked", "result": {} }))
            .await;
    }
    let updates = vec![
        json!({ "sessionUpdate": "novelty" }),
        json!(null),
        say(None, "Fine."),
    ];
    assert_eq!(answer_in(&chat.turn(updates).await), "Fine.");
    drop(chat.script);
    assert_eq!(
        chat.reports.failure().await,
        StopReason::Crashed.because("Update available!\n{\"level\":30}")
    );
}

#[tokio::test]
async fn half_an_emoji_does_not_lose_the_message() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let params = json!({ "sessionId": "main", "update": say(None, "TEXT") });
    let frame = json!({ "jsonrpc": "2.0", "method": "session/update", "params": params });
    chat.script
        .write(format!("{frame}\n").replace("TEXT", r"\ud83d\ude00 \\ud83d \ud83d"))
        .await;
    let Report::Event(event) = chat.reports.next().await else {
        panic!()
    };
    assert_eq!(event, Event::Text("😀 \\ud83d \u{FFFD}".into()));
}

#[tokio::test]
async fn a_crash_comes_after_the_last_update_and_ends_no_turn() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    chat.begin_turn().await;
    chat.script.update(say(None, "So")).await;
    chat.script
        .stderr
        .write_all(format!("{}\nout of memory", "x".repeat(20_000)).as_bytes())
        .await
        .unwrap();
    drop(chat.script);

    assert!(matches!(
        chat.reports.next().await,
        Report::Event(Event::Text(_))
    ));
    let stop = chat.reports.failure().await;
    assert_eq!(
        (stop.reason, stop.detail.len()),
        (StopReason::Crashed, 4096)
    );
    assert!(stop.detail.ends_with("out of memory"));
    assert_eq!(chat.agent.open(None).await, Err(stop));
    drop(chat.agent);
    assert!(chat.reports.0.recv().await.is_none());
}

#[tokio::test]
async fn a_damaged_frame_does_not_leave_a_turn_waiting() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    chat.begin_turn().await;
    chat.script
        .write("{\"jsonrpc\":\"2.0\",\"id\":warning\n")
        .await;
    assert_eq!(chat.reports.failure().await.reason, StopReason::Garbled);
}

#[tokio::test]
async fn a_huge_frame_is_refused_before_it_ends() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    while chat
        .script
        .stdout
        .write_all(&[b'x'; PIPE_BYTES])
        .await
        .is_ok()
    {}
    assert_eq!(
        chat.reports.failure().await,
        StopReason::Garbled.because("It sent a message above 32 MiB.")
    );
}

#[tokio::test]
async fn unread_reports_hold_the_agent_back() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let params = json!({ "sessionId": "main", "update": say(None, &"x".repeat(1000)) });
    let frame = format!(
        "{}\n",
        json!({ "jsonrpc": "2.0", "method": "session/update", "params": params })
    );
    let flood = frame.repeat(1000);
    // The client runs on this thread, so each round lets it read all that it is willing to.
    let mut written = 0;
    for _ in 0..1000 {
        written += chat
            .script
            .stdout
            .write(&flood.as_bytes()[written..])
            .now_or_never()
            .map_or(0, Result::unwrap);
        tokio::task::yield_now().await;
    }
    assert!(written < 3 * PIPE_BYTES, "{written} bytes were taken");

    tokio::join!(chat.script.write(&flood[written..]), async {
        for _ in 0..1000 {
            assert!(matches!(
                chat.reports.next().await,
                Report::Event(Event::Text(_))
            ));
        }
    });
}

#[tokio::test]
async fn the_last_drop_closes_the_pipes() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    chat.begin_turn().await;
    drop(chat.agent);
    assert_eq!(chat.script.receive().await, None);
    assert!(chat.reports.0.recv().await.is_none());
}
