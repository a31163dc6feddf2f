//! The one task that drives a chat's machine: it stores each step, and only then runs its effects.

use std::{sync::Arc, time::Duration};

use berth_chat::{Chat, Command, Input, Outage, Step};
use berth_model::{Access, ChatId, ChatSummary, Event, Message, Problem, Seq};
use futures::future::OptionFuture;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::{
    Chats,
    drivers::{Envelope, Inbox, Request},
    running::{News, Running},
};
use crate::{
    Result,
    attachments::Attachments,
    chat_store::{ChatStore, Log, StoredChat},
    database::Statement,
    review::Activity,
};

const STORAGE_RETRY: Duration = Duration::from_secs(2);
/// A turn that is silent for this long says in the server's log what it waits for.
const STALL: Duration = Duration::from_secs(60);

/// Sleep does not follow the wall clock.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

pub struct Driver {
    pub chats: Arc<Chats>,
    pub chat: Arc<StoredChat>,
    pub running: Running,
    pub machine: Chat,
    pub activity: Arc<Activity>,
    /// Follows its background work.
    pub watching: Option<AbortOnDropHandle<()>>,
    log: Log,
    /// One moment by both clocks.
    epoch: (Instant, Duration),
    /// When to log that the turn is stuck, unless something happens first.
    stalls_at: Option<Instant>,
    /// Why a step could not be stored. The machine is then ahead of the log, and of no further use.
    failure: Option<Problem>,
    /// Names the bot, the chat and the turn.
    span: (Option<Seq>, Span),
}

enum Wakeup {
    Request(Envelope),
    News(News),
    Input(Input),
    Stalled,
    ShuttingDown,
}

/// At the error level, so that it is kept whatever the log's filter.
pub fn span(parent: Option<&Span>, chat: &ChatSummary, turn: Option<Seq>) -> Span {
    let parent = parent.and_then(Span::id);
    tracing::error_span!(parent: parent, "chat", bot = %chat.bot, chat = %chat.id, turn)
}

/// What belongs in the commit that stores a message.
pub fn accept(chat: ChatId, message: &Message) -> Vec<Statement> {
    let claims = message
        .all_attachments()
        .map(|it| Attachments::claim(it, chat));
    claims
        .chain([ChatStore::accept(chat, message.id)])
        .collect()
}

pub fn wall_clock() -> Duration {
    Duration::from_millis(crate::now() as u64)
}

/// Takes the chat up from its log, again and again for as long as the log fails.
pub async fn run(chats: Arc<Chats>, id: ChatId, mut inbox: Inbox) {
    let mut outage = Outage::Restart;
    let mut first = None;
    loop {
        let problem = match Driver::recover(&chats, id, outage).await {
            Ok(mut driver) => match driver.serve(first.take(), &mut inbox).await {
                Ok(()) => return,
                Err(problem) => {
                    // An agent must not work unrecorded.
                    driver.running.kill().await;
                    outage = Outage::Storage;
                    problem
                }
            },
            Err(problem) => {
                let waiting = std::iter::from_fn(|| inbox.try_recv().ok());
                for envelope in first.take().into_iter().chain(waiting) {
                    let _ = envelope.reply.send(Err(problem.clone()));
                }
                problem
            }
        };
        if matches!(problem, Problem::NotFound | Problem::Offline) {
            return chats.drivers.remove(id);
        }
        tokio::select! {
            envelope = inbox.recv() => first = envelope,
            () = sleep(STORAGE_RETRY) => {}
            () = chats.tasks.closing().cancelled() => {}
        }
    }
}

impl Driver {
    async fn recover(chats: &Arc<Chats>, id: ChatId, outage: Outage) -> Result<Self> {
        if chats.tasks.closing().is_cancelled() {
            return Err(Problem::Offline);
        }
        let chat = chats.store.get(id).await?;
        let log = chats.store.open_log(id, chat.summary.bot).await?;
        let traits = berth_acp::profile(&chat.summary.agent).traits;
        let idle_limit = chats.settings.agent_idle_limit;
        let (machine, step) =
            Chat::recover(log.stored.clone(), traits, idle_limit, outage, wall_clock());
        let mut driver = Self {
            span: (None, span(None, &chat.summary, None)),
            chats: chats.clone(),
            chat: Arc::new(chat),
            running: Running::default(),
            machine,
            activity: Arc::default(),
            watching: None,
            log,
            epoch: (Instant::now(), wall_clock()),
            stalls_at: None,
            failure: None,
        };
        if !driver.log.stored.state.running_calls.is_empty() {
            driver.clear_dead_locks();
        }
        driver.apply(step, Vec::new()).await?;
        Ok(driver)
    }

    /// Returns once the chat is at rest or retired. An error means that the log has failed.
    async fn serve(&mut self, mut first: Option<Envelope>, inbox: &mut Inbox) -> Result<()> {
        let id = self.chat.summary.id;
        loop {
            let wakeup = match first.take() {
                Some(envelope) => Wakeup::Request(envelope),
                None if !self.machine.has_process()
                    && self.machine.deadline().is_none()
                    && self.chats.drivers.release(id, inbox) =>
                {
                    return Ok(());
                }
                None if self.machine.is_ending_process() => self.wait(None).await,
                None => self.wait(Some(inbox)).await,
            };
            match wakeup {
                Wakeup::Request(sent) => {
                    let span = span(Some(&sent.span), &self.chat.summary, self.machine.turn());
                    let outcome = self.answer(sent.request).instrument(span).await;
                    let _ = sent.reply.send(outcome);
                }
                // A running turn stays in the log as it is, and goes on at the next start.
                Wakeup::ShuttingDown => drop(self.obey(Command::Retire).await),
                wakeup => self.take(wakeup).await,
            }
            if let Some(problem) = self.failure.take() {
                return Err(problem);
            }
            if self.machine.is_retired() {
                self.chats.drivers.remove(id);
                return Ok(());
            }
        }
    }

    /// It follows the wall clock forwards, as after the machine was suspended, and never backwards.
    pub fn now(&self) -> Duration {
        (self.epoch.1 + self.epoch.0.elapsed()).max(wall_clock())
    }

    /// Without an inbox, it waits only for the process.
    async fn wait(&mut self, inbox: Option<&mut Inbox>) -> Wakeup {
        let takes_requests = inbox.is_some();
        let left = self
            .machine
            .deadline()
            .map(|it| it.saturating_sub(self.now()));
        let deadline = left.map(|left| Instant::now() + left.min(LONGEST_SLEEP));
        let is_due = left == Some(Duration::ZERO);
        let holds_slot = self.running.slot.is_some();
        let timer = [deadline, self.stalls_at].into_iter().flatten().min();
        tokio::select! {
            biased;
            () = self.chats.tasks.closing().cancelled(), if takes_requests => Wakeup::ShuttingDown,
            Some(Some(envelope)) = OptionFuture::from(inbox.map(Inbox::recv)) => Wakeup::Request(envelope),
            // Ahead of the news, so that an agent that floods its output cannot put it off.
            () = async {}, if is_due => Wakeup::Input(Input::Tick),
            news = self.running.news() => Wakeup::News(news),
            () = self.chats.slots.wanted(), if holds_slot && self.machine.can_make_way() => {
                Wakeup::Input(Input::SlotWanted)
            }
            Some(()) = OptionFuture::from(timer.map(sleep_until)) => match timer == deadline {
                true => Wakeup::Input(Input::Tick),
                false => Wakeup::Stalled,
            },
        }
    }

    async fn take(&mut self, wakeup: Wakeup) {
        let span = self.span.1.clone();
        let taking = async {
            let inputs = match wakeup {
                Wakeup::News(news) => self.read(news).await,
                Wakeup::Input(input) => vec![input],
                _ => {
                    self.stalls_at = None;
                    return tracing::info!("no progress for a minute: {}", self.machine.activity());
                }
            };
            for input in inputs {
                let step = self.machine.step(input, self.now());
                if self.apply(step, Vec::new()).await.is_err() && self.failure.is_some() {
                    return;
                }
            }
        };
        taking.instrument(span).await;
    }

    async fn answer(&mut self, request: Request) -> Result<()> {
        match request {
            Request::Wake => Ok(()),
            Request::Rewind(scope, chosen) => self.rewind(scope, &chosen, None).await,
            Request::GoBack(turn, chosen, message) => self.go_back(turn, &chosen, *message).await,
            Request::SwitchAgent(setup, choices) => self.switch_agent(&setup, choices).await,
            Request::FinishRewind(rewinding) => self.finish_rewind(rewinding, true).await,
            // An agent whose chat cannot be stored is killed, which is what was asked for.
            Request::Obey(Command::Stop) => match self.obey(Command::Stop).await {
                Err(Problem::DiskFull) => {
                    self.running.kill().await;
                    Ok(())
                }
                stopped => stopped,
            },
            Request::Obey(command) => self.obey(command).await,
        }
    }

    pub async fn obey(&mut self, command: Command) -> Result<()> {
        let chat = self.chat.summary.id;
        let mut extra = Vec::new();
        match &command {
            // The browser makes a message's id, so sending it twice stores it once.
            Command::Send(message) | Command::Post(message) => {
                if self.chats.store.has_accepted(chat, message.id).await? {
                    return Ok(());
                }
                extra = accept(chat, message);
            }
            Command::Answer(..) | Command::SetAccess(_) => {
                let rules = self.rules().await;
                self.machine.step(rules, self.now());
                let remounts = self.remounts_for(&command).await;
                self.machine.step(Input::Remounts(remounts), self.now());
            }
            _ => {}
        }
        let step = self.machine.obey(command, self.now())?;
        let outcome = self.apply(step, extra).await;
        while self.machine.is_ending_process() && self.failure.is_none() {
            let wakeup = self.wait(None).await;
            self.take(wakeup).await;
        }
        self.failure.clone().map_or(outcome, Err)
    }

    /// Plan is logged only once it is in force, so the projects are made read-only ahead of the command.
    async fn remounts_for(&self, command: &Command) -> bool {
        let Some(live) = &self.running.agent else {
            return false;
        };
        let can_remount = self
            .chats
            .workspaces
            .backend()
            .await
            .is_ok_and(|it| it.describe().remounts);
        match command {
            Command::SetAccess(Access::Plan) if self.access().may_write() => {
                can_remount && live.containers.remount(true).await
            }
            _ => can_remount,
        }
    }

    /// An effect that fails does not keep the others from running.
    pub async fn apply(&mut self, step: Step, extra: Vec<Statement>) -> Result<()> {
        let Chats { store, alerts, .. } = &*self.chats;
        let appending = store.append(&mut self.log, &self.machine, &step, extra);
        let appended = appending.await;
        let alert = appended.inspect_err(|problem| self.failure = Some(problem.clone()))?;
        if let Some(kind) = alert {
            alerts.raise(self.chat.summary.id, kind);
        }
        self.trace(&step);
        self.follow(&step).await;
        let mut outcome = Ok(());
        for effect in step.effects {
            let span = self.span.1.clone();
            outcome = outcome.and(self.start(effect).instrument(span).await);
        }
        outcome
    }

    pub fn access(&self) -> Access {
        self.machine.state().choices.access
    }

    fn trace(&mut self, step: &Step) {
        let turn = self.machine.turn();
        if !step.events.is_empty() || !step.effects.is_empty() {
            self.stalls_at = turn.map(|_| Instant::now() + STALL);
        }
        if !step.changes_state && step.effects.is_empty() {
            return;
        }
        for event in &step.events {
            if let Event::TurnEnded(stop) = event {
                let agent = self.chat.summary.agent.as_str();
                tracing::info!(parent: &self.span.1, agent, reason = ?stop.reason, "the turn ended");
            }
        }
        if turn != self.span.0 {
            self.span = (turn, span(None, &self.chat.summary, turn));
        }
        tracing::debug!(parent: &self.span.1, "{}", self.machine.activity());
    }
}
