//! Responses and Messages, changes between protocols, caching and usage.

use berth_agent::test_model;
use berth_model::{Protocol, StopReason, Tokens};
use berth_provider::Used;
use serde_json::{Value, json};

use crate::{
    chat::Chat,
    model::{DONE, KEY, Request, Service, delta, event},
};

fn reasoning_items() -> [Value; 3] {
    let remark = json!([{"type": "output_text", "text": "Looking."}]);
    [
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "SEALED"}),
        json!({"type": "message", "role": "assistant", "phase": "commentary", "content": remark}),
        json!({"type": "function_call", "call_id": "call_1", "name": "list", "arguments": "{}"}),
    ]
}

fn reason_in_responses(request: Request) {
    let mut events = vec![
        json!({"type": "response.reasoning_summary_text.delta", "delta": "Hm"}),
        json!({"type": "response.output_text.delta", "delta": "Looking."}),
    ];
    for (index, mut item) in reasoning_items().into_iter().enumerate() {
        item["status"] = Value::Null;
        let kind = "response.output_item.done";
        events.push(json!({"type": kind, "output_index": index, "item": item}));
    }
    events.push(json!({"type": "response.completed", "response": {"output": []}}));
    request.events(&events);
}

fn thinking_blocks() -> Value {
    json!([
        {"type": "thinking", "thinking": "Hm", "signature": "SEALED"},
        {"type": "text", "text": "Looking."},
        {"type": "redacted_thinking", "data": "SEALED TOO"},
        {"type": "tool_use", "id": "toolu_1", "name": "list", "input": {"path": "."}},
        {"type": "tool_use", "id": "toolu_2", "name": "list", "input": {}},
    ])
}

pub fn reason_in_messages(request: Request) {
    let start = |index: u32, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let piece = |index: u32, field: &str, text: &str| json!({"type": "content_block_delta", "index": index, "delta": {field: text}});
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "list", "input": {}});
    request.events(&[
        start(
            0,
            json!({"type": "thinking", "thinking": "", "signature": ""}),
        ),
        piece(0, "thinking", "H"),
        piece(0, "thinking", "m"),
        piece(0, "signature", "SEALED"),
        start(1, json!({"type": "text", "text": ""})),
        piece(1, "text", "Looking."),
        start(
            2,
            json!({"type": "redacted_thinking", "data": "SEALED TOO"}),
        ),
        start(3, json!({"type": "text", "text": ""})),
        start(4, call("toolu_1")),
        piece(4, "partial_json", r#"{"path""#),
        piece(4, "partial_json", r#":"."}"#),
        start(5, call("toolu_2")),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
    ]);
}

/// As a server that ignores `stream` answers, in the request's protocol.
pub fn say_whole(request: Request, text: &str) {
    let body = match request.path.as_str() {
        "/v1/responses" => {
            let message = json!({"type": "message", "content": [{"text": text}]});
            json!({"status": "completed", "output": [message]})
        }
        "/v1/messages" => json!({"type": "message", "content": [{"type": "text", "text": text}]}),
        _ => json!({"choices": [{"message": {"content": text}}]}),
    };
    let json = [("content-type", "application/json")];
    request.respond(200, &json, body.to_string());
}

fn marks(request: &Request) -> usize {
    request.body.to_string().matches("cache_control").count()
}

#[tokio::test]
async fn responses_gets_its_reasoning_back_even_after_a_restart() {
    let mut chat = Chat::speaking(Protocol::Responses).await;
    let request = chat.ask("Go").await;
    let mut settings = request.body.clone();
    let tools = settings.as_object_mut().unwrap().remove("tools").unwrap();
    assert_eq!(
        (&tools[0]["name"], &tools[0]["strict"]),
        (&json!("read"), &json!(false))
    );
    settings["instructions"] = "".into();
    let user = json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Go"}]});
    assert_eq!(
        settings,
        json!({
            "model": "vendor/one", "stream": true, "store": false, "instructions": "",
            "include": ["reasoning.encrypted_content"], "reasoning": {"effort": "high", "summary": "auto"},
            "prompt_cache_key": chat.wire.session, "input": [user],
        })
    );
    reason_in_responses(request);
    let request = chat.model.next().await;
    let input = request.body["input"].as_array().unwrap().clone();
    assert_eq!(input[1..4], reasoning_items());
    assert_eq!(input[4]["call_id"], "call_1");
    say_whole(request, " Done.");
    assert_eq!(chat.wire.ended().await, "end_turn");
    assert_eq!(chat.wire.text("agent_thought_chunk").await, "Hm");
    assert_eq!(
        chat.wire.text("agent_message_chunk").await,
        "Looking. Done."
    );

    chat.restart().await;
    let request = chat.ask("More").await;
    assert_eq!(request.body["input"].as_array().unwrap()[..5], input);
    assert_eq!(
        request.body["prompt_cache_key"],
        settings["prompt_cache_key"]
    );
}

#[tokio::test]
async fn reasoning_that_is_only_an_id_does_not_go_back() {
    let mut chat = Chat::speaking(Protocol::Responses).await;
    let [_, _, call] = reasoning_items();
    let output = json!([{"type": "reasoning", "id": "rs_1", "summary": []}, call]);
    let completed = json!({"type": "response.completed", "response": {"output": output}});
    chat.ask("Go").await.events(&[completed]);
    assert_eq!(chat.model.next().await.body["input"][1], call);
}

#[tokio::test]
async fn messages_gets_its_thinking_back_in_order_and_marks_the_cache() {
    let mut chat = Chat::speaking(Protocol::Messages).await;
    chat.wire
        .prompt(json!([{"type": "image", "mimeType": "image/png", "data": "AAAA"}]));
    let request = chat.model.next().await;
    assert_eq!(request.headers["x-api-key"], KEY);
    assert_eq!(request.headers["anthropic-version"], "2023-06-01");
    let body = &request.body;
    assert_eq!(
        body["thinking"],
        json!({"type": "adaptive", "display": "summarized"})
    );
    assert_eq!(body["output_config"], json!({"effort": "high"}));
    assert_eq!(body["tools"][0]["input_schema"]["type"], "object");
    assert_eq!(
        request.messages()[0]["content"],
        json!([
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
            {"type": "text", "text": "(no text)", "cache_control": {"type": "ephemeral"}},
        ])
    );
    reason_in_messages(request);

    let request = chat.model.next().await;
    let [_, answer, results] = request.messages() else {
        panic!("{}", request.body);
    };
    assert_eq!(answer["content"], thinking_blocks());
    let results = &results["content"];
    assert_eq!(
        [&results[0]["tool_use_id"], &results[1]["tool_use_id"]],
        ["toolu_1", "toolu_2"]
    );
    assert_eq!(results[1]["cache_control"]["type"], "ephemeral");
    reason_in_messages(request);
    let request = chat.model.next().await;
    assert_eq!(
        request.body["system"][0]["cache_control"]["type"],
        "ephemeral"
    );
    assert_eq!(marks(&request), 3, "Anthropic takes at most four");
    assert_eq!(chat.wire.text("agent_thought_chunk").await, "HmHm");
}

#[tokio::test]
async fn blocks_that_share_an_index_are_told_apart() {
    let mut chat = Chat::speaking(Protocol::Messages).await;
    let call = |path: &str| {
        let block = json!({"type": "tool_use", "id": path, "name": "list", "input": {}});
        let input = json!({"partial_json": json!({"path": path}).to_string()});
        [
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": input}),
        ]
    };
    let stop = [json!({"type": "message_stop"})];
    (chat.ask("Go").await).events(&[&call("a")[..], &call("b"), &stop].concat());
    let request = chat.model.next().await;
    let calls = &request.messages()[1]["content"];
    assert_eq!(
        [&calls[0]["input"]["path"], &calls[1]["input"]["path"]],
        ["a", "b"]
    );
}

#[tokio::test]
async fn a_model_that_needs_responses_points_to_the_test() {
    let mut chat = Chat::speaking(Protocol::ChatCompletions).await;
    let words = "Function tools with reasoning_effort are not supported. Use /v1/responses.";
    chat.ask("Go").await.refuse(words);
    chat.model.next().await.refuse(words);
    assert_eq!(
        chat.wire.ended().await["detail"],
        format!(
            "HTTP 400: {words} Test the model in Settings → Models to find its protocol, and save."
        )
    );
}

#[tokio::test]
async fn claude_is_marked_for_caching_in_chat_completions_too() {
    let mut chat = Chat::new().await;
    let request = chat.ask("Go").await;
    assert_eq!(
        (marks(&request), request.body.get("prompt_cache_key")),
        (0, None)
    );
    chat.change_model(|model| model.model = "anthropic/claude-sonnet".into());
    request.call("list", json!({}));
    let request = chat.model.next().await;
    assert_eq!(marks(&request), 3);
    assert_eq!(
        request.messages()[3]["content"][0]["cache_control"]["type"],
        "ephemeral"
    );
    chat.answer(request, "Done").await;
    assert_eq!(
        marks(&chat.ask("/compact").await),
        0,
        "nothing reads it again"
    );
}

#[tokio::test]
async fn another_protocol_gets_the_calls_without_the_reasoning() {
    let mut chat = Chat::speaking(Protocol::Responses).await;
    let request = chat.ask("Go").await;
    chat.change_model(|model| model.protocol = Protocol::Messages);
    reason_in_responses(request);

    let request = chat.model.next().await;
    assert_eq!(
        request.messages()[1]["content"],
        json!([{"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "c00001000", "name": "list", "input": {}}])
    );
    assert_eq!(
        request.messages()[2]["content"][0]["tool_use_id"],
        "c00001000"
    );
    chat.change_model(|model| model.protocol = Protocol::ChatCompletions);
    reason_in_messages(request);

    let request = chat.model.next().await;
    assert!(!request.body.to_string().contains("SEALED"));
    let ids = request.messages().iter();
    let ids = Vec::from_iter(ids.filter_map(|it| it["tool_call_id"].as_str()));
    assert_eq!(ids, ["c00001000", "c00003000", "c00003001"]);
    chat.change_model(|model| model.protocol = Protocol::Responses);
    request.call("list", json!({}));

    let body = chat.model.next().await.body;
    assert_eq!(body["input"][1], reasoning_items()[0]);
    assert_eq!(body.to_string().matches("SEALED").count(), 1);
}

#[tokio::test]
async fn a_history_from_before_there_were_protocols_goes_on() {
    let mut chat = Chat::new().await;
    *chat.bot.records.lock().unwrap() = vec![
        r#"{"v":1,"role":"user","text":"Go"}"#.into(),
        r#"{"v":1,"role":"assistant","text":"","calls":[{"id":"x","name":"list","arguments":"{}"}],"reasoning":{"reasoning_content":"Hm"},"model":"vendor/one"}"#.into(),
        r#"{"v":1,"role":"tool","call":"x","text":"a"}"#.into(),
    ];
    chat.restart().await;
    let request = chat.ask("More").await;
    assert_eq!(
        request.texts()[1..],
        ["Go", "", "a", "(I have the results.)", "More"]
    );
    assert_eq!(request.messages()[2]["reasoning_content"], "Hm");
    assert_eq!(request.messages()[3]["tool_call_id"], "x");
}

#[tokio::test]
async fn each_protocol_ends_a_turn_for_the_same_reasons() {
    let stopped = |reason: &str| json!({"type": "message_delta", "delta": {"stop_reason": reason}});
    let incomplete = |reason: &str| json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}}});
    let error = |kind: &str| json!({"type": "error", "error": {"type": kind, "message": "No"}});
    let failed = |code: &str| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No"}}});
    let stop = |reason: &str| json!({"reason": reason, "detail": "No"});
    for (protocol, event, end) in [
        (
            Protocol::Messages,
            stopped("max_tokens"),
            json!("max_tokens"),
        ),
        (Protocol::Messages, stopped("refusal"), json!("refusal")),
        (Protocol::Messages, error("billing_error"), stop("quota")),
        (
            Protocol::Messages,
            error("overloaded_error"),
            json!("end_turn"),
        ),
        (
            Protocol::Responses,
            incomplete("max_output_tokens"),
            json!("max_tokens"),
        ),
        (
            Protocol::Responses,
            incomplete("content_filter"),
            json!("refusal"),
        ),
        (
            Protocol::Responses,
            failed("insufficient_quota"),
            stop("quota"),
        ),
        (
            Protocol::Responses,
            failed("server_error"),
            json!("end_turn"),
        ),
    ] {
        let mut chat = Chat::speaking(protocol).await;
        chat.ask("Go").await.events(std::slice::from_ref(&event));
        if end == "end_turn" {
            say_whole(chat.model.next().await, "At the second attempt.");
        }
        assert_eq!(chat.wire.ended().await, end, "{event}");
    }
}

#[tokio::test]
async fn usage_is_reported_for_answers_summaries_failures_and_cancels() {
    let mut chat = Chat::speaking(Protocol::Messages).await;
    let begin = |input: u64| {
        let usage = json!({"input_tokens": input, "cache_read_input_tokens": 5000});
        json!({"type": "message_start", "message": {"usage": usage}})
    };
    let text = json!({"type": "content_block_delta", "index": 0, "delta": {"text": "Hi"}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}});
    for (input, prompt) in [(1, "Go"), (2, "/compact")] {
        (chat.ask(prompt).await).events(&[begin(input), text.clone(), end.clone()]);
        assert_eq!(chat.wire.ended().await, "end_turn");
    }
    assert_eq!(chat.wire.updates("usage_update").await[0]["used"], 5005);
    let error = json!({"type": "error", "error": {"type": "billing_error"}});
    chat.ask("Go").await.events(&[begin(3), error]);
    assert_eq!(chat.wire.ended().await["reason"], "quota");
    let stream = chat.ask("Go").await.open();
    let thought = json!({"type": "content_block_delta", "delta": {"thinking": "Hm"}});
    stream.send(event(begin(4)) + &event(thought)).unwrap();
    chat.wire.until_shown("Hm").await;
    chat.wire.cancel();
    assert_eq!(chat.wire.ended().await, "cancelled");

    let used = [(1, 7), (2, 7), (3, 0), (4, 0)].map(|(input, output)| Used {
        model: "vendor/one".into(),
        tokens: Tokens {
            input,
            cache_read: 5000,
            cache_write: 0,
            output,
        },
        cost: None,
    });
    assert_eq!(*chat.bot.spent.lock().unwrap(), used);
}

#[tokio::test]
async fn a_subagent_reports_its_usage() {
    let mut chat = Chat::new().await;
    let task = json!({"description": "Look", "prompt": "Look"});
    chat.ask("Go").await.call("subagent", task);
    let usage = event(json!({"usage": {"prompt_tokens": 30, "completion_tokens": 4}}));
    (chat.model.next().await).stream(&[delta(json!({"content": "Seen"})), usage, DONE.into()]);
    assert_eq!(chat.model.next().await.last(), "Seen");
    let spent = chat.bot.spent.lock().unwrap();
    assert_eq!(
        Vec::from_iter(spent.iter().map(|it| it.tokens.total())),
        [34]
    );
}

#[tokio::test]
async fn a_test_finds_the_protocol_that_takes_tools_with_reasoning() {
    let mut service = Service::start().await;
    let mut model = service.model("one");
    model.efforts = vec!["none".into(), "low".into()];
    let (found, ()) = tokio::join!(test_model(&model), async {
        let request = service.next().await;
        assert_eq!(request.body["reasoning_effort"], "low");
        request.refuse("Function tools with reasoning_effort are not supported");
        say_whole(service.next().await, "ready");
    });
    assert_eq!(found, Ok(Protocol::Responses));

    let mut service = Service::at("/v1/messages").await;
    let model = service.model("one");
    let answer = async { say_whole(service.next().await, "ready") };
    assert_eq!(
        tokio::join!(test_model(&model), answer).0,
        Ok(Protocol::Messages)
    );
    let answer = async { service.next().await.respond(401, &[], "Bad key") };
    assert_eq!(
        tokio::join!(test_model(&model), answer).0,
        Err(StopReason::CredentialRejected.because("HTTP 401: Bad key"))
    );
}

#[test]
fn an_address_suggests_a_protocol() {
    for (address, protocol) in [
        (" API.openai.com ", Protocol::Responses),
        (
            "https://mine.openai.azure.com/openai/v1",
            Protocol::Responses,
        ),
        ("https://models.example/v1/responses", Protocol::Responses),
        ("https://api.anthropic.com/v1/", Protocol::Messages),
        ("https://models.example/anthropic", Protocol::Messages),
        (
            "https://models.example/v1/openai",
            Protocol::ChatCompletions,
        ),
        ("", Protocol::ChatCompletions),
    ] {
        assert_eq!(Protocol::usual_at(address), protocol, "{address}");
    }
}
