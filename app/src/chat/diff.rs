//! What a tool call would do or did: its command, its diffs or its arguments.

use berth_model::{DiffLine, FileDiff, LineKind, ToolCall};
use leptos::prelude::*;

use super::{file_link::file_link, text_node::TextNode};
use crate::{
    i18n::{t_string, use_i18n},
    review::line_counts,
    ui::Icon,
};

pub fn call_details(call: &ToolCall) -> AnyView {
    let code = |class, text: &String| {
        view! { <pre class=class><code>{TextNode(text.clone())}</code></pre> }.into_any()
    };
    let command = call.command.iter().map(|text| code("command", text));
    let has_diff = |path: &&String| call.diffs.iter().any(|diff| diff.path == **path);
    let paths = call.paths.iter().filter(|path| !has_diff(path));
    let paths = paths.map(|path| {
        view! { <pre class="path"><Icon name=Icon::File /><code>{path_link(path)}</code></pre> }
            .into_any()
    });
    let input = call.input.iter().map(|text| code("arguments", text));
    let diffs = call.diffs.iter().map(file_diff);
    let parts: Vec<_> = command.chain(paths).chain(diffs).chain(input).collect();
    parts.into_any()
}

fn path_link(path: &str) -> AnyView {
    file_link(path, TextNode(path.to_owned()).into_any())
}

fn file_diff(diff: &FileDiff) -> AnyView {
    let i18n = use_i18n();
    let hunks = diff.hunks.iter().map(|hunk| {
        view! { <div class="hunk">{hunk.lines.iter().map(diff_line).collect::<Vec<_>>()}</div> }
    });
    let lines = diff.omitted;
    let omitted = move || t_string!(i18n, chat.tool.lines_omitted, lines);
    view! {
        <div class="diff">
            <div class="diff-head">
                <span>{path_link(&diff.path)}</span>
                {line_counts(diff.added.into(), diff.removed.into())}
            </div>
            {hunks.collect::<Vec<_>>()}
            {(lines > 0).then(|| view! { <p class="clipped">{omitted}</p> })}
        </div>
    }
    .into_any()
}

fn diff_line(DiffLine(kind, text): &DiffLine) -> AnyView {
    let text = TextNode(text.trim_end_matches(['\n', '\r']).to_owned());
    match kind {
        LineKind::Same => view! { <div>{text}</div> }.into_any(),
        LineKind::Added => view! { <ins>{text}</ins> }.into_any(),
        LineKind::Removed => view! { <del>{text}</del> }.into_any(),
    }
}
