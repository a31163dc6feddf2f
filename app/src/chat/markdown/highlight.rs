//! Code blocks. One that is finished gets a copy button, and its colours from the server.

use std::rc::Rc;

use futures::lock::Mutex;
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use serde::{Deserialize, Serialize};

use crate::{
    api::{ApiError, wire::server_functions},
    chat::text_node::TextNode,
    ui::{CopyButton, effect},
    wording::tr,
};

/// A longer block stays plain.
const MAX_CODE_BYTES: usize = 64 * 1024;

/// What the next so many bytes are.
#[derive(Clone, Serialize, Deserialize)]
pub struct Span(pub Token, pub usize);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Token {
    Plain,
    Comment,
    String,
    Constant,
    Keyword,
    Name,
    Added,
    Removed,
}

server_functions! {
    "highlight" highlight(language: String, code: String) -> Vec<Span> {
        static WORKERS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);

        crate::api::caller().await?;
        if code.len() > MAX_CODE_BYTES {
            return Ok(Vec::new());
        }
        let worker = WORKERS.acquire().await;
        let spans = tokio::task::spawn_blocking(move || {
            let _worker = worker;
            crate::chat::markdown::grammar::spans(&language, &code)
        });
        // A grammar that panics leaves its block plain.
        Ok(spans.await.unwrap_or_default())
    }
}

thread_local! {
    /// A page full of code must leave connections free for Send and Stop.
    static ONE_AT_A_TIME: Rc<Mutex<()>> = Rc::default();
}

async fn spans_in_turn(language: String, code: String) -> Option<Vec<Span>> {
    let line = ONE_AT_A_TIME.with(Rc::clone);
    let _turn = line.lock().await;
    highlight(language, code).await.ok()
}

/// The pieces of a line, each with its CSS class unless it is plain.
pub type ColouredLine = Vec<(Option<&'static str>, String)>;

pub async fn highlight_lines(name: String, code: String) -> Option<Vec<ColouredLine>> {
    if code.len() > MAX_CODE_BYTES {
        return None;
    }
    let language = name.rsplit(['/', '.']).next()?.to_owned();
    let mut spans = spans_in_turn(language, code.clone()).await?;
    let coloured: usize = spans.iter().map(|Span(_, bytes)| bytes).sum();
    spans.push(Span(Token::Plain, code.len().checked_sub(coloured)?));

    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut rest = code.as_str();
    for Span(token, bytes) in spans {
        let (text, after) = rest.split_at_checked(bytes)?;
        rest = after;
        for (index, piece) in text.split('\n').enumerate() {
            if index > 0 {
                lines.push(std::mem::take(&mut line));
            }
            if !piece.is_empty() {
                line.push((token.class(), piece.to_owned()));
            }
        }
    }
    lines.push(line);
    Some(lines)
}

pub fn code_block(language: String, code: String, finished: bool) -> AnyView {
    let (copy, content) = match finished {
        true => {
            let copy = view! { <CopyButton text=code.clone() label=tr!(chat.feed.copy_code) /> };
            (Some(copy), coloured(language.clone(), code))
        }
        false => (None, TextNode(code).into_any()),
    };
    view! {
        <div class="code-block">
            <div class="code-head"><span class="truncate">{TextNode(language)}</span>{copy}</div>
            <pre><code>{content}</code></pre>
        </div>
    }
    .into_any()
}

fn coloured(language: String, code: String) -> AnyView {
    let spans = RwSignal::new(Vec::new());
    let wanted = !language.is_empty() && code.len() <= MAX_CODE_BYTES;
    let code = StoredValue::new(code);
    effect(move || {
        let language = language.clone();
        let code = code.get_value();
        if wanted {
            spawn_local_scoped_with_cancellation(async move {
                if let Some(found) = spans_in_turn(language, code).await {
                    spans.try_set(found);
                }
            });
        }
    });
    (move || paint(&code.read_value(), &spans.read())).into_any()
}

fn paint(mut rest: &str, spans: &[Span]) -> Vec<AnyView> {
    let mut painted = Vec::new();
    for Span(token, bytes) in spans {
        let Some((text, after)) = rest.split_at_checked(*bytes) else {
            break;
        };
        let text = TextNode(text.to_owned());
        painted.push(match token.class() {
            Some(class) => view! { <span class=class>{text}</span> }.into_any(),
            None => text.into_any(),
        });
        rest = after;
    }
    painted.push(TextNode(rest.to_owned()).into_any());
    painted
}

impl Token {
    fn class(self) -> Option<&'static str> {
        Some(match self {
            Self::Plain => return None,
            Self::Comment => "token-comment",
            Self::String => "token-string",
            Self::Constant => "token-constant",
            Self::Keyword => "token-keyword",
            Self::Name => "token-name",
            Self::Added => "token-added",
            Self::Removed => "token-removed",
        })
    }
}
