//! Uploads one attachment.

use berth_model::{Attachment, BotId, Problem};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use web_sys::File;

use crate::{paths::at, transfer::transfer};

/// Dropping the future ends the upload.
pub async fn upload(
    bot: BotId,
    file: &File,
    report_percent: impl Fn(u8) + 'static,
) -> Result<Attachment, Problem> {
    let name = utf8_percent_encode(&file.name(), NON_ALPHANUMERIC).to_string();
    let address = at(format!("/bots/{bot}/attachments?name={name}"));
    match transfer("POST", &address, Some(file), Box::new(report_percent)).await {
        (200..300, body) => serde_json::from_str(&body).map_err(|_| Problem::Offline),
        // Also from a proxy in front of the server, whose body is no `Problem`.
        (413, _) => Err(Problem::AttachmentTooLarge),
        (_, body) => Err(serde_json::from_str(&body).unwrap_or(Problem::Offline)),
    }
}
