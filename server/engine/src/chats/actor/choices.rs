//! Changes of access mode, model and reasoning level. An access mode is logged once it is in force.

use std::sync::{Arc, Mutex};

use berth_model::{Access, Choices, Event, Stop, StopReason};

use super::{Actor, Done, Prompting};

/// Jobs run in any order, so each applies the newest choices rather than those it began with.
#[derive(Clone, Default)]
pub struct Wanted {
    choices: Arc<Mutex<Choices>>,
    applying: Arc<tokio::sync::Mutex<()>>,
}

impl Actor {
    pub(super) async fn set_access(&mut self, access: Access) {
        let defers_modes = self
            .engine
            .setup(self.chat.bot, &self.chat.agent)
            .await
            .map_or(true, |setup| setup.profile().defers_modes);
        let restarts = self.log.state().restarts_for(access, defers_modes);
        if restarts {
            self.end_process().await;
        }
        self.choose(|choices| choices.access = access);
        self.settle_by_policy().await;
        if restarts {
            self.go_on_restarted().await;
        } else {
            self.go_on_answered().await;
        }
    }

    pub(super) async fn set_model(&mut self, model: String) {
        self.choose(|choices| choices.model = Some(model));
        self.send_returned(StopReason::ModelUnavailable).await;
    }

    pub(super) async fn set_effort(&mut self, effort: String) {
        self.choose(|choices| choices.effort = Some(effort));
        self.send_returned(StopReason::EffortUnavailable).await;
    }

    /// Sends the message that was kept until the user had chosen again.
    async fn send_returned(&mut self, reason: StopReason) {
        let state = self.log.state();
        if let Some(queued) = state
            .queue
            .first()
            .filter(|_| state.last_stop == Some(reason))
        {
            self.send_next(Some(queued.message.id)).await;
        }
    }

    pub(super) fn choose(&mut self, change: impl FnOnce(&mut Choices)) {
        let mut choices = self.log.state().choices.clone();
        change(&mut choices);
        if choices != self.log.state().choices {
            self.log.push(Event::Chosen(choices));
            self.configure();
        }
    }

    /// Brings a live session in line with the chat, also after the agent changed it by itself.
    pub(super) fn configure(&mut self) {
        // A prompt that is being prepared looks at the choices again before it goes.
        if self.process.prompt != Prompting::Preparing
            && let Some(configuring) = self.configuring()
        {
            self.add_job(async { Done::Configured(configuring.await) });
        }
    }

    pub(super) fn configuring(&self) -> Option<impl Future<Output = Result<(), Stop>> + use<>> {
        let (engine, agent, chat) = (
            self.engine.clone(),
            self.process.live.as_ref()?.agent.clone(),
            self.chat.clone(),
        );
        let wanted = self.process.wanted.clone();
        *wanted.choices.lock().unwrap() = self.log.state().choices.clone();
        Some(async move {
            let _applying = wanted.applying.lock().await;
            let choices = wanted.choices.lock().unwrap().clone();
            let configured = agent.configure(&choices).await;
            let _ = engine.update_catalog(chat.bot, &chat.agent, &agent).await;
            configured
        })
    }

    pub(super) async fn configured(&mut self, configured: Result<(), Stop>) {
        match configured {
            // The refreshed catalog makes the composer ask, and the next prompt waits for the answer.
            Err(stop)
                if matches!(
                    stop.reason,
                    StopReason::EffortUnavailable | StopReason::ModelUnavailable
                ) => {}
            Err(stop) => self.fail(stop).await,
            Ok(()) => {}
        }
    }
}
