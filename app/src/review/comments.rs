//! Comments on lines. The browser keeps them as they are typed, until they are sent.

use berth_model::{
    ChatId, Field, limits,
    review::{FilePath, Line},
    validate,
};
use leptos::{ev, html, prelude::*};
use serde::{Deserialize, Serialize};

use super::{Review, pane};
use crate::{
    storage,
    ui::{Button, Icon, IconButton, Look, Note, Show, Tone, effect, keyed},
    wording::{ProblemNote, tr},
};

const QUOTED_BYTES: usize = 300;

type Comment = (Anchor, String);

/// A comment's line. It includes the line's text, so that the comment never moves to another line
/// that has since got that number.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    path: FilePath,
    pub number: u32,
    removed: bool,
    quote: String,
}

#[derive(Clone, Copy)]
pub struct Comments {
    all: RwSignal<Vec<(Anchor, String)>>,
    /// The comment whose field takes the focus next.
    begun: RwSignal<Option<Anchor>>,
    key: StoredValue<String>,
    kept: RwSignal<bool>,
}

impl Anchor {
    pub fn new(path: FilePath, line: &Line) -> Self {
        Self {
            path,
            number: line.new.or(line.old).unwrap_or(1),
            removed: line.new.is_none(),
            quote: line.text[..line.text.floor_char_boundary(QUOTED_BYTES)]
                .trim_end()
                .to_owned(),
        }
    }

    pub fn label(&self) -> Signal<String> {
        let words = match self.removed {
            true => tr!(review.comments.on_removed_line),
            false => tr!(review.comments.on_line),
        };
        let number = self.number;
        Signal::derive(move || format!("{} {number}", words.read()))
    }

    fn location(&self) -> String {
        format!("{}:{}", self.path.label(), self.number)
    }
}

impl Comments {
    pub fn of(chat: ChatId) -> Self {
        let comments = Self {
            all: RwSignal::default(),
            begun: RwSignal::new(None),
            key: StoredValue::new(format!("berth.comments.{chat}")),
            kept: RwSignal::new(true),
        };
        effect(move || {
            comments.load();
            // Otherwise two tabs would overwrite each other's comments.
            let other_tabs = window_event_listener_untyped("storage", move |_| comments.load());
            on_cleanup(move || other_tabs.remove());
        });
        comments
    }

    fn load(self) {
        if self.kept.get_untracked() {
            self.all.set(storage::read_list(&self.key.read_value()));
        }
    }

    fn change(self, change: &dyn Fn(&mut Vec<Comment>)) {
        self.all.update(change);
        let kept = storage::write_list(&self.key.read_value(), &self.all.read_untracked());
        self.kept.set(kept);
    }

    fn text_at(self, anchor: &Anchor) -> Option<String> {
        let all = self.all.read();
        let (_, text) = all.iter().find(|(each, _)| each == anchor)?;
        Some(text.clone())
    }

    fn write(self, anchor: &Anchor, text: &str) {
        self.change(&|all| match all.iter_mut().find(|(it, _)| it == anchor) {
            Some((_, held)) => text.clone_into(held),
            None => all.push((anchor.clone(), text.to_owned())),
        });
    }

    fn remove(self, anchor: &Anchor) {
        self.change(&|all| all.retain(|(each, _)| each != anchor));
    }

    pub fn begin(self, anchor: Anchor) {
        self.write(&anchor, &self.text_at(&anchor).unwrap_or_default());
        self.begun.set(Some(anchor));
    }

    pub fn written(self) -> Vec<(Anchor, String)> {
        let mut all = self.all.get();
        all.retain(|(_, text)| !text.trim().is_empty());
        all
    }
}

pub fn at_line(comments: Comments, anchor: Anchor) -> AnyView {
    let anchor = StoredValue::new(anchor);
    let has_comment = move || comments.text_at(&anchor.read_value()).is_some();
    view! { <Show when=has_comment>{field(comments, anchor)}</Show> }.into_any()
}

fn field(comments: Comments, anchor: StoredValue<Anchor>) -> AnyView {
    let element = NodeRef::<html::Textarea>::new();
    effect(move || {
        let is_begun = comments.begun.read().as_ref() == Some(&anchor.read_value());
        if let Some(field) = element.get().filter(|_| is_begun) {
            _ = field.focus();
            comments.begun.set(None);
        }
    });
    let written = move || comments.text_at(&anchor.read_value()).unwrap_or_default();
    let remove = move || comments.remove(&anchor.get_value());
    let press_key = move |event: ev::KeyboardEvent| {
        if event.key() == "Escape" {
            // Here it must not stop the agent.
            event.prevent_default();
            event.stop_propagation();
            if written().trim().is_empty() {
                remove();
            }
        }
    };
    view! {
        <div class="line-comment">
            <textarea
                class="input"
                rows="2"
                node_ref=element
                aria-label=anchor.read_value().label()
                placeholder=tr!(review.comments.placeholder)
                prop:value=written
                on:input=move |event| comments.write(&anchor.get_value(), &event_target_value(&event))
                on:keydown=press_key
            />
            <IconButton icon=Icon::Trash2 label=tr!(review.comments.remove) on_press=remove />
        </div>
    }
    .into_any()
}

/// All the comments, also those whose line is not on screen, and the button that sends them.
pub fn tray(review: Review) -> AnyView {
    let comments = review.comments;
    let problem = RwSignal::new(None);
    let opening = tr!(review.comments.opening);
    let removed = tr!(review.comments.removed_line);
    let count = tr!(review.comments.count);
    let send = move || {
        let message = message(opening.get(), &removed.get(), &comments.written());
        if let Err(too_long) = validate::within(&message, limits::MESSAGE_CHARS, Field::Message) {
            return problem.set(Some(too_long));
        }
        review.send.run(message);
        comments.change(&Vec::clear);
        review.turn.set(None);
        if pane::covers_chat() {
            review.tab.set(None);
        }
    };
    let item = move |(anchor, written): Comment| {
        let location = anchor.location();
        view! {
            <div class="listed-comment">
                <span class="file-path">{location}</span>
                <IconButton icon=Icon::Trash2 label=tr!(review.comments.remove) on_press=move || comments.remove(&anchor) />
                <span class="comment-text">{written}</span>
            </div>
        }
    };
    let list = keyed(
        move || Some(comments.written()),
        move |all| all.into_iter().map(item).collect_view(),
    );
    view! {
        <div class="review-foot comment-tray">
            <details>
                <summary>{move || format!("{}: {}", count.read(), comments.written().len())}</summary>
                {list}
            </details>
            <Button look=Look::Primary label=tr!(review.comments.send) on_press=send />
            <Show when=move || !comments.kept.get()><Note tone=Tone::Warning>{tr!(review.comments.not_kept)}</Note></Show>
            <ProblemNote problem />
        </div>
    }
    .into_any()
}

fn message(mut message: String, removed: &str, comments: &[(Anchor, String)]) -> String {
    for (anchor, text) in comments {
        message += &format!("\n\n{}", anchor.location());
        if anchor.removed {
            message += &format!(" ({removed})");
        }
        message += &format!("\n> {}\n\n{}", anchor.quote, text.trim());
    }
    message
}
