//! Tool calls: one line each, which opens to the diff or the output.

use berth_model::{ChatState, Entry, EntryKind, Subject, ToolCall, ToolKind, ToolStatus};
use leptos::prelude::*;

use super::{fold, rows};
use crate::{
    chat::{context::use_chat_context, diff::call_details, store::FeedStore, text_node::TextNode},
    i18n::{t_string, use_i18n},
    paths::at,
    review::line_counts,
    ui::{Icon, Show, Spinner, dynamic, maybe},
    wording::tr,
};

/// More than a line can show.
const SUBJECT_CHARS: usize = 300;
const NAMED_READS: usize = 12;

/// All that a call's line shows, so that its output can change without touching it.
#[derive(Clone, Default, PartialEq)]
struct Line {
    kind: ToolKind,
    subject: String,
    /// The subject is the agent's own title, which has a verb of its own.
    titled: bool,
    names_files: bool,
    added: u32,
    removed: u32,
    status: ToolStatus,
    exit_code: Option<i32>,
    awaits_approval: bool,
}

impl Line {
    fn of(call: &ToolCall) -> Self {
        let is_on_files = call.kind == ToolKind::Read || call.kind.changes_files();
        let names_files = is_on_files && !call.paths.is_empty();
        let (subject, titled) = match &call.command {
            _ if names_files => (call.paths.join(", "), false),
            Some(command) => (command.clone(), false),
            None => (call.title.clone(), call.kind != ToolKind::Subagent),
        };
        Self {
            kind: call.kind,
            names_files,
            titled: titled && !subject.is_empty(),
            subject: subject.chars().take(SUBJECT_CHARS).collect(),
            added: call.diffs.iter().map(|diff| diff.added).sum(),
            removed: call.diffs.iter().map(|diff| diff.removed).sum(),
            status: call.status,
            exit_code: call.exit_code.filter(|code| *code != 0),
            awaits_approval: false,
        }
    }
}

fn call_of(entry: &Entry) -> Option<&ToolCall> {
    match &entry.kind {
        EntryKind::Tool { call, .. } => Some(call),
        _ => None,
    }
}

pub fn subject(call: &ToolCall) -> String {
    Line::of(call).subject
}

pub fn call(store: FeedStore, index: usize) -> AnyView {
    let state = use_chat_context().state;
    let line_of = move |call: &ToolCall| Line {
        awaits_approval: call.status == ToolStatus::Running && is_requested(&state.read(), call),
        ..Line::of(call)
    };
    let line = Memo::new(move |_| store.with(index, |entry| call_of(entry).map(line_of)));
    let line = move || line.get().map(show_line);
    let body = Box::new(move || body(store, index));
    let nested = Memo::new(move |_| store.rows_under(index));
    let has_nested = Memo::new(move |_| !nested.read().is_empty());
    let group =
        move || view! { <div class="nested" role="group">{rows(store, nested.into())}</div> };
    let group = maybe(move || has_nested.get().then(group));
    (fold("tool", false.into(), maybe(line), body), group).into_any()
}

fn is_requested(state: &ChatState, call: &ToolCall) -> bool {
    let mut subjects = state.approvals.iter().map(|approval| &approval.subject);
    subjects.any(|subject| match subject {
        Subject::Action(action) => action.call.id == call.id,
        // A question does not name its call.
        Subject::Questions { .. } => call.kind == ToolKind::Other,
        Subject::Plan { .. }
        | Subject::Host { .. }
        | Subject::Push { .. }
        | Subject::Request(_) => false,
    })
}

fn show_line(line: Line) -> AnyView {
    let (icon, verb) = match line.kind {
        ToolKind::Read => (Icon::FileText, tr!(chat.tool.read)),
        ToolKind::Search => (Icon::Search, tr!(chat.tool.search)),
        ToolKind::Edit => (Icon::FilePen, tr!(chat.tool.edit)),
        ToolKind::Delete => (Icon::Trash2, tr!(chat.tool.delete)),
        ToolKind::Move => (Icon::FolderInput, tr!(chat.tool.rename)),
        ToolKind::Execute => (Icon::Terminal, tr!(chat.tool.run)),
        ToolKind::Fetch => (Icon::Globe, tr!(chat.tool.fetch)),
        ToolKind::Subagent => (Icon::Bot, tr!(chat.tool.subagent)),
        ToolKind::Other => (Icon::Wrench, tr!(chat.tool.other)),
    };
    let status = match line.awaits_approval {
        true => view! { <span class="tool-status waiting"><Icon name=Icon::Hand />{tr!(chat.status.waiting)}</span> }.into_any(),
        false => status(line.status, line.exit_code),
    };
    let is_code = !line.titled && line.kind != ToolKind::Subagent;
    // Where there is no room, a path loses the end of its folder rather than its file's name.
    let name_at = line.subject.rfind('/').filter(|_| line.names_files);
    let (start, name) = line.subject.split_at(name_at.unwrap_or(line.subject.len()));
    view! {
        <Icon name=icon />
        {(!line.titled).then(|| view! { <span class="verb">{verb}</span> })}
        <span class="subject" class:code=is_code>
            <span class="truncate">{TextNode(start.to_owned())}</span>
            {(!name.is_empty()).then(|| view! { <span class="truncate file-name">{TextNode(name.to_owned())}</span> }.into_any())}
        </span>
        {(line.added + line.removed > 0).then(|| line_counts(line.added.into(), line.removed.into()))}
        {status}
    }
    .into_any()
}

fn status(status: ToolStatus, exit_code: Option<i32>) -> AnyView {
    let i18n = use_i18n();
    let unseen = |words: Signal<String>| view! { <span class="visually-hidden">{words}</span> };
    let (icon, words) = match (status, exit_code) {
        (ToolStatus::Done, None) => return unseen(tr!(chat.status.done)).into_any(),
        (ToolStatus::Running, _) => {
            return (Spinner(), unseen(tr!(chat.status.running))).into_any();
        }
        (ToolStatus::Done | ToolStatus::Failed, Some(code)) => {
            let words = Signal::derive(move || t_string!(i18n, chat.status.exit_code, code));
            (Icon::CircleX, words)
        }
        (ToolStatus::Failed, None) => (Icon::CircleX, tr!(chat.status.failed)),
        (ToolStatus::Denied, _) => (Icon::Ban, tr!(chat.status.denied)),
        (ToolStatus::Cancelled, _) => (Icon::CircleStop, tr!(chat.status.cancelled)),
        (ToolStatus::Postponed, _) => (Icon::Clock, tr!(chat.status.postponed)),
    };
    let class = match status {
        ToolStatus::Done | ToolStatus::Failed => "tool-status failed",
        _ => "tool-status",
    };
    view! { <span class=class><Icon name=icon />{words}</span> }.into_any()
}

fn body(store: FeedStore, index: usize) -> AnyView {
    let chat = use_chat_context().chat;
    let call = Memo::new(move |_| store.with(index, |entry| call_of(entry).cloned()));
    let output = Memo::new(move |_| {
        store.with(index, |entry| match &entry.kind {
            EntryKind::Tool { output, .. } => output.trim_end().to_owned(),
            _ => String::new(),
        })
    });
    let whole_output = Memo::new(move |_| {
        store.with(index, |entry| match entry.kind {
            EntryKind::Tool { omitted: 1.., .. } => {
                Some(at(format!("/chats/{}/outputs/{}", chat?, entry.key)))
            }
            _ => None,
        })
    });
    let link = move |href| {
        view! {
            <p class="clipped">
                {tr!(chat.tool.clipped)}" "
                <a href=href target="_blank" rel="external">{tr!(chat.tool.whole_output)}</a>
            </p>
        }
    };
    view! {
        <div class="details">
            {maybe(move || call.read().as_ref().map(call_details))}
            {maybe(move || whole_output.get().map(link))}
            <Show
                when=move || !output.read().is_empty()
                fallback=|| view! { <p class="clipped no-output">{tr!(chat.tool.no_output)}</p> }
            >
                <div class="output" tabindex="0"><pre><code>{dynamic(move || TextNode(output.get()))}</code></pre></div>
            </Show>
        </div>
    }
    .into_any()
}

/// Reads and searches in a row. One alone shows as itself.
pub fn reads(store: FeedStore, first: usize) -> AnyView {
    let members = store.reads_from(first);
    let several = Memo::new(move |_| members.read().len() > 1);
    dynamic(move || match several.get() {
        true => untrack(|| folded_reads(store, members)),
        false => untrack(|| call(store, first)),
    })
}

fn folded_reads(store: FeedStore, members: Signal<Vec<usize>>) -> AnyView {
    let count = move |fits: &dyn Fn(&ToolCall) -> bool| {
        let fits = |index: &&usize| store.with(**index, |entry| call_of(entry).is_some_and(fits));
        members.read().iter().filter(fits).count()
    };
    let subjects = Memo::new(move |_| {
        let subject = |index: &usize| store.with(*index, |entry| call_of(entry).map(subject));
        let members = members.read();
        let first = members.iter().take(NAMED_READS).filter_map(subject);
        first.collect::<Vec<_>>().join(", ")
    });
    let searches = move || count(&|call| call.kind == ToolKind::Search) > 0;
    let verb = tr!(if searches() => chat.tool.explore, chat.tool.read);
    let worst = Memo::new(move |_| {
        use ToolStatus::{Cancelled, Denied, Done, Failed, Postponed, Running};

        let occurs = |status: &ToolStatus| count(&|call| call.status == *status) > 0;
        let worst_first = [Running, Failed, Denied, Cancelled, Postponed];
        worst_first.into_iter().find(occurs).unwrap_or(Done)
    });
    let line = view! {
        <Icon name=Icon::Files />
        <span class="verb">{verb}</span>
        <span class="count">{move || members.read().len()}</span>
        <span class="subject code truncate">{subjects}</span>
        {dynamic(move || status(worst.get(), None))}
    };
    let body = move || {
        let children = move |index| untrack(|| call(store, index));
        view! { <div class="nested"><For each=move || members.get() key=|index| *index children /></div> }
            .into_any()
    };
    fold("reads", false.into(), line.into_any(), Box::new(body))
}
