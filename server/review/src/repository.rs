//! The user's repository: its status, and commits.

use berth_model::review::{FilePath, GitStatus, Head, Identity, ReviewProblem, Upstream};

use crate::{
    Folder, Result,
    output::{fields, joined, number, path, records, text},
    shell::{DECLINED, Reach, Shell},
};

const MESSAGE_BYTES: usize = 100_000;

impl Folder<'_> {
    pub async fn status(&self) -> Result<GitStatus> {
        self.open_repository(Reach::Read).await?.status().await
    }

    /// Commits `paths` as they are on disk, and returns the commit's id. Give both names of a rename.
    ///
    /// Other staged work stays staged. The repository's hooks and filters run, without a network.
    pub async fn commit(
        &self,
        paths: &[FilePath],
        message: &str,
        identity: &Identity,
    ) -> Result<String> {
        let (name, email) = checked(identity)?;
        if message.trim().is_empty() {
            return Err(ReviewProblem::EmptyMessage);
        } else if message.len() > MESSAGE_BYTES {
            return Err(ReviewProblem::TooLarge);
        } else if paths.iter().any(FilePath::is_root) {
            return Err(ReviewProblem::BadPath);
        }
        let paths = joined(paths.iter().map(FilePath::as_bytes));
        let mut shell = self.open_trusting().await?;
        let answer = shell
            .attempt(&["commit", name, email, message.trim()], &paths)
            .await?;
        if answer.code == DECLINED {
            return Err(ReviewProblem::CommitRefused {
                detail: answer.complaint,
            });
        }
        Ok(text(answer.success()?.trim_ascii_end()))
    }

    /// Nothing that the repository configures will run.
    pub(crate) async fn open_repository(&self, reach: Reach) -> Result<Shell> {
        let mut shell = self.open(reach).await?;
        shell.enter_repository("guarded").await?;
        Ok(shell)
    }

    /// For commits and checkouts, whose content would be wrong without the repository's filters.
    pub(crate) async fn open_trusting(&self) -> Result<Shell> {
        let mut shell = self.open(Reach::Write).await?;
        shell.enter_repository("trusting").await?;
        Ok(shell)
    }
}

pub fn checked(identity: &Identity) -> Result<(&str, &str)> {
    let (name, email) = (identity.name.trim(), identity.email.trim());
    let fits = |part: &str| {
        (1..=1000).contains(&part.len())
            && !part.contains(|letter: char| letter.is_control() || "<>".contains(letter))
    };
    (fits(name) && fits(email))
        .then_some((name, email))
        .ok_or(ReviewProblem::BadIdentity)
}

impl Shell {
    pub async fn enter_repository(&mut self, manner: &str) -> Result<()> {
        match self.attempt(&["enter_repository", manner], b"").await?.code {
            0 => Ok(()),
            _ => Err(ReviewProblem::NoRepository),
        }
    }

    pub async fn status(&mut self) -> Result<GitStatus> {
        let (mut commit, mut branch, mut tracked) = (String::new(), None, String::new());
        let (mut upstream, mut uncommitted) = (None, Vec::new());
        for record in records(&self.run(&["status"]).await?) {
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
