//! The message and the files of a commit that is being prepared. The browser keeps both.

use std::collections::BTreeSet;

use berth_model::{
    ChatId,
    review::{Change, Extent, FilePath},
};
use leptos::prelude::*;

use crate::{storage, ui::effect};

#[derive(Clone, Copy, Default)]
pub struct CommitDraft {
    pub message: RwSignal<String>,
    /// `None` is all files, until the user ticks or types. One that appears after that is not chosen.
    ticked: RwSignal<Option<BTreeSet<FilePath>>>,
}

impl CommitDraft {
    pub fn of(chat: ChatId) -> Self {
        let draft = Self::default();
        let key = format!("berth.commit.{chat}");
        effect(move |earlier: Option<()>| {
            if earlier.is_none()
                && let Some((message, ticked)) = storage::read_list(&key).pop()
            {
                draft.message.set(message);
                draft.ticked.set(ticked);
            }
            let now = (draft.message.get(), draft.ticked.get());
            storage::write_list(
                &key,
                Some(now).filter(|it| *it != Default::default()).as_slice(),
            );
        });
        draft
    }

    pub fn can_include(change: &Change) -> bool {
        change.extent != Extent::Repository
    }

    pub fn includes(self, change: &Change) -> bool {
        Self::can_include(change)
            && self
                .ticked
                .read()
                .as_ref()
                .is_none_or(|it| it.contains(&change.path))
    }

    /// Fixes the choice to the files that are `listed` now.
    pub fn fix(self, listed: &[Change]) {
        if self.ticked.read_untracked().is_none() {
            self.tick_only(listed);
        }
    }

    pub fn tick_only(self, changes: &[Change]) {
        self.ticked
            .set(Some(changes.iter().map(|it| it.path.clone()).collect()));
    }

    pub fn tick(self, path: FilePath, on: bool, listed: &[Change]) {
        self.fix(listed);
        if let Some(ticked) = &mut *self.ticked.write() {
            if on {
                ticked.insert(path)
            } else {
                ticked.remove(&path)
            };
        }
    }

    pub fn untouch(self) {
        self.ticked.set(None);
    }

    /// After a commit, files that were left out of it stay unticked.
    pub fn clear(self, has_left_out: bool) {
        self.message.try_set(String::new());
        self.ticked.try_set(has_left_out.then(BTreeSet::new));
    }
}
