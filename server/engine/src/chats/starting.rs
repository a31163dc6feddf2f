//! Makes a chat from its first message.

use std::sync::Arc;

use berth_acp::Runtime;
use berth_chat::Command;
use berth_model::{
    Access, Author, Catalog, ChatKind, Draft, Field, Message, NewChat, Problem, ProjectState,
    limits, validate,
};

use super::{Chats, clean_text};
use crate::{Result, bots::MemberBot, chat_store::NewRow};

impl Chats {
    pub async fn start(
        self: &Arc<Self>,
        bot: &MemberBot,
        chat: NewChat,
        draft: Draft,
    ) -> Result<()> {
        let id = chat.id;
        if !self.store.exists(id).await? {
            // People can talk before the agent has a model.
            if !chat.discuss {
                self.agents
                    .require_ready(bot.id, &chat.agent, bot.user().id)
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
        let message = self.create(bot, chat, draft, Some(name)).await?;
        let chat = self.store.open(bot.login(), id).await?;
        self.command(&chat, Command::Send(message)).await
    }

    /// The agent leaves a given `name` alone. Returns the checked message.
    async fn create(
        &self,
        bot: &MemberBot,
        mut chat: NewChat,
        draft: Draft,
        name: Option<String>,
    ) -> Result<Message> {
        let kind = match berth_acp::profile(&chat.agent).runtime {
            _ if chat.discuss => ChatKind::Discuss,
            Runtime::InServer => ChatKind::Chat,
            Runtime::Vendor(_) | Runtime::Custom => ChatKind::AcpAgent,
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
        let catalog = self.catalogs.for_member(bot, &chat.agent).await?;
        require_offered(&catalog, choices.access)?;
        for id in [&choices.model, &choices.effort].into_iter().flatten() {
            validate::within(id, limits::ID_CHARS, Field::Request)?;
        }
        let model = catalog.model(choices.model.as_deref());
        choices.starting_effort = model.and_then(|model| model.remembered_effort.clone());
        let message = self.check_draft(bot, kind, draft).await?;
        let mut row = NewRow {
            kind,
            keeps_title: name.is_some(),
            title: name.unwrap_or_else(|| message.headline()),
            role: self.roles.find(bot.login(), chat.role).await?,
            worktree: None,
        };
        if let Some(branch) = &chat.worktree_branch {
            row.worktree = Some(
                self.projects
                    .add_worktree(bot.id, chat.project, chat.id, branch)
                    .await?,
            );
        }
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
            id: draft.id,
            text: clean_text(&draft.text)?,
            attachments: draft.attachments,
            quote: draft.quote,
            author: (kind == ChatKind::Discuss).then(|| Author {
                id: bot.user().id,
                name: bot.user().name.clone(),
            }),
        };
        message.unless_empty()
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
