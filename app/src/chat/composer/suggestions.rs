//! `/` lists commands, and `@` finds the project's files, and in a discussion its people too.

use std::ops::Range;

use berth_model::Problem;
use futures::future::try_join;
use leptos::{ev, prelude::*, task::spawn_local_scoped_with_cancellation};

use super::sources::{Suggestion, file, fitting_commands, list_commands, own_commands, people};
use crate::{
    api::{self, ApiError},
    chat::task::Task,
    i18n::use_i18n,
    ui::{Icon, dynamic, effect, maybe},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
pub struct Suggestions {
    task: Task,
    word: RwSignal<Option<Word>>,
    /// `None` until the first reply.
    found: RwSignal<Option<Result<Vec<Suggestion>, Problem>>>,
    active: RwSignal<usize>,
}

/// The word at the caret, if it asks for suggestions.
#[derive(Clone, PartialEq)]
struct Word {
    is_command: bool,
    query: String,
    place: Range<usize>,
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
            place: start..end,
        })
    }
}

impl Suggestions {
    pub const LIST_ID: &str = "suggestions";

    pub fn new(task: Task) -> Self {
        let this = Self {
            task,
            word: RwSignal::new(None),
            found: RwSignal::new(None),
            active: RwSignal::new(0),
        };
        let i18n = use_i18n();
        let wants_commands = Memo::new(move |_| this.word.get().is_some_and(|it| it.is_command));
        let commands = RwSignal::new(None);
        effect(move || {
            commands.set(None);
            if wants_commands.get() {
                let listed = untrack(|| list_commands(task));
                spawn_local_scoped_with_cancellation(
                    async move { commands.set(Some(listed.await)) },
                );
            }
        });
        // Running again cancels the search for the word before.
        effect(move || {
            this.active.set(0);
            match (this.word.get(), task.project_id.get()) {
                (Some(word), _) if word.is_command => {
                    // Berth's own need not wait for the agent to list its commands.
                    let own = own_commands(i18n);
                    let listed = commands.get();
                    let all = own
                        .into_iter()
                        .chain(listed.clone().and_then(Result::ok).unwrap_or_default());
                    let fitting = fitting_commands(all.collect(), &word.query);
                    this.found.set(match fitting.is_empty() {
                        true => listed.map(|listed| listed.map(|_| fitting)),
                        false => Some(Ok(fitting)),
                    });
                }
                (Some(word), Some(project)) => {
                    let people = untrack(|| people(task, i18n, word.query.to_lowercase()));
                    spawn_local_scoped_with_cancellation(async move {
                        let found =
                            try_join(people, api::find_files(task.bot, project, word.query)).await;
                        this.found.set(Some(match found {
                            Ok((people, paths)) => Ok(people
                                .into_iter()
                                .chain(paths.into_iter().map(file))
                                .collect()),
                            Err(ApiError(problem)) => Err(problem),
                        }));
                    });
                }
                (Some(_), None) => this.found.set(Some(Ok(Vec::new()))),
                (None, _) => this.found.set(None),
            }
        });
        this
    }

    pub fn is_open(self) -> bool {
        self.word.with(Option::is_some)
    }

    pub fn active_id(self) -> Option<String> {
        (self.count() > 0).then(|| option_id(self.active.get()))
    }

    /// Call when the text or the caret has changed.
    pub fn look(self) {
        let word =
            self.task.field.get_untracked().and_then(|field| {
                Word::at(&field.value(), field.selection_start().ok()?? as usize)
            });
        if word != self.word.get_untracked() {
            self.word.set(word);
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
        let (count, active) = (self.count(), self.active.get());
        match (event.key().as_str(), count) {
            ("Escape", _) => self.close(),
            ("ArrowDown", 1..) => self.activate((active + 1) % count),
            ("ArrowUp", 1..) => self.activate((active + count - 1) % count),
            ("Enter" | "Tab", 1..) => self.accept(active),
            ("ArrowLeft" | "ArrowRight" | "Home" | "End", _) => {
                self.close();
                return false;
            }
            _ => return false,
        }
        true
    }

    fn count(self) -> usize {
        match &*self.found.read() {
            Some(Ok(found)) => found.len(),
            _ => 0,
        }
    }

    fn activate(self, place: usize) {
        self.active.set(place);
        if let Some(option) = document().get_element_by_id(&option_id(place)) {
            let options = web_sys::ScrollIntoViewOptions::new();
            options.set_block(web_sys::ScrollLogicalPosition::Nearest);
            option.scroll_into_view_with_scroll_into_view_options(&options);
        }
    }

    fn accept(self, place: usize) {
        let found = self.found.get().and_then(Result::ok).unwrap_or_default();
        let (Some(word), Some(chosen), Some(field)) =
            (self.word.get(), found.get(place), self.task.field.get())
        else {
            return;
        };
        let text = field.value();
        if let (Some(before), Some(after)) =
            (text.get(..word.place.start), text.get(word.place.end..))
        {
            let head = format!("{before}{} ", chosen.text);
            let caret = head.encode_utf16().count() as u32;
            let text = head + after.strip_prefix(' ').unwrap_or(after);
            field.set_value(&text);
            _ = field.set_selection_range(caret, caret);
            self.task.draft.text.set(text);
        }
        self.close();
    }

    pub fn view(self) -> AnyView {
        let is_command = Memo::new(move |_| self.word.get().map(|word| word.is_command));
        let panel = move |is_command: bool| {
            let (label, none) = match (is_command, self.task.is_discussion()) {
                (true, _) => (tr!(chat.suggest.commands), tr!(chat.suggest.no_commands)),
                (false, true) => (tr!(chat.suggest.mentions), tr!(chat.suggest.no_mentions)),
                (false, false) => (tr!(chat.suggest.files), tr!(chat.suggest.no_files)),
            };
            let remark =
                |words| view! { <p class="menu-remark" role="status">{words}</p> }.into_any();
            let options = move || {
                let found = self.found.get().and_then(Result::ok).unwrap_or_default();
                let option = |(place, suggestion)| self.option(place, suggestion);
                found
                    .into_iter()
                    .enumerate()
                    .map(option)
                    .collect::<Vec<_>>()
            };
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

    fn option(self, place: usize, suggestion: Suggestion) -> AnyView {
        view! {
            <div
                class="menu-item"
                role="option"
                id=option_id(place)
                aria-selected=move || (self.active.get() == place).to_string()
                on:click=move |_| self.accept(place)
            >
                <Icon name=suggestion.icon />
                <span class="truncate">{suggestion.text}</span>
                <small class="truncate">{suggestion.help}</small>
            </div>
        }
        .into_any()
    }
}

fn option_id(place: usize) -> String {
    format!("suggestion-{place}")
}
