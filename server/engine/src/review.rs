//! What each turn changed: reviewing it, and rewinding it. `berth_review` does the work inside the workspace.

mod activity;
mod people;
mod records;
mod rewinds;
mod timeline;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

pub use activity::{Activity, Presence};
use berth_model::{
    BotId, ChatId, ChatSummary, Field, Seq,
    review::{Change, Diff, FilePath, Place, Pulled, ReviewScope, RewindScope, Scope, Span},
    validate,
};
use berth_review::Folder;
use berth_workspace::Launch;
pub use rewinds::Rewinding;

use crate::{
    Result,
    bots::MemberBot,
    changes::Changes,
    chat_store::{ChatStore, OpenChat},
    database::Database,
    network::KeptHosts,
    projects::Projects,
    tasks::Tasks,
};

owner! {
    Review
    needs { database: Database, changes: Arc<Changes>, tasks: Tasks, chats: Arc<ChatStore>, projects: Arc<Projects> }
    keeps {
        timelines: Mutex<HashMap<(BotId, Place), Arc<timeline::Timeline>>>,
        terminals: Mutex<HashMap<BotId, people::Terminals>>,
    }
}

impl Review {
    async fn folder(&self, chat: &ChatSummary) -> Result<Folder<'_>> {
        self.projects.folder(chat.bot, &chat.place()).await
    }

    pub async fn changes(&self, chat: &OpenChat, scope: ReviewScope) -> Result<Vec<Change>> {
        let scope = self.scope(chat, scope).await?;
        Ok(self.folder(chat).await?.changes(&scope).await?)
    }

    pub async fn diff(&self, chat: &OpenChat, scope: ReviewScope, path: FilePath) -> Result<Diff> {
        let scope = self.scope(chat, scope).await?;
        Ok(self.folder(chat).await?.diff(&scope, &path).await?)
    }

    async fn scope(&self, chat: &ChatSummary, scope: ReviewScope) -> Result<Scope> {
        let turns = match scope {
            ReviewScope::Turn(turn) => RewindScope::Only(turn),
            ReviewScope::Chat => RewindScope::From(0),
            ReviewScope::Uncommitted => return Ok(Scope::Uncommitted),
        };
        let turns = self.recorded_spans(chat, turns).await?.into_iter();
        Ok(Scope::Turns(turns.map(|turn| turn.snapshots).collect()))
    }

    async fn recorded_spans(&self, chat: &ChatSummary, scope: RewindScope) -> Result<Vec<Span>> {
        // A turn that has just ended may not be recorded yet. A failure shows in its summary.
        let _ = self.catch_up(chat).await;
        match scope {
            RewindScope::From(turn) => self.spans(chat.id, turn..=Seq::MAX).await,
            RewindScope::Only(turn) => self.spans(chat.id, turn..=turn).await,
        }
    }

    /// Deletes the snapshots that a chat took in `place`, which is `directory` and need not exist any more.
    pub async fn forget(
        &self,
        bot: BotId,
        chat: ChatId,
        place: Place,
        directory: String,
    ) -> Result<()> {
        let timeline = self.timeline(bot, place);
        let mut parties = timeline.parties.lock().await;
        parties.chats.retain(|it| it.chat.id != chat);
        self.database.run_all(records::forget(chat)).await?;
        let folder = self
            .projects
            .folder_of(Launch {
                directory,
                ..Launch::new(bot)
            })
            .await?;
        Ok(folder.forget(chat).await?)
    }

    /// Its hooks may change any file.
    pub async fn commit(
        self: &Arc<Self>,
        bot: &MemberBot,
        place: Place,
        paths: Vec<FilePath>,
        shown: Vec<Change>,
        message: &str,
    ) -> Result<String> {
        let _writing = self.begin_writing(bot.id, &place, None).await;
        self.projects
            .commit(bot, place, paths, &shown, message)
            .await
    }

    pub async fn pull(self: &Arc<Self>, bot: &MemberBot, place: Place) -> Result<Pulled> {
        let _writing = self.begin_writing(bot.id, &place, None).await;
        self.projects.pull(bot, place).await
    }

    /// It refuses to change the files under a chat that is working on them.
    pub async fn switch_branch(
        self: &Arc<Self>,
        bot: &MemberBot,
        place: Place,
        name: &str,
        create: bool,
    ) -> Result<()> {
        let name = validate::value(name, Field::Name)?;
        let folder = self.projects.folder(bot.id, &place).await?;
        if create {
            return self
                .projects
                .changed(bot.id, folder.create_branch(name).await);
        }
        self.chats.require_idle_in(bot.id, &place).await?;
        let _writing = self.begin_writing(bot.id, &place, None).await;
        let before = folder.current_commit().await?;
        self.projects
            .changed(bot.id, folder.switch_branch(name).await)?;
        let kept_hosts = KeptHosts::Of(place.project);
        self.projects
            .complete(bot.id, &place, before.as_deref(), kept_hosts)
            .await
    }
}
