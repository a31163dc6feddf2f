//! How compatible servers differ in what they stream.

use serde_json::{Value, json};

use crate::{
    chat::Chat,
    model::{DONE, delta, event, finish},
};

fn piece(index: Option<u32>, id: Option<&str>, name: Option<&str>, arguments: Value) -> String {
    let function = json!({"name": name, "arguments": arguments});
    delta(json!({"tool_calls": [{"index": index, "id": id, "function": function}]}))
}

#[tokio::test]
async fn two_calls_are_told_apart_however_they_are_streamed() {
    let (read, x, y) = (Some("read"), Some("x"), Some("y"));
    let whole = |path| json!(json!({"path": path}).to_string());
    let (open, rest) = (
        || json!(r#"{"path":"#),
        |path| json!(format!("\"{path}\"}}")),
    );
    let (zero, one) = (Some(0), Some(1));
    let dialects = [
        (
            "interleaved",
            vec![
                piece(zero, x, read, open()),
                piece(one, y, read, open()),
                piece(zero, None, None, rest("a")),
                piece(one, None, None, rest("b")),
            ],
        ),
        (
            "index always 0",
            vec![
                piece(zero, x, read, whole("a")),
                piece(zero, y, read, whole("b")),
            ],
        ),
        (
            "no index, empty id",
            vec![
                piece(None, Some(""), read, whole("a")),
                piece(None, Some(""), read, whole("b")),
            ],
        ),
        (
            "no index, in pieces",
            vec![
                piece(None, x, read, open()),
                piece(None, None, None, rest("a")),
                piece(None, y, read, open()),
                piece(None, None, None, rest("b")),
            ],
        ),
        (
            "one id for all",
            vec![
                piece(zero, x, read, whole("a")),
                piece(one, x, read, whole("b")),
            ],
        ),
        (
            "id and name repeated",
            vec![
                piece(zero, x, read, open()),
                piece(zero, x, read, rest("a")),
                piece(zero, x, read, json!("")),
                piece(one, y, read, whole("b")),
            ],
        ),
        (
            "a new id in each piece",
            vec![
                piece(zero, x, read, open()),
                piece(zero, y, Some(""), rest("a")),
                piece(one, None, read, whole("b")),
            ],
        ),
        (
            "index changes",
            vec![
                piece(Some(4), x, read, open()),
                piece(zero, None, None, rest("a")),
                piece(Some(4), y, read, open()),
                piece(one, None, None, rest("b")),
            ],
        ),
        (
            "objects",
            vec![
                piece(zero, x, read, json!({"path": "a"})),
                piece(one, y, read, json!({"path": "b"})),
            ],
        ),
        (
            "placeholder, encoded twice",
            vec![
                piece(zero, x, read, json!("{}")),
                piece(zero, None, None, whole("a")),
                piece(one, y, read, json!(whole("b").to_string())),
            ],
        ),
    ];
    let mut chat = Chat::new().await;
    chat.bot.sh("echo A >a; echo B >b").await;
    for (name, mut events) in dialects {
        events.push(finish("stop"));
        chat.ask(name).await.stream(&events);
        let request = chat.model.next().await;
        let (results, messages) = (request.texts(), request.messages());
        assert_eq!(
            results[results.len() - 3..],
            ["", "1\tA\n", "1\tB\n"],
            "{name}"
        );
        let calls = &messages[messages.len() - 3]["tool_calls"];
        assert!(
            calls[0]["id"] != calls[1]["id"] && calls[0]["id"] != "",
            "{name}"
        );
        chat.answer(request, "Done").await;
    }
}

#[tokio::test]
async fn a_stream_may_end_in_many_ways() {
    let hi = delta(json!({"role": "assistant", "content": "Hi", "tool_calls": null}));
    let whole = json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]});
    let streams = [
        [hi.as_str(), &finish("stop")].concat(),
        [&hi, DONE].concat(),
        [&hi, finish("eos").trim_end()].concat(),
        [
            "\u{FEFF}: OPENROUTER PROCESSING\n\n",
            &event(json!({"choices": []})),
            &hi,
            DONE,
        ]
        .concat(),
        [&hi, DONE]
            .concat()
            .replace('\n', "\r\n")
            .replace("data: ", "data:"),
        [
            &delta(json!({"content": [{"type": "text", "text": "Hi"}]})),
            DONE,
        ]
        .concat(),
    ];
    let mut chat = Chat::new().await;
    for stream in &streams {
        chat.ask("Hello").await.stream(std::slice::from_ref(stream));
        assert_eq!(chat.wire.ended().await, "end_turn", "{stream}");
    }
    chat.ask("Hello").await.respond(
        200,
        &[("content-type", "application/json")],
        whole.to_string(),
    );
    assert_eq!(chat.wire.ended().await, "end_turn");
    let left_open = chat.ask("Hello").await.open();
    left_open.send(hi + &finish("stop")).unwrap();
    assert_eq!(chat.wire.ended().await, "end_turn");
    assert_eq!(chat.wire.text("agent_message_chunk").await, "Hi".repeat(8));
}

#[tokio::test]
async fn thoughts_are_live_in_every_form() {
    let mut chat = Chat::new().await;
    let stream = chat.ask("Think").await.open();
    for (fields, shown) in [
        (json!({"reasoning_content": "a", "content": null}), "a"),
        (json!({"reasoning": "b", "content": ""}), "b"),
        (json!({"reasoning": "c", "reasoning_content": "c"}), "c"),
    ] {
        stream.send(delta(fields)).unwrap();
        chat.wire.until_shown(shown).await;
    }
    for text in [
        "\n<th", "ink>1 <", " 2</thi", "nk>\n", "\nA ", "<think>", " tag",
    ] {
        stream.send(delta(json!({"content": text}))).unwrap();
    }
    stream.send(DONE.into()).unwrap();
    assert_eq!(chat.wire.ended().await, "end_turn");
    assert_eq!(chat.wire.text("agent_thought_chunk").await, "abc1 < 2");
    assert_eq!(chat.wire.text("agent_message_chunk").await, "A <think> tag");
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_model_only() {
    let mut chat = Chat::new().await;
    let detail = |text, signature: Option<&str>| json!([{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]);
    let call = json!({
        "id": "x", "type": "function", "function": {"name": "list", "arguments": "{}"},
        "extra_content": {"google": {"thought_signature": "G"}},
    });
    chat.ask("Go").await.stream(&[
        delta(json!({"reasoning_content": "Le", "reasoning_details": detail("Le", None)})),
        delta(json!({"reasoning_content": "t", "reasoning_details": detail("t", Some("S"))})),
        delta(json!({"tool_calls": [call]})),
        DONE.into(),
    ]);
    let expected = json!({
        "role": "assistant", "content": "", "tool_calls": [call],
        "reasoning_content": "Let", "reasoning_details": detail("Let", Some("S")),
    });
    assert_eq!(chat.model.next().await.messages()[2], expected);
    chat.restart().await;
    let request = chat.ask("Continue.").await;
    assert_eq!(request.messages()[2], expected);
    chat.change_model(|model| model.model = "another".into());
    request.call("list", json!({}));
    let message = chat.model.next().await.messages()[2].to_string();
    assert!(!message.contains("reasoning") && !message.contains("signature"));
}

#[tokio::test]
async fn usage_comes_after_the_finish_reason() {
    let mut chat = Chat::new().await;
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 5000, "cost": 0.25}});
    for _ in 0..2 {
        let request = chat.ask("Go").await;
        assert_eq!(
            request.body["stream_options"],
            json!({"include_usage": true})
        );
        request.stream(&[
            delta(json!({"content": "Hi"})),
            finish("stop"),
            event(usage.clone()),
            DONE.into(),
        ]);
        chat.wire.ended().await;
    }
    let cost = json!({"amount": 0.5, "currency": "USD"});
    assert_eq!(
        chat.wire.updates("usage_update").await[1],
        json!({"sessionUpdate": "usage_update", "used": 5004, "size": 100_000, "cost": cost})
    );
}

#[tokio::test]
async fn bad_calls_go_back_to_the_model_and_are_shown() {
    let mut chat = Chat::new().await;
    chat.ask("Go").await.stream(&[
        piece(Some(0), None, Some("read"), json!(r#"{"path": "a"#)),
        piece(Some(1), None, Some("read"), json!("{}")),
        piece(Some(2), None, Some("teleport"), json!("")),
        DONE.into(),
    ]);
    let request = chat.model.next().await;
    assert_eq!(
        request.messages()[2]["tool_calls"][0]["function"]["arguments"],
        "{}"
    );
    let starts = [
        "The arguments are not a JSON object",
        "Bad arguments: missing field `path`",
        "There is no tool teleport",
    ];
    for (told, start) in request.texts()[3..].iter().zip(starts) {
        assert!(told.starts_with(&format!("Error: {start}")), "{told}");
    }
    assert_eq!(chat.wire.updates("tool_call").await.len(), 3);
    let updates = chat.wire.updates("tool_call_update").await;
    assert_eq!(
        updates
            .iter()
            .filter(|update| update["status"] == "failed")
            .count(),
        3
    );
}

#[tokio::test]
async fn each_family_marks_its_thoughts_in_its_own_way() {
    let mut chat = Chat::new().await;
    let texts = [
        "<thinking>1</thinking>A",
        "<thought>2</thought>B",
        "<|channel>thought3<channel|>C",
        "[THINK]4[/THINK]D",
        "◁think▷5◁/think▷E",
        "\n</think>\n\nF",
        "[G](link)",
    ];
    for text in texts {
        let letters = text.chars().map(|letter| delta(json!({"content": letter})));
        let events = Vec::from_iter(letters.chain([DONE.into()]));
        chat.ask("Go").await.stream(&events);
        assert_eq!(chat.wire.ended().await, "end_turn");
    }
    let details = json!([{"type": "reasoning.summary", "summary": "6"}]);
    let only_details = delta(json!({"reasoning_details": details, "content": "H"}));
    chat.ask("Go").await.stream(&[only_details, DONE.into()]);
    assert_eq!(chat.wire.ended().await, "end_turn");
    assert_eq!(chat.wire.text("agent_thought_chunk").await, "123456");
    assert_eq!(
        chat.wire.text("agent_message_chunk").await,
        "ABCDEF[G](link)H"
    );
}

#[tokio::test]
async fn markup_around_a_name_is_dropped_and_a_bad_name_is_not_sent_back() {
    let mut chat = Chat::new().await;
    chat.bot.sh("echo A >a").await;
    let path = json!({"path": "a"});
    chat.ask("Go").await.call_all(&[
        ("functions.read<|channel|>commentary", path.clone()),
        ("read the file!", path),
    ]);
    let request = chat.model.next().await;
    assert_eq!(request.texts()[3], "1\tA\n");
    let sent = &request.messages()[2]["tool_calls"][1];
    assert_eq!(sent["function"]["name"], "read_the_file_");
}
