//! Why a turn stopped, and what else Berth has to say in the feed.

use berth_model::{EntryKind, Notice, Stop, StopReason};
use leptos::prelude::*;

use crate::{
    BotTab, Route, SettingsTab,
    chat::{
        composer::{button, link},
        context::use_chat_context,
        store::FeedStore,
        text_node::TextNode,
    },
    i18n::use_i18n,
    paths::at,
    review,
    settings::moment::dated,
    ui::{Icon, Note, Tone, maybe},
    wording::{notice_text, stop_text, tr},
};

pub fn outcome(store: FeedStore, index: usize) -> AnyView {
    let i18n = use_i18n();
    let words = match store.peek(index, |entry| entry.kind.clone()) {
        EntryKind::Stop(stop) | EntryKind::Notice(Notice::AgentFailed(stop)) => {
            let ending = stopped(stop, store, index);
            return (ending, store.turn_at(index).map(review::turn_footer)).into_any();
        }
        EntryKind::Notice(Notice::Rewound { files, is_undo }) => {
            return review::rewind_notice(store.peek(index, |entry| entry.key), files, is_undo);
        }
        EntryKind::Notice(Notice::Warning { detail }) => {
            return warning(TextNode(detail).into_any());
        }
        EntryKind::Notice(Notice::OutOfMemory) => {
            let limits = at(Route::Bot(use_chat_context().bot, BotTab::Workspace));
            let words = view! { {tr!(chat.notice.out_of_memory)}" "<a href=limits>{tr!(chat.next.limits)}</a> };
            return warning(words.into_any());
        }
        EntryKind::Notice(notice @ (Notice::PrivateHost { .. } | Notice::NotUtf8 { .. })) => {
            let network = at(Route::Bot(use_chat_context().bot, BotTab::Network));
            let is_host = matches!(notice, Notice::PrivateHost { .. });
            let way_out =
                is_host.then(|| view! { " "<a href=network>{tr!(bot.network.title)}</a> });
            return warning((move || notice_text(i18n.get_locale(), &notice), way_out).into_any());
        }
        EntryKind::Notice(notice @ Notice::McpSignInNeeded { .. }) => {
            let servers = at(Route::Bot(use_chat_context().bot, BotTab::Mcp));
            let way_out = view! { " "<a href=servers>{tr!(mcp.title)}</a> };
            return warning((move || notice_text(i18n.get_locale(), &notice), way_out).into_any());
        }
        EntryKind::Notice(Notice::MayHaveRun { action }) => {
            let words = view! { {tr!(chat.notice.may_have_run)}" "<code>{TextNode(action)}</code> };
            return warning(words.into_any());
        }
        EntryKind::Notice(Notice::Compacted) => {
            return remark(Icon::Minimize2, tr!(chat.notice.compacted));
        }
        EntryKind::Notice(Notice::LimitReached { until }) => {
            // Until the turn goes on, the wait right below says the same.
            let state = use_chat_context().state;
            let is_past = Memo::new(move |_| !(store.is_last(index) && state.read().is_waiting()));
            let words = dated(tr!(chat.notice.limit_reached), until.into());
            return maybe(move || is_past.get().then(|| remark(Icon::Clock, words)));
        }
        EntryKind::Notice(notice @ Notice::OlderAgent { .. }) => {
            return warning((move || notice_text(i18n.get_locale(), &notice)).into_any());
        }
        EntryKind::Notice(
            notice @ (Notice::WentBack { .. }
            | Notice::Cleared
            | Notice::Switched { .. }
            | Notice::Forked { .. }),
        ) => {
            return view! { <p class="turning-point"><span>{move || notice_text(i18n.get_locale(), &notice)}</span></p> }.into_any();
        }
        EntryKind::Notice(notice) => {
            Signal::derive(move || notice_text(i18n.get_locale(), &notice))
        }
        _ => return ().into_any(),
    };
    remark(Icon::Info, words)
}

fn remark(icon: Icon, words: Signal<String>) -> AnyView {
    view! { <p class="remark"><Icon name=icon /><span>{words}</span></p> }.into_any()
}

fn warning(words: AnyView) -> AnyView {
    view! { <Note tone=Tone::Warning><p><span class="visually-hidden">{tr!(chat.feed.warning)}" "</span>{words}</p></Note> }
        .into_any()
}

fn stopped(
    Stop {
        reason,
        detail,
        resets_at,
    }: Stop,
    store: FeedStore,
    index: usize,
) -> AnyView {
    let i18n = use_i18n();
    let words = Signal::derive(move || stop_text(i18n.get_locale(), reason));
    if reason == StopReason::Completed {
        return view! { <div class="turn-end" /> }.into_any();
    }
    if !reason.is_warning() {
        return remark(Icon::CircleStop, words);
    }
    let is_last = Memo::new(move |_| store.is_last(index));
    let detail = (!detail.is_empty())
        .then(|| view! { <pre class="note-detail"><code>{TextNode(detail)}</code></pre> });
    view! {
        <div class="note warning" role=move || if is_last.get() { "alert" } else { "note" }>
            <Icon name=Icon::TriangleAlert />
            <div>
                <p><span class="visually-hidden">{tr!(chat.feed.warning)}" "</span>{words}</p>
                {resets_at.map(|at| view! { <p>{dated(tr!(chat.wait.resets), at.into())}</p> })}
                {detail}
                {maybe(move || is_last.get().then(|| next_steps(reason, store.unanswered_before(index))))}
            </div>
        </div>
    }
    .into_any()
}

fn next_steps(reason: StopReason, has_returned: Option<bool>) -> AnyView {
    use StopReason::*;

    let context = use_chat_context();
    // The agent may hold an unanswered message already, so Retry points to it and does not repeat it.
    let (label, message) = match has_returned {
        Some(false) => (tr!(chat.next.retry), tr!(chat.next.retry_message)),
        _ => (tr!(chat.next.go_on), tr!(chat.next.go_on)),
    };
    let can_go_on = matches!(
        reason,
        TooManyCalls
            | CredentialRejected
            | RateLimit
            | Quota
            | Network
            | Overloaded
            | Budget
            | Unpriced
            | Provider
            | OutputLimit
            | Crashed
            | Garbled
            | Interrupted
            | Storage
    );
    let is_offered = Memo::new(move |_| {
        // A message that returned to the queue has its own Send now, which replaces Continue.
        let is_replaced = has_returned == Some(true) && !context.state.read().queue.is_empty();
        let is_ready = context.agent.get().is_some_and(|agent| agent.is_ready());
        can_go_on && is_ready && !is_replaced && context.draft.outbox.read().is_empty()
    });
    let go_on = move || {
        let say = move || context.tell_agent(message.get_untracked());
        is_offered.get().then(|| button(label, say))
    };
    let limits = |tab| link(tr!(chat.next.limits), Route::Bot(context.bot, tab));
    let open = |label: Signal<String>, menu: RwSignal<bool>| button(label, move || menu.set(true));
    let remedy = match reason {
        CredentialRejected | NeedsSetup | SwitchedOff | Network | Quota | Garbled
        | Unresponsive | NotStarted => {
            link(tr!(chat.next.agent_settings), context.agent_settings())
        }
        Looping | TooManyCalls => limits(BotTab::Interaction),
        DiskFull => link(
            tr!(chat.next.free_space),
            Route::Bot(context.bot, BotTab::Workspace),
        ),
        OutOfMemory => limits(BotTab::Workspace),
        ModelUnavailable | Provider | Overloaded => open(tr!(chat.next.model), context.menus.model),
        Budget => open(tr!(chat.next.budget), context.menus.usage),
        Unpriced => (
            open(tr!(chat.next.change_budget), context.menus.usage),
            link(tr!(chat.next.price), Route::Settings(SettingsTab::Usage)),
        )
            .into_any(),
        AccessUnavailable => open(tr!(chat.next.access), context.menus.access),
        // The composer offers the levels for as long as the choice is missing.
        EffortUnavailable
        | Completed
        | ByUser
        | Denied
        | RateLimit
        | OutputLimit
        | Refusal
        | Crashed
        | AttachmentUndeliverable
        | Interrupted
        | Storage => ().into_any(),
    };
    view! { <div class="actions">{go_on}{remedy}</div> }.into_any()
}
