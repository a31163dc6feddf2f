use agent_client_protocol::v1::schema::SessionConfigOption;
use berth_agent::{Config, Model};
use serde_json::{Value, json};

use crate::{
    chat::{Chat, sleeper, until_running},
    mcp,
    model::delta,
};

const READING: [&str; 6] = [
    "read",
    "list",
    "search",
    "update_steps",
    "ask_user",
    "subagent",
];

fn current(response: &Value) -> Vec<(&str, &str)> {
    serde_json::from_value::<Vec<SessionConfigOption>>(response["configOptions"].clone()).unwrap();
    let options = response["configOptions"].as_array().unwrap().iter();
    options
        .map(|option| {
            (
                option["category"].as_str().unwrap(),
                option["currentValue"].as_str().unwrap(),
            )
        })
        .collect()
}

#[tokio::test]
async fn read_only_differs_in_its_tools_alone() {
    let mut chat = Chat::new().await;
    chat.bot.sh("echo 'Use tabs.' >AGENTS.md").await;
    let mut requests = Vec::new();
    for read_only in [false, true] {
        let (instructions, mcp_servers) =
            (Some("Be a reviewer.".into()), vec![mcp::stdio("notes")]);
        chat.reopen(Config {
            instructions,
            mcp_servers,
            group: true,
            ..chat.bot.config(read_only)
        })
        .await;
        requests.push(chat.ask("Ann: fix it").await);
    }
    let (reading, mut full) = (requests.remove(1), requests.remove(0));
    assert_eq!(reading.tools(), READING);
    assert!(full.tools().contains(&"shell") && full.tools().contains(&"mcp__notes__add_note"));
    let tools = full.body["tools"].as_array_mut().unwrap();
    tools.retain(|tool| READING.iter().any(|name| tool["function"]["name"] == *name));
    assert_eq!(full.body, reading.body);
    for part in ["Use tabs.", "Be a reviewer.", "several people"] {
        assert!(reading.texts()[0].contains(part));
    }

    reading.call_all(&[
        ("shell", json!({"command": "touch x"})),
        ("search", json!({"pattern": "tabs"})),
    ]);
    let request = chat.model.next().await;
    assert!(request.texts()[3].starts_with("Error: There is no tool shell"));
    assert_eq!(request.last(), "AGENTS.md:1:Use tabs.\n");
    assert!(chat.wire.requests().is_empty());
}

#[tokio::test]
async fn a_plan_is_sent_back_then_approved_then_carried_out() {
    let mut chat = Chat::new().await;
    chat.wire.ask_first();
    chat.wire.set("mode", "plan").await;
    for (plan, choice) in [("# First", "reject_once"), ("# Second", "allow_once")] {
        let request = chat.ask("Plan it").await;
        assert_eq!(request.tools(), [&READING[..], &["propose_plan"]].concat());
        request.call("propose_plan", json!({"plan": plan}));
        let request = chat.wire.next_request().await;
        let call = &request["params"]["toolCall"];
        assert_eq!(
            [&call["kind"], &call["rawInput"]["plan"]],
            ["switch_mode", plan]
        );
        chat.wire.choose(&request, choice);
        if choice == "reject_once" {
            assert_eq!(chat.wire.ended().await, "cancelled");
        }
    }
    let request = chat.model.next().await;
    assert!(request.tools().contains(&"edit") && !request.tools().contains(&"propose_plan"));
    assert_eq!(
        current(&chat.wire.updates("config_option_update").await[0])[0],
        ("mode", "default")
    );

    request.call("write", json!({"path": "a", "content": ""}));
    let request = chat.wire.next_request().await;
    chat.wire.set("mode", "plan").await;
    chat.wire.choose(&request, "allow_once");
    assert!(
        chat.model
            .next()
            .await
            .last()
            .contains("wants a plan first")
    );
    assert_eq!(chat.bot.sh("ls").await, b"");
}

#[tokio::test]
async fn model_and_level_change_during_a_turn() {
    let mut chat = Chat::new().await;
    assert_eq!(
        current(&chat.wire.opened),
        [("mode", "default"), ("model", "one")]
    );
    let request = chat.ask("Go").await;
    assert_eq!(request.body.get("reasoning_effort"), None);
    let efforts = vec!["low".into(), "high".into()];
    let two = Model {
        efforts,
        default_effort: Some("high".into()),
        ..chat.model.model("two")
    };
    chat.bot.models.lock().unwrap().push(two);
    assert_eq!(
        current(&chat.wire.set("model", "two").await)[2],
        ("thought_level", "high")
    );
    assert_eq!(
        chat.wire.set("effort", "max").await["reason"],
        "effort_unavailable"
    );
    chat.wire.set("effort", "low").await;
    request.call("list", json!({}));
    let request = chat.model.next().await;
    assert_eq!(
        [&request.body["model"], &request.body["reasoning_effort"]],
        ["vendor/two", "low"]
    );
    chat.bot.models.lock().unwrap().pop();
    request.call("list", json!({}));
    assert_eq!(chat.wire.ended().await["reason"], "model_unavailable");
}

#[tokio::test]
async fn steering_reaches_the_running_turn_only() {
    let mut chat = Chat::new().await;
    assert_eq!(chat.wire.steer("Early").await, "promptRequired");
    let request = chat.ask("Fix the login\nDetails").await;
    assert_eq!(chat.wire.steer("Also this").await, "injected");
    request.say("Done");
    let request = chat.model.next().await;
    assert_eq!(request.texts()[2..], ["Done", "Also this"]);
    chat.answer(request, "Both done").await;
    assert_eq!(
        chat.wire.updates("session_info_update").await[0]["title"],
        "Fix the login"
    );
}

#[tokio::test]
async fn a_denial_ends_the_turn_unless_the_user_has_said_more() {
    let mut chat = Chat::new().await;
    chat.wire.ask_first();
    let touch = || ("shell", json!({"command": "touch x"}));
    chat.ask("Go").await.call_all(&[touch(), touch()]);
    let request = chat.wire.next_request().await;
    chat.wire.choose(&request, "reject_once");
    assert_eq!(chat.wire.ended().await, "cancelled");
    let request = chat.ask("Again").await;
    assert!(request.texts()[3].contains("denied") && request.texts()[4].contains("Not run"));
    request.call_all(&[touch()]);
    let request = chat.wire.next_request().await;
    chat.wire.steer("Use y").await;
    chat.wire.choose(&request, "reject_once");
    assert_eq!(chat.model.next().await.last(), "Use y");
    assert_eq!(chat.bot.sh("ls").await, b"");
}

#[tokio::test]
async fn cancel_closes_the_stream_and_keeps_what_was_shown() {
    let mut chat = Chat::new().await;
    let stream = chat.ask("Go").await.open();
    stream.send(delta(json!({"content": "Half"}))).unwrap();
    chat.wire.until_shown("Half").await;
    chat.wire.cancel();
    assert_eq!(chat.wire.ended().await, "cancelled");
    crate::model::patiently(stream.closed()).await;
    assert_eq!(chat.ask("More").await.texts()[1..], ["Go", "Half", "More"]);
}

#[tokio::test]
async fn a_request_that_was_stopped_unanswered_is_no_part_of_the_next() {
    let mut chat = Chat::new().await;
    let _stream = chat.ask("Delete it").await.open();
    chat.wire.cancel();
    assert_eq!(chat.wire.ended().await, "cancelled");
    chat.restart().await;
    let request = chat.ask("Hello").await;
    let [_, stopped, answer, next] = &request.texts()[..] else {
        panic!("{:?}", request.texts());
    };
    assert_eq!([stopped, next], [&"Delete it", &"Hello"]);
    assert!(answer.contains("stopped"));
}

#[tokio::test]
async fn a_kill_in_mid_call_leaves_no_orphan() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    chat.ask("Go")
        .await
        .call_all(&[("list", json!({})), ("shell", json!({"command": sleep}))]);
    until_running(&sleep, 1).await;
    for _ in 0..2 {
        chat.restart().await;
        let request = chat.ask("Continue.").await;
        assert_eq!(request.texts()[3], "Nothing found.");
        assert!(request.texts()[4].contains("was interrupted"));
        chat.answer(request, "Fine").await;
    }
    chat.reopen(chat.bot.config(false)).await;
    assert_eq!(chat.ask("New").await.texts()[1..], ["New"]);
    assert_eq!(
        *chat.bot.records.lock().unwrap(),
        [r#"{"v":1,"role":"user","text":"New"}"#]
    );
}

#[tokio::test]
async fn steps_are_shown_and_questions_answered() {
    let mut chat = Chat::new().await;
    chat.tool(
        "update_steps",
        json!({"steps": [{"text": "Look", "status": "in_progress"}]}),
    )
    .await;
    let entries = json!([{"content": "Look", "status": "in_progress", "priority": "medium"}]);
    assert_eq!(chat.wire.updates("plan").await[0]["entries"], entries);
    let questions = json!([
        {"question": "Which?", "choices": ["A", "B"]},
        {"question": "Also?", "choices": ["C", "D"], "multiple": true},
        {"question": "Name?"},
    ]);
    chat.request()
        .await
        .call("ask_user", json!({"questions": questions}));
    let request = chat.wire.next_request().await;
    assert_eq!(
        request["params"]["requestedSchema"]["properties"]["q0"]["oneOf"][1]["const"],
        "B"
    );
    chat.wire.reply(
        &request,
        json!({"action": "accept", "content": {"q0": "B", "q1": ["C"]}}),
    );
    assert_eq!(
        chat.model.next().await.last(),
        "Which?\nB\n\nAlso?\n[\"C\"]\n\nName?\n(no answer)"
    );
}

#[tokio::test]
async fn a_request_that_nobody_answered_is_no_refusal() {
    for (tool, closes) in [
        ("shell", true),
        ("shell", false),
        ("ask_user", true),
        ("ask_user", false),
    ] {
        let mut chat = Chat::new().await;
        chat.wire.ask_first();
        let arguments = json!({"command": "true", "questions": [{"question": "Which?"}]});
        chat.ask("Go").await.call(tool, arguments);
        let request = chat.wire.next_request().await;
        if closes {
            chat.wire.close().await;
        } else {
            chat.wire.cancel();
            chat.wire.reply(
                &request,
                json!({"outcome": {"outcome": "cancelled"}, "action": "cancel"}),
            );
            assert_eq!(chat.wire.ended().await, "cancelled");
        }
        let session = Some(chat.wire.session.clone());
        chat.wire = crate::wire::Wire::open(chat.bot.config(false), session).await;
        let told = chat.ask("Continue.").await.texts()[3].to_owned();
        assert!(told.contains("interrupted"), "{tool}: {told}");
    }
}
