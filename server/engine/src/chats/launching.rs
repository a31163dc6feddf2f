//! Starts a chat's agent, with the gateway's questions and failures led back to the chat.

use std::sync::Arc;

use berth_acp::Runtime;
use berth_chat::{Input, Report};
use berth_model::{ApprovalId, ChatKind, Phase, Problem, Stop, StopReason, Subject};
use futures::FutureExt;
use tokio::sync::{mpsc, oneshot};

use super::{Chats, running::News};
use crate::{
    Result,
    agents::{Conversation, LaunchRequest},
    chat_store::StoredChat,
    failure::internal,
    network::Approver,
};

/// Sending does nothing once the process has ended.
type Signals = mpsc::UnboundedSender<News>;

impl Chats {
    pub(super) async fn launch(
        &self,
        chat: &StoredChat,
        read_only: bool,
        resume: Option<String>,
        signals: Signals,
    ) -> News {
        let request = match self.launch_request(chat, read_only, resume, &signals).await {
            Ok(request) => request,
            Err(problem) => return not_started(problem).into(),
        };
        let show = |phase| drop(signals.send(News::Input(Some(Input::Launching(phase)))));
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
                News::Launched(Box::new(live), reports, slot)
            }
            Err(stop) => {
                if stop.reason == StopReason::CredentialRejected {
                    let _ = self.setups.mark_credential(&setup, false).await;
                }
                stop.into()
            }
        }
    }

    async fn launch_request(
        &self,
        stored: &StoredChat,
        read_only: bool,
        resume: Option<String>,
        signals: &Signals,
    ) -> Result<LaunchRequest> {
        let chat = &stored.summary;
        let attachments = self.attachments.mount(chat).await;
        let mut launch = self.projects.launch_at(chat.bot, &chat.place()).await?;
        launch.read_only = read_only;
        launch.mounts.push(attachments.map_err(internal)?);
        let questions = signals.clone();
        let failures = signals.clone();
        let ready = (self.agents).require_ready(chat.bot, &chat.agent, stored.owner);
        Ok(LaunchRequest {
            setup: ready.await?,
            launch,
            read_only,
            trusted: self.projects.get(chat.bot, chat.project).await?.trusted,
            instructions: stored.instructions.clone(),
            resume,
            conversation: Some(Conversation {
                chat: chat.id,
                owner: stored.owner,
                group: chat.kind == ChatKind::Discuss,
            }),
            approver: Approver::Chat(Arc::new(move |subject| {
                ask(questions.clone(), subject).boxed()
            })),
            on_failure: Arc::new(move |report| drop(failures.send(News::FromGateway(report)))),
        })
    }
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
