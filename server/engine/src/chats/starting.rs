//! Makes a chat from its first message.

use std::sync::Arc;

use berth_acp::Runtime;
use berth_chat::Command;
use berth_model::{
    Access, AgentId, Author, Catalog, ChatKind, Draft, Field, Message, NewChat, Problem, ProjectId,
    ProjectState, WorktreeChoice, limits, review::ReviewProblem, validate,
};
use futures::future::OptionFuture;
use tokio::sync::OwnedMutexGuard;

use super::{Chats, clean_text};
use crate::{
    Result,
    bots::MemberBot,
    chat_store::{NewRow, StoredChat},
    database::Statement,
};

impl Chats {
    pub async fn start(
        self: &Arc<Self>,
        bot: &MemberBot,
        chat: NewChat,
        draft: Draft,
    ) -> Result<()> {
        let id = chat.id;
        let _locked = self.lock_for(&chat).await;
        if !self.store.exists(id).await? {
            self.disk.require_room()?;
            // People can talk before the agent has a model.
            if !chat.discuss {
                self.agents
                    .require_ready(bot.id, &chat.agent, Some(bot.user().id))
                    .await?;
            }
            self.create(bot, chat, draft.clone(), None).await?;
        }
        self.send(&self.store.open(bot.login(), id).await?, draft)
            .await
    }

    /// An agent that is not ready fails the turn here, so that a schedule's run has a chat and an alert to say so.
    pub async fn start_run(
        self: &Arc<Self>,
        bot: &MemberBot,
        chat: NewChat,
        draft: Draft,
        name: String,
    ) -> Result<()> {
        let id = chat.id;
        let _locked = self.lock_for(&chat).await;
        let message = self.create(bot, chat, draft, Some(name)).await?;
        let chat = self.store.open(bot.login(), id).await?;
        self.command(&chat, Command::Send(message)).await
    }

    /// Held until the chat works, so that of two that start together the second finds the folder in use.
    async fn lock_for(&self, chat: &NewChat) -> Option<OwnedMutexGuard<()>> {
        let may_branch = chat.worktree_branch.is_some() || chat.worktree != WorktreeChoice::Never;
        OptionFuture::from(may_branch.then(|| self.projects.lock_worktrees(chat.project))).await
    }

    /// Whether a chat that can write is at work in the project's own folder.
    pub async fn is_folder_busy(&self, bot: &MemberBot, project: ProjectId) -> Result<bool> {
        for StoredChat { summary, .. } in self.store.unfinished(Some(bot.id)).await? {
            if summary.place() == project.into()
                && let (state, _) = self.store.state(summary.id).await?
                && state.turn.is_some()
                && state.choices.access != Access::ReadOnly
            {
                return Ok(true);
            }
        }
        Ok(self
            .review
            .has_background_work(bot.id, project.into())
            .await)
    }

    async fn add_worktree(
        &self,
        bot: &MemberBot,
        chat: &NewChat,
        task: &str,
    ) -> Result<Option<(String, Statement)>> {
        let is_wanted = match chat.worktree {
            _ if chat.worktree_branch.is_some() => true,
            WorktreeChoice::Never => false,
            // One that only reads gets in nobody's way, and should see the files as they are.
            WorktreeChoice::IfBusy => {
                chat.choices.access != Access::ReadOnly
                    && self.is_folder_busy(bot, chat.project).await?
            }
            WorktreeChoice::Always => true,
        };
        if !is_wanted || self.store.exists(chat.id).await? {
            return Ok(None);
        }
        self.projects.abandon_worktree(chat.id).await?;
        let adding = async {
            let branch = match &chat.worktree_branch {
                Some(branch) => branch.clone(),
                None => self.projects.branch_for(bot.id, chat.project, task).await?,
            };
            self.projects
                .add_worktree(bot.id, chat.project, chat.id, &branch, None)
                .await
        };
        match adding.await {
            Err(Problem::Review(ReviewProblem::NoRepository | ReviewProblem::NoCommits))
                if chat.worktree == WorktreeChoice::IfBusy && chat.worktree_branch.is_none() =>
            {
                Ok(None)
            }
            added => added.map(Some),
        }
    }

    /// The agent leaves a given `name` alone. Returns the checked message.
    async fn create(
        &self,
        bot: &MemberBot,
        mut chat: NewChat,
        draft: Draft,
        name: Option<String>,
    ) -> Result<Message> {
        let kind = match chat.discuss {
            true => ChatKind::Discuss,
            false => kind_of(&chat.agent),
        };
        if chat.discuss {
            chat.agent = berth_acp::BUILT_IN.id.into();
        }
        if self.projects.get(bot.id, chat.project).await?.state != ProjectState::Ready {
            return Err(Problem::ProjectNotReady);
        }
        let zone = chat
            .time_zone
            .and_then(|name| jiff::tz::TimeZone::get(&name.trim().replace(' ', "_")).ok());
        chat.time_zone = zone.and_then(|zone| Some(zone.iana_name()?.to_owned()));
        let choices = &mut chat.choices;
        let catalog = self
            .catalogs
            .for_member(bot, &chat.agent, chat.discuss)
            .await?;
        require_offered(&catalog, choices.access)?;
        for id in [&choices.model, &choices.effort].into_iter().flatten() {
            validate::within(id, limits::ID_CHARS, Field::Request)?;
        }
        // The default changes as models come and go, and a chat must not move to another unasked.
        if choices.model.is_none() && berth_acp::profile(&chat.agent).traits.uses_connected_models {
            choices.model.clone_from(&catalog.default_model);
        }
        let model = catalog.model(choices.model.as_deref());
        if chat.discuss && choices.model.is_some() && model.is_none() {
            return Err(Problem::NotFound);
        }
        choices.starting_effort = model.and_then(|model| model.remembered_effort.clone());
        let message = self.check_draft(bot, kind, draft).await?;
        let role = self.roles.find(bot.login(), chat.role).await?;
        let keeps_title = name.is_some();
        let title = name.unwrap_or_else(|| message.headline());
        let (worktree, with) = self.add_worktree(bot, &chat, &title).await?.unzip();
        let row = NewRow {
            kind,
            keeps_title,
            title,
            role,
            worktree,
            with: Vec::from_iter(with),
        };
        self.store.create(bot, chat, row).await?;
        Ok(message)
    }

    pub(super) async fn check_draft(
        &self,
        bot: &MemberBot,
        kind: ChatKind,
        mut draft: Draft,
    ) -> Result<Message> {
        self.attachments.check(bot, &mut draft.attachments).await?;
        if let Some(quote) = &mut draft.quote {
            quote.text = clean_text(&quote.text)?;
            self.attachments.check(bot, &mut quote.attachments).await?;
        }
        let message = Message {
            text: clean_text(&draft.text)?,
            author: (kind == ChatKind::Discuss).then(|| Author {
                id: bot.user().id,
                name: bot.user().name.clone(),
            }),
            ..draft.into()
        };
        message.unless_empty()
    }
}

/// Of a one-to-one chat.
pub fn kind_of(agent: &AgentId) -> ChatKind {
    match berth_acp::profile(agent).runtime {
        Runtime::InServer => ChatKind::Chat,
        Runtime::Vendor(_) | Runtime::Custom => ChatKind::AcpAgent,
    }
}

/// An agent that has never been started may turn out to offer anything.
pub fn require_offered(catalog: &Catalog, access: Access) -> Result<()> {
    let lacks_plan = !catalog.can_plan && *catalog != Catalog::default();
    match access == Access::Plan && lacks_plan {
        true => Err(Problem::PlanUnsupported),
        false => Ok(()),
    }
}
