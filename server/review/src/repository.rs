//! The user's repository: entering it safely, and its status.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use berth_model::review::{FilePath, GitStatus, Head, Identity, ReviewProblem, Upstream};
use berth_workspace::Location;

use crate::{
    Folder, Result,
    output::{fields, number, path, paths, records, text},
    runner::{Rights, Runner, os, scratch_path},
};

/// The settings by which a repository has git run a program on its files.
const DRIVERS: &str =
    r"^(filter\..*\.(clean|smudge|process|required)|merge\..*\.driver|lfs\.extension\..*)$";

impl Folder<'_> {
    pub async fn status(&self) -> Result<GitStatus> {
        let mut runner = self.open_repository(Rights::Read).await?;
        let mut status = runner.status().await?;
        status.uncommitted.extend(runner.dirty_submodules().await?);
        status.uncommitted.sort();
        status.uncommitted.dedup();
        Ok(status)
    }

    /// Nothing that the repository configures will run.
    pub(crate) async fn open_repository(&self, rights: Rights) -> Result<Runner> {
        let mut runner = self.open(rights).await?;
        runner.enter_guarded().await?;
        Ok(runner)
    }

    /// For commits and checkouts, whose content would be wrong without the repository's filters.
    pub(crate) async fn open_trusting(&self) -> Result<Runner> {
        let mut runner = self.open(Rights::Hooks).await?;
        runner.enter_repository().await?;
        Ok(runner)
    }
}

pub fn checked(identity: &Identity) -> Result<(&str, &str)> {
    let name = identity.name.trim();
    let email = identity.email.trim();
    let fits = |part: &str| {
        (1..=1000).contains(&part.len())
            && !part.contains(|letter: char| letter.is_control() || "<>".contains(letter))
    };
    (fits(name) && fits(email))
        .then_some((name, email))
        .ok_or(ReviewProblem::BadIdentity)
}

impl Runner {
    /// Hooks and filters will run, as they would in a terminal.
    pub async fn enter_repository(&mut self) -> Result<()> {
        if !self.exists(".git").await?
            || !self.command("git rev-parse --git-dir").succeeds().await?
        {
            return Err(ReviewProblem::NoRepository);
        }
        self.configure("core.fsmonitor", "false");
        self.configure("gc.auto", "0");
        self.configure("maintenance.auto", "false");
        self.configure("submodule.recurse", "false");
        Ok(())
    }

    /// Turns off all that the repository could have git run. Returns the names of its filters.
    pub async fn enter_guarded(&mut self) -> Result<Vec<Vec<u8>>> {
        self.enter_repository().await?;
        self.configure("core.hooksPath", "/dev/null");
        self.configure("core.splitIndex", "false");
        self.configure("core.safecrlf", "false");
        let drivers = self
            .command("git config -z --name-only --get-regexp")
            .arg(DRIVERS);
        let (drivers, has_lfs) = tokio::try_join!(drivers.attempt(), self.has_lfs())?;
        let drivers = drivers.output;
        let mut filters = Vec::new();
        for key in records(&drivers) {
            match key.strip_prefix(b"filter.") {
                Some(rest) if !key.ends_with(b".required") => {
                    self.configure(os(key), "");
                    filters.extend(rest.rsplitn(2, |byte| *byte == b'.').nth(1).map(Vec::from));
                }
                _ => self.configure(os(key), "false"),
            }
        }
        // Without its filter, each of Git LFS's files would look changed. An extension is a program.
        if has_lfs && !records(&drivers).any(|key| key.starts_with(b"lfs.")) {
            self.configure("filter.lfs.process", "git-lfs filter-process --skip");
            self.configure("lfs.storage", &scratch_path());
        }
        // Its pointers are a right checkout, which is filled in afterwards.
        filters.retain(|filter| filter != b"lfs");
        Ok(filters)
    }

    /// From here on, git writes to a copy of the index and to objects of its own.
    pub async fn enter_draft(&mut self) -> Result<()> {
        let objects = scratch_path();
        let alternates = Location::anywhere(format!("{objects}/info/alternates"));
        let (theirs, index) = tokio::try_join!(self.git_path("objects"), self.copy_index())?;
        self.write(alternates, None, theirs.as_bytes()).await?;
        self.set("GIT_INDEX_FILE", index);
        self.set("GIT_OBJECT_DIRECTORY", objects);
        Ok(())
    }

    /// Starting from a copy saves reading every file again.
    pub async fn copy_index(&self) -> Result<String> {
        let copy = scratch_path();
        self.copy_git_file("index", &copy).await?;
        Ok(copy)
    }

    /// Does nothing if the repository lacks the file.
    pub async fn copy_git_file(&self, name: &str, to: &str) -> Result<()> {
        let file = self.git_path(name).await?;
        if self.exists(&file).await? {
            self.run("cp -p", &[file, to.into()]).await?;
        }
        Ok(())
    }

    pub async fn git_path(&self, name: &str) -> Result<OsString> {
        let ask = self.command("git rev-parse --path-format=absolute --git-path");
        let line = ask.arg(name).output().await?;
        Ok(os(line.strip_suffix(b"\n").unwrap_or(&line)).into())
    }

    pub fn identify(&mut self, name: &str, email: &str) {
        for role in ["AUTHOR", "COMMITTER"] {
            self.set(&format!("GIT_{role}_NAME"), name);
            self.set(&format!("GIT_{role}_EMAIL"), email);
        }
    }

    pub async fn has_commits(&self) -> Result<bool> {
        self.command("git rev-parse -q --verify HEAD")
            .succeeds()
            .await
    }

    /// The empty tree, before the first commit.
    pub async fn last_tree(&self) -> Result<String> {
        let tree = self.command("git rev-parse -q --verify HEAD^{tree}");
        match tree.line_if_any().await? {
            Some(tree) => Ok(tree),
            None => self.command("git mktree").line().await,
        }
    }

    pub async fn require_no_operation(&self) -> Result<()> {
        let own = PathBuf::from(self.git_path("MERGE_HEAD").await?);
        let states = [
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            "rebase-merge",
            "rebase-apply",
        ];
        let states = states.map(|state| own.with_file_name(state).into());
        match self.stat(&states).await?.iter().any(Option::is_some) {
            true => Err(ReviewProblem::OperationInProgress),
            false => Ok(()),
        }
    }

    /// Each is entered with its own filters turned off, which git's own look into it would run.
    pub async fn dirty_submodules(&mut self) -> Result<Vec<FilePath>> {
        let top = self.directory.clone();
        let mut dirty = Vec::new();
        if self.exists(".gitmodules").await? {
            for submodule in self.submodules(&top).await? {
                if self.enter(top.join(&submodule)).await.is_ok()
                    && self.enter_guarded().await.is_ok()
                    && !self.status().await?.uncommitted.is_empty()
                {
                    dirty.push(path(submodule.as_os_str().as_bytes())?);
                }
            }
            self.enter(top).await?;
        }
        Ok(dirty)
    }

    /// What `git rm`, with or without `--cached`, has taken out of the index.
    pub async fn staged_removals(&self) -> Result<BTreeSet<FilePath>> {
        let list = self
            .command("git diff-index --cached -z --name-only --no-renames --diff-filter=D HEAD --");
        paths(records(&list.attempt().await?.output))
    }

    pub async fn status(&self) -> Result<GitStatus> {
        let mut commit = String::new();
        let mut branch = None;
        let mut tracked = String::new();
        let mut upstream = None;
        let mut uncommitted = Vec::new();
        // Looking into a submodule would run that one's filters.
        let status = self.command("git status --porcelain=v2 -z --branch --ahead-behind");
        let status = status.args([
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ]);
        for record in records(&status.output().await?) {
            match record[0] {
                b'#' => match fields(record, b' ')? {
                    [_, b"branch.oid", id] => commit = text(id),
                    [_, b"branch.head", name] if name != b"(detached)" => branch = Some(text(name)),
                    [_, b"branch.upstream", name] => tracked = text(name),
                    [_, b"branch.ab", counts] => {
                        let [ahead, behind] = fields(counts, b'-')?;
                        upstream = Some(Upstream {
                            name: tracked.clone(),
                            ahead: number(ahead)?,
                            behind: number(behind)?,
                        });
                    }
                    _ => {}
                },
                b'1' => uncommitted.push(path(fields::<9>(record, b' ')?[8])?),
                b'u' => uncommitted.push(path(fields::<11>(record, b' ')?[10])?),
                _ => uncommitted.push(path(fields::<2>(record, b' ')?[1])?),
            }
        }
        uncommitted.sort();
        uncommitted.dedup();
        Ok(GitStatus {
            head: branch.map_or(Head::Detached { commit }, Head::Branch),
            upstream,
            uncommitted,
        })
    }
}
