use berth_acp::{CODEX, CUSTOM, Report, Responder};
use berth_model::{Decision, Subject};
use serde_json::{Value, json};

use crate::scripted::{Chat, call, say};

const KINDS: [&str; 4] = ["allow_always", "reject_always", "allow_once", "reject_once"];

async fn ask(chat: &mut Chat, tool_call: Value, kinds: &[&str]) {
    let options: Vec<_> = kinds
        .iter()
        .map(|kind| json!({ "optionId": kind, "name": "", "kind": kind }))
        .collect();
    let params = json!({ "sessionId": "main", "toolCall": tool_call, "options": options });
    chat.script
        .send(json!({ "id": "r", "method": "session/request_permission", "params": params }))
        .await;
}

fn command() -> Value {
    json!({ "toolCallId": "1", "kind": "execute", "rawInput": { "command": "make" } })
}

async fn outcome(chat: &mut Chat) -> Value {
    let answer = chat.script.receive().await.unwrap();
    let outcome = &answer["result"]["outcome"];
    outcome
        .get("optionId")
        .unwrap_or(&outcome["outcome"])
        .clone()
}

#[tokio::test]
async fn answers_hold_only_once_and_silence_refuses() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let answers = [
        (
            (|it| it.decide(Decision::Allow)) as fn(Responder),
            "allow_once",
        ),
        (|it| it.decide(Decision::Deny), "reject_once"),
        (drop, "reject_once"),
        (
            |responder| responder.decide(Decision::Reply(Vec::new())),
            "reject_once",
        ),
    ];
    for (answer, chosen) in answers {
        ask(&mut chat, command(), &KINDS).await;
        answer(chat.reports.request().await.2);
        assert_eq!(outcome(&mut chat).await, chosen);
    }
}

#[tokio::test]
async fn what_berth_does_not_understand_is_never_granted() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    ask(&mut chat, command(), &["allow_always", "allow_forever"]).await;
    assert_eq!(outcome(&mut chat).await, "cancelled");
    ask(&mut chat, json!(7), &KINDS).await;
    assert_eq!(outcome(&mut chat).await, "reject_once");
    chat.script
        .send(json!({ "id": 9, "method": "fs/write_text_file", "params": {} }))
        .await;
    assert_eq!(
        chat.script.receive().await.unwrap()["error"]["code"],
        -32601
    );
}

#[tokio::test]
async fn a_request_has_the_earlier_diff_and_every_path() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    let diff = json!({ "type": "diff", "path": "/workspace/app/./a", "newText": "x\n" });
    let input = json!({ "files": [{ "filePath": "a", "movePath": "/workspace/app/link/../b" }] });
    chat.script
        .update(call(
            "1",
            json!({ "title": "Edit", "kind": "edit", "content": [diff], "rawInput": input }),
        ))
        .await;
    ask(
        &mut chat,
        json!({ "toolCallId": "1", "locations": [{ "path": "/etc/c" }] }),
        &KINDS,
    )
    .await;

    let (_, Subject::Action(action), _) = chat.reports.request().await else {
        panic!()
    };
    assert_eq!(
        action.call.paths,
        ["a", "/workspace/app/link/../b", "/etc/c"]
    );
    assert_eq!(
        (action.call.diffs[0].added, action.ordinary_edit),
        (1, false)
    );
}

#[tokio::test]
async fn a_plan_is_shown_once() {
    let mut chat = Chat::open(&CODEX, json!({})).await;
    chat.begin_turn().await;
    chat.script
        .update(say(
            Some("0b0e5f0c-52a1-4c0e-9d53-6f1f3d1f0a11"),
            "# Plan\n",
        ))
        .await;
    ask(
        &mut chat,
        json!({ "toolCallId": "1", "kind": "switch_mode", "rawInput": { "plan": "# Plan" } }),
        &KINDS,
    )
    .await;
    let Report::Request { subject, .. } = chat.reports.next().await else {
        panic!()
    };
    assert_eq!(
        subject,
        Subject::Plan {
            markdown: "# Plan".into()
        }
    );
}

#[tokio::test]
async fn the_agent_can_withdraw_a_request() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    ask(&mut chat, command(), &KINDS).await;
    let (id, _, responder) = chat.reports.request().await;
    chat.script
        .send(json!({ "method": "$/cancel_request", "params": { "requestId": "r" } }))
        .await;
    assert!(matches!(chat.reports.next().await, Report::Withdrawn(withdrawn) if withdrawn == id));
    responder.decide(Decision::Allow);
    assert_eq!(
        chat.script.receive().await.unwrap()["error"]["code"],
        -32800
    );
}

#[tokio::test]
async fn cancelling_a_turn_cancels_its_requests() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let prompt = chat.begin_turn().await;
    ask(&mut chat, command(), &KINDS).await;
    let (id, _, _responder) = chat.reports.request().await;
    chat.agent.cancel();
    chat.script.expect("session/cancel").await;
    assert_eq!(outcome(&mut chat).await, "cancelled");
    chat.script
        .send(json!({ "id": prompt, "result": { "stopReason": "cancelled" } }))
        .await;
    assert!(matches!(chat.reports.next().await, Report::Withdrawn(withdrawn) if withdrawn == id));
}

#[tokio::test]
async fn a_form_is_asked_in_order_and_answered_in_its_types() {
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    let properties = json!({
        "size": { "type": "string", "oneOf": [{ "const": "s", "title": "Small" }] },
        "extras": { "type": "array", "items": { "enum": ["a", "b"] } },
        "count": { "type": "integer" },
        "sure": { "type": "boolean" },
        "note": { "type": "string" },
    });
    let params = json!({ "mode": "form", "message": "Which?", "requestedSchema": { "properties": properties, "required": ["size"] } });
    chat.script
        .send(json!({ "id": 1, "method": "elicitation/create", "params": params }))
        .await;

    let (_, Subject::Questions { questions, .. }, responder) = chat.reports.request().await else {
        panic!()
    };
    let shape: Vec<_> = questions
        .iter()
        .map(|each| {
            (
                each.id.as_str(),
                each.choices.len(),
                each.multiple,
                each.required,
            )
        })
        .collect();
    let expected = [
        ("size", 1, false, true),
        ("extras", 2, true, false),
        ("count", 0, false, false),
        ("sure", 2, false, false),
        ("note", 0, false, false),
    ];
    assert_eq!(shape, expected);

    let replies = [
        ("size", "s"),
        ("extras", "b"),
        ("count", " 3 "),
        ("sure", "false"),
        ("note", ""),
    ];
    responder.decide(Decision::Reply(
        replies
            .map(|(id, value)| (id.into(), vec![value.into()]))
            .into(),
    ));
    let content = json!({ "size": "s", "extras": ["b"], "count": 3, "sure": false });
    assert_eq!(
        chat.script.receive().await.unwrap()["result"],
        json!({ "action": "accept", "content": content })
    );
}
