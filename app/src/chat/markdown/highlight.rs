//! Code blocks. One that is finished gets a copy button, and its colours from the server.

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
pub const MAX_CODE_BYTES: usize = 64 * 1024;

/// What the next so many bytes are.
#[derive(Clone, Serialize, Deserialize)]
pub struct Span(pub Token, pub usize);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(prefix = "token-", serialize_all = "snake_case")]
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

/// A page full of code must leave connections free for Send and Stop.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// A run of code, with its CSS class unless it is plain.
pub type Piece = (Option<&'static str>, String);

/// All of `code`, as one plain piece until the server has answered.
pub fn coloured(language: String, code: String) -> RwSignal<Vec<Piece>> {
    let pieces = RwSignal::new(cut(&code, Vec::new()));
    if language.is_empty() || !(1..=MAX_CODE_BYTES).contains(&code.len()) {
        return pieces;
    }
    effect(move || {
        let language = language.clone();
        let code = code.clone();
        spawn_local_scoped_with_cancellation(async move {
            let _turn = ONE_AT_A_TIME.lock().await;
            if let Ok(spans) = highlight(language, code.clone()).await {
                pieces.try_set(cut(&code, spans));
            }
        });
    });
    pieces
}

fn cut(mut rest: &str, spans: Vec<Span>) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for Span(token, bytes) in spans {
        let Some((text, after)) = rest.split_at_checked(bytes) else {
            break;
        };
        let class = (token != Token::Plain).then(|| token.into());
        pieces.push((class, text.to_owned()));
        rest = after;
    }
    pieces.push((None, rest.to_owned()));
    pieces
}

pub fn code_block(language: String, code: String, finished: bool) -> AnyView {
    let paint = |(class, text): Piece| match class {
        Some(class) => view! { <span class=class>{TextNode(text)}</span> }.into_any(),
        None => TextNode(text).into_any(),
    };
    let (copy, content) = match finished {
        true => {
            let copy = view! { <CopyButton text=code.clone() label=tr!(chat.feed.copy_code) /> };
            let pieces = coloured(language.clone(), code);
            let painted = move || pieces.get().into_iter().map(paint).collect_view();
            (Some(copy), painted.into_any())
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
