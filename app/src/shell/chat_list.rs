use berth_model::{ChatKind, ChatStatus, ChatSummary};
use leptos::prelude::*;
use leptos_router::hooks::use_location;

use super::use_frame;
use crate::{
    ui::{Button, Icon, Menu, MenuItem, rows},
    wording::tr,
};

/// The sidebar's links carry its filter along.
pub fn filtered(path: &str, kind: Option<ChatKind>) -> String {
    match kind {
        Some(kind) => format!("{path}?kind={}", kind.as_str()),
        None => path.to_owned(),
    }
}

#[component]
pub fn ChatList(
    #[prop(into)] chats: Signal<Vec<ChatSummary>>,
    kind: Memo<Option<ChatKind>>,
    has_more: Signal<bool>,
    #[prop(into)] show_more: Callback<()>,
) -> impl IntoView {
    let (frame, path) = (use_frame(), use_location().pathname);
    let choice = move |option| {
        let select = move || frame.go(filtered(&path.get_untracked(), option));
        view! {
            <MenuItem checked=Signal::derive(move || kind.get() == option) on_select=select>
                {kind_name(option)}
            </MenuItem>
        }
    };
    let trigger = move || view! { {move || kind_name(kind.get())} <Icon name="list-filter" /> };
    let nothing = move || match kind.get() {
        Some(_) => tr!(shell.no_chats_of_kind),
        None => tr!(shell.no_chats),
    };
    view! {
        <Menu label=tr!(shell.filter_chats) trigger class="kind-filter" button_class="nav-link">
            {[None].into_iter().chain(ChatKind::ALL.map(Some)).map(choice).collect_view()}
        </Menu>
        <div class="chat-links">
            <ul aria-label=tr!(shell.chats)>{rows(chats, |chat| chat.id, move |chat| link(chat, kind))}</ul>
            <Show when=move || chats.read().is_empty()>
                <p class="help">{nothing}</p>
            </Show>
            <Show when=move || has_more.get()>
                <Button class="nav-link" icon="chevron-down" label=tr!(shell.show_more) on_press=show_more />
            </Show>
        </div>
    }
    .into_any()
}

fn kind_name(kind: Option<ChatKind>) -> Signal<String> {
    match kind {
        None => tr!(shell.kind.all),
        Some(ChatKind::AcpAgent) => tr!(shell.kind.acp_agent),
        Some(ChatKind::Chat) => tr!(shell.kind.chat),
        Some(ChatKind::Discuss) => tr!(shell.kind.discuss),
    }
}

fn link(chat: Signal<ChatSummary>, kind: Memo<Option<ChatKind>>) -> AnyView {
    let path = use_location().pathname;
    let own = StoredValue::new(format!("/chats/{}", chat.read_untracked().id));
    let status = Memo::new(move |_| chat.read().status);
    let title = move || chat.read().title.clone();
    view! {
        <li>
            <a
                class="nav-link"
                href=move || filtered(&own.get_value(), kind.get())
                title=title
                aria-current=move || (path.get() == own.get_value()).then_some("page")
            >
                <span class="truncate">{title}</span>
                {move || mark(status.get())}
            </a>
        </li>
    }
    .into_any()
}

/// Each state has a shape of its own, and a name.
fn mark(status: ChatStatus) -> Option<AnyView> {
    let (icon, class, name) = match status {
        ChatStatus::Idle => return None,
        ChatStatus::Working => ("loader-circle", "spin", tr!(shell.status.working)),
        ChatStatus::NeedsYou => ("circle-dot", "needs-you", tr!(shell.status.needs_you)),
        ChatStatus::Done => ("check", "done", tr!(shell.status.done)),
        ChatStatus::Failed => ("triangle-alert", "failed", tr!(shell.status.failed)),
    };
    let mark = view! { <span class="chat-mark" role="img" aria-label=name title=name><Icon name=icon class /></span> };
    Some(mark.into_any())
}
