use serde_json::json;

use crate::chat::{Chat, sleeper, until_running};

/// Four sleepers that hide from their parent in different ways.
fn tree(sleep: &str) -> String {
    format!("(setsid {sleep} &); (env -i {sleep} &); env -i setsid {sleep} & trap '' TERM; {sleep}")
}

#[tokio::test]
async fn commands_share_a_container_and_report_their_end() {
    let mut chat = Chat::new().await;
    assert_eq!(
        chat.shell("cd /tmp; echo kept >note; cat").await,
        "(no output)"
    );
    let told = chat
        .shell(r"pwd; cat /tmp/note >&2; printf '\xff\0'; exit 3")
        .await;
    assert_eq!(told, "/workspace\nkept\n\u{FFFD}\n[Exit code 3]");
    assert_eq!(
        chat.wire.next_request().await["params"]["toolCall"]["rawInput"]["command"],
        "cd /tmp; echo kept >note; cat"
    );
    assert_eq!(
        chat.shell("echo bye; kill 0").await,
        "bye\n\n[Exit code 143]"
    );
    let sleep = sleeper();
    assert_eq!(
        chat.shell(&format!("{sleep} & cat /tmp/note")).await,
        "kept\n"
    );
    until_running(&sleep, 1).await;
    chat.wire.close().await;
    until_running(&sleep, 0).await;
    assert_eq!(chat.wire.meta("exitCode"), [0, 3, 143, 0]);
}

#[tokio::test]
async fn output_streams_in_whole_characters() {
    let mut chat = Chat::new().await;
    chat.bot.sh("mkfifo gate").await;
    let command = r"printf 'early \xd1'; cat gate; printf '\x8f'";
    chat.ask("Go")
        .await
        .call("shell", json!({"command": command}));
    chat.wire.until_shown("early ").await;
    chat.bot.sh(": >gate").await;
    chat.wire.until_shown("я").await;
    assert_eq!(chat.model.next().await.last(), "early я");
}

#[tokio::test]
async fn a_flood_is_cut_and_its_start_can_be_read() {
    let mut chat = Chat::new().await;
    let told = chat
        .shell("seq 100000; yes | head -c 50M; echo the end")
        .await;
    assert!(told.len() < 41_000 && told.starts_with("1\n2\n") && told.ends_with("the end\n"));
    let path = told
        .split_whitespace()
        .find(|word| word.starts_with("/tmp/"))
        .unwrap();
    let part = chat
        .tool("read", json!({"path": path, "offset": 90_000, "limit": 1}))
        .await;
    assert!(part.starts_with("90000\t90000\n"));
    assert_eq!(
        chat.shell(&format!("du -m --apparent-size {path} | cut -f1"))
            .await,
        "9\n"
    );
    let shown: usize = chat
        .wire
        .meta("output")
        .iter()
        .map(|text| text.as_str().unwrap().len())
        .sum();
    assert!(shown < 1_300_000, "{shown}");
}

#[tokio::test]
async fn the_time_limit_kills_the_whole_tree_and_nothing_else() {
    let mut chat = Chat::new().await;
    let (sleep, other) = (sleeper(), sleeper());
    chat.tool("shell", json!({"command": other, "background": true}))
        .await;
    let told = chat
        .tool(
            "shell",
            json!({"command": tree(&sleep), "timeout_seconds": 1}),
        )
        .await;
    assert_eq!(told, "\n[Killed at its time limit of 1 s.]");
    until_running(&sleep, 0).await;
    until_running(&other, 1).await;
}

#[tokio::test]
async fn cancel_kills_all_commands_and_the_chat_goes_on() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    chat.tool(
        "shell",
        json!({"command": format!("echo x >/tmp/kept; {sleep}"), "background": true}),
    )
    .await;
    chat.request()
        .await
        .call("shell", json!({"command": tree(&sleep)}));
    until_running(&sleep, 5).await;
    chat.wire.cancel();
    assert_eq!(chat.wire.ended().await, "cancelled");
    until_running(&sleep, 0).await;
    assert_eq!(chat.shell("cat /tmp/kept").await, "x\n");
    let texts = chat.request().await.texts().join("\n");
    assert!(texts.contains("was interrupted") && texts.contains("were stopped"));
}

#[tokio::test]
async fn dropping_the_agent_ends_its_container() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    chat.tool("shell", json!({"command": sleep, "background": true}))
        .await;
    until_running(&sleep, 1).await;
    chat.wire.serving.abort();
    until_running(&sleep, 0).await;
}

#[tokio::test]
async fn a_container_that_has_ended_is_started_again() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    let bot = chat.bot.clone();
    let end = async {
        until_running(&sleep, 1).await;
        bot.end_containers().await;
    };
    let (told, ()) = tokio::join!(chat.shell(&sleep), end);
    assert!(told.contains("The container ended"), "{told}");
    assert_eq!(chat.shell("echo back").await, "back\n");
}

#[tokio::test]
async fn a_background_end_continues_the_work_after_the_prompt() {
    let mut chat = Chat::new().await;
    chat.bot.sh("mkfifo gate").await;
    let told = chat
        .tool(
            "shell",
            json!({"command": "cat gate; exit 2", "background": true}),
        )
        .await;
    assert_eq!(told, "Running in the background as job 1.");
    assert_eq!(chat.tool("job", json!({"id": 1})).await, "[Still running]");
    let request = chat.request().await;
    chat.answer(request, "Started.").await;
    chat.bot.sh("echo built >gate").await;
    let request = chat.model.next().await;
    assert!(
        request.last().contains("built\n\n[Exit code 2]"),
        "{}",
        request.last()
    );
    request.say("It failed.");
    chat.wire.until_shown("It failed.").await;
}

#[tokio::test]
async fn a_stopped_job_is_not_announced_again() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    chat.tool("shell", json!({"command": sleep, "background": true}))
        .await;
    assert_eq!(
        chat.tool("job", json!({"id": 1, "stop": true})).await,
        "[Exit code 137]"
    );
    until_running(&sleep, 0).await;
    assert!(
        chat.tool("job", json!({"id": 0}))
            .await
            .contains("no such job")
    );
    assert!(!chat.request().await.texts().concat().contains("has ended"));
}
