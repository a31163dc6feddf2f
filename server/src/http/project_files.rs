//! Downloads from and uploads to a project.

use std::io;

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Path, Query},
    http::StatusCode,
    response::IntoResponse,
    routing::get,
};
use berth_model::{
    BotId, Problem, ProjectId,
    review::{FilePath, Overwrite, Place, ReviewProblem, UPLOAD_BYTES},
};
use futures::TryStreamExt;
use serde::Deserialize;

use super::{Failure, Server, SignedIn, files::download_headers};

/// The only types that a file is ever served as. None of them can hold a script.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[derive(Deserialize)]
struct FileQuery {
    path: String,
    worktree: Option<String>,
    /// For an `<img>`.
    r#type: Option<String>,
    #[serde(default)]
    replace: bool,
}

impl FileQuery {
    fn locate(&self, project: ProjectId) -> Result<(Place, FilePath), Problem> {
        let worktree = self.worktree.clone();
        Ok((Place { project, worktree }, self.path.parse()?))
    }
}

pub fn router() -> Router<Server> {
    Router::new().route(
        "/bots/{bot}/projects/{project}/file",
        get(download).put(upload),
    )
}

/// Always an attachment. The guard adds `nosniff` and a sandboxing policy.
async fn download(
    SignedIn(caller): SignedIn,
    Path((bot, project)): Path<(BotId, ProjectId)>,
    Query(query): Query<FileQuery>,
) -> Result<impl IntoResponse, Failure> {
    let (place, path) = query.locate(project)?;
    let name = path.name().into_owned();
    let file = caller.download_file(bot, place, path).await?;
    let media_type = query
        .r#type
        .filter(|asked| IMAGE_TYPES.contains(&asked.as_str()));
    let headers = download_headers("attachment", &name, media_type, file.bytes);
    Ok((headers, Body::from_stream(file.body)))
}

async fn upload(
    SignedIn(caller): SignedIn,
    Path((bot, project)): Path<(BotId, ProjectId)>,
    Query(query): Query<FileQuery>,
    body: Body,
) -> Result<StatusCode, Failure> {
    let (place, path) = query.locate(project)?;
    if body.size_hint().lower() > UPLOAD_BYTES {
        return Err(Problem::Review(ReviewProblem::TooLarge).into());
    }
    let overwrite = if query.replace {
        Overwrite::Allow
    } else {
        Overwrite::Refuse
    };
    let chunks = body.into_data_stream().map_err(io::Error::other);
    caller
        .upload_file(bot, place, path, overwrite, chunks)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
