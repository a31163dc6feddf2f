//! Random frames: any escapes, any order, any shape.

use berth_acp::{CLAUDE_CODE, CODEX, CUSTOM, Report};
use berth_model::{Event, StopReason, Subject};
use berth_seeded::samples;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::scripted::*;

#[tokio::test]
async fn text_reads_as_utf_16_does_however_it_is_escaped_and_cut() {
    let units = vec(select(vec![0xD83D, 0xDE00, 0x5C, 0x75, 0x44F, 0x22]), 0..10);
    let mut chat = Chat::open(&CUSTOM, json!({})).await;
    for (units, size) in samples(200, (units, 1..80usize)) {
        let escape = |unit: &u16| match unit {
            0x5C => "\\\\".to_owned(),
            0x75 => "ud83d".to_owned(),
            unit => format!("\\u{unit:04x}"),
        };
        let params = json!({"sessionId": "main", "update": say(None, "<#>")});
        let frame = json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
        let frame =
            format!("{frame}\r\n").replace('#', &String::from_iter(units.iter().map(escape)));
        let mut ending = end_turn();
        ending["id"] = chat.begin_turn().await;
        for piece in frame.as_bytes().chunks(size) {
            chat.script.write(piece).await;
            tokio::task::yield_now().await;
        }
        chat.script.send(ending).await;
        let expected = String::from_utf16_lossy(&units).replace('u', "ud83d");
        assert_eq!(
            answer_in(&chat.reports.until_turn_ends().await.0),
            format!("<{expected}>")
        );
    }
}

/// Updates may pass the SDK by, but never a request or an answer that is still inside it.
#[tokio::test(flavor = "multi_thread")]
async fn updates_requests_and_answers_keep_their_order() {
    for steps in samples(100, vec((0..4u8, 0..4usize), 1..30)) {
        let mut chat = Chat::open(&CUSTOM, json!({})).await;
        let mut ending = end_turn();
        ending["id"] = chat.begin_turn().await;
        let playing = async {
            for (place, (kind, pause)) in steps.iter().enumerate() {
                let words = format!("{place};");
                if *kind == 0 {
                    let params =
                        json!({"sessionId": "main", "message": words, "requestedSchema": {}});
                    chat.script
                        .send(
                            json!({"id": place, "method": "elicitation/create", "params": params}),
                        )
                        .await;
                } else {
                    chat.script.update(say(None, &words)).await;
                }
                for _ in 0..pause * 20 {
                    tokio::task::yield_now().await;
                }
            }
            chat.script.send(ending).await;
            chat.script.update(say(None, "late;")).await;
        };
        let hearing = async {
            let mut heard = String::new();
            while !heard.contains("late") {
                match chat.reports.next().await {
                    Report::Event(Event::Text(text)) => heard += text.trim(),
                    Report::Request {
                        subject: Subject::Questions { message, .. },
                        ..
                    } => heard += &message,
                    Report::TurnEnded(_) => heard += "end;",
                    _ => {}
                }
            }
            heard
        };
        let expected = String::from_iter((0..steps.len()).map(|place| format!("{place};")));
        assert_eq!(tokio::join!(hearing, playing).0, expected + "end;late;");
    }
}

fn json_noise() -> impl Strategy<Value = Value> {
    let words = vec![
        "",
        "a",
        "```",
        "```\nя\n```",
        "\u{1b}[3",
        "../я",
        "/workspace/app/",
        "\"",
        "diff",
        "content",
        "text",
        "edit",
        "execute",
        "completed",
    ];
    let keys = vec![
        "type",
        "text",
        "content",
        "path",
        "oldText",
        "newText",
        "command",
        "output",
        "exit_code",
        "claudeCode",
        "codex",
        "berth",
        "toolName",
        "parentToolUseId",
        "terminal_output_delta",
        "terminal_exit",
        "data",
    ];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i64>().prop_map(Value::from),
        select(words).prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 30, 6, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            vec((select(keys.clone()), inner), 0..8).prop_map(Value::from_iter),
        ]
    })
}

#[tokio::test]
async fn calls_of_any_shape_leave_the_turn_whole() {
    let fields = select(vec![
        "title",
        "kind",
        "status",
        "content",
        "locations",
        "rawInput",
        "rawOutput",
        "_meta",
    ]);
    let update = (
        any::<bool>(),
        select(vec!["a", "b"]),
        vec((fields, json_noise()), 0..3),
    );
    for (profile, updates) in samples(90, (0..3usize, vec(update, 1..8))) {
        let mut chat = Chat::open([&CLAUDE_CODE, &CODEX, &CUSTOM][profile], json!({})).await;
        let updates = updates.into_iter().map(|(is_new, id, fields)| {
            let fields = Value::from_iter([("title", json!("Run"))].into_iter().chain(fields));
            if is_new {
                call(id, fields)
            } else {
                patch(id, fields)
            }
        });
        let (events, stop) = chat
            .turn_ending(updates.chain([say(None, "Done.")]).collect(), end_turn())
            .await;
        assert_eq!(
            (stop.reason, answer_in(&events)),
            (StopReason::Completed, "Done.".into())
        );
        for (_, output) in rows_in(&events) {
            assert!(!output.contains('\u{1b}'), "{output:?}");
        }
    }
}
