//! What services refuse in a request, in their own words, and how the chat goes on.

use berth_agent::Config;
use berth_model::Protocol;
use serde_json::{Value, json};

use crate::{
    chat::Chat,
    mcp,
    model::{DONE, Request, delta},
    protocols::{reason_in_messages, say_whole},
};

/// Refuses whatever `is_bad`, and answers the rest until the turn ends. Returns how it ended and
/// the last request that was answered.
async fn serve(chat: &mut Chat, prompt: &str, is_bad: impl Fn(&Request) -> bool) -> (Value, Value) {
    chat.wire.prompt(json!([{"type": "text", "text": prompt}]));
    let mut answered = Value::Null;
    loop {
        tokio::select! {
            end = chat.wire.ended() => return (end, answered),
            request = chat.model.next() => match is_bad(&request) {
                true => request.refuse("Invalid request"),
                false => {
                    answered = request.body.clone();
                    request.say("Fine");
                }
            },
        }
    }
}

async fn with_mcp_tools(tools: Value) -> Chat {
    let server =
        include_str!("mcp_server.sh")
            .lines()
            .map(|line| match line.contains("tools/list") {
                true => format!(
                    r#"*'"tools/list"'*) result='{}' ;;"#,
                    json!({"tools": tools})
                ),
                false => line.into(),
            });
    let mut chat = Chat::new().await;
    let mcp_servers = vec![mcp::script("s", &Vec::from_iter(server).join("\n"))];
    chat.reopen(Config {
        mcp_servers,
        ..chat.bot.config(false)
    })
    .await;
    chat
}

fn numbered_tools(count: usize) -> Value {
    let tool = |number| json!({"name": format!("t{number}"), "inputSchema": {"type": "object"}});
    (0..count).map(tool).collect()
}

#[tokio::test]
async fn a_setting_that_is_refused_is_changed_for_the_rest_of_the_chat() {
    let budget = json!({"type": "enabled", "budget_tokens": 15_000});
    for (protocol, words, place, then) in [
        (
            Protocol::Responses,
            "Your organization must be verified to generate reasoning summaries.",
            "/reasoning",
            Some(json!({"effort": "high"})),
        ),
        (
            Protocol::Responses,
            "Encrypted content is not supported with this model.",
            "/include",
            None,
        ),
        (
            Protocol::Responses,
            "property 'prompt_cache_key' is unsupported",
            "/prompt_cache_key",
            None,
        ),
        (
            Protocol::Messages,
            "adaptive thinking is not supported on this model",
            "/thinking",
            Some(budget),
        ),
        (
            Protocol::Messages,
            "max_tokens: 20000 > 16000, which is the maximum",
            "/max_tokens",
            Some(json!(10_000)),
        ),
        (
            Protocol::Messages,
            "system.0.cache_control: Extra inputs are not permitted",
            "/system/0/cache_control",
            None,
        ),
        (
            Protocol::ChatCompletions,
            "Unknown parameter: 'stream_options'.",
            "/stream_options",
            None,
        ),
    ] {
        let mut chat = Chat::speaking(protocol).await;
        let request = chat.ask("Go").await;
        assert_ne!(request.body.pointer(place), then.as_ref(), "{words}");
        request.refuse(words);
        say_whole(chat.model.next().await, "Fine");
        assert_eq!(chat.wire.ended().await, "end_turn", "{words}");
        let request = chat.ask("More").await;
        assert_eq!(request.body.pointer(place), then.as_ref(), "{words}");
        assert!(chat.wire.meta("warning").is_empty());
    }
}

#[tokio::test]
async fn earlier_answers_get_the_reasoning_that_a_service_wants() {
    let signature = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
    for (words, place, then) in [
        (
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
            "/reasoning_content",
            Some(json!(" ")),
        ),
        (
            "thinking is enabled but reasoning_content is missing in assistant tool call message",
            "/reasoning_content",
            Some(json!(" ")),
        ),
        (
            "'messages.2' : property 'reasoning' is unsupported",
            "/reasoning",
            None,
        ),
        (
            "Function call is missing a thought_signature in functionCall parts.",
            "/tool_calls/0/extra_content",
            Some(signature),
        ),
    ] {
        let mut chat = Chat::new().await;
        let call = json!({"id": "x", "function": {"name": "list", "arguments": "{}"}});
        let answer = delta(json!({"reasoning": "Hm", "tool_calls": [call]}));
        chat.ask("Go").await.stream(&[answer, DONE.into()]);
        chat.model.next().await.refuse(words);
        let request = chat.model.next().await;
        assert_eq!(
            request.messages()[2].pointer(place),
            then.as_ref(),
            "{words}"
        );
    }
}

#[tokio::test]
async fn stale_thinking_is_dropped_and_a_budget_waits_for_the_next_turn() {
    let mut chat = Chat::speaking(Protocol::Messages).await;
    (chat.ask("Go").await).refuse("adaptive thinking is not supported on this model");
    reason_in_messages(chat.model.next().await);
    let request = chat.model.next().await;
    assert_eq!(request.body["thinking"]["type"], "enabled");
    request.refuse("messages.1.content.0: Invalid `signature` in `thinking` block");
    let request = chat.model.next().await;
    assert!(!request.body.to_string().contains("SEALED"));
    assert_eq!(request.body.get("thinking"), None);
    say_whole(request, "Fine");
    assert_eq!(chat.wire.ended().await, "end_turn");
    assert!(!chat.bot.records.lock().unwrap().concat().contains("SEALED"));
    assert_eq!(chat.ask("More").await.body["thinking"]["type"], "enabled");
}

#[tokio::test]
async fn a_call_that_the_service_cannot_parse_is_asked_for_again() {
    let mut chat = Chat::new().await;
    let error =
        json!({"error": {"code": "tool_use_failed", "message": "Failed to call a function."}});
    chat.ask("Go").await.respond(400, &[], error.to_string());
    assert_eq!(chat.model.next().await.last(), "Go");
}

#[tokio::test]
async fn a_message_after_a_denial_does_not_follow_the_result_directly() {
    let mut chat = Chat::new().await;
    chat.wire.ask_first();
    (chat.ask("Go").await).call("shell", json!({"command": "true"}));
    let approval = chat.wire.next_request().await;
    chat.wire.choose(&approval, "reject_once");
    assert_eq!(chat.wire.ended().await, "cancelled");
    let request = chat.ask("Otherwise").await;
    let roles = Vec::from_iter(request.messages().iter().map(|it| &it["role"]));
    assert_eq!(
        roles,
        ["system", "user", "assistant", "tool", "assistant", "user"]
    );
}

#[tokio::test]
async fn a_refused_tool_is_found_and_the_others_stay() {
    let mut chat = with_mcp_tools(numbered_tools(6)).await;
    let is_bad = |request: &Request| request.tools().contains(&"mcp__s__t3");
    let (end, answered) = serve(&mut chat, "Go", is_bad).await;
    assert_eq!(end, "end_turn");
    assert_eq!(answered.to_string().matches("mcp__s__").count(), 5);
    assert_eq!(
        chat.wire.meta("warning"),
        [
            "The model goes on without mcp__s__t3, which its service refused. HTTP 400: Invalid request"
        ]
    );
    let request = chat.ask("More").await;
    assert!(!is_bad(&request));
    chat.change_model(|model| model.model = "another".into());
    request.call("list", json!({}));
    assert!(is_bad(&chat.model.next().await));
}

#[tokio::test]
async fn too_many_tools_are_cut_to_what_is_taken() {
    let mut chat = with_mcp_tools(numbered_tools(200)).await;
    let (end, answered) = serve(&mut chat, "Go", |request| request.tools().len() > 128).await;
    assert_eq!(end, "end_turn");
    assert_eq!(answered["tools"].as_array().unwrap().len(), 128);
}

#[tokio::test]
async fn an_mcp_tool_is_offered_in_a_form_that_services_take() {
    let schema =
        json!({"properties": {"n": {"$ref": "#/$defs/N"}}, "$defs": {"N": {"type": "integer"}}});
    let name = format!("a.{}", "b".repeat(70));
    let mut chat = with_mcp_tools(json!([{"name": name, "inputSchema": schema}])).await;
    let request = chat.ask("Go").await;
    let offered = format!("mcp__s__a_{}", "b".repeat(50));
    assert_eq!(
        request.body["tools"].as_array().unwrap().last().unwrap()["function"],
        json!({
            "name": offered, "description": format!("s: {name}"),
            "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}},
        })
    );
    request.call(&offered, json!({"n": "3"}));
    chat.model.next().await;
    assert_eq!(
        chat.wire.updates("tool_call").await[0]["rawInput"],
        json!({"n": 3})
    );
}

#[tokio::test]
async fn a_refused_message_fails_its_own_turn_only() {
    let mut chat = Chat::new().await;
    let is_bad = |request: &Request| request.body.to_string().contains("Poison");
    assert_eq!(serve(&mut chat, "Hello", is_bad).await.0, "end_turn");
    assert_eq!(
        serve(&mut chat, "Poison", is_bad).await.0["reason"],
        "provider"
    );
    assert_eq!(chat.wire.meta("warning").len(), 1);
    chat.restart().await;
    let (end, answered) = serve(&mut chat, "Then this", is_bad).await;
    assert_eq!(end, "end_turn");
    assert_eq!(answered["messages"][1]["content"], "Hello");
}

#[tokio::test]
async fn a_refused_history_gives_way_to_its_summary() {
    let mut chat = Chat::new().await;
    chat.tool("list", json!({})).await;
    let request = chat.request().await;
    chat.answer(request, "Done").await;
    let has_result = |request: &Request| request.messages().iter().any(|it| it["role"] == "tool");
    let (end, answered) = serve(&mut chat, "More", has_result).await;
    assert_eq!(end, "end_turn");
    let messages = answered["messages"].as_array().unwrap();
    let last = messages.last().unwrap()["content"].as_str().unwrap();
    assert!(
        last.contains("replaced by this summary") && last.ends_with("More"),
        "{last}"
    );
}

#[tokio::test]
async fn a_refusal_of_every_request_costs_no_message_and_no_tool() {
    let mut chat = with_mcp_tools(numbered_tools(1)).await;
    let (end, _) = serve(&mut chat, "Go", |_| true).await;
    assert_eq!(end["detail"], "HTTP 400: Invalid request");
    let request = chat.ask("Go").await;
    assert_eq!(request.texts()[1..], ["Go"]);
    assert!(request.tools().contains(&"mcp__s__t0"));
}
