//! The parts of a checkout that lie outside its commit: submodules, and the files of Git LFS.

use std::path::{Path, PathBuf};

use berth_model::review::ReviewProblem;

use crate::{
    Folder, Result,
    output::{fields, path, records, text},
    runner::{Answer, Rights, Runner, os},
};

const SUBMODULE_MODE: &[u8] = b"160000";
/// A repository can name itself as its submodule.
const DEEPEST_SUBMODULE: usize = 8;
/// Git LFS may be missing until a submodule turns out to need it.
const WITHOUT_LFS: &str = "git -c filter.lfs.process= -c filter.lfs.smudge= -c filter.lfs.clean= -c filter.lfs.required=false";

impl Folder<'_> {
    /// The current commit, for [`Self::complete`].
    pub async fn current_commit(&self) -> Result<Option<String>> {
        let runner = self.open_repository(Rights::Read).await?;
        let head = runner.command("git rev-parse -q --verify HEAD");
        head.line_if_any().await
    }

    /// Whether [`Self::complete`] could have anything to do.
    pub async fn has_outside_parts(&self) -> Result<bool> {
        let runner = self.open_repository(Rights::Read).await?;
        Ok(runner.exists(".gitmodules").await?
            || runner.uses_lfs(&runner.directory, "HEAD").await?)
    }

    /// Fetches what the checkout lacks. A submodule follows only if it still is where the commit
    /// `before` had it, so that nobody's work in it is left behind, and one that was left out stays so.
    ///
    /// No hook runs, but the repository's other settings apply. Give it no right to push.
    pub async fn complete(&self, before: Option<&str>) -> Result<()> {
        let mut runner = self.open(Rights::Network).await?;
        runner.enter_repository().await?;
        runner.configure("core.hooksPath", "/dev/null");
        let mut pending = vec![(runner.directory.clone(), before.map(str::to_owned), 0)];
        let mut complaints = Vec::new();
        while let Some((repository, before, depth)) = pending.pop() {
            if runner.uses_lfs(&repository, "HEAD").await? {
                complaints.extend(runner.fill_pointers(&repository).await?);
            }
            let submodules = runner.submodules(&repository).await?;
            for submodule in submodules.iter().filter(|_| depth < DEEPEST_SUBMODULE) {
                let folder = repository.join(submodule);
                let was = runner.commit_at(&folder, "HEAD".into()).await?;
                let recorded = match &before {
                    Some(before) => {
                        let entry = format!("{before}:{}", submodule.display());
                        runner.commit_at(&repository, entry).await?
                    }
                    None => None,
                };
                let update = runner.command(WITHOUT_LFS).online().directory(&repository);
                let update = update.args("submodule update -q --init --checkout --".split(' '));
                if was == recorded
                    && let Some(complaint) = complaint(update.arg(submodule).attempt().await?)
                {
                    complaints.push(complaint);
                } else if runner.exists(folder.join(".git")).await? {
                    pending.push((folder, was, depth + 1));
                }
            }
        }
        let detail = complaints.join("\n");
        (complaints.is_empty().then_some(())).ok_or(ReviewProblem::Incomplete { detail })
    }
}

impl Runner {
    async fn commit_at(&self, repository: &Path, name: String) -> Result<Option<String>> {
        if !self.exists(repository.join(".git")).await? {
            return Ok(None);
        }
        let parse = self.command("git rev-parse -q --verify").arg(name);
        parse.directory(repository).line_if_any().await
    }

    /// Those that `.gitmodules` names and the index has.
    pub async fn submodules(&self, repository: &Path) -> Result<Vec<PathBuf>> {
        let named =
            r"git config -z --no-includes -f .gitmodules --get-regexp ^submodule\..*\.path$";
        let named = self.command(named).directory(repository).attempt().await?;
        let paths = records(&named.output).filter_map(|it| Some(fields::<2>(it, b'\n').ok()?[1]));
        let paths = Vec::from_iter(paths.filter(|it| path(it).is_ok()).map(os));
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let list = self.command("git --literal-pathspecs ls-files -z --stage --");
        let list = list.args(&paths).directory(repository).output().await?;
        let links = records(&list).filter(|entry| entry.starts_with(SUBMODULE_MODE));
        let links = links.filter_map(|entry| Some(os(fields::<2>(entry, b'\t').ok()?[1])));
        let links = links.filter(|link| paths.contains(link));
        Ok(links.map(PathBuf::from).collect())
    }

    /// Returns the complaint, if it fails. It uses the network only for objects that are not here.
    async fn fill_pointers(&self, repository: &Path) -> Result<Option<String>> {
        self.require_lfs().await?;
        let lfs = |words| self.command(words).online().directory(repository);
        lfs("git lfs checkout").attempt().await?;
        // Each line has an id, a star for a whole file or a dash for a pointer, and the name.
        let files = text(&lfs("git lfs ls-files").output().await?);
        if files.lines().all(|it| it.split(' ').nth(1) != Some("-")) {
            return Ok(None);
        }
        Ok(complaint(lfs("git lfs pull").attempt().await?))
    }

    pub async fn require_pushed_submodules(&self, commit: &str) -> Result<()> {
        let mut paths = Vec::new();
        for submodule in self.submodules(&self.directory).await? {
            let changes = self
                .command("git --literal-pathspecs rev-list -n1")
                .arg(commit);
            let changes = changes.args(["--not", "--remotes", "--"]).arg(&submodule);
            let folder = self.directory.join(&submodule);
            let entry = format!("{commit}:{}", submodule.display());
            if !changes.line().await?.is_empty()
                && self.exists(folder.join(".git")).await?
                && let Some(wanted) = self.commit_at(&self.directory, entry).await?
            {
                let unpushed = self.command("git rev-list -n1").directory(&folder);
                let unpushed = unpushed.args([&wanted, "--not", "--remotes", "--tags"]);
                if unpushed
                    .line_if_any()
                    .await?
                    .is_some_and(|it| !it.is_empty())
                {
                    paths.push(path(submodule.as_os_str().as_encoded_bytes())?);
                }
            }
        }
        (paths.is_empty().then_some(())).ok_or(ReviewProblem::UnpushedSubmodules { paths })
    }
}

fn complaint(answer: Answer) -> Option<String> {
    (answer.code != 0).then(|| answer.complaint())
}
