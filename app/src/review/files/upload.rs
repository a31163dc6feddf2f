//! Uploads into the chosen folder, one file after another.

use berth_model::{
    Problem,
    review::{ReviewProblem, UPLOAD_BYTES},
};
use futures::future::{AbortHandle, abortable};
use itertools::Itertools;
use leptos::{ev, html, prelude::*};
use web_sys::{File, FileList};

use super::Browser;
use crate::{
    api::{self, ApiError},
    transfer::{files_in, transfer},
    ui::{Button, Call, Confirm, Icon, Look, Show},
    wording::{ProblemNote, labelled, tr},
};

#[derive(Clone)]
struct Upload {
    file: File,
    address: String,
}

#[derive(Clone, Copy)]
pub struct Uploads {
    browser: Browser,
    call: Call,
    /// The files that are still to go, the first of which is on its way.
    names: RwSignal<Vec<String>>,
    percent: RwSignal<u8>,
    cancel: StoredValue<Option<AbortHandle>>,
    /// These would replace a file, so they wait for a yes.
    clashes: StoredValue<Vec<Upload>, LocalStorage>,
    asking: RwSignal<bool>,
}

impl Uploads {
    pub fn new(browser: Browser) -> Self {
        Self {
            browser,
            call: Call::default(),
            names: RwSignal::default(),
            percent: RwSignal::new(0),
            cancel: StoredValue::new(None),
            clashes: StoredValue::new_local(Vec::new()),
            asking: RwSignal::new(false),
        }
    }

    pub fn button(self) -> AnyView {
        let input = NodeRef::<html::Input>::new();
        let chosen = move |_| {
            if let Some(input) = input.get() {
                self.begin(input.files());
                input.set_value("");
            }
        };
        let pick = move || _ = input.get().map(|input| input.click());
        view! {
            <Button icon=Icon::Upload label=tr!(review.files.upload) disabled=self.call.pending on_press=pick />
            <input type="file" multiple hidden node_ref=input on:change=chosen />
        }
            .into_any()
    }

    pub fn drag_over(self, event: &ev::DragEvent) {
        let dragged = event.data_transfer();
        if let Some(dragged) = dragged.filter(|it| it.types().includes(&"Files".into(), 0)) {
            event.prevent_default();
            event.stop_propagation();
            let is_busy = self.call.pending.get();
            dragged.set_drop_effect(if is_busy { "none" } else { "copy" });
        }
    }

    pub fn dropped(self, event: &ev::DragEvent) {
        let files = event.data_transfer().and_then(|transfer| transfer.files());
        if files.as_ref().is_some_and(|files| files.length() > 0) {
            event.prevent_default();
            event.stop_propagation();
            self.begin(files);
        }
    }

    fn begin(self, files: Option<FileList>) {
        let browser = self.browser;
        let folder = self.browser.cursor.folder();
        let planned = |file: File| {
            let path = folder.join(file.name()).map_err(Problem::Review)?;
            let address = browser.address(&path);
            Ok((path, Upload { file, address }))
        };
        let uploads: Result<Vec<_>, Problem> =
            files.iter().flat_map(files_in).map(planned).collect();
        let listing = api::list_files(browser.bot, browser.place.get_value(), folder);
        self.names.set(Vec::new());
        self.call.run(async move {
            // The server refuses too, but a browser may miss an answer that comes in mid-upload.
            let present = listing.await?.entries;
            let mut clashes = Vec::new();
            let mut new = Vec::new();
            for (path, mut upload) in uploads? {
                if present.iter().any(|entry| entry.path == path) {
                    upload.address += "&replace=true";
                    clashes.push(upload);
                } else {
                    new.push(upload);
                }
            }
            let sent = self.send(new).await;
            let has_clashes = !clashes.is_empty();
            self.clashes.try_set_value(clashes);
            self.asking.try_set(has_clashes);
            sent
        });
    }

    async fn send(self, uploads: Vec<Upload>) -> Result<(), ApiError> {
        self.names
            .try_set(uploads.iter().map(|upload| upload.file.name()).collect());
        let (sending, cancel) = abortable(async move {
            for Upload { file, address } in uploads {
                self.percent.try_set(0);
                let report = move |percent| _ = self.percent.try_set(percent);
                put(&address, Some(&file), Box::new(report)).await?;
                self.names.try_update(|names| names.remove(0));
            }
            Ok(())
        });
        self.cancel.try_set_value(Some(cancel));
        sending.await.unwrap_or(Ok(()))
    }

    pub fn view(self) -> AnyView {
        let cancel = move || self.cancel.read_value().iter().for_each(AbortHandle::abort);
        let clashing = Signal::derive(move || {
            self.asking.track();
            let clashes = self.clashes.read_value();
            clashes.iter().map(|upload| upload.file.name()).join(", ")
        });
        view! {
            <Show when=self.call.pending>
                <div class="review-bar">
                    <span class="truncate">{move || self.names.read().first().cloned()}</span>
                    <progress aria-label=tr!(review.files.uploading) max="100" value=move || self.percent.get().to_string() />
                    <Button look=Look::Ghost label=tr!(common.cancel) on_press=cancel />
                </div>
            </Show>
            <Show when=move || self.call.problem.read().is_some()>
                <div class="load-failure">
                    <ProblemNote problem=self.call.problem />
                    <span class="help">{labelled(tr!(review.files.not_uploaded), self.names.read().join(", "))}</span>
                </div>
            </Show>
            <Confirm
                open=self.asking
                title=tr!(review.files.replace_title)
                text=clashing
                action=tr!(review.files.replace)
                on_confirm=move |()| self.call.run(self.send(self.clashes.get_value()))
            />
        }
        .into_any()
    }
}

/// Dropping the future ends the upload.
pub async fn put(
    address: &str,
    file: Option<&File>,
    report: Box<dyn Fn(u8)>,
) -> Result<(), Problem> {
    let too_large = Problem::Review(ReviewProblem::TooLarge);
    if file.is_some_and(|file| file.size() > UPLOAD_BYTES as f64) {
        return Err(too_large);
    }
    let broken_off = Problem::Review(ReviewProblem::UploadBrokenOff);
    let answer = transfer("PUT", address, file, report).await;
    match answer.unwrap_or_default() {
        (200..300, _) => Ok(()),
        // Also from a proxy in front of the server, whose body is no `Problem`.
        (413, _) => Err(too_large),
        (_, body) => Err(serde_json::from_str(&body).unwrap_or(broken_off)),
    }
}
