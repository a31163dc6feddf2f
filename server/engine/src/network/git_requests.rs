//! Which requests get a git token, and which of them a person must approve.

use std::{collections::HashSet, sync::Mutex};

use async_trait::async_trait;
use berth_gateway::{Credential, Preview, Rewriter};
use berth_model::{RefUpdate, Subject};
use secrecy::SecretString;

use super::{
    Approver,
    git_bodies::{rejection, updates},
    git_lfs::{self, BATCH},
};

pub struct Token {
    pub basic: SecretString,
    pub approver: Approver,
    /// The Git LFS objects whose upload has been approved, each with its repository's path.
    pub uploads: Mutex<HashSet<(String, String)>>,
}

const NO_APPROVER: &str = "This token pushes from a chat or from the review pane only.";

impl Token {
    async fn approve(
        &self,
        repository: String,
        updates: Vec<RefUpdate>,
        lfs_files: usize,
    ) -> Result<(), &'static str> {
        match &self.approver {
            Approver::Nobody => Err(NO_APPROVER),
            Approver::Chat(ask) | Approver::PushRequested(ask) => {
                let allowed = ask(Subject::Push {
                    repository,
                    updates,
                    lfs_files,
                    always_asks: false,
                });
                allowed
                    .await
                    .then_some(())
                    .ok_or("The push was not approved in Berth.")
            }
        }
    }

    /// `None` if the request is not one of Git LFS's own.
    async fn permit_lfs(
        &self,
        request: &Preview<'_>,
        media_type: &str,
    ) -> Option<Result<(), &'static str>> {
        let path = request.url.path();
        let is_json = media_type.starts_with("application/vnd.git-lfs+json") && request.is_whole;
        match (request.method.as_str(), git_lfs::object(path)) {
            _ if request.url.query().is_some() => None,
            ("GET", Some(_)) => Some(Ok(())),
            ("PUT", Some((repository, id))) => {
                let upload = (repository.to_owned(), id.to_owned());
                self.uploads
                    .lock()
                    .unwrap()
                    .contains(&upload)
                    .then_some(Ok(()))
            }
            ("POST", _) if is_json && git_lfs::is_question(path) => Some(Ok(())),
            ("POST", _) if is_json => {
                let repository = path.strip_suffix(BATCH)?;
                let batch = git_lfs::batch(request.body_start)?;
                if batch.operation != "upload" {
                    return (batch.operation == "download").then_some(Ok(()));
                }
                let address = format!("{}{repository}", request.url.origin().ascii_serialization());
                let approved = self.approve(address, Vec::new(), batch.objects.len()).await;
                let repository = repository.trim_end_matches(".git");
                let uploads = batch
                    .objects
                    .into_iter()
                    .map(|it| (repository.to_owned(), it.oid));
                Some(approved.map(|()| self.uploads.lock().unwrap().extend(uploads)))
            }
            _ => None,
        }
    }
}

#[async_trait]
impl Credential for Token {
    async fn secret(&self) -> Option<SecretString> {
        Some(self.basic.clone())
    }

    async fn renew(&self, _: &SecretString) -> Option<SecretString> {
        None
    }

    fn covers(&self, path: &str) -> bool {
        let endings = ["/info/refs", "/git-upload-pack", "/git-receive-pack", BATCH];
        endings.iter().any(|end| path.ends_with(end))
            || git_lfs::is_question(path)
            || git_lfs::object(path).is_some()
    }

    fn rewriter(&self, url: &url::Url) -> Option<Rewriter> {
        url.path()
            .ends_with(BATCH)
            .then_some(git_lfs::without_tokens)
    }

    /// After a 403 git would print "Everything up-to-date".
    fn refusal(&self, request: Preview<'_>, why: &str) -> Option<http::Response<Vec<u8>>> {
        let is_push = request.url.path().ends_with("/git-receive-pack")
            && (request.headers.get("content-type"))
                .is_some_and(|it| it == "application/x-git-receive-pack-request");
        let report = rejection(request.body_start, why).filter(|_| is_push)?;
        let answer = http::Response::builder();
        let answer = answer.header("content-type", "application/x-git-receive-pack-result");
        answer.body(report).ok()
    }

    fn streams(&self) -> bool {
        true
    }

    /// The same host serves its API, where a path may end in anything, so the whole request has to be git's.
    async fn permit(&self, request: Preview<'_>) -> Result<(), &'static str> {
        let media_type = request
            .headers
            .get("content-type")
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        if let Some(permitted) = self.permit_lfs(&request, media_type).await {
            return permitted;
        }
        let (repository, service) = request.url.path().rsplit_once('/').unwrap_or_default();
        let method = request.method.as_str();
        match (method, service, request.url.query(), media_type) {
            // Git shows the words of a refusal only for this first request of a push.
            ("GET", "refs", Some("service=git-receive-pack"), _)
                if matches!(self.approver, Approver::Nobody) =>
            {
                Err(NO_APPROVER)
            }
            ("GET", "refs", Some("service=git-upload-pack" | "service=git-receive-pack"), _)
            | ("POST", "git-upload-pack", None, "application/x-git-upload-pack-request") => Ok(()),
            // Before a large push, git tries its login with an empty list of updates.
            ("POST", "git-receive-pack", None, _)
                if request.is_whole && request.body_start == b"0000" =>
            {
                Ok(())
            }
            ("POST", "git-receive-pack", None, "application/x-git-receive-pack-request") => {
                let is_plain = !request.headers.contains_key("content-encoding");
                let updates = updates(request.body_start).filter(|_| is_plain);
                let repository =
                    format!("{}{repository}", request.url.origin().ascii_serialization());
                if updates.is_none() {
                    return Err(
                        "Berth cannot show this push for approval. Push at most 50 refs at a time.",
                    );
                }
                self.approve(repository, updates.unwrap_or_default(), 0)
                    .await
            }
            _ => Err("The git token is for git's own fetches and pushes only."),
        }
    }
}
