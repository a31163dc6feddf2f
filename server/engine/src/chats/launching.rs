//! Starts a chat's agent, with the gateway's questions and failures led back to the chat.

use std::{sync::Arc, time::Duration};

use berth_acp::Runtime;
use berth_chat::{Input, Report};
use berth_gateway::Refusal;
use berth_model::{
    Access, ApprovalId, ChatKind, ChatSummary, EnvironmentState, Event, Notice, Phase, Problem,
    Stop, StopReason, Subject,
};
use berth_workspace::Private;
use futures::{FutureExt, StreamExt};
use jiff::tz::TimeZone;
use tokio::sync::{mpsc, oneshot};

use super::{Chats, masking::Masking, metering::Metering, running::News};
use crate::{
    Result,
    agents::{Conversation, LaunchRequest},
    audit::Actor,
    chat_store::StoredChat,
    failure::internal,
    network::Approver,
    skills, variables,
};

const RESUME_GAP: Duration = Duration::from_secs(5);

/// Sending does nothing once the process has ended.
pub type Signals = mpsc::UnboundedSender<News>;

impl Chats {
    pub(super) async fn launch(
        self: &Arc<Self>,
        chat: &StoredChat,
        access: Access,
        resume: Option<String>,
        fork_at: Option<String>,
        signals: Signals,
    ) -> News {
        let request = match self.launch_request(chat, access, resume, &signals).await {
            Ok(request) => LaunchRequest { fork_at, ..request },
            Err(problem) => return not_started(problem).into(),
        };
        let show = |phase| show(&signals, phase);
        let mut masking = Masking::new(variables::masking(&request.allowance.variables));
        let directory = request.launch.directory.clone();
        let setup = request.setup.clone();
        let slot = match setup.profile().runtime {
            Runtime::InServer => None,
            Runtime::Vendor(_) | Runtime::Custom => self.slots.take(show).await,
        };
        let installing = |fetched| show(Phase::Installing { fetched });
        match self.agents.launch(request, installing).await {
            Ok((live, reports)) => {
                // Without a survey, the menus show what this one session offers.
                let _ = self.catalogs.survey_if_due(&live).await;
                let notices = self
                    .check_agent_files(&chat.summary, &directory, &live)
                    .await;
                for notice in notices
                    .into_iter()
                    .chain(self.agents.fallback_notice(&setup))
                {
                    notify(&signals, notice);
                }
                // The other refusals are answers of the person's own, or of the mode.
                self.tasks
                    .spawn(live.endpoint.refusals().for_each(move |refusal| {
                        if let Refusal::NotPublic(name) = refusal {
                            notify(&signals, Notice::PrivateHost { name });
                        }
                        std::future::ready(())
                    }));
                News::Launched(Box::new(live), reports, slot, masking)
            }
            Err(stop) => {
                if stop.reason == StopReason::CredentialRejected {
                    let _ = self.setups.mark_credential(&setup, false).await;
                }
                masking.value(stop).into()
            }
        }
    }

    /// Chats that waited for the same reset would otherwise all meet the limit again at once.
    pub(super) async fn take_turn_to_resume(&self) {
        let turn = self.resuming.clone().lock_owned().await;
        self.tasks.spawn(async move {
            tokio::time::sleep(RESUME_GAP).await;
            drop(turn);
        });
    }

    /// Read-only and Plan change no file, so they start none.
    pub(super) async fn wait_for_setup(
        &self,
        chat: &ChatSummary,
        access: Access,
        signals: &Signals,
    ) {
        let place = chat.place();
        let waiting = || show(signals, Phase::SettingUp);
        match self
            .environments
            .wait(chat.bot, &place, access.may_write(), waiting)
            .await
        {
            Ok(None) => return,
            Ok(Some(EnvironmentState::Ready)) => {}
            _ => notify(signals, Notice::SetupFailed),
        }
        show(signals, Phase::Starting);
    }

    async fn ask_gateway(
        self: Arc<Self>,
        chat: StoredChat,
        signals: Signals,
        mut subject: Subject,
    ) -> bool {
        let bot = chat.summary.bot;
        self.projects
            .check_push(bot, &chat.summary.place(), &mut subject)
            .await;
        let is_allowed = ask(signals, subject.clone()).await;
        if let (
            true,
            Subject::Push {
                repository,
                updates,
                ..
            },
        ) = (is_allowed, subject)
        {
            let (user, bot) = (
                self.accounts.name(chat.owner).await.ok(),
                self.bots.name(bot).await.ok(),
            );
            let actor = Actor {
                user: user.as_deref(),
                bot: bot.as_deref(),
            };
            self.audit.record_push(actor, &repository, &updates).await;
        }
        is_allowed
    }

    async fn launch_request(
        self: &Arc<Self>,
        stored: &StoredChat,
        access: Access,
        resume: Option<String>,
        signals: &Signals,
    ) -> Result<LaunchRequest> {
        let chat = &stored.summary;
        let attachments = self.attachments.mount(chat).await;
        let mut launch = self.projects.launch_at(chat.bot, &chat.place()).await?;
        let read_only = access == Access::ReadOnly;
        launch.read_only = !access.may_write();
        launch.scratch_home = read_only;
        launch.private = Some(Private::Session(chat.id));
        self.workspaces.wait_for_session(chat.id).await;
        launch.mounts.push(attachments.map_err(internal)?);
        let project = self.projects.get(chat.bot, chat.project).await?;
        let mut allowance = self
            .projects
            .equip(&mut launch, &project, Some(stored.owner))
            .await?;
        let (chats, asking, questions) = (self.clone(), stored.clone(), signals.clone());
        allowance.approver = Approver::Chat(Arc::new(move |subject| {
            chats
                .clone()
                .ask_gateway(asking.clone(), questions.clone(), subject)
                .boxed()
        }));
        launch
            .env
            .extend(stored.time_zone.clone().map(|zone| ("TZ".into(), zone)));
        let time_zone = stored
            .time_zone
            .as_ref()
            .and_then(|name| TimeZone::get(name).ok());

        let mut briefing = (self.environments)
            .briefing(chat.bot, &project, &chat.place(), &allowance.variables)
            .await?;
        // Everyone reads a discussion, and a person's skills are their own.
        let skills = match chat.kind {
            ChatKind::Discuss => Vec::new(),
            ChatKind::Chat | ChatKind::AcpAgent => self.skills.of_user(stored.owner).await?,
        };
        if !skills.is_empty() {
            launch.mounts.push(self.skills.mount(stored.owner).await?);
        }
        let instructions = skills::instructions(&skills);
        if !instructions.is_empty() {
            briefing +=
                &format!("\n\n# The user's own instructions, for every project\n\n{instructions}");
        }
        let ready = (self.agents).require_ready(chat.bot, &chat.agent, stored.models_of());
        let setup = ready.await?;
        Ok(LaunchRequest {
            watch: Arc::new(Metering::new(self, stored, &setup, signals)),
            setup,
            launch,
            read_only,
            trusted: project.trusted,
            instructions: stored.role.as_ref().map(|it| it.instructions.clone()),
            briefing,
            skills,
            time_zone: time_zone.unwrap_or(TimeZone::UTC),
            resume,
            fork_at: None,
            conversation: Some(Conversation {
                chat: chat.id,
                models_of: stored.models_of(),
                group: chat.kind == ChatKind::Discuss,
            }),
            allowance,
        })
    }
}

fn show(signals: &Signals, phase: Phase) {
    let _ = signals.send(News::Input(Some(Input::Launching(phase))));
}

fn notify(signals: &Signals, notice: Notice) {
    let _ = signals.send(News::FromGateway(Report::Event(Event::Notice(notice))));
}

/// Withdraws its request when the connection that waits is dropped.
struct Waiting(Signals, ApprovalId);

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = self.0.send(News::FromGateway(Report::Withdrawn(self.1)));
    }
}

async fn ask(signals: Signals, subject: Subject) -> bool {
    let (answer, answered) = oneshot::channel();
    let waiting = Waiting(signals, ApprovalId::random());
    let _ = waiting.0.send(News::Asked(waiting.1, subject, answer));
    answered.await.unwrap_or(false)
}

fn not_started(problem: Problem) -> Stop {
    match problem {
        Problem::AgentNotReady => StopReason::NeedsSetup.into(),
        Problem::SandboxUnavailable { reason, remedy } => {
            StopReason::NotStarted.because(format!("{reason}\n{remedy}"))
        }
        problem => StopReason::NotStarted.because(problem.to_string()),
    }
}
