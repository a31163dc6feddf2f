//! Runs chats. Each is a [machine](berth_chat::Chat) with a driver, which exists only while the chat has something going on.

mod agent_files;
mod commands;
mod deletion;
mod driver;
mod drivers;
mod effects;
mod forking;
mod going_back;
mod launching;
mod masking;
mod metering;
mod news;
mod presence;
mod prompt;
mod running;
mod slots;
mod starting;

use std::sync::Arc;

use async_trait::async_trait;
use berth_chat::Command;
use berth_model::{AgentId, ChatKind, Field, Problem, ProjectId, limits, validate};
use drivers::{Drivers, Request};
use futures::future::{join_all, try_join_all};
pub use slots::Slots;

use crate::{
    Result,
    accounts::Accounts,
    agents::{Agents, Catalogs, Setups},
    alerts::Alerts,
    announcements::{Affected, Announcement, Announcer, Listener, Renewal},
    attachments::Attachments,
    audit::Audit,
    bots::{Bots, MemberBot},
    chat_store::{ChatStore, OwnedChat},
    disk::Disk,
    environments::Environments,
    intents::Intents,
    projects::Projects,
    review::{Review, Rewinding},
    roles::Roles,
    settings::Settings,
    skills::Skills,
    spend::Spend,
    tasks::Tasks,
    workspaces::Workspaces,
};

owner! {
    Chats
    needs {
        settings: Arc<Settings>, tasks: Tasks, announcer: Announcer, slots: Arc<Slots>, audit: Arc<Audit>,
        accounts: Arc<Accounts>, roles: Arc<Roles>, bots: Arc<Bots>, projects: Arc<Projects>, store: Arc<ChatStore>,
        setups: Arc<Setups>, catalogs: Arc<Catalogs>, agents: Arc<Agents>,
        attachments: Arc<Attachments>, review: Arc<Review>, alerts: Arc<Alerts>, workspaces: Arc<Workspaces>,
        skills: Arc<Skills>, environments: Arc<Environments>, intents: Arc<Intents>, disk: Arc<Disk>, spend: Arc<Spend>,
    }
    keeps {
        drivers: Drivers,
        /// Held by the chat whose turn it is to go on after a wait.
        resuming: Arc<tokio::sync::Mutex<()>>,
    }
}

impl Chats {
    /// Wakes every chat that the last server left in the middle of something.
    pub async fn recover(self: &Arc<Self>) -> Result<()> {
        for rewinding in self.intents.open::<Rewinding>().await? {
            match self.store.get(rewinding.chat).await {
                Ok(chat) => drop(self.post(&chat.summary, Request::FinishRewind(rewinding))),
                Err(_) => drop(self.intents.end(&rewinding).await),
            }
        }
        self.intents.resume::<deletion::DeletedChat>(self).await?;
        self.intents.resume::<forking::NewFork>(self).await?;
        self.intents
            .resume::<deletion::RemovedWorktree>(self)
            .await?;
        for chat in self.store.unfinished(None).await? {
            // One damaged chat must not keep the server from starting. Its driver logs the cause and tries again.
            let _ = self.ask(&chat.summary, Request::Wake).await;
        }
        Ok(())
    }

    /// What `/` offers: the user's own, and then the agent's.
    pub async fn slash_commands(
        &self,
        bot: &MemberBot,
        agent: AgentId,
        project: ProjectId,
    ) -> Result<Vec<berth_model::Command>> {
        let mut commands = self.skills.commands(bot.user().id).await?;
        commands.extend(self.catalogs.commands(bot, agent, project).await?);
        Ok(commands)
    }

    /// Archiving stops all that the chat runs. A new message brings it back.
    pub async fn archive(self: &Arc<Self>, chat: &OwnedChat, archived: bool) -> Result<()> {
        if archived {
            match self.command(chat, Command::Quiesce).await {
                Err(Problem::StillRunning) => self.command(chat, Command::Stop).await?,
                quiesced => quiesced?,
            }
        }
        self.store.set_archived(chat, archived).await
    }
}

#[async_trait]
impl Listener for Chats {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        match announcement {
            Announcement::AccessLost(user, bot) => {
                let mut chats = self.store.unfinished(*bot).await?;
                chats.retain(|it| it.owner == *user && it.summary.kind != ChatKind::Discuss);
                let stop = |it| self.command(it, Command::Stop);
                try_join_all(chats.iter().map(|it| &it.summary).map(stop)).await?;
                // A discussion goes on for its other members.
                for chat in self.store.of_kind(ChatKind::Discuss, *bot).await? {
                    self.command(&chat.summary, Command::Dismiss(*user)).await?;
                }
            }
            Announcement::SetupChanged(bot, affected, renewal) => {
                let mut chats = self.store.unfinished(Some(*bot)).await?;
                chats.retain(|chat| match affected {
                    Affected::Everything => true,
                    Affected::Agent(agent) => chat.summary.agent == *agent,
                    Affected::Project(project) => chat.summary.project == *project,
                });
                let command = match *renewal {
                    Renewal::NextTurn => Command::Outdate,
                    Renewal::Now(cause) => Command::Restart(cause),
                    Renewal::SwitchedOff => Command::SwitchOff,
                };
                // A chat that cannot store this has lost its process already.
                let renew = |it| self.command(it, command.clone());
                join_all(chats.iter().map(|it| &it.summary).map(renew)).await;
            }
            Announcement::PersonChanged(user) => {
                let mut chats = self.store.unfinished(None).await?;
                chats.retain(|chat| chat.owner == *user);
                join_all(
                    chats
                        .iter()
                        .map(|it| self.command(&it.summary, Command::Outdate)),
                )
                .await;
            }
            Announcement::BotDeleted(deleted) => {
                self.drivers.retire(|_, bot| bot == *deleted).await
            }
            Announcement::RemovingProject(_, project) => {
                for chat in self.store.in_project(project.id).await? {
                    self.discard(&chat).await?;
                }
            }
            Announcement::FillsDisk(chat) => {
                self.command(&self.store.get(*chat).await?.summary, Command::FillsDisk)
                    .await?
            }
            Announcement::DeletingChat(_)
            | Announcement::TurnEnded(_)
            | Announcement::McpNameFreed(..) => {}
        }
        Ok(())
    }
}

pub fn clean_text(text: &str) -> Result<String> {
    validate::within(text, limits::MESSAGE_CHARS, Field::Message)?;
    let text = text.replace("\r\n", "\n").replace('\0', "");
    // The first line keeps its indentation, which matters in pasted code.
    Ok(text.trim_end().trim_start_matches('\n').to_owned())
}
