//! Random arguments for the tools that need no approval.

use berth_seeded::samples;
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::chat::Chat;

#[tokio::test]
async fn arguments_of_any_type_get_an_answer() {
    let value = prop_oneof![
        select(vec![
            json!(null),
            json!(true),
            json!(-1),
            json!(0),
            json!(0.5),
            json!(u32::MAX),
            json!(u64::MAX)
        ]),
        select(vec![
            json!([]),
            json!([{}]),
            json!({}),
            json!("3"),
            json!("[1]"),
            json!("a")
        ]),
        "[aя\\[{(*\\\\\0\n-]{0,3}".prop_map(Value::from),
    ];
    let key = "path|offset|limit|column|glob|pattern|context|ignore_case|id|wait_seconds|steps";
    let tool = select(vec![
        "read",
        "read",
        "list",
        "search",
        "job",
        "update_steps",
    ]);
    let mut chat = Chat::new().await;
    chat.change_model(|model| model.context_size = 10_000_000);
    chat.bot.sh("seq 5 >a").await;
    for (tool, changes) in samples(40, (tool, vec((key, value), 1..6))) {
        let mut arguments = json!({"path": "a", "pattern": "1", "id": 1, "steps": []});
        changes
            .into_iter()
            .for_each(|(key, value)| arguments[key] = value);
        let told = chat.tool(tool, arguments.clone()).await;
        assert!(
            !told.is_empty() && !told.contains("container ended"),
            "{tool} {arguments}: {told}"
        );
    }
}

#[tokio::test]
async fn reading_on_as_told_gives_the_whole_file() {
    let mut chat = Chat::new().await;
    let line = (
        select(vec!["a", "я", "a🙂"]),
        prop_oneof![0..3usize, 400..1100usize],
    );
    for (lines, limit) in samples(4, (vec(line, 1..6), 1..4u32)) {
        let lines: Vec<_> = lines
            .iter()
            .map(|(piece, count)| piece.repeat(*count))
            .collect();
        chat.bot
            .sh(&format!("printf '%s\\n' '{}' >a", lines.join("' '")))
            .await;
        let (mut read, mut next) = (vec![String::new(); lines.len()], Some((1, 1)));
        while let Some((offset, column)) = next.take() {
            // A new session each time, since the context is too small to hold the results.
            chat.reopen(chat.bot.config(false)).await;
            chat.change_model(|model| model.context_size = 4_000);
            let request = chat.ask("Go").await;
            chat.change_model(|model| model.context_size = 100_000);
            request.call(
                "read",
                json!({"path": "a", "offset": offset, "column": column, "limit": limit}),
            );
            for line in chat.model.next().await.last().lines() {
                match line.split_once('\t') {
                    Some((number, text)) => read[number.parse::<usize>().unwrap() - 1] += text,
                    None => {
                        let mut numbers = line
                            .split(['=', ',', '.'])
                            .filter_map(|word| word.parse::<u64>().ok());
                        next = Some((numbers.next().expect(line), numbers.next().unwrap_or(1)));
                    }
                }
            }
        }
        assert_eq!(read, lines);
    }
}
