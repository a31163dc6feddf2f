//! `/` lists commands, and `@` finds the project's files, and in a discussion its people too.

use std::ops::Range;

use berth_model::Problem;
use futures::{FutureExt, future::OptionFuture};
use leptos::{ev, prelude::*};

use super::sources::{Suggestion, fitting_commands, list_commands, list_mentions, own_commands};
use crate::{
    chat::context::ChatContext,
    i18n::use_i18n,
    live::Loaded,
    ui::{Icon, dynamic, effect, maybe},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
pub struct Suggestions {
    context: ChatContext,
    word: RwSignal<Option<Word>>,
    /// `None` until the first reply.
    found: Memo<Option<Result<Vec<Suggestion>, Problem>>>,
    active: RwSignal<usize>,
    /// The list shown is that of an earlier query.
    is_stale: Memo<bool>,
    /// Enter was pressed on such a list, and is meant for the next.
    accepts_next: RwSignal<bool>,
}

/// The word at the caret, if it asks for suggestions.
#[derive(Clone, PartialEq)]
struct Word {
    is_command: bool,
    query: String,
    range: Range<usize>,
}

impl Word {
    /// `caret` counts UTF-16 units, as the browser does.
    fn at(text: &str, caret: usize) -> Option<Self> {
        let mut units = 0;
        let mut characters = text.char_indices();
        let after = characters.find(|(_, character)| {
            units += character.len_utf16();
            units > caret
        });
        let end = after.map_or(text.len(), |(end, _)| end);
        let word = text[..end].rsplit(char::is_whitespace).next()?;
        let start = end - word.len();
        let command = word
            .strip_prefix('/')
            .filter(|name| start == 0 && !name.contains('/'));
        Some(Self {
            is_command: command.is_some(),
            query: command.or(word.strip_prefix('@'))?.to_owned(),
            range: start..end,
        })
    }
}

impl Suggestions {
    pub const LIST_ID: &str = "suggestions";

    pub fn new(context: ChatContext) -> Self {
        let i18n = use_i18n();
        let word = RwSignal::new(None::<Word>);
        let wants_commands = Memo::new(move |_| word.get().is_some_and(|it| it.is_command));
        // Both hold `None` while they are not asked for.
        let commands = Loaded::in_browser(move || {
            let request = wants_commands.get().then(|| list_commands(context));
            OptionFuture::from(request).map(Option::transpose)
        });
        let mentions = Loaded::in_browser(move || {
            let word = word.get().filter(|word| !word.is_command);
            let request = word.map(|word| list_mentions(context, word.query));
            OptionFuture::from(request).map(Option::transpose)
        });
        let found = Memo::new(move |_| {
            let word = word.get()?;
            if !word.is_command {
                let problem = mentions.problem();
                return problem.map(Err).or_else(|| mentions.get()?.map(Ok));
            }
            // Berth's own need not wait for the agent to list its commands.
            let listed = commands.get().flatten();
            let all = [&own_commands(i18n), listed.as_deref().unwrap_or_default()].concat();
            let fitting = fitting_commands(all, &word.query);
            match (fitting.is_empty(), commands.problem()) {
                (true, Some(problem)) => Some(Err(problem)),
                (true, None) => listed.map(|_| Ok(fitting)),
                (false, _) => Some(Ok(fitting)),
            }
        });
        let active = RwSignal::new(0);
        effect(move || {
            word.track();
            commands.track_replies();
            active.set(0);
        });
        let suggestions = Self {
            context,
            word,
            found,
            active,
            is_stale: Memo::new(move |_| mentions.is_loading() && !wants_commands.get()),
            accepts_next: RwSignal::default(),
        };
        effect(move || {
            if suggestions.accepts_next.get() && !suggestions.is_stale.get() {
                suggestions.accepts_next.set(false);
                untrack(|| suggestions.accept(0));
            }
        });
        suggestions
    }

    pub fn is_open(self) -> bool {
        self.word.with(Option::is_some)
    }

    pub fn active_id(self) -> Option<String> {
        (!self.list().is_empty()).then(|| option_id(self.active.get()))
    }

    /// Call when the text or the caret has changed.
    pub fn look(self) {
        let word =
            self.context.field.get_untracked().and_then(|field| {
                Word::at(&field.value(), field.selection_start().ok()?? as usize)
            });
        if word != self.word.get_untracked() {
            self.word.set(word);
            self.accepts_next.set(false);
        }
    }

    pub fn close(self) {
        // A field that leaves the page loses its focus after its signals have gone.
        self.word
            .try_maybe_update(|word| (word.take().is_some(), ()));
    }

    /// Returns whether the key was meant for the list.
    pub fn press_key(self, event: &ev::KeyboardEvent) -> bool {
        let modified = event.ctrl_key() || event.alt_key() || event.meta_key() || event.shift_key();
        if modified || !self.is_open() {
            return false;
        }
        let count = self.list().len();
        let active = self.active.get();
        match (event.key().as_str(), count) {
            ("Escape", _) => self.close(),
            ("ArrowDown", 1..) => self.activate((active + 1) % count),
            ("ArrowUp", 1..) => self.activate((active + count - 1) % count),
            ("Enter" | "Tab", 1..) if self.is_stale.get() => self.accepts_next.set(true),
            ("Enter" | "Tab", 1..) => self.accept(active),
            ("ArrowLeft" | "ArrowRight" | "Home" | "End", _) => {
                self.close();
                return false;
            }
            _ => return false,
        }
        true
    }

    fn list(self) -> Vec<Suggestion> {
        self.found.get().and_then(Result::ok).unwrap_or_default()
    }

    fn activate(self, index: usize) {
        self.active.set(index);
        if let Some(option) = document().get_element_by_id(&option_id(index)) {
            let options = web_sys::ScrollIntoViewOptions::new();
            options.set_block(web_sys::ScrollLogicalPosition::Nearest);
            option.scroll_into_view_with_scroll_into_view_options(&options);
        }
    }

    fn accept(self, index: usize) {
        let found = self.list();
        let (Some(word), Some(chosen), Some(field)) =
            (self.word.get(), found.get(index), self.context.field.get())
        else {
            return;
        };
        let text = field.value();
        if let (Some(before), Some(after)) =
            (text.get(..word.range.start), text.get(word.range.end..))
        {
            let head = format!("{before}{} ", chosen.text);
            let caret = head.encode_utf16().count() as u32;
            let text = head + after.strip_prefix(' ').unwrap_or(after);
            field.set_value(&text);
            _ = field.set_selection_range(caret, caret);
            self.context.draft.text.set(text);
        }
        self.close();
    }

    pub fn view(self) -> AnyView {
        let is_command = Memo::new(move |_| self.word.get().map(|word| word.is_command));
        let panel = move |is_command: bool| {
            let (label, none) = match (is_command, self.context.is_discussion()) {
                (true, _) => (tr!(chat.suggest.commands), tr!(chat.suggest.no_commands)),
                (false, true) => (tr!(chat.suggest.mentions), tr!(chat.suggest.no_mentions)),
                (false, false) => (tr!(chat.suggest.files), tr!(chat.suggest.no_files)),
            };
            let remark =
                |words| view! { <p class="menu-remark" role="status">{words}</p> }.into_any();
            let option = move |(index, suggestion)| self.option(index, suggestion);
            let options = move || Vec::from_iter(self.list().into_iter().enumerate().map(option));
            let state = move || match self.found.get() {
                None => Some(remark(tr!(common.loading))),
                Some(Err(problem)) => {
                    Some(view! { <ProblemNote problem=Some(problem) /> }.into_any())
                }
                Some(Ok(found)) => found.is_empty().then(|| remark(none)),
            };
            view! {
                // The field keeps the focus.
                <div class="menu-list suggestions" on:mousedown=|event: ev::MouseEvent| event.prevent_default()>
                    <div role="listbox" id=Self::LIST_ID aria-label=label>{dynamic(options)}</div>
                    {maybe(state)}
                </div>
            }
        };
        maybe(move || is_command.get().map(panel))
    }

    fn option(self, index: usize, suggestion: Suggestion) -> AnyView {
        view! {
            <div
                class="menu-item"
                role="option"
                id=option_id(index)
                aria-selected=move || (self.active.get() == index).to_string()
                on:click=move |_| self.accept(index)
            >
                <Icon name=suggestion.icon />
                <span class="truncate">{suggestion.text}</span>
                <small class="truncate">{suggestion.help}</small>
            </div>
        }
        .into_any()
    }
}

fn option_id(index: usize) -> String {
    format!("suggestion-{index}")
}
