//! Pull and push, over HTTP through the gateway. Nothing that the repository configures runs.

use berth_model::review::{Identity, Pulled, ReviewProblem};

use crate::{
    Folder, Result,
    output::{fields, path, records, text, variant},
    repository::checked,
    shell::{Answer, DECLINED, Reach, Shell},
};

struct Destination {
    branch: String,
    remote: String,
    remote_branch: String,
    url: String,
}

impl Folder<'_> {
    /// The address that a pull or, with `pushing`, a push would use, for choosing a token.
    /// The agent can edit it, so bind a token to its host in the gateway.
    pub async fn remote_url(&self, pushing: bool) -> Result<String> {
        let mut shell = self.open_repository(Reach::Read).await?;
        Ok(shell
            .destination(if pushing { "push" } else { "fetch" })
            .await?
            .url)
    }

    /// Pushes the current branch under its own name, never by force, and makes that its upstream.
    pub async fn push(&self) -> Result<()> {
        self.exchange("push").await.map(drop)
    }

    /// Fast-forwards, or makes a merge commit as `identity`. On a conflict the files and the branch
    /// stay as they were. The files are updated in a second container, which has no gateway.
    pub async fn pull(&self, identity: &Identity) -> Result<Pulled> {
        let (name, email) = checked(identity)?;
        let (from, commit) = self.exchange("fetch").await?;
        let message = format!(
            "Merge {}/{} into {}",
            from.remote, from.remote_branch, from.branch
        );
        let mut shell = self.open_repository(Reach::Write).await?;
        let answer = shell
            .attempt(
                &["integrate", &from.branch, &commit, name, email, &message],
                b"",
            )
            .await?;
        if answer.code == DECLINED {
            let paths = records(&answer.output)
                .skip(1)
                .map(path)
                .collect::<Result<_>>()?;
            Err(ReviewProblem::Conflicts { paths })
        } else if answer.mentions(&[
            "would be overwritten",
            "would lose untracked",
            "would be removed",
        ]) {
            Err(ReviewProblem::LocalChangesInTheWay {
                detail: answer.complaint,
            })
        } else {
            variant(text(&answer.success()?).trim())
        }
    }

    async fn exchange(&self, verb: &str) -> Result<(Destination, String)> {
        let mut shell = self.open_repository(Reach::Network).await?;
        let to = shell.destination(verb).await?;
        let answer = shell
            .attempt(
                &[verb, &to.branch, &to.remote, &to.remote_branch, &to.url],
                b"",
            )
            .await?;
        Ok((to, text(explained(answer)?.trim_ascii_end())))
    }
}

impl Shell {
    async fn destination(&mut self, verb: &str) -> Result<Destination> {
        let output = self.run(&["destination", verb]).await?;
        let [branch, remote, remote_branch, url, _] = fields(&output, 0)?.map(text);
        Ok(Destination {
            branch,
            remote,
            remote_branch,
            url: over_http(url)?,
        })
    }
}

fn over_http(url: String) -> Result<String> {
    if url.starts_with("https://") || url.starts_with("http://") {
        return Ok(url);
    }
    let place = without_ssh(&url).ok_or(ReviewProblem::UnsupportedRemote)?;
    Ok(format!("https://{place}"))
}

/// An SSH address as `HOST/REPOSITORY`. The gateway carries HTTP only, and forges serve the same
/// repository both ways.
pub fn without_ssh(address: &str) -> Option<String> {
    let in_url = address.strip_prefix("ssh://git@");
    let rest = in_url.or_else(|| address.strip_prefix("git@"))?;
    let host_length = match rest.starts_with('[') {
        true => rest.find(']')? + 1,
        false => rest.find([':', '/']).unwrap_or(rest.len()),
    };
    let (host, rest) = rest.split_at(host_length);
    let rest = rest.strip_prefix(':').unwrap_or(rest);
    let (port, after_port) = rest.split_once('/').unwrap_or((rest, ""));
    let has_port = in_url.is_some() && port.parse::<u16>().is_ok();
    let repository = if has_port { after_port } else { rest };
    (!host.is_empty()).then(|| format!("{host}/{}", repository.trim_start_matches('/')))
}

fn explained(answer: Answer) -> Result<Vec<u8>> {
    Err(
        if answer.mentions(&["(non-fast-forward)", "(fetch first)"]) {
            ReviewProblem::NotFastForward
        } else if answer.mentions(&["[remote rejected]"]) {
            ReviewProblem::PushRefused {
                detail: answer.complaint,
            }
        } else if answer.mentions(&[
            "Authentication failed",
            "could not read Username",
            "could not read Password",
            "error: 401",
        ]) {
            ReviewProblem::Authentication
        } else if answer.mentions(&["error: 403"]) {
            // From the forge or from the gateway, and only the text tells which.
            ReviewProblem::Forbidden {
                detail: answer.complaint,
            }
        } else if answer.mentions(&["couldn't find remote ref"]) {
            ReviewProblem::NoUpstream
        } else if answer.mentions(&["' not found"]) {
            ReviewProblem::RemoteNotFound
        } else if answer.mentions(&["unable to access"]) {
            ReviewProblem::Unreachable {
                detail: answer.complaint,
            }
        } else {
            return answer.success();
        },
    )
}
