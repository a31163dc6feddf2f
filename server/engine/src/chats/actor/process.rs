//! Starts and ends the agent's process. Stop, a new mount, idleness, a crash and a server restart
//! all come through here: end it, start another when needed, and resume the session.

use std::{sync::Arc, time::Duration};

use berth_acp::Report;
use berth_model::{Access, ChatKind, Event, Notice, Phase, Problem, Stop, StopReason, Subject};
use berth_workspace::Launch;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout_at},
};

use super::{Actor, Done, Prompting};
use crate::{
    Result,
    agents::{Conversation, LiveAgent, ModelFailure, Order},
    chats::inbox::{Inbox, Renewal, Signal},
};

/// How long a cancelled turn gets to end by itself.
const CANCEL_GRACE: Duration = Duration::from_millis(400);

impl Actor {
    pub(super) async fn start_process(&mut self) -> Result<(), Stop> {
        let (sender, signals) = mpsc::channel(64);
        let order = self
            .order(Inbox(sender.clone()))
            .await
            .map_err(|problem| match problem {
                Problem::AgentNotReady => StopReason::NeedsSetup.into(),
                Problem::SandboxUnavailable { reason, remedy } => {
                    StopReason::NotStarted.because(format!("{reason}\n{remedy}"))
                }
                problem => StopReason::NotStarted.because(problem.to_string()),
            })?;
        self.process.signals = Some(signals);
        self.log.push(Event::AgentStarted);
        let engine = self.engine.clone();
        if !self.chat.agent.is_built_in() {
            // While the agent starts. The prompt waits for it.
            engine.spawn(self.snapshot());
        }
        self.add_job(async move {
            let show = move |phase| drop(sender.try_send(Signal::Phase(phase)));
            // The built-in agent costs next to no memory.
            let slot = match order.setup.id.is_built_in() {
                true => None,
                false => engine.slots.take(&show).await,
            };
            let launched = engine
                .launch(order, |fetched| show(Phase::Installing { fetched }))
                .await;
            if let Ok(live) = &launched {
                // Without it, the menus show what this one session offers.
                let _ = engine.survey_if_due(live).await;
            }
            Done::Launched(launched.map(Box::new), slot)
        });
        Ok(())
    }

    async fn order(&self, inbox: Inbox) -> Result<Order> {
        let (engine, chat) = (&self.engine, &self.chat);
        let project = engine.project(chat.bot, chat.project).await?;
        let read_only = self.log.state().choices.access == Access::ReadOnly;
        let attachments = engine
            .attachments_mount(chat.bot, chat.id)
            .await
            .map_err(crate::failure::internal)?;
        let failures = inbox.0.clone();
        Ok(Order {
            setup: engine
                .require_ready(chat.bot, &chat.agent, self.owner)
                .await?,
            place: Launch {
                read_only,
                mounts: vec![attachments],
                ..engine.launch_at(chat.bot, &chat.place()).await?
            },
            read_only,
            trusted: project.trusted,
            instructions: self.instructions.clone(),
            resume: self.log.memory.session.clone(),
            chat: Some(inbox),
            conversation: Some(Conversation {
                chat: chat.id,
                owner: self.owner,
                group: chat.kind == ChatKind::Discuss,
            }),
            on_failure: Arc::new(move |failure| {
                drop(failures.try_send(Signal::ModelFailed(failure)))
            }),
        })
    }

    pub(super) async fn launched(&mut self, launched: Result<Box<LiveAgent>, Stop>) {
        let live = match launched {
            Ok(live) => *live,
            Err(stop) => return self.fail(stop).await,
        };
        if !live.opened.resumed {
            self.forget_session();
        }
        self.process.live = Some(live);
        self.active_at = Instant::now();
        self.prepare_prompt();
    }

    /// The next prompt carries the transcript instead.
    pub(super) fn forget_session(&mut self) {
        if self.log.memory.session.take().is_some() {
            self.log.memory.untold_from = Some(1);
            self.log.push(Event::Notice(Notice::SessionLost));
        }
    }

    /// Returns once nothing of it runs. Requests that wait for the user stay, to be answered later.
    pub(super) async fn end_process(&mut self) {
        // Given time, agents would note in their session that the user refused these requests.
        let keeps_requests = !self.responders.is_empty()
            && (self.log.state().turn.as_ref()).is_some_and(|turn| turn.phase != Phase::Stopping);
        if let Some(live) = self.process.live.take_if(|_| keeps_requests) {
            live.kill().await;
        }
        if let Some(mut live) = self.process.live.take() {
            if self.process.prompt == Prompting::Sent {
                // A turn that ends properly is saved in the agent's session.
                live.agent.cancel();
                let deadline = Instant::now() + CANCEL_GRACE;
                while let Ok(Some(report)) = timeout_at(deadline, live.reports.recv()).await {
                    if Instant::now() >= deadline
                        || matches!(report, Report::TurnEnded(_) | Report::Failed(_))
                    {
                        break;
                    }
                }
            }
            self.process.live = Some(live);
        }
        self.kill_process().await;
        self.withdraw(Subject::is_connection);
        if self.log.state().turn.is_none() {
            self.withdraw(|_| true);
        }
        if self.log.state().agent_live {
            self.log.push(Event::AgentEnded);
        }
    }

    pub(super) async fn kill_process(&mut self) {
        self.process.jobs.shutdown().await;
        let super::Process { live, slot, .. } = std::mem::take(&mut self.process);
        self.hosts = Default::default();
        self.progress.steering.clear();
        if let Some(live) = live {
            live.end().await;
        }
        drop(slot);
        // Only now, or the agent would take the dropped requests for denials.
        self.responders.clear();
    }

    /// Goes on with a running turn after its process was ended on purpose.
    pub(super) async fn go_on_restarted(&mut self) {
        if self.log.state().turn.is_some() && self.log.state().approvals.is_empty() {
            if self.log.memory.unheard.is_none() {
                self.log.push(Event::Notice(Notice::Restarted));
            }
            self.drive().await;
        }
    }

    pub(super) async fn renew(&mut self, renewal: Renewal) {
        match renewal {
            _ if self.process.signals.is_none() => {}
            Renewal::NextTurn => self.process.outdated = true,
            Renewal::Now => {
                self.end_process().await;
                self.go_on_restarted().await;
            }
        }
    }

    /// Puts right what the log still shows of a server that is gone.
    pub(super) async fn recover(&mut self) {
        self.end_process().await;
        match self.log.state().turn.clone() {
            None => {}
            Some(turn) if turn.phase == Phase::Stopping => {
                self.halt(StopReason::ByUser.into()).await
            }
            // The turn goes on when the user answers.
            Some(_) if !self.log.state().approvals.is_empty() => {}
            Some(turn) if turn.interrupted => self.halt(StopReason::Interrupted.into()).await,
            Some(_) => {
                self.log.push(Event::Notice(Notice::Interrupted));
                self.drive().await;
            }
        }
    }

    /// When to end an agent that has nothing to do but wait for the user.
    pub(super) fn idle_deadline(&self) -> Option<Instant> {
        let state = self.log.state();
        let awaited = state
            .approvals
            .iter()
            .filter(|approval| !approval.subject.is_connection())
            .count();
        let is_idle = (state.turn.is_none() || awaited > 0) && state.running_calls.len() <= awaited;
        (self.process.live.is_some() && is_idle)
            .then(|| self.active_at + self.engine.settings.agent_idle_limit)
    }

    pub(super) async fn end_if_idle(&mut self) {
        let Some(live) = &self.process.live else {
            return;
        };
        let own = self.process.own_commands.as_ref();
        self.process.busy = live
            .commands()
            .await
            .iter()
            .any(|command| own.is_some_and(|own| !own.contains(command)));
        self.active_at = Instant::now();
        if !self.process.busy {
            self.end_process().await;
        }
    }

    pub(super) async fn take_signal(&mut self, signal: Signal) {
        match signal {
            Signal::Phase(phase) if self.process.prompt == Prompting::Preparing => {
                self.show_phase(phase)
            }
            Signal::Phase(_) => {}
            Signal::Connecting {
                host,
                port,
                allowed,
            } => self.connecting(host, port, allowed),
            Signal::Pushing(subject, allowed) => self.pushing(subject, allowed),
            Signal::ModelFailed(ModelFailure::Other { detail }) => {
                self.show_phase(Phase::Retrying { detail })
            }
            Signal::ModelFailed(failure) => {
                if let Some(stop) = failure.stop() {
                    self.fail(stop).await;
                }
            }
        }
    }
}
