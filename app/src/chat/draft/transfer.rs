//! One upload. It uses `XMLHttpRequest`, since `fetch` reports no progress.

use berth_model::{Attachment, BotId, Problem};
use futures::channel::oneshot;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{File, ProgressEvent, XmlHttpRequest};

use crate::paths::at;

/// Dropping the future ends the upload.
pub async fn upload(
    bot: BotId,
    file: &File,
    report_percent: impl Fn(u8) + 'static,
) -> Result<Attachment, Problem> {
    let (ended, end) = oneshot::channel();
    let transfer = Transfer::begin(bot, file, report_percent, ended);
    let transfer = transfer.map_err(|_| Problem::Offline)?;
    _ = end.await;
    let body = transfer.request.response_text().ok().flatten();
    let body = body.unwrap_or_default();
    match transfer.request.status() {
        Ok(200..300) => serde_json::from_str(&body).map_err(|_| Problem::Offline),
        // Also from a proxy in front of the server, whose body is no `Problem`.
        Ok(413) => Err(Problem::AttachmentTooLarge),
        _ => Err(serde_json::from_str(&body).unwrap_or(Problem::Offline)),
    }
}

struct Transfer {
    request: XmlHttpRequest,
    on_progress: Closure<dyn FnMut(ProgressEvent)>,
    on_end: Closure<dyn FnMut()>,
}

impl Transfer {
    fn begin(
        bot: BotId,
        file: &File,
        report_percent: impl Fn(u8) + 'static,
        ended: oneshot::Sender<()>,
    ) -> Result<Self, JsValue> {
        let transfer = Self {
            request: XmlHttpRequest::new()?,
            on_progress: Closure::new(move |event: ProgressEvent| {
                report_percent((100.0 * event.loaded() / event.total().max(1.0)) as u8);
            }),
            on_end: Closure::once(move || _ = ended.send(())),
        };
        let (request, name) = (&transfer.request, file.name());
        let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
        request.open("POST", &at(format!("/bots/{bot}/attachments?name={name}")))?;
        let on_progress = transfer.on_progress.as_ref().unchecked_ref();
        request.upload()?.set_onprogress(Some(on_progress));
        request.set_onloadend(Some(transfer.on_end.as_ref().unchecked_ref()));
        request.send_with_opt_blob(Some(file))?;
        Ok(transfer)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.request.set_onloadend(None);
        if let Ok(upload) = self.request.upload() {
            upload.set_onprogress(None);
        }
        _ = self.request.abort();
    }
}
