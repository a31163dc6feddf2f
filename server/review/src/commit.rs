//! Commits chosen files. The commit is built in an index of its own, so a refusal changes nothing.

use std::collections::HashMap;

use berth_model::review::{Change, FilePath, Identity, ReviewProblem, Scope};

use crate::{Folder, Result, output::joined, repository::checked, runner::Rights};

const MESSAGE_BYTES: usize = 100_000;

impl Folder<'_> {
    /// Commits `paths` as they are on disk, and returns the commit's id. Give both names of a rename.
    /// It refuses if a file is no longer as it was `shown`. Follow it with [`Self::finish_commit`].
    ///
    /// Other staged work stays staged. The repository's hooks and filters run, without a network.
    pub async fn commit(
        &self,
        paths: &[FilePath],
        shown: &[Change],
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
        let mut runner = self.open_trusting().await?;
        runner.identify(name, email);
        runner.require_no_operation().await?;
        runner.require_lfs_if_used().await?;
        self.require_unlocked(&runner).await?;
        let (index, last_tree, removals) = tokio::try_join!(
            runner.copy_index(),
            runner.last_tree(),
            runner.staged_removals()
        )?;
        let in_copy = |words| runner.command(words).env("GIT_INDEX_FILE", &index);
        in_copy("git read-tree --reset")
            .arg(&last_tree)
            .run()
            .await?;
        let (removed, others): (Vec<_>, Vec<_>) =
            paths.iter().partition(|it| removals.contains(it));
        in_copy("git update-index --force-remove -z --stdin")
            .input(&joined(removed))
            .run()
            .await?;
        in_copy("git update-index --add --remove --replace -z --stdin")
            .input(&joined(others))
            .run()
            .await?;
        // Checked only now, so that what passes is what has been taken in.
        self.require_as_shown(shown).await?;
        if in_copy("git write-tree").line().await? == last_tree {
            return Err(ReviewProblem::NothingToCommit);
        }
        let commit = in_copy("git commit -q --cleanup=whitespace -m").arg(message.trim());
        let answer = commit.attempt().await?.merged();
        if answer.code != 0 {
            return Err(ReviewProblem::CommitRefused {
                detail: answer.complaint(),
            });
        }
        runner.command("git rev-parse HEAD").line().await
    }

    /// Brings the user's index in line with a commit of `paths`, if the branch has left `base`.
    /// Otherwise their next commit would take it back. Repeating it does no harm.
    pub async fn finish_commit(&self, base: Option<&str>, paths: &[FilePath]) -> Result<()> {
        let runner = self.open_repository(Rights::Write).await?;
        self.require_unlocked(&runner).await?;
        if runner
            .command("git rev-parse -q --verify HEAD")
            .line_if_any()
            .await?
            .as_deref()
            == base
            || paths.is_empty()
        {
            return Ok(());
        }
        let reset = "git --literal-pathspecs reset -q --pathspec-from-file=- --pathspec-file-nul";
        runner.command(reset).input(&joined(paths)).run().await
    }

    async fn require_as_shown(&self, shown: &[Change]) -> Result<()> {
        if shown.is_empty() {
            return Ok(());
        }
        let now = self.changes(&Scope::Uncommitted).await?;
        let now = HashMap::<_, _>::from_iter(now.iter().map(|it| (&it.path, &it.version)));
        let changed = shown
            .iter()
            .filter(|it| now.get(&it.path) != Some(&&it.version));
        let paths = Vec::from_iter(changed.map(|it| it.path.clone()));
        paths
            .is_empty()
            .then_some(())
            .ok_or(ReviewProblem::ChangedMeanwhile { paths })
    }
}
