//! Small edits. The browser keeps an unsaved one, so leaving the file loses nothing.

use std::sync::Arc;

use berth_model::{
    Problem,
    review::{Content, FilePath, ReviewProblem, Version},
};
use leptos::prelude::*;

use super::{Browser, viewer};
use crate::{
    api::{self, ApiError},
    review::{
        fetched::Fetched,
        parts::{Control, anew, block, button, note, nothing, text, when},
    },
    storage,
    ui::{Call, TextArea, effect},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
pub struct Editor {
    browser: Browser,
    path: StoredValue<FilePath>,
    content: Fetched<Arc<Content>>,
    /// The version that the edit began from, while there is an edit.
    base: RwSignal<Option<Version>>,
    text: RwSignal<String>,
    key: StoredValue<String>,
}

impl Editor {
    pub fn new(
        browser: Browser,
        path: StoredValue<FilePath>,
        content: Fetched<Arc<Content>>,
    ) -> Self {
        let key = format!("berth.edit.{}", browser.address(&path.read_value()));
        let kept = storage::read(&key);
        let (base, text) = kept
            .as_deref()
            .and_then(|kept| kept.split_once('\n'))
            .unzip();
        Self {
            browser,
            path,
            content,
            base: RwSignal::new(base.map(|base| Version(base.to_owned()))),
            text: RwSignal::new(text.unwrap_or_default().to_owned()),
            key: StoredValue::new(key),
        }
    }

    pub fn is_open(self) -> bool {
        self.base.read().is_some()
    }

    fn on_disk(self) -> Option<(String, Version)> {
        match &*self.content.value.get()? {
            Content::Text { text, version } => Some((text.clone(), version.clone())),
            _ => None,
        }
    }

    pub fn button(self) -> AnyView {
        let edit = move || {
            let Some((text, version)) = self.on_disk() else {
                return nothing();
            };
            // A text field turns each into a line end.
            let has_returns = text.contains('\r');
            let label = if has_returns {
                tr!(review.files.lone_returns)
            } else {
                tr!(common.edit)
            };
            Control::new("icon-button", Some("pencil"), label)
                .disabled(move || has_returns || self.is_open())
                .view(move || {
                    self.text.set(text.clone());
                    self.base.set(Some(version.clone()));
                })
        };
        anew(move || self.content.value.track(), edit)
    }

    fn save(self, call: Call, version: Version) {
        let (place, path) = (self.browser.place.get_value(), self.path.get_value());
        let (key, text) = (self.key.get_value(), self.text.get());
        call.run(async move {
            let saved = api::save_file(self.browser.bot, place, path, text.clone(), version).await;
            match saved {
                Ok(version) => {
                    // What was typed while it saved stays an edit.
                    let has_more = self.text.try_get_untracked().is_some_and(|now| now != text);
                    storage::write(&key, None);
                    self.base.try_set(has_more.then(|| version.clone()));
                    self.content
                        .value
                        .try_set(Some(Arc::new(Content::Text { text, version })));
                }
                Err(ApiError(Problem::Review(ReviewProblem::ChangedMeanwhile { .. }))) => {
                    self.content.state.reload()
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
    }

    pub fn view(self) -> AnyView {
        let call = Call::default();
        effect(move || {
            let is_untouched = self
                .on_disk()
                .is_some_and(|(text, _)| text == *self.text.read());
            if is_untouched {
                storage::write(&self.key.read_value(), None);
            } else if let Some(Version(base)) = self.base.get() {
                storage::write(
                    &self.key.read_value(),
                    Some(&format!("{base}\n{}", self.text.read())),
                );
            }
        });
        let has_changed = Memo::new(move |_| {
            let is_stale = self.on_disk().map(|(_, version)| version) != self.base.get();
            is_stale && self.content.value.read().is_some()
        });
        let theirs = move || {
            let lines = move || {
                self.on_disk().map_or_else(nothing, |(text, _)| {
                    viewer::lines(&self.path.get_value(), &text)
                })
            };
            let now = view! {
                <details><summary>{tr!(review.files.theirs)}</summary>{anew(move || self.content.value.track(), lines)}</details>
            };
            let warning = note(
                "warning",
                vec![text("", tr!(review.files.changed)), now.into_any()],
            );
            view! { <div role="alert">{warning}</div> }.into_any()
        };
        let either = move |usual: Signal<String>, changed: Signal<String>| {
            Signal::derive(move || {
                if has_changed.get() {
                    changed.get()
                } else {
                    usual.get()
                }
            })
        };
        let actions = vec![
            button(
                "button",
                None,
                either(tr!(common.cancel), tr!(review.files.discard)),
                move || {
                    storage::write(&self.key.read_value(), None);
                    self.base.set(None);
                },
            ),
            // It replaces the version on screen, and the server refuses if that has changed again.
            Control::new(
                "button primary",
                None,
                either(tr!(common.save), tr!(review.files.overwrite)),
            )
            .disabled(move || call.pending.get() || self.on_disk().is_none())
            .view(move || {
                self.on_disk()
                    .into_iter()
                    .for_each(|(_, version)| self.save(call, version))
            }),
        ];
        view! {
            <div class="file-editor">
                {when(move || has_changed.get(), theirs)}
                <label><span class="visually-hidden">{tr!(review.files.text)}</span><TextArea value=self.text code=true /></label>
                <ProblemNote problem=call.problem />
                {block("actions end", actions)}
            </div>
        }
        .into_any()
    }
}
