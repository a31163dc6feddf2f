//! Random answers in random dialects, cut at random places.

use std::convert::Infallible;

use axum::body::Body;
use berth_agent::test_model;
use berth_seeded::samples;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::{
    chat::Chat,
    model::{DONE, KEY, Request, Service, delta, event, finish},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Dialect {
    Standard,
    Interleaved,
    OneIndex,
    NoIndex,
    OneId,
    RepeatedName,
    RepeatedNameAndId,
    ShiftingIndex,
}

use Dialect::*;

/// Each of the `sizes` in turn is the length of a piece.
fn cut<T: Clone>(mut rest: &[T], sizes: &[usize]) -> Vec<Vec<T>> {
    let next = |size: &usize| {
        rest.split_off(..rest.len().min(*size))
            .filter(|piece| !piece.is_empty())
    };
    sizes
        .iter()
        .cycle()
        .map_while(next)
        .map(<[T]>::to_vec)
        .collect()
}

fn pieces(text: &str, sizes: &[usize]) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    cut(&letters, sizes)
        .into_iter()
        .map(String::from_iter)
        .collect()
}

fn sizes(longest: usize) -> impl Strategy<Value = Vec<usize>> {
    vec(1..=longest, 1..5)
}

/// Each chunk of HTTP reaches the agent by itself.
fn stream_in(request: Request, chunks: Vec<Vec<u8>>) {
    let chunks = futures::stream::iter(chunks.into_iter().map(Ok::<_, Infallible>));
    request.respond(200, &[], Body::from_stream(chunks));
}

fn call_events(dialect: Dialect, calls: &[Vec<String>]) -> Vec<String> {
    let mut events = Vec::new();
    for (call, pieces) in calls.iter().enumerate() {
        for (place, arguments) in pieces.iter().enumerate() {
            let index = match dialect {
                OneIndex => Some(0),
                NoIndex => None,
                ShiftingIndex if place > 0 => Some(100 + call),
                _ => Some(call),
            };
            let id = format!("id{}", if dialect == OneId { 0 } else { call });
            let id = (place == 0 || dialect == RepeatedNameAndId).then_some(id);
            let named = place == 0 || matches!(dialect, RepeatedName | RepeatedNameAndId);
            let function = json!({"name": named.then_some("unknown"), "arguments": arguments});
            let piece = json!({"index": index, "id": id, "function": function});
            events.push((place, delta(json!({"tool_calls": [piece]}))));
        }
    }
    if dialect == Interleaved {
        events.sort_by_key(|(place, _)| *place);
    }
    events.into_iter().map(|(_, event)| event).collect()
}

/// The arguments of the calls that the model is answered for.
async fn calls_of(chat: &mut Chat, events: Vec<String>) -> Vec<String> {
    chat.reopen(chat.bot.config(false)).await;
    let events = events.into_iter().chain([DONE.into()]);
    stream_in(
        chat.ask("Go").await,
        events.map(String::into_bytes).collect(),
    );
    let request = chat.model.next().await;
    let calls = request.messages()[2]["tool_calls"]
        .as_array()
        .unwrap()
        .iter();
    calls
        .map(|call| call["function"]["arguments"].as_str().unwrap().into())
        .collect()
}

fn json_noise() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        (0..2u8).prop_map(Value::from),
        "(<think>|</think>|\\{|\\}|я|read| ){0,2}".prop_map(Value::from),
    ];
    let key = "content|text|thinking|reasoning|reasoning_details|type|index|id|summary|tool_calls|\
        function|name|arguments|extra_content|prompt_tokens|cost|message|detail|code|metadata|raw";
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((key, inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

#[tokio::test]
async fn text_and_thought_do_not_depend_on_how_they_are_cut() {
    let prose = || "(a|я|🙂| |\n|<|</think|<think|>|data: |\"){0,12}";
    let framing = (
        select(vec!["\n", "\r\n", "\r"]),
        "\u{feff}?(: wait\n\n|stray\n|x: y\n)?",
    );
    let mut chat = Chat::new().await;
    for case in samples(
        20,
        (
            prop::option::of(prose()),
            prose(),
            sizes(9),
            sizes(60),
            framing,
        ),
    ) {
        let (thought, text, tokens, bytes, (line_end, opening)) = &case;
        let (thought, text) = (
            thought.as_ref().map(|thought| thought.replace("k>", "k ")),
            format!("A{text}"),
        );
        let tagged = thought
            .as_ref()
            .map(|thought| format!("\n<think>{thought}</think>\n\n"));
        let events = pieces(&(tagged.unwrap_or_default() + &text), tokens);
        let events: String = events
            .iter()
            .map(|piece| delta(json!({"content": piece})))
            .collect();
        let body = format!("{opening}{events}{DONE}").replace('\n', line_end);

        chat.reopen(chat.bot.config(false)).await;
        stream_in(chat.ask("Go").await, cut(body.as_bytes(), bytes));
        assert_eq!(chat.wire.ended().await, "end_turn", "{case:?}");
        assert_eq!(
            chat.wire.text("agent_thought_chunk").await,
            thought.unwrap_or_default(),
            "{case:?}"
        );
        assert_eq!(
            chat.wire.text("agent_message_chunk").await,
            text,
            "{case:?}"
        );
    }
}

#[tokio::test]
async fn calls_do_not_depend_on_the_dialect_or_how_they_are_cut() {
    let dialects = vec![
        Standard,
        Interleaved,
        OneIndex,
        NoIndex,
        OneId,
        RepeatedName,
        RepeatedNameAndId,
        ShiftingIndex,
    ];
    let arguments = ("[{}\\[\"\\\\я ]{0,6}", "[ \n]?")
        .prop_map(|(text, end)| format!("{}{end}", json!({"a": {"b": [{}, text]}})));
    let mut chat = Chat::new().await;
    for (dialect, calls, sizes) in samples(40, (select(dialects), vec(arguments, 1..4), sizes(6))) {
        let pieces: Vec<_> = calls.iter().map(|call| pieces(call, &sizes)).collect();
        assert_eq!(
            calls_of(&mut chat, call_events(dialect, &pieces)).await,
            calls,
            "{dialect:?} {pieces:?}"
        );
    }
}

#[tokio::test]
async fn a_bad_byte_costs_one_letter() {
    let mut chat = Chat::new().await;
    let mut body = format!("{}{DONE}", delta(json!({"content": "a#b"}))).into_bytes();
    body.iter_mut()
        .filter(|byte| **byte == b'#')
        .for_each(|byte| *byte = 0xff);
    stream_in(chat.ask("Go").await, vec![body]);
    assert_eq!(chat.wire.ended().await, "end_turn");
    assert_eq!(chat.wire.text("agent_message_chunk").await, "a\u{fffd}b");
}

/// Reading the arguments anew for each piece would outlast the test's patience.
#[tokio::test]
async fn a_large_call_with_its_name_in_every_piece_is_read_once() {
    let mut chat = Chat::new().await;
    chat.change_model(|model| model.context_size = 10_000_000);
    let mut pieces = vec!["\\n".repeat(100) + "}"; 10_000];
    pieces.insert(0, r#"{"a":""#.into());
    pieces.push(r#""}"#.into());
    let events = call_events(RepeatedNameAndId, std::slice::from_ref(&pieces));
    assert!(calls_of(&mut chat, events).await == [pieces.concat()]);
}

#[tokio::test]
async fn chunks_of_any_shape_end_the_turn_in_order() {
    let mut chat = Chat::new().await;
    for noise in samples(15, vec(json_noise(), 10)) {
        let chunk = |noise: &Value| {
            let fields = json!({"content": noise, "reasoning_details": [noise], "tool_calls": [noise, {"function": noise}]});
            [
                event(json!({"choices": noise, "usage": noise})),
                delta(noise.clone()),
                delta(fields),
            ]
        };
        let events: Vec<_> = noise
            .iter()
            .flat_map(chunk)
            .chain([finish("length"), DONE.into()])
            .collect();
        chat.reopen(chat.bot.config(false)).await;
        chat.ask("Go").await.stream(&events);
        assert_eq!(chat.wire.ended().await, "max_tokens", "{noise:?}");
    }
}

#[tokio::test]
async fn an_error_of_any_shape_is_short_and_keeps_the_key_out() {
    let mut service = Service::at("/v1/chat/completions").await;
    let model = service.model("one");
    for (status, noise, padding, shape) in
        samples(60, (400..600u16, json_noise(), 480..510usize, 0..4usize))
    {
        let words = format!("{}{KEY}", "я".repeat(padding));
        let bodies = [
            json!({"error": {"message": words, "code": noise}}),
            json!([{"error": [words, noise]}]),
            noise,
        ];
        let body = bodies.get(shape).map_or(words, Value::to_string);
        let answer = async { service.next().await.respond(status, &[], body) };
        let detail = tokio::join!(test_model(&model), answer)
            .0
            .unwrap_err()
            .detail;
        assert!(detail.starts_with(&format!("HTTP {status}")), "{detail}");
        assert!(
            detail.len() <= 1_000 && !detail.contains(&KEY[..3]),
            "{detail}"
        );
    }
}
