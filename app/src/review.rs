//! Reviewing, rewinding and shipping a chat's work, and a project's files. Their styles are in
//! `style/review*.css`.
//!
//! All of it loads after hydration, since git runs in a container and must never delay a page.

mod branch_menu;
mod change_tree;
mod changes;
mod code;
mod comments;
mod commit_draft;
mod diff;
mod files;
mod files_tab;
mod fork;
mod name_form;
mod pane;
mod problem;
mod rewind;
mod ship;
mod turn_footer;
mod unsaved;

use berth_model::{
    BotId, ChatId, ChatSummary, Seq, Topic,
    review::{FilePath, Place, RewindScope, TurnChanges},
};
pub use branch_menu::{PlannedWorktree, branch_menu};
pub use change_tree::line_counts;
use comments::Comments;
use files::Cursor;
pub use files_tab::files_tab;
pub use fork::{fork_button, fork_form};
use leptos::prelude::*;
pub use pane::{pane, pane_buttons, pane_content};
pub use problem::problem_detail;
pub use rewind::{redo_buttons, rewind_button, rewind_form, rewind_notice};
pub use turn_footer::turn_footer;
pub use unsaved::unsaved_work;

use crate::{api, live::Loaded, ui::effect};

/// What a chat page's pane shows. It is kept outside the pane, so that closing the pane loses nothing.
#[derive(Clone, Copy)]
struct Review {
    bot: BotId,
    chat: ChatId,
    place: Memo<Place>,
    working: Signal<bool>,
    send: Callback<String>,
    tab: RwSignal<Option<Tab>>,
    span: RwSignal<Span>,
    /// `None` follows the latest turn that changed something.
    turn: RwSignal<Option<Seq>>,
    /// The file whose diff is shown, if the span has it.
    file: RwSignal<Option<FilePath>>,
    split: RwSignal<bool>,
    /// The oldest turn in the feed. `turns` starts there.
    oldest: RwSignal<Option<Seq>>,
    turns: Loaded<Vec<TurnChanges>>,
    comments: Comments,
    commit: commit_draft::CommitDraft,
    cursor: Cursor,
    rewind: RwSignal<RewindScope>,
    rewind_open: RwSignal<bool>,
    /// Set if the conversation goes back too.
    redo: RwSignal<Option<rewind::Redo>>,
    fork_after: StoredValue<Seq>,
    fork_open: RwSignal<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Review,
    Files,
}

#[derive(Clone, Copy, PartialEq)]
enum Span {
    Turn,
    Chat,
    Uncommitted,
}

/// Call it once for each chat page, before [`pane`], [`pane_buttons`], [`turn_footer`],
/// [`rewind_button`] and [`rewind_notice`]. `send` sends one message to the agent.
pub fn provide_review(chat: Signal<ChatSummary>, working: Signal<bool>, send: Callback<String>) {
    let (bot, id) = chat.with_untracked(|chat| (chat.bot, chat.id));
    let oldest = RwSignal::new(None);
    let turns = Loaded::in_browser(move || {
        let oldest = oldest.get();
        async move {
            match oldest {
                Some(oldest) => api::turn_changes(id, oldest).await,
                None => std::future::pending().await,
            }
        }
    });
    provide_context(Review {
        bot,
        chat: id,
        place: Memo::new(move |_| chat.read().place()),
        working,
        send,
        tab: RwSignal::new(None),
        span: RwSignal::new(Span::Turn),
        turn: RwSignal::new(None),
        file: RwSignal::new(None),
        split: RwSignal::new(false),
        oldest,
        turns: turns.follow(Topic::Files(bot)),
        comments: Comments::of(id),
        commit: commit_draft::CommitDraft::of(id),
        cursor: Cursor::default(),
        rewind: RwSignal::new(RewindScope::From(0)),
        rewind_open: RwSignal::new(false),
        redo: RwSignal::new(None),
        fork_after: StoredValue::new(0),
        fork_open: RwSignal::new(false),
    });
}

/// Shows a project-relative path under Files. Outside a chat page it does nothing.
pub fn open_path(path: &str) {
    if let Some(review) = use_context::<Review>() {
        // What is no path in the project opens the project's folder.
        review.open_file(files::typed_path(path).unwrap_or_default());
    }
}

impl Review {
    fn open_file(self, path: FilePath) {
        self.cursor.reveal(path, false);
        self.tab.set(Some(Tab::Files));
    }

    fn open_turn(self, turn: Seq, file: Option<FilePath>) {
        let is_latest = untrack(|| self.latest_turn()) == Some(turn);
        self.turn.set((!is_latest).then_some(turn));
        self.file.set(file);
        self.span.set(Span::Turn);
        self.tab.set(Some(Tab::Review));
    }

    fn latest_turn(self) -> Option<Seq> {
        self.turns.with(|turns| Some(turns.last()?.turn))?
    }

    /// Extends `turns` back to an entry of the feed.
    fn load_back_to(self, turn: Seq) {
        effect(move || {
            if turn < self.oldest.get_untracked().unwrap_or(Seq::MAX) {
                self.oldest.set(Some(turn));
            }
        });
    }
}
