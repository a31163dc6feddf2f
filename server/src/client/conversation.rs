//! The chat that `run` or `chat` is in. A new one exists on the server from its first message.

use anyhow::{Context, Result, bail, ensure};
use berth_app::{BotTab, Route, api};
use berth_model::{
    AgentId, AgentSetup, AgentStatus, Bot, ChatId, ChatState, Draft, Logged, Missing, NewChat,
    NewProject, Problem, ProjectId, ProjectSource, Seq, WorktreeChoice,
};

use super::{arguments::Target, connection::Connection, names, screen::remark};

const FIRST_PROJECT: &str = "main";

pub struct Conversation {
    pub server: Connection,
    pub bot: Bot,
    pub agent: AgentId,
    pub id: ChatId,
    pub exists: bool,
    /// Complete up to `seq`.
    pub state: ChatState,
    pub seq: Seq,
    /// For a chat that does not exist yet.
    pub worktree: WorktreeChoice,
    /// `None` while the bot has no project.
    project: Option<ProjectId>,
}

impl Conversation {
    /// Changes nothing on the server.
    pub async fn open(server: &Connection, target: &Target) -> Result<Self> {
        let bot = names::bot(server, &target.bot).await?;
        let agents = server.call(api::agents::with(bot.id)).await?;
        let projects = server.call(api::projects::with(bot.id)).await?;
        let agent = target.agent.as_ref().map(|it| names::find(&agents, it));
        let project = target.project.as_ref().map(|it| names::find(&projects, it));
        let agent = agent.transpose()?;
        let project = project.transpose()?;

        if let Some(chat) = target.chat {
            let page = server.call(api::chat_page::with(chat)).await?;
            let summary = page.summary;
            ensure!(summary.bot == bot.id, "That chat belongs to another bot.");
            ensure!(
                agent.is_none_or(|agent| agent.id == summary.agent)
                    && project.is_none_or(|project| project.id == summary.project),
                "A chat keeps its agent and project. Leave out --agent and --project, or --chat."
            );
            return Ok(Self {
                server: server.clone(),
                bot,
                agent: summary.agent,
                id: chat,
                exists: true,
                state: page.state,
                seq: page.seq,
                worktree: WorktreeChoice::Never,
                project: Some(summary.project),
            });
        }

        let agent = agent.as_ref().or(default_agent(&bot, &agents)).context(
            "This bot has no agent that is ready. Use `berth agent set` or `berth model add`.",
        )?;
        require_ready(server, &bot, agent)?;
        let project = match (project, &projects[..]) {
            (Some(project), _) => Some(project.id),
            (None, []) => None,
            (None, [only]) => Some(only.id),
            (None, several) => bail!("Choose a project with --project:{}", names::listed(several)),
        };
        Ok(Self {
            server: server.clone(),
            agent: agent.id.clone(),
            bot,
            id: ChatId::random(),
            exists: false,
            state: ChatState::default(),
            seq: 0,
            worktree: WorktreeChoice::Never,
            project,
        })
    }

    pub fn link(&self) -> String {
        self.server.link(Route::Chat(self.id))
    }

    pub fn apply(&mut self, logged: &Logged) {
        self.state.apply(&logged.event);
        self.seq = logged.seq;
    }

    /// As the server has it now, which may be ahead of the events.
    pub async fn current_state(&self) -> Result<ChatState> {
        if !self.exists {
            return Ok(self.state.clone());
        }
        let arguments = api::chat_page::with(self.id);
        Ok(self.server.call(arguments).await?.state)
    }

    pub async fn send(&mut self, draft: &Draft) -> Result<()> {
        let draft = draft.clone();
        if self.exists {
            let arguments = api::send::with(self.id, draft);
            return self.server.call_with_retries(arguments).await;
        }
        let project = match self.project {
            Some(project) => project,
            None => *self.project.insert(self.first_project().await?),
        };
        let chat = NewChat {
            id: self.id,
            bot: self.bot.id,
            project,
            agent: self.agent.clone(),
            role: None,
            choices: self.state.choices.clone(),
            discuss: false,
            worktree_branch: None,
            worktree: self.worktree,
            time_zone: jiff::tz::TimeZone::system().iana_name().map(str::to_owned),
        };
        let arguments = api::start_chat::with(chat, draft);
        self.server.call_with_retries(arguments).await?;
        self.exists = true;
        Ok(())
    }

    pub async fn stop(&self) -> Result<()> {
        let stop = api::stop::with(self.id);
        let stopped = self.server.call_with_retries(stop).await;
        stopped.with_context(|| format!("The turn may still be running at {}", self.link()))
    }

    async fn first_project(&self) -> Result<ProjectId> {
        let server = &self.server;
        let bot = self.bot.id;
        let project = NewProject {
            name: FIRST_PROJECT.to_owned(),
            source: ProjectSource::Empty,
        };
        match server.call(api::add_project::with(bot, project)).await {
            Ok(project) => {
                remark(&format!("Added the project {}.", project.directory()));
                Ok(project.id)
            }
            // Another run was first.
            Err(error) if error.downcast_ref() == Some(&Problem::NameTaken) => {
                let projects = server.call(api::projects::with(bot)).await?;
                Ok(names::find(&projects, FIRST_PROJECT)?.id)
            }
            Err(error) => Err(error.context("This bot has no project, and none could be added")),
        }
    }
}

/// As in the composer: the Default Agent even if it is not ready, or else the first that is.
fn default_agent<'a>(bot: &Bot, agents: &'a [AgentSetup]) -> Option<&'a AgentSetup> {
    let is_default = |agent: &&AgentSetup| bot.settings.default_agent.as_ref() == Some(&agent.id);
    let ready = agents.iter().find(|agent| agent.is_ready());
    agents.iter().find(is_default).or(ready)
}

fn require_ready(server: &Connection, bot: &Bot, agent: &AgentSetup) -> Result<()> {
    let name = &agent.name;
    let link = server.link(Route::Bot(bot.id, BotTab::Agents));
    match (agent.status(), agent.missing()) {
        (AgentStatus::Ready, _) => Ok(()),
        (_, Some(Missing::Model)) => {
            bail!("{name} has no model. Connect one with `berth model add`.")
        }
        (_, Some(Missing::AcceptedCredential)) => {
            bail!("The provider rejected the credential of {name}. Replace it at {link}")
        }
        (_, Some(Missing::ApiKey)) if agent.custom.is_none() => {
            bail!("{name} needs setup. Use `berth agent set`, or {link}")
        }
        (_, Some(_)) => bail!("{name} needs setup at {link}"),
        (_, None) => bail!("{name} is switched off at {link}"),
    }
}
