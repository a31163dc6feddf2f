//! Makes a new chat from a turn of another: its files in a worktree, and that much of the conversation.

use std::sync::Arc;

use async_trait::async_trait;
use berth_chat::{Chat, Command, Outage, Stored};
use berth_model::{
    BotId, ChatId, ChatState, ChatSummary, Event, Fork, NewChat, Problem, Seq, WorktreeChoice,
};
use serde::{Deserialize, Serialize};

use super::{Chats, driver::wall_clock, going_back::require_own_conversation, starting::kind_of};
use crate::{
    Result,
    chat_store::{NewRow, OpenChat},
    database::Statement,
    intents::{Intent, Settle},
};

/// Files of a conversation that have been copied for a chat which may never come to exist.
#[derive(Serialize, Deserialize)]
pub struct NewFork {
    bot: BotId,
    chat: ChatId,
}

impl Intent for NewFork {
    const KIND: &str = "new_fork";

    fn id(&self) -> String {
        self.chat.to_string()
    }
}

#[async_trait]
impl Settle<NewFork> for Chats {
    async fn settle(&self, &NewFork { bot, chat }: &NewFork) -> Result<()> {
        if !self.store.exists(chat).await? {
            self.attachments.forget_chat(bot, chat, &[]).await?;
            self.workspaces.remove_session(bot, chat).await?;
        }
        Ok(())
    }
}

impl Chats {
    pub async fn fork(self: &Arc<Self>, source: &OpenChat, fork: Fork) -> Result<()> {
        require_own_conversation(source)?;
        let _locked = self.projects.lock_worktrees(source.project).await;
        if self.store.exists(fork.id).await? {
            return self
                .store
                .open(source.member().login(), fork.id)
                .await
                .map(drop);
        }
        self.disk.require_room()?;
        let new = NewFork {
            bot: source.bot,
            chat: fork.id,
        };
        self.intents.begin(&new).await?;
        let made = self.make_fork(source, &fork).await;
        if made.is_err() {
            let _ = self.projects.abandon_worktree(fork.id).await;
        }
        let _ = self.intents.finish(self, new).await;
        made
    }

    async fn make_fork(&self, source: &OpenChat, fork: &Fork) -> Result<()> {
        let agent = fork.agent.clone().unwrap_or(source.agent.clone());
        let (setup, choices) = self.choices_for(source, &agent).await?;
        let end = self.store.turn_end(source, fork.after, &agent).await?;
        let (worktree, ends_intent) = self.fork_files(source, fork, end.turn).await?;
        if end.checkpoint.needs_session() {
            self.workspaces
                .copy_session(source.bot, source.id, fork.id)
                .await?;
        }

        let old = self
            .projects
            .launch_at(source.bot, &source.place())
            .await?
            .directory;
        let forked = Command::Forked {
            name: source.title.clone(),
            at: end.checkpoint,
            aside: format!(
                "This conversation was forked here. You now work in {worktree}, which has a copy of the files. \
                 Wherever the conversation so far says {old}, use that folder, and leave {old} alone."
            ),
        };
        let mut state = ChatState {
            abandoned: end.abandoned,
            ..ChatState::default()
        };
        state.apply(&Event::Chosen(choices.clone()));
        let stored = Stored {
            state,
            head: end.last,
            ..Stored::default()
        };
        let (idle_limit, now) = (self.settings.agent_idle_limit, wall_clock());
        let (mut machine, _) = Chat::recover(
            stored,
            setup.profile().traits,
            idle_limit,
            Outage::Restart,
            now,
        );
        let step = machine.obey(forked, now)?;

        let summary = ChatSummary {
            id: fork.id,
            ..ChatSummary::clone(source)
        };
        let mut with = self.attachments.share(source.id, &summary, end.at).await?;
        with.push(ends_intent);
        let stored = self.store.get(source.id).await?;
        let row = NewRow {
            kind: kind_of(&agent),
            title: source.title.clone(),
            keeps_title: false,
            role: stored.role,
            worktree: Some(worktree),
            with,
        };
        let chat = NewChat {
            id: fork.id,
            bot: source.bot,
            project: source.project,
            agent,
            role: None,
            choices,
            discuss: false,
            worktree_branch: None,
            worktree: WorktreeChoice::Always,
            time_zone: stored.time_zone,
        };
        self.store
            .create_fork(source, chat, row, &machine, &step)
            .await
    }

    async fn fork_files(
        &self,
        source: &ChatSummary,
        fork: &Fork,
        turn: Seq,
    ) -> Result<(String, Statement)> {
        let (bot, project) = (source.bot, source.project);
        self.projects.abandon_worktree(fork.id).await?;
        let branch = self
            .projects
            .branch_for(bot, project, &source.title)
            .await?;
        let snapshot = self
            .review
            .folder_after(source, turn)
            .await?
            .ok_or(Problem::TurnNotRecorded)?;
        let folder = self.projects.folder(bot, &source.place()).await?;
        let commit = folder.commit_at(&snapshot).await?;
        let added = self
            .projects
            .add_worktree(bot, project, fork.id, &branch, commit.as_deref())
            .await?;
        folder.copy_snapshot(&snapshot, &added.0).await?;
        Ok(added)
    }
}
