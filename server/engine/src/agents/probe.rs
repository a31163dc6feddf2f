//! Starts an agent outside any chat, to test it or to list its models.

use std::{sync::Arc, time::Duration};

use berth_acp::{Part, Report};
use berth_model::{AgentId, BotId, Catalog, Choices, Problem, Stop, StopReason, TestReport};
use berth_workspace::Launch;
use tokio::sync::{Semaphore, mpsc};

use super::{LiveAgent, ModelFailure, Order, Setup};
use crate::{Caller, Engine, Result};

const ANSWER_LIMIT: Duration = Duration::from_secs(90);
/// Each is a whole agent process.
static PROBES: Semaphore = Semaphore::const_new(4);

struct Probe {
    live: LiveAgent,
    catalog: Catalog,
    failures: mpsc::Receiver<ModelFailure>,
    _permit: tokio::sync::SemaphorePermit<'static>,
}

impl Caller {
    /// Only a model request shows that a credential works, so this makes one.
    pub async fn test_agent(&self, bot: BotId, agent: AgentId) -> Result<TestReport> {
        self.manage(bot).await?;
        let engine = &self.engine;
        engine
            .check_own_configuration(&engine.setup(bot, &agent).await?)
            .await?;
        let setup = engine.setup(bot, &agent).await?;
        if agent.is_built_in() || (setup.row().missing().is_some() && !setup.row().rejected) {
            return Err(Problem::AgentFailed(StopReason::NeedsSetup.into()));
        }

        let tested = async {
            let mut probe = engine.probe(&setup).await?;
            let report = TestReport {
                version: probe.live.version(),
                models: probe
                    .catalog
                    .models
                    .iter()
                    .map(|model| model.name.clone())
                    .collect(),
            };
            let stop = tokio::time::timeout(ANSWER_LIMIT, probe.ask(engine)).await;
            probe.live.end().await;
            match stop.unwrap_or(StopReason::Unresponsive.into()) {
                stop if stop.reason == StopReason::Completed => Ok(report),
                stop => Err(Problem::AgentFailed(stop)),
            }
        };
        let tested = tested.await;
        match &tested {
            Ok(_) => engine.mark_credential(&setup, true).await?,
            Err(Problem::AgentFailed(stop)) if stop.reason == StopReason::CredentialRejected => {
                engine.mark_credential(&setup, false).await?
            }
            Err(_) => {}
        }
        tested
    }

    pub async fn refresh_catalog(&self, bot: BotId, agent: AgentId) -> Result<Catalog> {
        self.visit(bot).await?;
        if agent.is_built_in() {
            return self.catalog(bot, agent).await;
        }
        let mut live = self
            .engine
            .probe(&self.engine.require_ready(bot, &agent, self.user.id).await?)
            .await?
            .live;
        while let Ok(report) = live.reports.try_recv() {
            if let Report::Commands(commands) = report {
                self.engine
                    .save_commands(bot, &agent, None, &commands)
                    .await?;
            }
        }
        live.end().await;
        self.catalog(bot, agent).await
    }
}

impl Engine {
    async fn probe(&self, setup: &Setup) -> Result<Probe> {
        self.backend().await?;
        let _permit = PROBES.acquire().await.map_err(crate::failure::internal)?;
        let (sender, failures) = mpsc::channel(8);
        let order = Order {
            setup: setup.clone(),
            place: Launch {
                directory: "/tmp".into(),
                read_only: true,
                ..Launch::new(setup.bot)
            },
            read_only: false,
            trusted: false,
            instructions: None,
            resume: None,
            chat: None,
            conversation: None,
            on_failure: Arc::new(move |failure| drop(sender.try_send(failure))),
        };
        let live = self
            .launch(order, |_| ())
            .await
            .map_err(Problem::AgentFailed)?;
        let catalog = live.agent.survey().await.map_err(Problem::AgentFailed)?;
        self.save_survey(&live, &catalog).await?;
        Ok(Probe {
            live,
            catalog,
            failures,
            _permit,
        })
    }
}

impl Probe {
    async fn ask(&mut self, engine: &Engine) -> Stop {
        if let Err(stop) = self
            .live
            .agent
            .configure(&Choices {
                model: self.catalog.default_model.clone(),
                ..Choices::default()
            })
            .await
        {
            return stop;
        }
        self.live.agent.prompt(vec![Part::Text(
            "This is a connection test. Reply with the word OK, and use no tools.".into(),
        )]);
        loop {
            tokio::select! {
                biased;
                Some(failure) = self.failures.recv() => if let Some(stop) = failure.stop() {
                    return stop;
                },
                report = self.live.reports.recv() => match report {
                    Some(Report::TurnEnded(stop) | Report::Failed(stop)) => return stop,
                    Some(Report::Commands(commands)) => {
                        let _ = engine.save_commands(self.live.setup.bot, &self.live.setup.id, None, &commands).await;
                    }
                    // Dropping a request refuses it.
                    Some(_) => {}
                    None => return StopReason::Crashed.into(),
                },
            }
        }
    }
}
