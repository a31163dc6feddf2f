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
    live::Loaded,
    storage,
    ui::{Button, Call, Icon, IconButton, Look, Note, Show, TextArea, Tone, effect, keyed},
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy)]
pub struct Editor {
    browser: Browser,
    path: StoredValue<FilePath>,
    content: Loaded<Arc<Content>>,
    /// The version that the edit began from, while there is an edit.
    base: RwSignal<Option<Version>>,
    text: RwSignal<String>,
    key: StoredValue<String>,
}

fn key(browser: Browser, path: &FilePath) -> String {
    format!("berth.edit.{}", browser.address(path))
}

/// Returns what takes the unsaved edits of a file, or of a folder's files, along to its new name.
pub fn follow_rename(browser: Browser, from: &FilePath, to: &FilePath) -> impl FnOnce() + use<> {
    // The path is followed only by the worktree.
    let split = |key: &str| {
        key.split_once('&')
            .map_or((key.to_owned(), None), |(path, rest)| {
                (path.to_owned(), Some(rest.to_owned()))
            })
    };
    let ((from, worktree), (to, _)) = (split(&key(browser, from)), split(&key(browser, to)));
    move || {
        storage::rename(|key| {
            let rest = key
                .strip_prefix(&from)
                .filter(|rest| rest.is_empty() || rest.starts_with(['/', '&']))?;
            (split(key).1 == worktree).then(|| format!("{to}{rest}"))
        })
    }
}

impl Editor {
    pub fn new(
        browser: Browser,
        path: StoredValue<FilePath>,
        content: Loaded<Arc<Content>>,
    ) -> Self {
        let key = key(browser, &path.read_value());
        let kept = storage::read(&key);
        let (base, text) = kept.as_ref().and_then(|it| it.split_once('\n')).unzip();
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
        match &*self.content.get()? {
            Content::Text { text, version } => Some((text.clone(), version.clone())),
            _ => None,
        }
    }

    pub fn button(self) -> AnyView {
        let button = move |(text, version): (String, Version)| {
            // A text field turns each carriage return into a line end.
            let has_returns = text.contains('\r');
            let label = tr!(if has_returns => review.files.lone_returns, common.edit);
            let on_press = move || {
                self.text.set(text.clone());
                self.base.set(Some(version.clone()));
            };
            view! { <IconButton icon=Icon::Pencil label disabled=move || has_returns || self.is_open() on_press /> }
        };
        keyed(move || self.on_disk(), button)
    }

    /// Replaces the version on screen, and the server refuses if that has changed again.
    fn save(self, call: Call) {
        let Some((_, version)) = self.on_disk() else {
            return;
        };
        let place = self.browser.place.get_value();
        let path = self.path.get_value();
        let key = self.key.get_value();
        let text = self.text.get();
        call.run(async move {
            let saved = api::save_file(self.browser.bot, place, path, text.clone(), version).await;
            match saved {
                Ok(version) => {
                    // What was typed while it saved stays an edit.
                    let has_more = self.text.try_get_untracked().is_some_and(|now| now != text);
                    storage::write(&key, None);
                    self.base.try_set(has_more.then(|| version.clone()));
                    self.content.set(Arc::new(Content::Text { text, version }));
                }
                Err(ApiError(Problem::Review(ReviewProblem::ChangedMeanwhile { .. }))) => {
                    self.content.reload()
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
    }

    pub fn view(self) -> AnyView {
        let call = Call::default();
        effect(move || {
            let text = self.text.read();
            let key = self.key.read_value();
            if self.on_disk().is_some_and(|(saved, _)| saved == *text) {
                storage::write(&key, None);
            } else if let Some(Version(base)) = self.base.get() {
                storage::write(&key, Some(&format!("{base}\n{text}")));
            }
        });
        let has_changed = Memo::new(move |_| {
            let is_stale = self.on_disk().map(|(_, version)| version) != self.base.get();
            is_stale && self.content.get().is_some()
        });
        let theirs =
            move |(text, _): (String, Version)| viewer::lines(&self.path.get_value(), &text);
        let discard = move || {
            storage::write(&self.key.read_value(), None);
            self.base.set(None);
        };
        view! {
            <div class="file-editor">
                <Show when=has_changed>
                    <div role="alert">
                        <Note tone=Tone::Warning>
                            <span>{tr!(review.files.changed)}</span>
                            <details><summary>{tr!(review.files.theirs)}</summary>{keyed(move || self.on_disk(), theirs)}</details>
                        </Note>
                    </div>
                </Show>
                <label><span class="visually-hidden">{tr!(review.files.text)}</span><TextArea value=self.text code=true /></label>
                <ProblemNote problem=call.problem />
                <div class="actions end">
                    <Button label=tr!(if has_changed.get() => review.files.discard, common.cancel) on_press=discard />
                    <Button
                        look=Look::Primary
                        label=tr!(if has_changed.get() => review.files.overwrite, common.save)
                        disabled=move || call.pending.get() || self.on_disk().is_none()
                        on_press=move || self.save(call)
                    />
                </div>
            </div>
        }
        .into_any()
    }
}
