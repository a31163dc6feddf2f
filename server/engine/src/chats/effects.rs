//! Runs the machine's effects.

use std::sync::Arc;

use berth_chat::{Effect, Input};
use berth_model::{Answer, Choices, Seq, Stop, StopReason, Subject, UserId, Watchdog};
use tokio::sync::mpsc;

use super::{driver::Driver, prompt::PromptBuilder, running::News};
use crate::{Result, agents::LiveAgent, announcements::Announcement, audit::Actor};

impl Driver {
    pub(super) async fn start(&mut self, effect: Effect) -> Result<()> {
        let chats = self.chats.clone();
        let chat = self.chat.clone();
        match (effect, self.running.agent.clone()) {
            (
                Effect::Launch {
                    read_only,
                    resume,
                    snapshot,
                },
                _,
            ) => {
                let (sender, signals) = mpsc::unbounded_channel();
                self.running.signals = Some(signals);
                // While the agent starts. The prompt waits for it.
                chats.tasks.spawn(self.snapshot_unless_asked(snapshot));
                (self.running)
                    .spawn(async move { chats.launch(&chat, read_only, resume, sender).await });
            }
            (
                Effect::Prepare {
                    parts,
                    choices,
                    snapshot,
                },
                Some(live),
            ) => {
                let ready = futures::future::join(
                    self.configure(&live, &choices),
                    self.snapshot_unless_asked(snapshot),
                );
                let prepared = async move {
                    ready.await.0?;
                    let prompt = PromptBuilder::new(&chats, &chat, &live, choices.model)
                        .build(parts)
                        .await?;
                    let settings = chats.bots.settings(chat.summary.bot).await;
                    let watchdog = Box::new(Watchdog::new(&settings.unwrap_or_default()));
                    live.note_own_commands().await;
                    Ok(News::Prepared(
                        prompt.parts,
                        Input::Prepared(prompt.notices, watchdog),
                    ))
                };
                self.running
                    .spawn(async { prepared.await.unwrap_or_else(|stop: Stop| stop.into()) });
            }
            (Effect::Prompt, Some(live)) => live
                .agent
                .prompt(std::mem::take(&mut self.running.prepared)),
            (Effect::Configure(choices), Some(live)) => {
                let configured = self.configure(&live, &choices);
                // The refreshed catalog makes the composer ask for another model or level.
                let is_choice = |it: &Stop| {
                    matches!(
                        it.reason,
                        StopReason::EffortUnavailable | StopReason::ModelUnavailable
                    )
                };
                self.running.spawn(async move {
                    let failure = configured.await.err().filter(|stop| !is_choice(stop));
                    News::Input(failure.map(Input::Failed))
                });
            }
            (Effect::Steer(message), Some(live)) => self.running.spawn_for_input(async move {
                let id = message.id;
                let builder = PromptBuilder::new(&chats, &chat, &live, live.agent.current_model());
                let Ok(prompt) = builder
                    .build(vec![berth_chat::Part::Message(message)])
                    .await
                else {
                    return Input::Steered(id, None);
                };
                Input::Steered(
                    id,
                    live.agent
                        .steer(prompt.parts)
                        .await
                        .then_some(prompt.notices),
                )
            }),
            (Effect::Cancel, Some(live)) => live.agent.cancel(),
            (
                Effect::Examine {
                    id,
                    edited_paths,
                    snapshot,
                },
                _,
            ) => {
                let snapshot = self.snapshot(snapshot);
                self.running.spawn_for_input(async move {
                    let place = chat.summary.place();
                    let examining =
                        chats
                            .projects
                            .are_ordinary_paths(chat.summary.bot, &place, &edited_paths);
                    let ordinary_edit = tokio::join!(examining, snapshot).0 == Ok(true);
                    Input::Examined { id, ordinary_edit }
                });
            }
            (Effect::Respond(id, decision), _) => self.running.respond(id, decision),
            (Effect::RecordAnswer(user, subject, answer), _) => {
                self.record_answer(user, subject, answer).await?
            }
            (Effect::MarkCredentialRejected, Some(live)) => {
                chats.setups.mark_credential(&live.setup, false).await?
            }
            (Effect::CheckWork, Some(live)) => self.running.spawn_for_input(async move {
                Input::WorkChecked {
                    has_work: live.has_work().await,
                }
            }),
            (Effect::EndProcess { kill }, _) => self.running.end(kill).await,
            (Effect::FinishTurn(turn), _) => {
                let id = chat.summary.id;
                chats
                    .review
                    .clone()
                    .snapshot_after(chat.summary.clone(), turn);
                chats.store.pack_later(id);
                let announcer = chats.announcer.clone();
                (chats.tasks)
                    .spawn(async move { announcer.announce(Announcement::TurnEnded(id)).await });
            }
            // A launch that fails marks the credential itself, and the rest come only for a live agent.
            (_, None) => {}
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
        let review = &self.chats.review;
        let recording = turn.map(|it| {
            review
                .clone()
                .snapshot_before(self.chat.summary.clone(), it)
        });
        async {
            if let Some(recording) = recording {
                recording.await;
            }
        }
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
        chats.audit.record_answer(actor, &subject, &answer).await;
        match (subject, answer) {
            (Subject::Host { host, port }, Answer::AllowAlways) => {
                chats.bots.list_host(chat.bot, &host, port).await
            }
            (Subject::Action(action), Answer::AllowAlways) => match action.rule() {
                Some(rule) => chats.projects.add_rule(chat.bot, chat.project, rule).await,
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }
}
