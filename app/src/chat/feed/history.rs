//! The turns before those that the page opened with. A search can land far back: its turns then
//! show above the newest ones, with a gap between them that closes a page at a time.

use berth_model::{ChatId, Excerpt, Feed, Seq};
use leptos::prelude::*;
use leptos_router::hooks::use_query_map;

use super::{found, rows, scroll::Scroll};
use crate::{
    Route, api,
    chat::{context::use_chat_context, store::FeedStore},
    shell::use_route,
    ui::{Button, Call, Look, Show, effect},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
struct History {
    chat: ChatId,
    scroll: Scroll,
    /// Where the turns begin that the page opened with.
    newest_from: Seq,
    older_before: RwSignal<Option<Seq>>,
    gap_from: RwSignal<Option<Seq>>,
    pages: RwSignal<Vec<FeedStore>>,
    arrange: Callback<Feed, FeedStore>,
    /// Replies to what was asked before the last jump are dropped.
    jumps: StoredValue<u32>,
}

pub fn history(chat: ChatId, older_before: Option<Seq>, scroll: Scroll) -> AnyView {
    let owner = Owner::new();
    let history = History {
        chat,
        scroll,
        newest_from: older_before.unwrap_or_default(),
        older_before: RwSignal::new(older_before),
        gap_from: RwSignal::default(),
        pages: RwSignal::default(),
        arrange: Callback::new(move |feed| owner.with(|| FeedStore::new(feed, false))),
        jumps: StoredValue::default(),
    };
    history.follow_address();

    let older = Call::default();
    let newer = Call::default();
    view! {
        <Show when=move || history.older_before.with(Option::is_some)>
            <div class="older">
                <Button look=Look::Ghost label=tr!(chat.feed.older) call=older on_press=move || history.load_older(older) />
                <ProblemNote problem=older.problem />
            </div>
        </Show>
        <For each=move || history.pages.get() key=|store| *store children=|store| rows(store, store.rows()) />
        <Show when=move || history.gap_from.with(Option::is_some)>
            <div class="older gap">
                <div class="actions">
                    <Button label=tr!(chat.feed.newer) call=newer on_press=move || history.load_newer(newer) />
                    <Button look=Look::Ghost label=tr!(chat.feed.skip_to_end) on_press=move || scroll.go_to_end() />
                </div>
                <ProblemNote problem=newer.problem />
            </div>
        </Show>
    }
    .into_any()
}

impl History {
    /// `?at=ENTRY&mark=TEXT` names a match.
    fn follow_address(self) {
        let context = use_chat_context();
        let route = use_route();
        let query = use_query_map();
        let target = Memo::new(move |_| {
            // The address changes before the page does.
            let query = (route.get() == Some(Route::Chat(self.chat))).then(|| query.get())?;
            let entry: Seq = query.get_str("at")?.parse().ok()?;
            Some((entry, query.get("mark").unwrap_or_default()))
        });
        effect(move || {
            let Some((entry, text)) = target.get() else {
                return found::unmark();
            };
            let mark =
                move || request_animation_frame(move || found::mark(entry, &text, self.scroll));
            if entry >= self.newest_from || found::message(entry).is_some() {
                return mark();
            }
            *self.jumps.write_value() += 1;
            let jump = self.jumps.get_value();
            context.request(async move {
                let excerpt = api::turns_from(self.chat, entry).await?;
                if self.is_still_at(jump) {
                    self.older_before.set(excerpt.feed.older_before);
                    self.pages.set(Vec::new());
                    self.append(excerpt);
                    mark();
                }
                Ok(())
            });
        });
    }

    fn is_still_at(self, jump: u32) -> bool {
        self.jumps.try_get_value() == Some(jump)
    }

    fn load_older(self, call: Call) {
        let (Some(end), jump) = (self.older_before.get_untracked(), self.jumps.get_value()) else {
            return;
        };
        call.run(async move {
            let feed = api::older_turns(self.chat, end).await?;
            if self.is_still_at(jump) && self.older_before.get_untracked() == Some(end) {
                self.scroll.keep_position();
                self.older_before.set(feed.older_before);
                let page = self.arrange.run(feed);
                self.pages.write().insert(0, page);
            }
            Ok(())
        });
    }

    fn load_newer(self, call: Call) {
        let (Some(start), jump) = (self.gap_from.get_untracked(), self.jumps.get_value()) else {
            return;
        };
        call.run(async move {
            let excerpt = api::turns_from(self.chat, start).await?;
            if self.is_still_at(jump) && self.gap_from.get_untracked() == Some(start) {
                self.append(excerpt);
            }
            Ok(())
        });
    }

    fn append(self, excerpt: Excerpt) {
        let mut feed = excerpt.feed;
        feed.entries.retain(|entry| entry.key < self.newest_from);
        self.scroll.hold();
        let gap_from = excerpt.newer_from.filter(|start| *start < self.newest_from);
        self.gap_from.set(gap_from);
        let page = self.arrange.run(feed);
        self.pages.write().push(page);
    }
}
