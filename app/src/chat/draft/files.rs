//! The files of a draft, from being picked until they are attachments.

use berth_model::{Attachment, Problem, limits};
use futures::{
    StreamExt,
    channel::mpsc::{self, UnboundedSender},
    future::{AbortHandle, abortable},
};
use js_sys::JsString;
use leptos::{prelude::*, task::spawn_local};
use uuid::Uuid;
use web_sys::{File, FileList};

use super::{DraftStore, transfer};

#[derive(Clone)]
pub struct DraftFile {
    pub key: Uuid,
    pub name: String,
    pub state: FileState,
    control: Option<Control>,
}

#[derive(Clone, PartialEq)]
pub enum FileState {
    Uploading {
        percent: u8,
    },
    Ready(Attachment),
    Failed(Problem),
    /// The page that was uploading it has gone, and its bytes with it.
    Interrupted,
}

#[derive(Clone)]
struct Control {
    cancel: AbortHandle,
    retry: UnboundedSender<()>,
}

impl DraftFile {
    pub(super) fn ready(attachment: Attachment) -> Self {
        Self::new(attachment.name.clone(), FileState::Ready(attachment))
    }

    pub(super) fn interrupted(name: String) -> Self {
        Self::new(name, FileState::Interrupted)
    }

    fn new(name: String, state: FileState) -> Self {
        Self {
            key: Uuid::new_v4(),
            name,
            state,
            control: None,
        }
    }

    pub fn attachment(&self) -> Option<Attachment> {
        match &self.state {
            FileState::Ready(attachment) => Some(attachment.clone()),
            _ => None,
        }
    }

    pub(super) fn is_in_transfer(&self) -> bool {
        matches!(
            self.state,
            FileState::Uploading { .. } | FileState::Failed(_)
        )
    }

    pub fn retry(&self) {
        if let Some(control) = &self.control {
            _ = control.retry.unbounded_send(());
        }
    }
}

impl DraftStore {
    pub fn add_files(self, files: &FileList) {
        self.problem.set(None);
        for file in (0..files.length()).filter_map(|index| files.get(index)) {
            self.add_file(file);
        }
    }

    pub fn add_pasted_text(self, text: &JsString) {
        let taken = |name: &String| {
            let files = self.files.read_untracked();
            files.iter().any(|file| file.name == *name)
        };
        let numbered = (2..).map(|number| format!("pasted-{number}.txt"));
        let mut names = std::iter::once("pasted.txt".to_owned()).chain(numbered);
        let name = names.find(|name| !taken(name)).unwrap_or_default();
        match File::new_with_str_sequence(&js_sys::Array::of1(text), &name) {
            Ok(file) => self.add_file(file),
            Err(_) => self.append(&String::from(text)),
        }
    }

    fn add_file(self, file: File) {
        if self.files.with_untracked(Vec::len) >= limits::ATTACHMENTS_PER_MESSAGE {
            return self.problem.set(Some(Problem::TooManyAttachments));
        }
        if file.size() > limits::ATTACHMENT_BYTES as f64 {
            let refused = FileState::Failed(Problem::AttachmentTooLarge);
            return self
                .files
                .write()
                .push(DraftFile::new(file.name(), refused));
        }
        let mut listed = DraftFile::new(file.name(), FileState::Uploading { percent: 0 });
        let key = listed.key;
        let (retry, mut retries) = mpsc::unbounded();
        let (upload, cancel) = abortable(async move {
            let report = move |percent| self.set_file_state(key, FileState::Uploading { percent });
            loop {
                match transfer::upload(self.bot, &file, report).await {
                    Ok(attachment) => {
                        return self.set_file_state(key, FileState::Ready(attachment));
                    }
                    Err(problem) => self.set_file_state(key, FileState::Failed(problem)),
                }
                if retries.next().await.is_none() {
                    return;
                }
                report(0);
            }
        });
        listed.control = Some(Control { cancel, retry });
        self.files.write().push(listed);
        spawn_local(async move { _ = upload.await });
    }

    pub fn remove_file(self, key: Uuid) {
        let mut files = self.files.write();
        let removed = files.extract_if(.., |file| file.key == key);
        for control in removed.filter_map(|file| file.control) {
            control.cancel.abort();
        }
    }

    fn set_file_state(self, key: Uuid, state: FileState) {
        if let Some(file) = self.files.write().iter_mut().find(|file| file.key == key) {
            file.state = state;
        }
    }
}
