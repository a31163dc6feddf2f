//! Deletes a chat with all its files, and removes a worktree from under its chats.

use std::sync::Arc;

use async_trait::async_trait;
use berth_acp::Runtime;
use berth_chat::Command;
use berth_model::{
    AttachmentId, BotId, ChatId, ChatSummary, Problem, ProjectId,
    review::{Place, ReviewProblem, UnsavedWork},
};
use serde::{Deserialize, Serialize};

use super::Chats;
use crate::{
    Result,
    announcements::Announcement,
    bots::MemberBot,
    chat_store::OwnedChat,
    intents::{Intent, Settle},
    projects::require_shown,
};

#[derive(Serialize, Deserialize)]
pub struct DeletedChat {
    bot: BotId,
    chat: ChatId,
    place: Place,
    directory: String,
    uploads: Vec<AttachmentId>,
    /// Of a custom agent, whose files may still lie in the home.
    session: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RemovedWorktree {
    bot: BotId,
    project: ProjectId,
    directory: String,
}

impl Intent for DeletedChat {
    const KIND: &str = "deleted_chat";

    fn id(&self) -> String {
        self.chat.to_string()
    }
}

impl Intent for RemovedWorktree {
    const KIND: &str = "removed_worktree";

    fn id(&self) -> String {
        format!("{} {}", self.bot, self.directory)
    }
}

impl Chats {
    /// Its worktree stays, until someone deletes that.
    pub async fn delete(self: &Arc<Self>, chat: &OwnedChat) -> Result<()> {
        self.discard(chat).await?;
        self.intents.scrub().await;
        Ok(())
    }

    pub(super) async fn discard(self: &Arc<Self>, chat: &ChatSummary) -> Result<()> {
        self.announcer
            .announce(Announcement::DeletingChat(chat.id))
            .await?;
        let is_custom = matches!(berth_acp::profile(&chat.agent).runtime, Runtime::Custom);
        let log = self.store.open_log(chat.id, chat.bot).await;
        let deleted = DeletedChat {
            bot: chat.bot,
            chat: chat.id,
            place: chat.place(),
            directory: self
                .projects
                .launch_at(chat.bot, &chat.place())
                .await?
                .directory,
            uploads: self.attachments.hand_over(chat.id).await?,
            session: log
                .ok()
                .and_then(|it| it.stored.resume.session)
                .filter(|_| is_custom),
        };
        self.store.delete(chat, deleted.begin()).await?;
        // The chat is gone either way, and its files are tried until they are too.
        let _ = self.intents.finish(self, deleted).await;
        Ok(())
    }

    /// It refuses if work would be lost that was not `shown`, unless it is told to `force`. The
    /// worktree's chats go on in the project.
    pub async fn remove_worktree(
        self: &Arc<Self>,
        bot: &MemberBot,
        project: ProjectId,
        directory: String,
        force: bool,
        shown: Vec<UnsavedWork>,
    ) -> Result<()> {
        let place = Place {
            project,
            worktree: Some(directory.clone()),
        };
        self.projects.launch_at(bot.id, &place).await?;
        let unsaved = async || {
            Ok::<_, Problem>(
                self.projects
                    .folder(bot.id, &project.into())
                    .await?
                    .unsaved_in_worktree(&directory)
                    .await?,
            )
        };
        let chats = self.store.require_idle_in(bot.id, &place).await?;
        let work = unsaved().await?;
        if !force {
            require_shown(work, &shown)?;
            // Background work could add to it while it is deleted.
            for chat in &chats {
                self.command(chat, Command::Quiesce).await?;
            }
            require_shown(unsaved().await?, &shown)?;
        }
        let removed = RemovedWorktree {
            bot: bot.id,
            project,
            directory,
        };
        self.intents.begin(&removed).await?;
        self.intents.finish(self, removed).await
    }
}

#[async_trait]
impl Settle<DeletedChat> for Chats {
    async fn settle(&self, deleted: &DeletedChat) -> Result<()> {
        let DeletedChat { bot, chat, .. } = *deleted;
        self.drivers.retire(|id, _| id == chat).await;
        self.attachments
            .forget_chat(bot, chat, &deleted.uploads)
            .await?;
        if let Some(session) = &deleted.session {
            self.workspaces.collect_session(bot, chat, session);
        }
        self.workspaces.remove_session(bot, chat).await?;
        self.review
            .forget(bot, chat, deleted.place.clone(), deleted.directory.clone())
            .await
    }
}

#[async_trait]
impl Settle<RemovedWorktree> for Chats {
    async fn settle(
        &self,
        RemovedWorktree {
            bot,
            project,
            directory,
        }: &RemovedWorktree,
    ) -> Result<()> {
        let place = Place {
            project: *project,
            worktree: Some(directory.clone()),
        };
        self.environments.forget(&place).await?;
        for chat in self
            .store
            .in_project(*project)
            .await?
            .into_iter()
            .filter(|it| it.place() == place)
        {
            self.drivers.retire(|id, _| id == chat.id).await;
            self.review
                .forget(*bot, chat.id, place.clone(), directory.clone())
                .await?;
            self.store.leave_worktree(&chat).await?;
            // One that started meanwhile knows the old folder.
            self.drivers.retire(|id, _| id == chat.id).await;
        }
        match self
            .projects
            .folder(*bot, &(*project).into())
            .await?
            .remove_worktree(directory)
            .await
        {
            Err(ReviewProblem::NotFound | ReviewProblem::NoRepository) => Ok(()),
            removed => self.projects.changed(*bot, removed),
        }
    }
}
