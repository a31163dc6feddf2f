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
    let (disposition, media_type) = match attachment.image {
        Some(media_type) => ("inline", media_type),
        None => ("attachment", "application/octet-stream".to_owned()),
    };
    let name = utf8_percent_encode(&attachment.name, ESCAPED_IN_NAME);
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_LENGTH, attachment.size.to_string()),
        (
            header::CONTENT_DISPOSITION,
            format!("{disposition}; filename*=UTF-8''{name}"),
        ),
        (header::CACHE_CONTROL, "private, max-age=3600".to_owned()),
    ];
    Ok((
        headers,
        Body::from_stream(ReaderStream::with_capacity(file, 64 * 1024)),
    ))
}

pub async fn tool_output(
    SignedIn(caller): SignedIn,
    Path((chat, entry)): Path<(ChatId, Seq)>,
) -> Result<impl IntoResponse, Failure> {
    let output = Body::from_stream(caller.tool_output(chat, entry).await?);
    Ok((
        [(header::CONTENT_TYPE, "text/plain; charset=utf-8")],
        output,
    ))
}
