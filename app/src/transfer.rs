//! One upload. It uses `XMLHttpRequest`, since `fetch` reports no progress.

use futures::channel::oneshot;
use wasm_bindgen::{JsCast, JsValue, closure::Closure};
use web_sys::{File, FileList, ProgressEvent, XmlHttpRequest};

pub fn files_in(list: &FileList) -> impl Iterator<Item = File> {
    (0..list.length()).filter_map(|index| list.get(index))
}

/// Returns the answer's status and body, or a status of 0 if none came. Dropping the future ends it.
pub async fn transfer(
    method: &str,
    address: &str,
    file: Option<&File>,
    report_percent: Box<dyn Fn(u8)>,
) -> Result<(u16, String), JsValue> {
    let (ended, end) = oneshot::channel();
    let on_end: Closure<dyn FnMut()> = Closure::once(move || _ = ended.send(()));
    let on_progress: Closure<dyn FnMut(_)> = Closure::new(move |event: ProgressEvent| {
        report_percent((100.0 * event.loaded() / event.total().max(1.0)) as u8);
    });
    // Made last, so that it lets go of the closures before they are dropped.
    let AbortOnDrop(request) = &AbortOnDrop(XmlHttpRequest::new()?);
    request.open(method, address)?;
    let upload = request.upload()?;
    upload.set_onprogress(Some(on_progress.as_ref().unchecked_ref()));
    request.set_onloadend(Some(on_end.as_ref().unchecked_ref()));
    request.send_with_opt_blob(file.map(|file| &**file))?;
    _ = end.await;
    let body = request.response_text()?.unwrap_or_default();
    Ok((request.status()?, body))
}

struct AbortOnDrop(XmlHttpRequest);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.set_onloadend(None);
        if let Ok(upload) = self.0.upload() {
            upload.set_onprogress(None);
        }
        _ = self.0.abort();
    }
}
