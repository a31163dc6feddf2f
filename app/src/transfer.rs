//! One upload. It uses `XMLHttpRequest`, since `fetch` reports no progress.

use futures::channel::oneshot;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{File, ProgressEvent, XmlHttpRequest};

/// Returns the answer's status and body, or a status of 0 if none came. Dropping the future ends it.
pub async fn transfer(
    method: &str,
    address: &str,
    file: Option<&File>,
    report_percent: Box<dyn Fn(u8)>,
) -> (u16, String) {
    let (ended, end) = oneshot::channel();
    let Ok(transfer) = Transfer::begin(method, address, file, report_percent, ended) else {
        return (0, String::new());
    };
    _ = end.await;
    let body = transfer.request.response_text().ok().flatten();
    (
        transfer.request.status().unwrap_or(0),
        body.unwrap_or_default(),
    )
}

struct Transfer {
    request: XmlHttpRequest,
    on_progress: Closure<dyn FnMut(ProgressEvent)>,
    on_end: Closure<dyn FnMut()>,
}

impl Transfer {
    fn begin(
        method: &str,
        address: &str,
        file: Option<&File>,
        report_percent: Box<dyn Fn(u8)>,
        ended: oneshot::Sender<()>,
    ) -> Result<Self, JsValue> {
        let transfer = Self {
            request: XmlHttpRequest::new()?,
            on_progress: Closure::new(move |event: ProgressEvent| {
                report_percent((100.0 * event.loaded() / event.total().max(1.0)) as u8);
            }),
            on_end: Closure::once(move || _ = ended.send(())),
        };
        let request = &transfer.request;
        request.open(method, address)?;
        let on_progress = transfer.on_progress.as_ref().unchecked_ref();
        request.upload()?.set_onprogress(Some(on_progress));
        request.set_onloadend(Some(transfer.on_end.as_ref().unchecked_ref()));
        request.send_with_opt_blob(file.map(|file| &**file))?;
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
