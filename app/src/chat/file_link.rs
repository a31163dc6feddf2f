//! A path that opens in Files.

use leptos::prelude::*;
use percent_encoding::percent_decode_str;

use super::context::ChatContext;
use crate::{review::open_path, wording::tr};

/// `content` stays as it is where there is no Files pane, or `path` is not one of the project's.
pub fn file_link(path: &str, content: AnyView) -> AnyView {
    let Some(path) = in_project(path) else {
        return content;
    };
    view! {
        <button type="button" class="file-link" title=tr!(chat.tool.open_file) on:click=move |_| open_path(&path)>
            {content}
        </button>
    }
    .into_any()
}

/// The path in a Markdown link, without the line that agents add as `:12` or `#L12`. It is empty
/// for an address of any other kind.
pub fn linked_file(target: &str) -> String {
    let target = target.strip_prefix("file://").unwrap_or(target);
    let mut path = target.split('#').next().unwrap_or_default();
    let is_line = |end: &str| end.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
    while let Some((file, _)) = path.rsplit_once(':').filter(|(_, end)| is_line(end)) {
        path = file;
    }
    match path.contains(':') {
        true => String::new(),
        false => percent_decode_str(path).decode_utf8_lossy().into_owned(),
    }
}

fn in_project(path: &str) -> Option<String> {
    let context = use_context::<ChatContext>()?;
    let project = || Some(context.project.get_untracked()?.directory());
    let folder = context.worktree.get_value().or_else(project)?;
    let path = path.strip_prefix(&format!("{folder}/")).unwrap_or(path);
    let path = path.trim_start_matches("./");
    let is_outside = path.starts_with('/') || path.split('/').any(|part| part == "..");
    (!is_outside && !path.is_empty()).then(|| path.to_owned())
}
