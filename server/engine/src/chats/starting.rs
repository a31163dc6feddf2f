//! Makes a chat from its first message.

use berth_model::{
    Access, AgentId, Author, BotId, ChatKind, ChatState, Draft, Event, Field, Message, NewChat,
    Problem, ProjectState, limits, validate,
};

use super::{
    clean_text,
    inbox::Command,
    log::{self, Memory},
};
use crate::{Caller, Result, database::Json, now};

impl Caller {
    pub async fn start_chat(&self, chat: NewChat, draft: Draft) -> Result<()> {
        let (id, caller) = (chat.id, self.clone());
        self.engine
            .finish(async move {
                if caller.engine.chat(id).await.is_err() {
                    // People can talk before the agent has a model.
                    if !chat.discuss {
                        caller.visit(chat.bot).await?;
                        caller
                            .engine
                            .require_ready(chat.bot, &chat.agent, caller.user.id)
                            .await?;
                    }
                    caller.create_chat(chat, draft.clone(), None).await?;
                }
                caller.send(id, draft).await
            })
            .await
    }

    /// An agent that is not ready fails the turn here, so that the run has a chat and an alert to say so.
    pub(crate) async fn start_run(&self, chat: NewChat, draft: Draft, name: String) -> Result<()> {
        let (id, message) = (
            chat.id,
            self.check_draft(chat.bot, ChatKind::Chat, draft.clone())
                .await?,
        );
        self.create_chat(chat, draft, Some(name)).await?;
        self.engine.command(id, Command::Begin(message)).await
    }

    /// The agent leaves a given `name` alone.
    async fn create_chat(
        &self,
        mut chat: NewChat,
        draft: Draft,
        name: Option<String>,
    ) -> Result<()> {
        let engine = &self.engine;
        self.visit(chat.bot).await?;
        let kind = match (chat.discuss, chat.agent.is_built_in()) {
            (true, _) => ChatKind::Discuss,
            (false, true) => ChatKind::Chat,
            (false, false) => ChatKind::AcpAgent,
        };
        if chat.discuss {
            chat.agent = AgentId::BUILT_IN.into();
        }
        if engine.project(chat.bot, chat.project).await?.state != ProjectState::Ready {
            return Err(Problem::ProjectNotReady);
        }
        self.require_offered(chat.bot, &chat.agent, chat.choices.access)
            .await?;
        for id in [&chat.choices.model, &chat.choices.effort]
            .into_iter()
            .flatten()
        {
            validate::within(id, limits::ID_CHARS, Field::Request)?;
        }
        let headline = self.check_draft(chat.bot, kind, draft).await?.headline();
        let (renamed, title) = (name.is_some(), name.unwrap_or(headline));
        let role = match chat.role {
            Some(id) => Some(
                self.roles()
                    .await?
                    .into_iter()
                    .find(|role| role.id == id)
                    .ok_or(Problem::NotFound)?,
            ),
            None => None,
        };
        let catalog = self.catalog(chat.bot, chat.agent.clone()).await?;
        chat.choices.starting_effort = catalog
            .model(chat.choices.model.as_deref())
            .and_then(|model| model.remembered_effort.clone());

        let worktree = match &chat.worktree_branch {
            Some(branch) => Some(
                engine
                    .add_worktree(chat.bot, chat.project, chat.id, branch)
                    .await?,
            ),
            None => None,
        };
        let (chosen, mut state) = (Event::Chosen(chat.choices), ChatState::default());
        state.apply(&chosen);
        let insert = "INSERT INTO chats (id, bot_id, owner_id, project_id, kind, agent, role, title, renamed, active_at,
                          state, state_seq, status, unfinished, memory, worktree)
                      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $13, $9, $10, 1, $11, 0, $12, $14) ON CONFLICT (id) DO NOTHING";
        let (kind, status, memory) = (kind.as_str(), Json(state.status()), Json(Memory::default()));
        let insert = sql!(
            insert,
            chat.id,
            chat.bot,
            self.user.id,
            chat.project,
            kind,
            chat.agent,
            Json(role),
            title,
            now(),
            Json(state),
            status,
            memory,
            renamed,
            worktree
        );
        let mut transaction = engine
            .database
            .begin(crate::database::Durability::Flushed)
            .await?;
        if transaction.run(insert).await? == 1 {
            transaction
                .run(log::insert_event(chat.id, 1, now(), &chosen))
                .await?;
        }
        transaction.commit().await
    }

    pub(super) async fn check_draft(
        &self,
        bot: BotId,
        kind: ChatKind,
        draft: Draft,
    ) -> Result<Message> {
        let Draft {
            id,
            text,
            mut attachments,
            mut quote,
        } = draft;
        self.check_attachments(bot, &mut attachments).await?;
        if let Some(quote) = &mut quote {
            quote.text = clean_text(&quote.text)?;
            self.check_attachments(bot, &mut quote.attachments).await?;
        }
        let author = (kind == ChatKind::Discuss).then(|| Author {
            id: self.user.id,
            name: self.user.name.clone(),
        });
        let message = Message {
            id,
            text: clean_text(&text)?,
            attachments,
            quote,
            author,
        };
        if message.is_empty() {
            Err(Problem::Empty(Field::Message))
        } else {
            Ok(message)
        }
    }

    pub(super) async fn require_offered(
        &self,
        bot: BotId,
        agent: &AgentId,
        access: Access,
    ) -> Result<()> {
        let catalog = self.engine.catalog(bot, agent, self.user.id).await?;
        let is_known = catalog != berth_model::Catalog::default();
        if access == Access::Plan && is_known && !catalog.can_plan {
            Err(Problem::PlanUnsupported)
        } else {
            Ok(())
        }
    }
}
