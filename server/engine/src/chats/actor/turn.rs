//! A turn from its message to its stop reason. It may take several prompts and several processes.

use berth_acp::{Part, Report};
use berth_model::{
    Choices, Event, Message, Notice, Phase, Stop, StopReason, ToolStatus, Topic, Watchdog, validate,
};

use futures::future::OptionFuture;

use super::{Actor, Done, Progress, Prompting};
use crate::{chats::prompt::Prompt, database::Durability};

/// All that an agent is told after a restart in mid-turn, in any mode.
pub const CONTINUE: &str = "Continue.";

impl Actor {
    pub(super) async fn begin_turn(&mut self, message: Message) {
        self.progress.watchdog = None;
        if self.process.outdated || self.predates_choices() {
            self.end_process().await;
        }
        self.log.push(Event::TurnStarted(message.clone()));
        let place = self.log.head();
        self.log.memory.turn = place;
        self.log.memory.untold_from.get_or_insert(place);
        self.log.memory.unheard = Some((place, message));
        self.drive().await;
    }

    /// Whether the built-in agent was started before the chosen model, or level, was connected.
    fn predates_choices(&self) -> bool {
        let Some(live) = self
            .process
            .live
            .as_ref()
            .filter(|_| self.chat.agent.is_built_in())
        else {
            return false;
        };
        let (offer, choices) = (live.agent.offer(), &self.log.state().choices);
        offer
            .model(choices.model.as_deref())
            .map_or(choices.model.is_some(), |model| {
                let is_current = Some(&model.id) == live.agent.current_model().as_ref();
                is_current && !model.efforts.is_empty() && model.effort_for(choices).is_none()
            })
    }

    /// Gets the turn's next prompt to an agent.
    pub(super) async fn drive(&mut self) {
        if self.process.prompt != Prompting::No {
            return;
        }
        if self.progress.watchdog.is_none() {
            self.progress.watchdog = Some(Watchdog::new(
                &self
                    .engine
                    .bot_settings(self.chat.bot)
                    .await
                    .unwrap_or_default(),
            ));
        }
        self.process.prompt = Prompting::Preparing;
        if self.process.live.is_some() {
            return self.prepare_prompt();
        }
        self.show_phase(Phase::Starting);
        if let Err(stop) = self.start_process().await {
            self.process.prompt = Prompting::No;
            self.close_turn(stop);
        }
    }

    /// Sets mode, model and effort, which a new process has forgotten, and words the prompt.
    pub(super) fn prepare_prompt(&mut self) {
        let (Some(live), Some(configuring)) = (&self.process.live, self.configuring()) else {
            return;
        };
        let (engine, agent, chat) = (self.engine.clone(), live.agent.clone(), self.chat.clone());
        let (choices, memory, head) = (
            self.log.state().choices.clone(),
            self.log.memory.clone(),
            self.log.head(),
        );
        let containers = live.containers.clone();
        let own_commands =
            OptionFuture::from(self.process.own_commands.is_none().then(|| live.commands()));
        self.process.told_through = head;
        // The built-in agent asks before every change, so its snapshot can wait for that.
        let snapshot = OptionFuture::from((!chat.agent.is_built_in()).then(|| self.snapshot()));
        self.add_job(async move {
            let prepared = async {
                tokio::join!(configuring, snapshot).0?;
                let mut prompt = match &memory.unheard {
                    Some((_, message)) => {
                        engine
                            .word_for(&agent, &containers, &chat, &choices, message)
                            .await?
                    }
                    None => Prompt::default(),
                };
                prompt
                    .parts
                    .splice(..0, memory.asides.into_iter().map(Part::Text));
                prompt.parts.splice(
                    ..0,
                    engine
                        .word_posts(&containers, &chat, &memory.unread_posts)
                        .await?,
                );
                if let Some(first) = memory.untold_from {
                    let before = memory.unheard.map_or(head + 1, |(place, _)| place);
                    let history = engine.word_history(chat.id, first, before).await;
                    prompt
                        .parts
                        .splice(..0, history.map_err(|_| StopReason::Storage)?);
                }
                Ok(prompt)
            };
            let prompt = prepared.await;
            Done::Prepared(prompt, choices, own_commands.await)
        });
    }

    pub(super) async fn prepared(&mut self, prompt: Result<Prompt, Stop>, choices: Choices) {
        if choices != self.log.state().choices {
            return self.prepare_prompt();
        }
        let Prompt { mut parts, notices } = match prompt {
            Ok(prompt) => prompt,
            Err(stop)
                if matches!(
                    stop.reason,
                    StopReason::EffortUnavailable
                        | StopReason::ModelUnavailable
                        | StopReason::AttachmentUndeliverable
                ) =>
            {
                self.process.prompt = Prompting::No;
                return self.close_turn(stop);
            }
            Err(stop) => return self.fail(stop).await,
        };
        let memory = &self.log.memory;
        parts.extend(memory.follow_ups.iter().cloned().map(Part::Text));
        if memory.unheard.is_none() && memory.follow_ups.is_empty() {
            parts.push(Part::Text(CONTINUE.into()));
        }
        self.log.memory.follow_ups.clear();
        notices
            .into_iter()
            .for_each(|notice| self.log.push(Event::Notice(notice)));
        self.show_phase(Phase::Answering);
        if let Some(live) = &self.process.live {
            live.agent.prompt(parts);
            self.process.prompt = Prompting::Sent;
        }
    }

    pub(super) fn show_phase(&mut self, phase: Phase) {
        if self
            .log
            .state()
            .turn
            .as_ref()
            .is_some_and(|turn| turn.phase != phase)
        {
            self.log.push(Event::Phase(phase));
        }
    }

    pub(super) async fn take_report(&mut self, report: Report) {
        match report {
            Report::Event(Event::Phase(phase)) => self.show_phase(phase),
            Report::Event(event) => {
                if event.is_agent_output() {
                    self.heard();
                }
                if matches!(event, Event::Text(_) | Event::ToolStarted(_)) {
                    self.progress.denied = false;
                }
                self.explain_failed_call(&event).await;
                let alarm = self
                    .progress
                    .watchdog
                    .as_mut()
                    .and_then(|watchdog| watchdog.observe(&event));
                self.log.push(event);
                if let Some(reason) = alarm {
                    self.fail(reason.into()).await;
                }
            }
            Report::Title(title) => self.suggest_title(&title).await,
            Report::Commands(commands) => {
                let _ = self
                    .engine
                    .save_commands(
                        self.chat.bot,
                        &self.chat.agent,
                        Some(self.chat.project),
                        &commands,
                    )
                    .await;
            }
            Report::OptionsChanged => self.configure(),
            Report::Request {
                id,
                subject,
                responder,
            } => {
                self.heard();
                self.requested(id, subject, responder).await;
            }
            Report::Withdrawn(id) => self.withdrawn(id),
            Report::TurnEnded(stop) => self.prompt_ended(stop).await,
            Report::Failed(stop) => self.fail(stop).await,
        }
    }

    async fn explain_failed_call(&mut self, event: &Event) {
        if let (Event::ToolUpdated(call), Some(live)) = (event, &self.process.live)
            && call.status == ToolStatus::Failed
            && live.containers.ran_out_of_memory().await
        {
            self.log.push(Event::Notice(Notice::OutOfMemory));
        }
    }

    /// The agent works on the prompt, so its session now holds all that the prompt told it.
    fn heard(&mut self) {
        if let (Some(live), Prompting::Sent) = (&self.process.live, self.process.prompt) {
            let memory = &mut self.log.memory;
            memory
                .session
                .get_or_insert_with(|| live.opened.session.clone());
            (memory.unheard, memory.untold_from) = (None, None);
            memory.asides.clear();
            memory
                .unread_posts
                .retain(|post| *post > self.process.told_through);
        }
    }

    async fn suggest_title(&self, title: &str) {
        let title: String = title
            .chars()
            .take(berth_model::limits::NAME_CHARS)
            .collect();
        // Without a title of their own, agents echo the prompt, and that may begin with our history.
        let Some(title) = validate::name(&title).ok().filter(|title| {
            !title.starts_with(crate::chats::prompt::HISTORY_OPENING) && title != CONTINUE
        }) else {
            return;
        };
        let rename = sql!(
            "UPDATE chats SET title = $2 WHERE id = $1 AND renamed = 0 AND title <> $2",
            self.chat.id,
            title
        );
        if self.engine.database.run(rename).await == Ok(1) {
            self.engine.changes.announce(Topic::Chats(self.chat.bot));
        }
    }

    async fn prompt_ended(&mut self, mut stop: Stop) {
        if stop.reason == StopReason::Completed {
            self.heard();
        }
        self.process.prompt = Prompting::No;
        let resumed = (self.process.live.as_ref()).is_some_and(|live| live.opened.resumed);
        match stop.reason {
            // Codex's adapter 2.14 resumes a session whose file is gone, and fails at the prompt.
            StopReason::Crashed if resumed && berth_acp::tells_of_lost_session(&stop.detail) => {
                self.end_process().await;
                self.forget_session();
                return self.drive().await;
            }
            StopReason::CredentialRejected | StopReason::Crashed => return self.fail(stop).await,
            StopReason::Completed | StopReason::ByUser
                if !self.log.memory.follow_ups.is_empty() =>
            {
                self.withdraw(|subject| !subject.is_connection());
                return self.drive().await;
            }
            StopReason::ByUser if self.progress.next.is_some() => {}
            StopReason::ByUser if self.progress.denied => stop.reason = StopReason::Denied,
            // Stop never gets this far, so the agent gave up by itself.
            StopReason::ByUser => {
                stop = StopReason::Crashed.because("The agent cancelled the turn.")
            }
            _ => {}
        }
        let next = self.progress.next;
        if stop.reason != StopReason::Completed {
            self.withdraw(|_| true);
        }
        self.close_turn(stop);
        self.send_next(next).await;
    }

    pub(super) async fn stop(&mut self) {
        if self.log.state().turn.is_some() {
            // Stored first, so that a turn stays stopped even if the server dies now.
            self.show_phase(Phase::Stopping);
            let _ = self.commit(Durability::Flushed).await;
        } else if self.log.state().agent_live {
            self.log.push(Event::Notice(Notice::BackgroundStopped));
        }
        self.halt(StopReason::ByUser.into()).await;
    }

    /// Ends the process because something went wrong, in a turn or between turns.
    pub(super) async fn fail(&mut self, mut stop: Stop) {
        if let (StopReason::Crashed, Some(live)) = (stop.reason, &self.process.live)
            && live.containers.ran_out_of_memory().await
        {
            stop.reason = StopReason::OutOfMemory;
        }
        if stop.reason == StopReason::CredentialRejected {
            let used = match &self.process.live {
                Some(live) => Ok(live.setup.clone()),
                None => self.engine.setup(self.chat.bot, &self.chat.agent).await,
            };
            if let Ok(used) = used {
                let _ = self.engine.mark_credential(&used, false).await;
            }
        }
        if self.log.state().turn.is_none() {
            self.log
                .push(Event::Notice(Notice::AgentFailed(stop.clone())));
        }
        self.halt(stop).await;
    }

    /// Ends the process, and the turn if one is running.
    pub(super) async fn halt(&mut self, stop: Stop) {
        self.end_process().await;
        self.withdraw(|_| true);
        if self.log.state().turn.is_some() {
            self.close_turn(stop);
        }
    }

    fn close_turn(&mut self, stop: Stop) {
        let memory = &mut self.log.memory;
        let unheard = memory.unheard.take();
        memory.follow_ups.clear();
        memory.grants.clear();
        // What failed before the agent took it up can be sent again as it is.
        if let Some((place, message)) =
            unheard.filter(|_| stop.reason.is_warning() && stop.reason != StopReason::Refusal)
        {
            self.log.memory.untold_from.take_if(|first| *first == place);
            self.log.push(Event::Returned(message));
        }
        self.engine.snapshot_after(&self.chat, self.log.memory.turn);
        self.forget_host_answers();
        self.forget_abandoned_pushes();
        self.progress = Progress {
            steering: std::mem::take(&mut self.progress.steering),
            // It goes on watching what the agent does after its turn.
            watchdog: self.progress.watchdog.take(),
            ..Progress::default()
        };
        self.log.push(Event::TurnEnded(stop));
    }
}
