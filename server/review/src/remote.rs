//! Pull and push, over HTTP through the gateway. Nothing that the repository configures runs.

use std::ffi::OsString;

use berth_model::review::{Identity, Pulled, PushPlan, ReviewProblem};

use crate::{
    Folder, Result,
    output::{path, records, text},
    repository::checked,
    runner::{Answer, Invocation, Rights, Runner, scratch_path},
};

struct Destination {
    branch: String,
    remote: String,
    remote_branch: String,
    /// As the repository has it.
    address: String,
    url: String,
}

/// The network is used from a repository that shares only the user's objects, so no hook, helper,
/// proxy or URL rewrite of theirs applies.
struct ScratchRepository<'a> {
    runner: &'a Runner,
    path: String,
    objects: OsString,
}

impl Folder<'_> {
    /// The address that a pull or, with `pushing`, a push would use, for choosing a token.
    /// The agent can edit it, so bind a token to its host in the gateway.
    pub async fn remote_url(&self, pushing: bool) -> Result<String> {
        let runner = self.open_repository(Rights::Read).await?;
        Ok(runner.destination(pushing).await?.url)
    }

    pub async fn push_plan(&self) -> Result<PushPlan> {
        let runner = self.open_repository(Rights::Read).await?;
        let to = runner.destination(true).await?;
        let describe = runner.command("git log -1 --no-show-signature");
        Ok(PushPlan {
            address: to.url,
            branch: to.branch,
            commit: describe
                .args(["--format=%h %s", "HEAD", "--"])
                .line()
                .await?,
        })
    }

    /// Pushes the current branch under its own name, never by force, and makes that its upstream.
    pub async fn push(&self) -> Result<()> {
        let runner = self.open_repository(Rights::Network).await?;
        let to = runner.destination(true).await?;
        let tip = runner
            .command("git rev-parse --verify")
            .arg(format!("refs/heads/{}", to.branch));
        let commit = tip.line().await?;
        let theirs = format!("refs/heads/{}", to.remote_branch);
        let scratch = ScratchRepository::new(&runner).await?;
        let url = scratch.url(&to).await?;
        // What the commits refer to goes first, or a fresh clone would fail.
        runner.require_pushed_submodules(&commit).await?;
        if runner.uses_lfs(&runner.directory, &commit).await? {
            scratch.push_lfs(&to.remote, &url, &commit).await?;
        }
        let push = scratch.command("git push --porcelain --").arg(&url);
        let answer = push.arg(format!("{commit}:{theirs}")).attempt().await?;
        explained(answer.merged())?;
        runner.track("push", &to, &commit).await?;
        for (key, value) in [("remote", &to.remote), ("merge", &theirs)] {
            let key = format!("branch.{}.{key}", to.branch);
            runner.run("git config", &[&key, value]).await?;
        }
        Ok(())
    }

    /// Fast-forwards, or makes a merge commit as `identity`. On a conflict the files and the branch
    /// stay as they were. The files are updated in a second container, which has no gateway.
    pub async fn pull(&self, identity: &Identity) -> Result<Pulled> {
        let (name, email) = checked(identity)?;
        let (from, mut commit) = self.fetch().await?;
        let mut runner = self.open(Rights::Write).await?;
        let filters = runner.enter_guarded().await?;
        runner.identify(name, email);
        runner.configure(format!("branch.{}.mergeOptions", from.branch), "");
        runner.require_no_operation().await?;
        self.require_unlocked(&runner).await?;
        if runner.head().await? != Some(format!("refs/heads/{}", from.branch)) {
            return Err(ReviewProblem::DetachedHead);
        }
        let mut outcome = Pulled::FastForwarded;
        if runner.has_commits().await? {
            if runner.is_ancestor(&commit, "HEAD").await? {
                return Ok(Pulled::UpToDate);
            }
            if !runner.is_ancestor("HEAD", &commit).await? {
                commit = runner.merge_commit(&from, &commit).await?;
                outcome = Pulled::Merged;
            }
        }
        runner.require_unfiltered(&commit, &filters).await?;
        let forward = runner.command("git merge -q --ff-only --no-stat --no-autostash");
        let forward = forward.args(["--no-verify-signatures", "--no-overwrite-ignore", &commit]);
        let answer = forward.attempt().await?.merged();
        if answer.mentions(&[
            "would be overwritten",
            "would lose untracked",
            "would be removed",
        ]) {
            return Err(ReviewProblem::LocalChangesInTheWay {
                detail: answer.complaint(),
            });
        }
        answer.success().map(|_| outcome)
    }

    /// Returns where it fetched from, and the commit there.
    async fn fetch(&self) -> Result<(Destination, String)> {
        let runner = self.open_repository(Rights::Network).await?;
        let from = runner.destination(false).await?;
        let scratch = ScratchRepository::new(&runner).await?;
        // What is here already need not be sent.
        scratch.copy_references().await?;
        let url = scratch.url(&from).await?;
        let fetch = scratch.command("git fetch -q --no-tags --no-recurse-submodules --");
        let wanted = format!("+refs/heads/{}:refs/fetched", from.remote_branch);
        explained(fetch.args([&url, &wanted]).attempt().await?)?;
        let commit = scratch.command("git rev-parse refs/fetched").line().await?;
        runner.track("pull", &from, &commit).await?;
        Ok((from, commit))
    }
}

impl<'a> ScratchRepository<'a> {
    async fn new(runner: &'a Runner) -> Result<Self> {
        let path = scratch_path();
        let format = runner
            .command("git rev-parse --show-object-format")
            .line()
            .await?;
        let init = runner.command("git init -q --bare --template= --object-format");
        init.args([&format, &path]).run().await?;
        runner
            .copy_git_file("shallow", &format!("{path}/shallow"))
            .await?;
        Ok(Self {
            runner,
            path,
            objects: runner.git_path("objects").await?,
        })
    }

    async fn copy_references(&self) -> Result<()> {
        let known = (self.runner.command("git for-each-ref"))
            .arg("--format=create %(refname) %(objectname)");
        let known = known.args(["refs/heads", "refs/remotes"]).output().await?;
        let create = self.command("git update-ref --stdin");
        create.input(&known).run().await
    }

    /// The launch's variables may know at which port an SSH address is served over HTTP.
    async fn url(&self, of: &Destination) -> Result<String> {
        let rewritten = self.command("git ls-remote --get-url --").arg(&of.address);
        Ok(over_http(rewritten.line().await?).unwrap_or_else(|_| of.url.clone()))
    }

    /// Uploads the objects of the commits that the remote lacks.
    async fn push_lfs(&self, remote: &str, url: &str, commit: &str) -> Result<()> {
        self.runner.require_lfs().await?;
        self.copy_references().await?;
        // The head's `.lfsconfig` may name another server.
        let head = self.command("git update-ref --no-deref HEAD").arg(commit);
        head.run().await?;
        let mut storage = OsString::from("lfs.storage=");
        let common = "git rev-parse --path-format=absolute --git-common-dir";
        storage.push(self.runner.command(common).line().await? + "/lfs");
        let address = format!("remote.{remote}.url={url}");
        let push = self.command("git -c lfs.locksverify=false -c").arg(storage);
        let push = push.args(["-c", &address, "lfs", "push", "--", remote, commit]);
        explained(push.attempt().await?.merged())
    }

    fn command(&self, words: &'static str) -> Invocation<'a> {
        self.runner
            .command(words)
            .online()
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_DIR", &self.path)
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
    }
}

impl Runner {
    async fn destination(&self, pushing: bool) -> Result<Destination> {
        let setting = |key: String| self.command("git config").arg(key).line_if_any();
        let head = self.head().await?.ok_or(ReviewProblem::DetachedHead)?;
        let branch = short_name(&head);
        let upstream = setting(format!("branch.{branch}.remote")).await?;
        let (remote, theirs) = match upstream.filter(|remote| remote != ".") {
            Some(remote) => (remote, setting(format!("branch.{branch}.merge")).await?),
            None if setting("remote.origin.url".into()).await?.is_some() => ("origin".into(), None),
            None => {
                let remotes = self.command("git remote").line().await?;
                (remotes.lines().next().unwrap_or_default().into(), None)
            }
        };
        let url = setting(format!("remote.{remote}.url")).await?;
        let mut url = url.ok_or(ReviewProblem::NoRemote)?;
        if pushing {
            if !self.has_commits().await? {
                return Err(ReviewProblem::NoCommits);
            }
            url = setting(format!("remote.{remote}.pushurl"))
                .await?
                .unwrap_or(url);
        }
        // A branch that was started from origin/main must not be pushed to main.
        let theirs = theirs.filter(|_| !pushing).unwrap_or(head);
        Ok(Destination {
            remote_branch: short_name(&theirs),
            branch,
            remote,
            url: over_http(url.clone())?,
            address: url,
        })
    }

    /// Notes where the remote's branch now is.
    async fn track(&self, reason: &str, at: &Destination, commit: &str) -> Result<()> {
        let reference = format!("refs/remotes/{}/{}", at.remote, at.remote_branch);
        self.run("git update-ref -m", &[reason, &reference, commit])
            .await
    }

    async fn is_ancestor(&self, older: &str, newer: &str) -> Result<bool> {
        self.command("git merge-base --is-ancestor")
            .args([older, newer])
            .succeeds()
            .await
    }

    /// The merge is worked out in memory, so the files only ever move forward to a finished commit.
    async fn merge_commit(&self, from: &Destination, commit: &str) -> Result<String> {
        let merge = self.command("git merge-tree --write-tree -z --name-only --no-messages HEAD");
        let answer = merge.arg(commit).attempt().await?;
        if answer.code == 1 {
            let paths = records(&answer.output)
                .skip(1)
                .map(path)
                .collect::<Result<_>>()?;
            return Err(ReviewProblem::Conflicts { paths });
        }
        let tree = text(records(&answer.success()?).next().unwrap_or_default());
        let message = format!(
            "Merge {}/{} into {}",
            from.remote, from.remote_branch, from.branch
        );
        self.command("git commit-tree -p HEAD -p")
            .args([commit, "-m", &message, &tree])
            .line()
            .await
    }

    /// With the filters turned off, a file that needs one would be checked out wrong.
    async fn require_unfiltered(&self, commit: &str, filters: &[Vec<u8>]) -> Result<()> {
        if filters.is_empty() {
            return Ok(());
        }
        let last_tree = self.last_tree().await?;
        let incoming = self
            .command("git diff-tree -r -z --name-only")
            .args([&last_tree, commit]);
        let incoming = incoming.output().await?;
        let index = scratch_path();
        let in_index = |words| self.command(words).env("GIT_INDEX_FILE", &index);
        in_index("git read-tree").arg(commit).run().await?;
        let attributes = in_index("git check-attr --cached -z --stdin filter");
        let attributes = attributes.input(&incoming).output().await?;
        // Each file has a path, the attribute's name and its value.
        let mut values = attributes.split(|byte| *byte == 0).skip(2).step_by(3);
        match values.any(|value| filters.iter().any(|filter| filter == value)) {
            true => Err(ReviewProblem::NeedsFilter),
            false => Ok(()),
        }
    }
}

fn short_name(reference: &str) -> String {
    reference
        .strip_prefix("refs/heads/")
        .unwrap_or(reference)
        .into()
}

fn over_http(url: String) -> Result<String> {
    if url.starts_with("https://") || url.starts_with("http://") {
        return Ok(url);
    }
    let address = without_ssh(&url).ok_or(ReviewProblem::UnsupportedRemote)?;
    Ok(format!("https://{address}"))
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

fn explained(answer: Answer) -> Result<()> {
    let detail = answer.complaint();
    let problem = if answer.mentions(&["(non-fast-forward)", "(fetch first)"]) {
        ReviewProblem::NotFastForward
    } else if answer.mentions(&["[remote rejected]"]) {
        ReviewProblem::PushRefused { detail }
    } else if answer.mentions(&[
        "Authentication failed",
        "could not read Username",
        "could not read Password",
        "error: 401",
    ]) {
        ReviewProblem::Authentication
    } else if answer.mentions(&["error: 403"]) {
        // From the forge or from the gateway, and only the text tells which.
        ReviewProblem::Forbidden { detail }
    } else if answer.mentions(&["couldn't find remote ref"]) {
        ReviewProblem::NoUpstream
    } else if answer.mentions(&["' not found"]) {
        ReviewProblem::RemoteNotFound
    } else if answer.mentions(&["unable to access"]) {
        ReviewProblem::Unreachable { detail }
    } else {
        return answer.success().map(drop);
    };
    Err(problem)
}
