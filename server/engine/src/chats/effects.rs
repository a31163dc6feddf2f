//! Runs the machine's effects.

use std::{mem::take, sync::Arc};

use berth_chat::{Effect, Input, Part};
use berth_model::{Answer, Choices, Seq, Stop, StopReason, Subject, UserId, Watchdog};
use futures::{FutureExt, TryFutureExt, future::OptionFuture};
use tokio::sync::mpsc;

use super::{driver::Driver, prompt, running::News};
use crate::{Result, agents::LiveAgent, announcements::Announcement, audit::Actor};

impl Driver {
    pub(super) async fn start(&mut self, effect: Effect) -> Result<()> {
        let chats = self.chats.clone();
        let chat = self.chat.clone();
        match effect {
            Effect::Launch {
                access,
                resume,
                fork_at,
                after_wait,
                snapshot,
            } => {
                let (sender, signals) = mpsc::unbounded_channel();
                self.running.signals = Some(signals);
                self.running.signal_sender = Some(sender.clone());
                let snapshot = self.snapshot_unless_asked(snapshot);
                self.running.spawn(async move {
                    if after_wait {
                        chats.take_turn_to_resume().await;
                    }
                    // MCP servers start with the agent, and may need the project's tools.
                    chats.wait_for_setup(&chat.summary, access, &sender).await;
                    // While the agent starts. The prompt waits for it.
                    chats.tasks.spawn(snapshot);
                    chats.launch(&chat, access, resume, fork_at, sender).await
                });
            }
            Effect::Examine {
                id,
                edited_paths,
                snapshot,
            } => {
                let snapshot = self.snapshot(snapshot);
                self.running.spawn_for_input(async move {
                    let examining =
                        (chats.projects).are_ordinary_paths(&chat.summary, &edited_paths);
                    let is_ordinary = tokio::join!(examining, snapshot).0 == Ok(true);
                    Input::Examined { id, is_ordinary }
                });
            }
            Effect::Respond(id, decision) => self.running.respond(id, decision),
            Effect::RecordAnswer(user, subject, answer) => {
                self.record_answer(user, subject, answer).await?
            }
            Effect::EndProcess { kill } => self.running.end(kill).await,
            Effect::FinishTurn => {
                if let Some(live) = &self.running.agent {
                    self.put_away(live, false);
                    if self.machine.state().last_stop == Some(StopReason::Completed) {
                        chats.agents.note_working(live).await;
                    }
                }
                chats.store.pack_later(chat.summary.id);
                let ended = Announcement::TurnEnded(chat.summary.id);
                (self.chats.tasks).spawn(async move { chats.announcer.announce(ended).await });
            }
            effect => self.start_for_live_agent(effect).await?,
        }
        Ok(())
    }

    async fn start_for_live_agent(&mut self, effect: Effect) -> Result<()> {
        // Only `MarkCredentialRejected` comes without one, and a launch that fails marks it itself.
        let Some(live) = self.running.agent.clone() else {
            return Ok(());
        };
        let chats = self.chats.clone();
        let chat = self.chat.clone();
        match effect {
            Effect::Prepare {
                parts,
                choices,
                snapshot,
            } => {
                let configured = self.configure(&live, &choices);
                let snapshot = self.snapshot_unless_asked(snapshot);
                let has_message = parts.iter().any(|it| matches!(it, Part::Message(_)));
                let signals = self.running.signal_sender.clone().filter(|_| has_message);
                let prepared = async move {
                    // Before the snapshot, since what a set-up writes is not the turn's.
                    if let Some(signals) = signals {
                        chats
                            .wait_for_setup(&chat.summary, choices.access, &signals)
                            .await;
                    }
                    let (configured, may_spend, ()) =
                        tokio::join!(configured, live.watch.may_spend(), snapshot);
                    configured.and(may_spend)?;
                    let prompt = prompt::build(&chats, &chat, &live, choices.model, parts).await?;
                    let settings = chats.bots.settings(chat.summary.bot).await;
                    let watchdog = Box::new(Watchdog::new(&settings.unwrap_or_default()));
                    live.note_own_commands().await;
                    let input = Input::Prepared(prompt.notices, watchdog);
                    Ok(News::Prepared(prompt.parts, input))
                };
                (self.running).spawn(prepared.unwrap_or_else(|stop: Stop| stop.into()));
            }
            Effect::Prompt => live.agent.prompt(take(&mut self.running.prepared)),
            Effect::Configure(choices) => {
                let configured = self.configure(&live, &choices);
                self.running.spawn(async move {
                    // The refreshed catalog makes the composer ask for another model or level.
                    let failure = configured
                        .await
                        .err()
                        .filter(|it| !it.reason.lacks_choice());
                    News::Input(failure.map(Input::Failed))
                });
            }
            Effect::Steer(message) => self.running.spawn_for_input(async move {
                let id = message.id;
                let parts = vec![Part::Message(message)];
                let model = live.agent.current_model();
                let Ok(prompt) = prompt::build(&chats, &chat, &live, model, parts).await else {
                    return Input::Steered(id, None);
                };
                let is_taken = live.agent.steer(prompt.parts).await;
                Input::Steered(id, is_taken.then_some(prompt.notices))
            }),
            Effect::Unlock if live.containers.remount(false).await => {}
            Effect::Unlock => {
                let stop = StopReason::AccessUnavailable
                    .because("The project could not be made writable.");
                self.running.spawn(async { stop.into() });
            }
            Effect::Cancel => live.agent.cancel(),
            Effect::MarkCredentialRejected => {
                chats.setups.mark_credential(&live.setup, false).await?
            }
            Effect::CheckWork => self.running.spawn_for_input(async move {
                let has_work = live.has_work().await;
                Input::WorkChecked { has_work }
            }),
            _ => unreachable!("`start` runs the effects that need no agent"),
        }
        Ok(())
    }

    fn configure(
        &self,
        live: &Arc<LiveAgent>,
        choices: &Choices,
    ) -> impl Future<Output = Result<(), Stop>> + use<> {
        let configured = live.agent.configure(choices);
        let catalogs = self.chats.catalogs.clone();
        let live = live.clone();
        async move {
            let configured = configured.await;
            let _ = catalogs.update(&live).await;
            configured
        }
    }

    fn snapshot(&self, turn: Option<Seq>) -> impl Future<Output = ()> + use<> {
        let record = |_| {
            (self.chats.review.clone())
                .before_writing(self.chat.summary.clone(), self.activity.clone())
        };
        OptionFuture::from(turn.map(record)).map(drop)
    }

    fn snapshot_unless_asked(&self, turn: Option<Seq>) -> impl Future<Output = ()> + use<> {
        let asks = berth_acp::profile(&self.chat.summary.agent).asks_before_every_change;
        self.snapshot(turn.filter(|_| !asks))
    }

    async fn record_answer(&self, user: UserId, subject: Subject, answer: Answer) -> Result<()> {
        let chats = &self.chats;
        let chat = &self.chat.summary;
        let user = chats.accounts.name(user).await.ok();
        let bot = chats.bots.name(chat.bot).await.ok();
        let actor = Actor {
            user: user.as_deref(),
            bot: bot.as_deref(),
        };
        chats
            .audit
            .record_answer(actor, chat.id, &subject, &answer)
            .await;
        match (subject, answer) {
            (Subject::Host { host, port }, Answer::AllowAlways) => {
                chats.bots.list_host(chat.bot, &host, port).await
            }
            (subject, answer) => {
                for rule in subject.rules_saved_by(&answer) {
                    chats
                        .projects
                        .add_rule(chat.bot, chat.project, rule)
                        .await?;
                }
                Ok(())
            }
        }
    }
}
