//! What has been written for a chat and has not reached the server.
//!
//! A store outlives its page, so that uploads and retries go on after the reader has left, and
//! it is mirrored in local storage, so that it survives a reload.

mod files;
mod outbox;

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
};

use berth_model::{Attachment, BotId, ChatId, MessageId, Problem, Quote};
use leptos::{ev, prelude::*};
use serde::{Deserialize, Serialize};

use crate::{storage, ui::effect};
pub use files::{DraftFile, FileState};
use outbox::Outgoing;
pub use outbox::Request;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum DraftTarget {
    NewChat(BotId),
    Chat(ChatId),
}

#[derive(Clone, Copy)]
pub struct DraftStore {
    pub bot: BotId,
    /// A new chat's store becomes that chat's once it has started.
    pub target: RwSignal<DraftTarget>,
    pub text: RwSignal<String>,
    pub files: RwSignal<Vec<DraftFile>>,
    pub quote: RwSignal<Option<Quote>>,
    pub edits: RwSignal<Vec<QueuedEdit>>,
    /// Sent, in order, and not yet confirmed.
    pub outbox: RwSignal<Vec<Outgoing>>,
    /// Requests that have to reach the server in their order, and in order with the messages.
    requests: StoredValue<VecDeque<Request>>,
    pub offline: RwSignal<bool>,
    /// Why the composer's last request failed.
    pub problem: RwSignal<Option<Problem>>,
    /// Local storage refused the draft, so a reload would lose it.
    pub unsaved: RwSignal<bool>,
    sending: StoredValue<bool>,
    restored: RwSignal<bool>,
    /// What local storage holds, as far as this tab knows.
    stored: StoredValue<Option<String>>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    text: String,
    attachments: Vec<Attachment>,
    /// The names of files whose upload had not finished.
    unfinished: Vec<String>,
    quote: Option<Quote>,
    edits: Vec<QueuedEdit>,
}

/// The open editor of a queued message.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct QueuedEdit {
    pub id: MessageId,
    pub text: String,
    pub is_changed: bool,
}

thread_local! {
    static STORES: RefCell<HashMap<DraftTarget, DraftStore>> = RefCell::default();
    static LIFETIME: Owner = Owner::default();
}

impl DraftStore {
    /// The store is empty until [`Self::restore`], which is how the server renders it.
    pub fn open(bot: BotId, chat: Option<ChatId>) -> Self {
        let target = chat.map_or(DraftTarget::NewChat(bot), DraftTarget::Chat);
        if cfg!(feature = "ssr") {
            return Self::empty(bot, target);
        }
        let create = || {
            let store = Self::empty(bot, target);
            effect(move || store.save());
            window_event_listener(ev::storage, move |event| {
                if event.key() == Some(store.key("draft")) {
                    store.load();
                }
            });
            store
        };
        STORES.with_borrow_mut(|stores| {
            let entry = stores.entry(target);
            *entry.or_insert_with(|| LIFETIME.with(|owner| owner.with(create)))
        })
    }

    fn empty(bot: BotId, target: DraftTarget) -> Self {
        Self {
            bot,
            target: RwSignal::new(target),
            text: RwSignal::default(),
            files: RwSignal::default(),
            quote: RwSignal::default(),
            edits: RwSignal::default(),
            outbox: RwSignal::default(),
            offline: RwSignal::default(),
            problem: RwSignal::default(),
            unsaved: RwSignal::default(),
            sending: StoredValue::default(),
            requests: StoredValue::default(),
            restored: RwSignal::default(),
            stored: StoredValue::default(),
        }
    }

    /// Loads what an earlier visit left. `typed` is what the field got before the page was live.
    pub fn restore(self, typed: &str) {
        if !self.restored.get_untracked() {
            self.load();
            self.load_outbox();
            self.restored.set(true);
        }
        self.append(typed);
        self.flush();
    }

    pub fn append(self, more: &str) {
        self.text.update(|text| *text = join(text, more));
    }

    /// Puts a message in front of what has been typed since.
    pub fn put_back(self, text: &str, attachments: Vec<Attachment>, quote: Option<Quote>) {
        self.text.update(|typed| *typed = join(text, typed));
        let files = attachments.into_iter().map(DraftFile::ready);
        self.files.write().splice(..0, files);
        if quote.is_some() {
            self.quote.set(quote);
        }
    }

    pub fn set_edit(self, id: MessageId, text: String, is_changed: bool) {
        self.take_edit(id);
        let edit = QueuedEdit {
            id,
            text,
            is_changed,
        };
        self.edits.write().push(edit);
    }

    pub fn take_edit(self, id: MessageId) -> Option<QueuedEdit> {
        self.edits.write().extract_if(.., |it| it.id == id).next()
    }

    pub fn has_content(self) -> bool {
        self.text.with(|text| !text.trim().is_empty()) || !self.files.with(Vec::is_empty)
    }

    /// Drops all that is kept for a chat that has been deleted.
    pub fn discard(self) {
        self.clear();
        self.edits.set(Vec::new());
        self.change_outbox(Vec::clear);
    }

    fn clear(self) {
        self.text.set(String::new());
        self.files.set(Vec::new());
        self.quote.set(None);
    }

    fn key(self, part: &str) -> String {
        match self.target.get_untracked() {
            DraftTarget::NewChat(bot) => format!("berth.{part}.new.{bot}"),
            DraftTarget::Chat(chat) => format!("berth.{part}.{chat}"),
        }
    }

    fn load(self) {
        let stored = storage::read(&self.key("draft"));
        let saved = stored.as_deref().map(serde_json::from_str::<Saved>);
        let saved = saved.and_then(Result::ok).unwrap_or_default();
        self.stored.set_value(stored);
        self.text.set(saved.text);
        self.quote.set(saved.quote);
        self.edits.set(saved.edits);
        self.files.update(|files| {
            files.retain(DraftFile::is_in_transfer);
            let lost = saved.unfinished.into_iter();
            let lost = lost.filter(|name| files.iter().all(|file| file.name != *name));
            let interrupted = |name| DraftFile::new(name, FileState::Interrupted);
            let lost: Vec<_> = lost.map(interrupted).collect();
            files.splice(..0, saved.attachments.into_iter().map(DraftFile::ready));
            files.extend(lost);
        });
    }

    fn save(self) {
        if !self.restored.get() {
            return;
        }
        let files = self.files.read();
        let unfinished = files.iter().filter(|file| file.attachment().is_none());
        let saved = Saved {
            text: self.text.get(),
            attachments: self.attachments(),
            unfinished: unfinished.map(|file| file.name.clone()).collect(),
            quote: self.quote.get(),
            edits: self.edits.get(),
        };
        self.target.track();
        let json = serde_json::to_string(&saved).ok();
        let json = json.filter(|_| saved != Saved::default());
        // Writing back what another tab wrote could undo what it has typed since.
        if self.stored.with_value(|stored| *stored != json) {
            let written = storage::write(&self.key("draft"), json.as_deref());
            self.unsaved.set(!written && json.is_some());
            self.stored.set_value(json);
        }
    }

    fn move_to(self, chat: ChatId) {
        storage::write(&self.key("draft"), None);
        storage::write(&self.key("outbox"), None);
        self.stored.set_value(None);
        STORES.with_borrow_mut(|stores| {
            stores.remove(&self.target.get_untracked());
            stores.insert(DraftTarget::Chat(chat), self);
        });
        self.target.set(DraftTarget::Chat(chat));
    }
}

fn join(first: &str, second: &str) -> String {
    match (first, second) {
        (only, "") | ("", only) => only.to_owned(),
        _ => format!("{first}\n\n{second}"),
    }
}
