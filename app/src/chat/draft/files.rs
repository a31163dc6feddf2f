//! The files of a draft, from being picked until they are attachments.

use berth_model::{Attachment, BotId, Problem, limits};
use futures::{
    StreamExt,
    channel::mpsc::{self, UnboundedSender},
    future::{AbortHandle, abortable},
};
use js_sys::JsString;
use leptos::{prelude::*, task::spawn_local};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;
use web_sys::{File, FileList};

use super::DraftStore;
use crate::{
    paths::at,
    transfer::{files_in, transfer},
};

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

impl FileState {
    pub fn has_failed(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::Interrupted)
    }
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

    pub(super) fn new(name: String, state: FileState) -> Self {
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
        !matches!(self.state, FileState::Ready(_) | FileState::Interrupted)
    }

    pub fn retry(&self) {
        if let Some(control) = &self.control {
            _ = control.retry.unbounded_send(());
        }
    }
}

impl DraftStore {
    pub fn attachments(self) -> Vec<Attachment> {
        let files = self.files.read();
        files.iter().filter_map(DraftFile::attachment).collect()
    }

    pub fn add_files(self, files: &FileList) {
        self.problem.set(None);
        files_in(files).for_each(|file| self.add_file(file));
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
        let mut listed = DraftFile::new(file.name(), FileState::Uploading { percent: 0 });
        if file.size() > limits::ATTACHMENT_BYTES as f64 {
            listed.state = FileState::Failed(Problem::AttachmentTooLarge);
            return self.files.write().push(listed);
        }
        let key = listed.key;
        let (retry, mut retries) = mpsc::unbounded();
        let (upload, cancel) = abortable(async move {
            let report = move |percent| self.set_file_state(key, FileState::Uploading { percent });
            loop {
                let result = upload(self.bot, &file, Box::new(report)).await;
                let is_done = result.is_ok();
                self.set_file_state(key, result.map_or_else(FileState::Failed, FileState::Ready));
                if is_done || retries.next().await.is_none() {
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

async fn upload(bot: BotId, file: &File, report: Box<dyn Fn(u8)>) -> Result<Attachment, Problem> {
    let name = utf8_percent_encode(&file.name(), NON_ALPHANUMERIC).to_string();
    let address = at(format!("/bots/{bot}/attachments?name={name}"));
    let answer = transfer("POST", &address, Some(file), report).await;
    match answer.unwrap_or_default() {
        (200..300, body) => serde_json::from_str(&body).map_err(|_| Problem::Offline),
        // Also from a proxy in front of the server, whose body is no `Problem`.
        (413, _) => Err(Problem::AttachmentTooLarge),
        (_, body) => Err(serde_json::from_str(&body).unwrap_or(Problem::Offline)),
    }
}
