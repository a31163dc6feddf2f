//! Which requests get a git token, and which of them a person must approve.

use async_trait::async_trait;
use berth_gateway::{Credential, Preview};
use berth_model::Subject;
use secrecy::SecretString;

use super::{
    Approver,
    git_bodies::{is_lfs_download, updates},
};

pub struct Token {
    pub basic: SecretString,
    pub approver: Approver,
}

#[async_trait]
impl Credential for Token {
    async fn secret(&self) -> Option<SecretString> {
        Some(self.basic.clone())
    }

    async fn renew(&self, _: &SecretString) -> Option<SecretString> {
        None
    }

    fn answered(&self, _: berth_gateway::Answer) {}

    fn covers(&self, path: &str) -> bool {
        [
            "/info/refs",
            "/git-upload-pack",
            "/git-receive-pack",
            "/info/lfs/objects/batch",
        ]
        .iter()
        .any(|end| path.ends_with(end))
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
        let (repository, service) = request.url.path().rsplit_once('/').unwrap_or_default();
        let method = request.method.as_str();
        match (method, service, request.url.query(), media_type) {
            ("GET", "refs", Some("service=git-upload-pack" | "service=git-receive-pack"), _)
            | ("POST", "git-upload-pack", None, "application/x-git-upload-pack-request") => Ok(()),
            ("POST", "batch", None, _)
                if media_type.starts_with("application/vnd.git-lfs+json")
                    && request.is_whole
                    && is_lfs_download(request.body_start) =>
            {
                Ok(())
            }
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
                match (&self.approver, updates) {
                    (Approver::PushRequested, _) => Ok(()),
                    (Approver::Nobody, _) => {
                        Err("This token pushes from a chat or from the review pane only.")
                    }
                    (Approver::Chat(_), None) => Err(
                        "Berth cannot show this push for approval. Push at most 50 refs at a time.",
                    ),
                    (Approver::Chat(ask), Some(updates)) => {
                        let allowed = ask(Subject::Push {
                            repository,
                            updates,
                        })
                        .await;
                        allowed.then_some(()).ok_or("The push was not approved.")
                    }
                }
            }
            _ => Err("The git token is for git's own fetches and pushes only."),
        }
    }
}
