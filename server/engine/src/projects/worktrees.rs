//! Makes a chat's worktree. It is whole by the time that its chat exists, and otherwise taken back.

use async_trait::async_trait;
use berth_model::{
    BotId, ChatId, Field, Problem, ProjectId,
    review::{Place, ReviewProblem},
    validate,
};
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedMutexGuard;

use super::Projects;
use crate::{
    Result,
    database::Statement,
    intents::{Intent, Settle},
    network::KeptHosts,
};

const BRANCH_CHARS: usize = 40;
const MOST_NAMESAKES: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct NewWorktree {
    bot: BotId,
    project: ProjectId,
    chat: ChatId,
    branch: String,
}

impl Intent for NewWorktree {
    const KIND: &str = "new_worktree";

    fn id(&self) -> String {
        self.chat.to_string()
    }
}

#[async_trait]
impl Settle<NewWorktree> for Projects {
    async fn settle(&self, new: &NewWorktree) -> Result<()> {
        let _locked = self.lock_worktrees(new.project).await;
        self.abandon_worktree(new.chat).await
    }
}

impl Projects {
    /// Hold it from before [`Self::add_worktree`] until the chat is stored.
    pub async fn lock_worktrees(&self, project: ProjectId) -> OwnedMutexGuard<()> {
        self.worktrees.lock(project).await
    }

    /// Returns its directory, and the statement that belongs in the commit of the chat's row.
    pub async fn add_worktree(
        &self,
        bot: BotId,
        project: ProjectId,
        chat: ChatId,
        branch: &str,
        commit: Option<&str>,
    ) -> Result<(String, Statement)> {
        let folder = self.folder(bot, &project.into()).await?;
        let branch = validate::value(branch, Field::Name)?.to_owned();
        folder.check_new_worktree(&branch).await?;
        let new = NewWorktree {
            bot,
            project,
            chat,
            branch,
        };
        self.database.run(new.begin()).await?;
        let added = self.changed(bot, folder.add_worktree(chat, &new.branch, commit).await);
        if added.is_err() {
            let _ = self.abandon_worktree(chat).await;
        }
        let directory = added?.directory;
        // The chat starts without them, and says what it lacks.
        let place = Place {
            project,
            worktree: Some(directory.clone()),
        };
        let _ = self
            .complete(bot, &place, None, KeptHosts::Of(project))
            .await;
        Ok((directory, new.end()))
    }

    /// Takes back what an earlier try has left, if there was one.
    pub async fn abandon_worktree(&self, chat: ChatId) -> Result<()> {
        for new in self
            .intents
            .open::<NewWorktree>()
            .await?
            .into_iter()
            .filter(|it| it.chat == chat)
        {
            match self
                .folder(new.bot, &new.project.into())
                .await?
                .abandon_worktree(chat, &new.branch)
                .await
            {
                Err(ReviewProblem::NotFound | ReviewProblem::NoRepository) => {}
                abandoned => self.changed(new.bot, abandoned)?,
            }
            self.intents.end(&new).await?;
        }
        Ok(())
    }

    /// A name that no branch has yet, made of the task's first words.
    pub async fn branch_for(&self, bot: BotId, project: ProjectId, task: &str) -> Result<String> {
        let taken = self.folder(bot, &project.into()).await?.branches().await?;
        let stem = branch_stem(task);
        let mut names = [stem.clone()]
            .into_iter()
            .chain((2..MOST_NAMESAKES).map(|number| format!("{stem}-{number}")));
        // Git cannot have both `fix` and `fix/login`.
        let is_free = |name: &String| {
            taken
                .iter()
                .all(|it| it.name.split('/').next() != Some(name))
        };
        names
            .find(is_free)
            .ok_or(Problem::Review(ReviewProblem::BranchExists))
    }
}

fn branch_stem(task: &str) -> String {
    let task = task.to_lowercase();
    let mut stem = String::new();
    for word in task
        .split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty())
    {
        let room = BRANCH_CHARS.saturating_sub(stem.chars().count());
        match stem.is_empty() {
            true => stem.extend(word.chars().take(room)),
            false if word.chars().count() < room => stem = format!("{stem}-{word}"),
            false => break,
        }
    }
    if stem.is_empty() { "chat".into() } else { stem }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_branch_is_named_after_the_first_words_in_any_script() {
        for (task, stem) in [
            (
                "Fix the login page's flaky test, and then the rest",
                "fix-the-login-page-s-flaky-test-and-then",
            ),
            ("  Почини «вход»!", "почини-вход"),
            ("../-- @{ 🙂", "chat"),
        ] {
            assert_eq!(super::branch_stem(task), stem);
        }
    }
}
