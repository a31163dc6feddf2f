//! Turns news of the agent's process into the machine's inputs.

use berth_chat::{Input, Report};
use berth_model::{Event, Notice, StopReason, ToolStatus};

use super::{
    driver::Driver,
    prompt::title_from,
    running::{Asker, News, Running},
};

/// How many reports may share one commit.
const BATCH: usize = 200;

impl Driver {
    /// Read each time, so that a removed rule stops working at once.
    pub(super) async fn rules(&self) -> Input {
        let rules = self.chats.projects.rules(self.chat.summary.project).await;
        Input::Rules(rules.unwrap_or_default())
    }

    pub(super) async fn read(&mut self, news: News) -> Vec<Input> {
        let mut inputs = self.read_unmasked(news).await;
        let has_ended = matches!(inputs.last(), Some(Input::ProcessEnded { .. }));
        let masking = &mut self.running.masking;
        for input in &mut inputs {
            match input {
                Input::Reports(reports) => {
                    *reports = masking.reports(std::mem::take(reports), has_ended)
                }
                Input::Failed(stop) => *stop = masking.value(stop.clone()),
                _ => {}
            }
        }
        if has_ended {
            if let Some(live) = &self.running.agent {
                self.put_away(live, true);
            }
            let had_work = matches!(
                inputs.last(),
                Some(Input::ProcessEnded { had_work: true, .. })
            );
            if self.access().may_write() && (had_work || self.machine.has_unasked_calls()) {
                self.clear_dead_locks();
            }
            self.running = Running::default();
        }
        inputs
    }

    async fn read_unmasked(&mut self, news: News) -> Vec<Input> {
        let running = &mut self.running;
        match news {
            News::Launched(live, reports, slot, masking) => {
                running.masking = masking;
                let berth_acp::Opened { session, resumed } = live.opened.clone();
                running.agent = Some(live.into());
                running.reports = Some(reports);
                running.slot = slot;
                vec![Input::Launched { session, resumed }]
            }
            News::Prepared(parts, input) => {
                running.prepared = parts;
                vec![input]
            }
            News::Input(Some(examined @ Input::Examined { .. })) => {
                vec![self.rules().await, examined]
            }
            News::Input(Some(ended @ Input::ProcessEnded { .. })) => {
                vec![self.read_reports(None, usize::MAX).await, ended]
            }
            News::Input(input) => Vec::from_iter(input),
            News::Asked(id, subject, answer) => {
                running.askers.insert(id, Asker::Gateway(answer));
                let request = Input::Reports(vec![Report::Request(id, subject)]);
                vec![self.rules().await, request]
            }
            News::FromGateway(report) => {
                if let Report::Withdrawn(id) = &report {
                    running.askers.remove(id);
                }
                vec![Input::Reports(vec![report])]
            }
            News::FromAgent(first) => vec![self.read_reports(Some(first), BATCH).await],
        }
    }

    /// Takes what arrived during the last commit too, so that it all shares the next one.
    async fn read_reports(&mut self, mut first: Option<berth_acp::Report>, most: usize) -> Input {
        use berth_acp::Report as Acp;

        let mut reports = Vec::new();
        while reports.len() < most
            && let Running {
                agent: Some(live),
                reports: Some(receiver),
                askers,
                masking,
                ..
            } = &mut self.running
            && let Some(report) = first.take().or_else(|| receiver.try_recv().ok())
        {
            let chat = &self.chat.summary;
            let translated = match report {
                Acp::Event(event) => {
                    let has_failed =
                        matches!(&event, Event::ToolUpdated(it) if it.status == ToolStatus::Failed);
                    if has_failed && live.containers.ran_out_of_memory().await {
                        reports.push(Report::Event(Event::Notice(Notice::OutOfMemory)));
                    }
                    Some(Report::Event(event))
                }
                Acp::Title(title) => {
                    if let Some(title) = title_from(&masking.value(title)) {
                        let _ = self.chats.store.suggest_title(chat, &title).await;
                    }
                    None
                }
                Acp::Commands(mut commands) => {
                    // The list is kept for all of the bot's members, so it must not have a person's own.
                    let own = self
                        .chats
                        .skills
                        .commands(self.chat.owner)
                        .await
                        .unwrap_or_default();
                    commands.retain(|it| {
                        own.iter()
                            .all(|own| own.name != it.name.trim_start_matches('$'))
                    });
                    let catalogs = &self.chats.catalogs;
                    let saving = catalogs.save_commands(&live.setup, Some(chat.project), &commands);
                    let _ = saving.await;
                    None
                }
                Acp::Cursor(cursor) => Some(Report::Cursor(cursor)),
                Acp::Meters(_) | Acp::Used(_) if live.setup.is_metered() => None,
                Acp::Meters(meters) => {
                    live.watch.clone().meters(meters);
                    None
                }
                Acp::Used(used) => {
                    live.watch.clone().used(used);
                    None
                }
                Acp::OptionsChanged => Some(Report::OptionsChanged),
                Acp::Request {
                    id,
                    subject,
                    responder,
                } => {
                    askers.insert(id, Asker::Agent(responder));
                    Some(Report::Request(id, subject))
                }
                Acp::Withdrawn(id) => {
                    askers.remove(&id);
                    Some(Report::Withdrawn(id))
                }
                // Codex's adapter 2.14 resumes a session whose file is gone, and fails at the prompt.
                Acp::TurnEnded(stop)
                    if stop.reason == StopReason::Crashed
                        && live.opened.resumed
                        && berth_acp::tells_of_lost_session(&stop.detail) =>
                {
                    Some(Report::SessionLost)
                }
                Acp::TurnEnded(stop) => Some(Report::PromptEnded(stop)),
                Acp::Failed(stop) => Some(Report::Exited(stop)),
            };
            reports.extend(translated);
        }
        Input::Reports(reports)
    }
}
