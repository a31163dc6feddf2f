//! An export, as a Markdown parser reads it.

use berth_model::*;
use berth_seeded::cases;
use proptest::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event as Read, Options, Parser, Tag, TagEnd};

use crate::command;

const PROSE: &str = "(```|````|~~~|\n|\n\n|\r\n|\r| |    |\t|- |1\\. |> |<!--|-->|<pre>|<div>|#|\\[a\\]: |\\*|a|я){0,14}";
const LINE: &str = "([!-~]|я|&amp;|<b>|\\[a\\]\\(b\\)| |\n){0,8}";

fn user(text: &str) -> Event {
    Event::Posted(Message {
        id: MessageId::random(),
        text: text.into(),
        attachments: Vec::new(),
        quote: None,
        author: None,
        max_wait_seconds: None,
        is_command: false,
    })
}

fn export(events: impl IntoIterator<Item = Event>) -> String {
    let mut feed = Feed::default();
    for (event, seq) in events.into_iter().zip(1..) {
        feed.apply(&Logged { seq, at: 0, event });
    }
    feed.to_markdown()
}

fn read(markdown: &str) -> Vec<Read<'_>> {
    Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH).collect()
}

/// `None` if there is anything but text.
fn only_text(events: &[Read]) -> Option<String> {
    let text = |event: &Read| match event {
        Read::Text(text) => Some(text.to_string()),
        _ => None,
    };
    events.iter().map(text).collect()
}

#[test]
fn an_answer_that_stops_inside_its_code_is_closed() {
    assert_eq!(
        export([Event::Text("See:\n```rust\nfn".into()), user("Why?")]),
        "## Agent\n\nSee:\n```rust\nfn\n```\n\n## User\n\nWhy?"
    );
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn a_command_is_its_own_block_whatever_comes_before(
        asked in PROSE,
        answered in PROSE,
        line in "(`|```|~~~|\n|#|a){0,8}",
    ) {
        let call = Event::ToolStarted(command("1", &line, ToolStatus::Done));
        let markdown = export([user(&asked), Event::Text(answered), call]);
        let events = read(&markdown);
        let opening = Read::Start(Tag::CodeBlock(CodeBlockKind::Fenced("sh".into())));
        let code = events.rsplit(|event| *event == opening).next().unwrap();
        let code = code.strip_suffix(&[Read::End(TagEnd::CodeBlock)]).and_then(only_text);
        prop_assert_eq!(code, Some(format!("{line}\n")), "{}", markdown);
    }

    #[test]
    fn a_title_stays_text(title in LINE) {
        let call = ToolCall { title: title.clone(), status: ToolStatus::Done, ..ToolCall::default() };
        let markdown = export([Event::ToolStarted(call)]);
        let shown = match &read(&markdown)[3..] {
            [_, Read::Start(Tag::Strong), inside @ .., _, _] => only_text(inside),
            _ => None,
        };
        let title = title.replace('\n', " ");
        let expected = if title.trim().is_empty() { "Tool call" } else { title.trim() };
        prop_assert_eq!(shown.as_deref(), Some(expected), "{}", markdown);
    }
}
