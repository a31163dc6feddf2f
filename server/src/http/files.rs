//! Attachments and whole tool outputs, streamed in both directions.

use std::io;

use axum::{
    Json,
    body::{Body, HttpBody},
    extract::{Path, Query},
    http::header,
    response::IntoResponse,
};
use berth_model::{Attachment, AttachmentId, BotId, ChatId, Problem, Seq, limits};
use futures::TryStreamExt;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio_util::io::ReaderStream;

use super::{Failure, SignedIn};

const ESCAPED_IN_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

#[derive(Deserialize)]
pub struct Upload {
    name: String,
}

pub async fn upload(
    SignedIn(caller): SignedIn,
    Path(bot): Path<BotId>,
    Query(Upload { name }): Query<Upload>,
    body: Body,
) -> Result<Json<Attachment>, Failure> {
    if body.size_hint().lower() > limits::ATTACHMENT_BYTES {
        return Err(Problem::AttachmentTooLarge.into());
    }
    let chunks = body.into_data_stream().map_err(io::Error::other);
    Ok(Json(caller.upload(bot, &name, chunks).await?))
}

pub async fn download(
    SignedIn(caller): SignedIn,
    Path((bot, attachment)): Path<(BotId, AttachmentId)>,
) -> Result<impl IntoResponse, Failure> {
    let (attachment, file) = caller.attachment(bot, attachment).await?;
    let disposition = match attachment.image {
        Some(_) => "inline",
        None => "attachment",
    };
    let headers = download_headers(
        disposition,
        &attachment.name,
        attachment.image,
        attachment.size,
    );
    let caching = [(header::CACHE_CONTROL, "private, max-age=3600")];
    let body = Body::from_stream(ReaderStream::with_capacity(file, 64 * 1024));
    Ok((headers, caching, body))
}

/// Without a media type, the file is served as plain bytes.
pub fn download_headers(
    disposition: &str,
    name: &str,
    media_type: Option<String>,
    bytes: u64,
) -> [(header::HeaderName, String); 3] {
    let name = utf8_percent_encode(name, ESCAPED_IN_NAME);
    let disposition = format!("{disposition}; filename*=UTF-8''{name}");
    let media_type = media_type.unwrap_or_else(|| "application/octet-stream".to_owned());
    [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_LENGTH, bytes.to_string()),
        (header::CONTENT_DISPOSITION, disposition),
    ]
}

pub async fn tool_output(
    SignedIn(caller): SignedIn,
    Path((chat, entry)): Path<(ChatId, Seq)>,
) -> Result<impl IntoResponse, Failure> {
    let output = Body::from_stream(caller.tool_output(chat, entry).await?);
    let headers = [(header::CONTENT_TYPE, "text/plain; charset=utf-8")];
    Ok((headers, output))
}
