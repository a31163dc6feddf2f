use serde_json::{Value, json};

use crate::{
    chat::{Chat, sleeper, until_running},
    model::Request,
};

fn task(prompt: &str, background: bool) -> (&'static str, Value) {
    (
        "subagent",
        json!({"description": "Look", "prompt": prompt, "background": background}),
    )
}

/// The next two requests, with the one that ends in `text` first.
async fn pair(chat: &mut Chat, text: &str) -> [Request; 2] {
    let mut requests = [chat.model.next().await, chat.model.next().await];
    requests.sort_by_key(|request| request.last() != text);
    requests
}

#[tokio::test]
async fn subagents_run_side_by_side_and_their_calls_are_nested() {
    let mut chat = Chat::new().await;
    chat.ask("Go")
        .await
        .call_all(&[task("One", false), task("Two", false)]);
    let [one, two] = pair(&mut chat, "One").await;
    assert_eq!(
        one.tools(),
        ["read", "list", "search", "write", "edit", "shell", "job"]
    );
    assert_eq!(one.messages().len(), 2);
    two.say("Second report");
    one.call("shell", json!({"command": "echo hi"}));
    chat.model.next().await.say("First report");
    let request = chat.model.next().await;
    assert_eq!(request.texts()[3..], ["First report", "Second report"]);
    chat.answer(request, "Done").await;
    let calls = chat.wire.updates("tool_call").await;
    assert_eq!(chat.wire.meta("subagent"), [true, true]);
    assert_eq!(calls[2]["_meta"]["berth"]["parent"], calls[0]["toolCallId"]);
    assert_eq!(chat.wire.requests().len(), 1);
    assert_eq!(chat.wire.text("agent_message_chunk").await, "Done");
}

#[tokio::test]
async fn a_background_report_continues_the_same_prompt() {
    let mut chat = Chat::new().await;
    chat.ask("Go").await.call_all(&[task("Dig", true)]);
    let [subagent, main] = pair(&mut chat, "Dig").await;
    main.say("Waiting. ");
    chat.wire.until_shown("Waiting. ").await;
    subagent.say("Found it");
    let request = chat.model.next().await;
    assert!(request.last().contains("Found it"));
    assert_eq!(chat.wire.steer("Still open?").await, "injected");
    request.say("Yes. ");
    let request = chat.model.next().await;
    chat.answer(request, "Done").await;
}

#[tokio::test]
async fn cancel_ends_a_background_subagent_and_its_command() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    chat.ask("Go").await.call_all(&[task("Dig", true)]);
    let [subagent, main] = pair(&mut chat, "Dig").await;
    main.say("Waiting");
    subagent.call("shell", json!({"command": sleep}));
    until_running(&sleep, 1).await;
    chat.wire.cancel();
    assert_eq!(chat.wire.ended().await, "cancelled");
    until_running(&sleep, 0).await;
    let request = chat.ask("Next").await;
    assert_eq!(request.last(), "Next");
    assert!(request.texts().concat().contains("stopped.\n</notice>"));
}

#[tokio::test]
async fn work_that_no_prompt_started_is_limited() {
    let mut chat = Chat::new().await;
    chat.bot.sh("mkfifo gate").await;
    chat.tool("shell", json!({"command": "cat gate", "background": true}))
        .await;
    let request = chat.request().await;
    chat.answer(request, "Started").await;
    chat.bot.sh(": >gate").await;
    for _ in 0..50 {
        chat.model
            .next()
            .await
            .call("update_steps", json!({"steps": []}));
    }
    let warning = chat.wire.until_meta("warning").await;
    assert!(warning.to_string().contains("50 times"), "{warning}");
}
