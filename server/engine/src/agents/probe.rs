//! Starts an agent outside any chat, to test it or to list its models.

use std::{sync::Arc, time::Duration};

use berth_acp::{Part, Report};
use berth_model::{
    AgentId, Catalog, Choices, CustomAgent, Problem, SetupForm, Stop, StopReason, TestReport,
};
use berth_workspace::Launch;
use tokio::{
    sync::{Semaphore, SemaphorePermit, mpsc},
    time::timeout,
};

use super::{Agents, LaunchRequest, LiveAgent, Setup, catalogs::has_own_models, custom, forms};
use crate::{
    Result,
    bots::{ManagedBot, MemberBot},
    failure::internal,
    network::Allowance,
};

const ANSWER_LIMIT: Duration = Duration::from_secs(90);
const TEST_PROMPT: &str = "This is a connection test. Reply with the word OK, and use no tools.";

/// Limits how many run at once, since each is a whole agent process.
pub struct Probes(Semaphore);

impl Default for Probes {
    fn default() -> Self {
        Self(Semaphore::new(4))
    }
}

struct Probe<'a> {
    live: LiveAgent,
    reports: mpsc::Receiver<Report>,
    catalog: Catalog,
    failures: mpsc::Receiver<berth_chat::Report>,
    _permit: SemaphorePermit<'a>,
}

impl Agents {
    /// Only a model request shows that a credential works, so this makes one. With a `form` or a
    /// `custom` agent it tests that in place of what is saved, and saves nothing.
    pub async fn test(
        &self,
        bot: &ManagedBot,
        agent: AgentId,
        form: Option<SetupForm>,
        custom: Option<CustomAgent>,
    ) -> Result<TestReport> {
        self.check_own_configuration(&self.setups.get(bot.id, &agent).await?)
            .await?;
        let mut setup = self.setups.get(bot.id, &agent).await?;
        setup.is_trial = form.is_some() || custom.is_some();
        if let Some(form) = form {
            forms::apply_form(&mut setup, &form, bot.user().admin)?;
            setup.stored.own_configuration = self.find_own_configuration(&setup).await?;
        }
        if let Some(custom) = custom.filter(|_| setup.stored.custom.is_some()) {
            custom::apply(&mut setup, custom, bot.user().admin)?;
        }
        let row = setup.row();
        if !has_own_models(&setup) || (row.missing().is_some() && !row.rejected) {
            return Err(Problem::AgentFailed(StopReason::NeedsSetup.into()));
        }
        let tested = self.run_test(&setup).await;
        match &tested {
            Ok(_) => self.setups.mark_credential(&setup, true).await?,
            Err(Problem::AgentFailed(stop)) if stop.reason == StopReason::CredentialRejected => {
                self.setups.mark_credential(&setup, false).await?
            }
            Err(_) => {}
        }
        tested
    }

    async fn run_test(&self, setup: &Setup) -> Result<TestReport> {
        let mut probe = self.probe(setup).await?;
        let stop = timeout(ANSWER_LIMIT, self.ask(&mut probe)).await;
        probe.live.end(false).await;
        match stop.unwrap_or(StopReason::Unresponsive.into()) {
            stop if stop.reason == StopReason::Completed => Ok(TestReport {
                version: probe.live.version(),
                models: probe.catalog.models.into_iter().map(|it| it.name).collect(),
            }),
            stop => Err(Problem::AgentFailed(stop)),
        }
    }

    pub async fn refresh_catalog(&self, bot: &MemberBot, agent: AgentId) -> Result<Catalog> {
        if !berth_acp::profile(&agent).traits.uses_connected_models {
            let setup = self
                .require_ready(bot.id, &agent, Some(bot.user().id))
                .await?;
            let mut probe = self.probe(&setup).await?;
            probe.live.end(false).await;
            while let Ok(report) = probe.reports.try_recv() {
                if let Report::Commands(commands) = report {
                    self.catalogs.save_commands(&setup, None, &commands).await?;
                }
            }
        }
        self.catalogs.for_member(bot, &agent, false).await
    }

    async fn probe(&self, setup: &Setup) -> Result<Probe<'_>> {
        self.workspaces.backend().await?;
        let _permit = self.probes.0.acquire().await.map_err(internal)?;
        let (sender, failures) = mpsc::channel(8);
        let request = LaunchRequest {
            setup: setup.clone(),
            launch: Launch {
                directory: "/tmp".into(),
                read_only: true,
                ..Launch::new(setup.bot)
            },
            read_only: false,
            trusted: false,
            instructions: None,
            resume: None,
            fork_at: None,
            conversation: None,
            briefing: String::new(),
            skills: Vec::new(),
            time_zone: jiff::tz::TimeZone::UTC,
            allowance: Allowance::default(),
            watch: Arc::new(sender),
        };
        let launched = self.launch(request, |_| ()).await;
        let (live, reports) = launched.map_err(Problem::AgentFailed)?;
        Ok(Probe {
            catalog: self.catalogs.survey(&live).await?,
            live,
            reports,
            failures,
            _permit,
        })
    }

    async fn ask(&self, probe: &mut Probe<'_>) -> Stop {
        let LiveAgent { agent, setup, .. } = &probe.live;
        let choices = Choices {
            model: probe.catalog.default_model.clone(),
            ..Choices::default()
        };
        if let Err(stop) = agent.configure(&choices).await {
            return stop;
        }
        agent.prompt(vec![Part::Text(TEST_PROMPT.into())]);
        loop {
            tokio::select! {
                biased;
                Some(failure) = probe.failures.recv() => if let berth_chat::Report::ModelFailed(stop) = failure {
                    return stop;
                },
                report = probe.reports.recv() => match report {
                    Some(Report::TurnEnded(stop) | Report::Failed(stop)) => {
                        if stop.reason == StopReason::Completed && !setup.is_trial {
                            self.note_working(&probe.live).await;
                        }
                        return stop;
                    }
                    Some(Report::Commands(commands)) => drop(self.catalogs.save_commands(setup, None, &commands).await),
                    // Dropping a request refuses it.
                    Some(_) => {}
                    None => return StopReason::Crashed.into(),
                },
            }
        }
    }
}

impl super::ModelWatch for mpsc::Sender<berth_chat::Report> {
    fn report(&self, report: berth_chat::Report) {
        if let berth_chat::Report::ModelFailed(_) = report {
            let _ = self.try_send(report);
        }
    }
}
