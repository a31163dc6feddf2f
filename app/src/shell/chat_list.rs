use berth_model::{ChatKind, ChatStatus, ChatSummary};
use leptos::prelude::*;

use super::{use_route, use_shell};
use crate::{
    Route,
    paths::at,
    ui::{Button, Icon, Look, Menu, MenuItem, Show, dynamic, rows},
    wording::{labelled, tr},
};

/// Which chats the sidebar lists. It is the address's `kind`.
#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    All,
    Kind(ChatKind),
    Archived,
}

impl Filter {
    pub fn parse(text: Option<&str>) -> Self {
        match text {
            Some("archived") => Self::Archived,
            _ => text.and_then(ChatKind::parse).map_or(Self::All, Self::Kind),
        }
    }

    /// The sidebar's links carry its filter along.
    pub fn on(self, route: Route) -> String {
        match self {
            Self::All => route.to_string(),
            Self::Kind(kind) => route.with_query(&[("kind", kind.as_str())]),
            Self::Archived => route.with_query(&[("kind", "archived")]),
        }
    }
}

#[component]
pub fn ChatList(
    #[prop(into)] chats: Signal<Vec<ChatSummary>>,
    kind: Memo<Filter>,
    has_more: Signal<bool>,
    #[prop(into)] show_more: Callback<()>,
) -> impl IntoView {
    let shell = use_shell();
    let route = use_route();
    let choice = move |option: Filter| {
        let select = move || shell.go(option.on(route.get_untracked().unwrap_or(Route::Home)));
        view! {
            <MenuItem checked=Signal::derive(move || kind.get() == option) on_select=select>
                {kind_name(option)}
            </MenuItem>
        }
    };
    let shown = Signal::<String>::from(Memo::new(move |_| kind_name(kind.get()).get()));
    let trigger = move || view! { {shown} <Icon name=Icon::ListFilter /> };
    let nothing = move || match kind.get() {
        Filter::Kind(_) => tr!(shell.no_chats_of_kind),
        Filter::Archived => tr!(shell.no_archived),
        Filter::All => tr!(shell.no_chats),
    };
    view! {
        <Menu label=labelled(tr!(shell.filter_chats), shown) trigger class="kind-filter" button_class="nav-link">
            {[Filter::All].into_iter().chain(ChatKind::ALL.map(Filter::Kind)).map(choice).collect_view()}
            <hr />
            {choice(Filter::Archived)}
        </Menu>
        <div class="chat-links">
            <ul aria-label=tr!(shell.chats)>{rows(chats, |chat| chat.id, move |chat| link(chat, kind))}</ul>
            <Show when=move || chats.read().is_empty()>
                <p class="help">{nothing}</p>
            </Show>
            <Show when=has_more>
                <Button look=Look::Bare class="nav-link" icon=Icon::ChevronDown label=tr!(shell.show_more) on_press=show_more />
            </Show>
        </div>
    }
}

fn kind_name(kind: Filter) -> Signal<String> {
    match kind {
        Filter::All => tr!(shell.kind.all),
        Filter::Archived => tr!(shell.kind.archived),
        Filter::Kind(ChatKind::AcpAgent) => tr!(shell.kind.acp_agent),
        Filter::Kind(ChatKind::Chat) => tr!(shell.kind.chat),
        Filter::Kind(ChatKind::Discuss) => tr!(shell.kind.discuss),
    }
}

fn link(chat: Signal<ChatSummary>, kind: Memo<Filter>) -> impl IntoView {
    let route = use_route();
    let own = Route::Chat(chat.read_untracked().id);
    let status = Memo::new(move |_| chat.read().status);
    let is_discussion = chat.read_untracked().kind == ChatKind::Discuss;
    let title = move || chat.read().title.clone();
    view! {
        <li>
            <a
                class="nav-link"
                href=move || at(kind.get().on(own))
                title=title
                aria-current=move || (route.get() == Some(own)).then_some("page")
            >
                {is_discussion.then(|| view! { <Icon name=Icon::Users class="chat-kind" /> })}
                <span class="truncate">{title}</span>
                {dynamic(move || mark(status.get()))}
            </a>
        </li>
    }
}

/// Each state has a shape of its own, and a name.
fn mark(status: ChatStatus) -> Option<AnyView> {
    let (icon, class, name) = match status {
        ChatStatus::Idle => return None,
        ChatStatus::Working => (Icon::LoaderCircle, "spin", tr!(shell.status.working)),
        ChatStatus::Waiting => (Icon::Clock, "", tr!(shell.status.waiting)),
        ChatStatus::NeedsYou => (Icon::CircleDot, "needs-you", tr!(shell.status.needs_you)),
        ChatStatus::Done => (Icon::Check, "done", tr!(shell.status.done)),
        ChatStatus::Failed => (Icon::TriangleAlert, "failed", tr!(shell.status.failed)),
    };
    let mark = view! { <span class="chat-mark" role="img" aria-label=name title=name><Icon name=icon class /></span> };
    Some(mark.into_any())
}
