//! What the turns, subagents and background commands of one chat share.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::AtomicBool},
};

use berth_model::{Stop, StopReason};
use berth_provider::Used;
use tokio::{sync::Semaphore, task::JoinHandle};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Config, Host, Model,
    client::Client,
    conversation::Conversation,
    inbox::{Inbox, Item},
    mcp::Mcp,
    message::{Input, Message},
    options::Options,
    service::{Quirks, Service},
    tools::BackgroundJobs,
    workspace::Workspace,
};

const SUBAGENTS_AT_ONCE: usize = 6;

pub struct Session {
    pub config: Config,
    pub client: Client,
    pub options: Mutex<Options>,
    pub conversation: tokio::sync::Mutex<Conversation>,
    pub inbox: Inbox,
    pub workspace: Workspace,
    pub mcp: Mcp,
    pub jobs: BackgroundJobs,
    pub subagents: Semaphore,
    pub counters: Mutex<Counters>,
    pub warned_of_truncation: AtomicBool,
    /// By [`Model::identity`].
    quirks: Mutex<HashMap<String, Arc<Mutex<Quirks>>>>,
    life: Tasks,
    /// What a cancel ends.
    work: Mutex<Tasks>,
}

#[derive(Default)]
pub struct Counters {
    /// In US dollars, where the service reports it.
    pub cost: Option<f64>,
    /// Model requests since the last prompt was answered. `None` while one is open.
    pub unprompted: Option<u32>,
}

/// Tasks that end together.
#[derive(Clone, Default)]
pub struct Tasks {
    pub token: CancellationToken,
    tracker: TaskTracker,
}

impl Session {
    pub fn new(config: Config, client: Client, conversation: Conversation, life: Tasks) -> Self {
        Self {
            workspace: Workspace::new(&config),
            mcp: Mcp::new(&config),
            config,
            client,
            options: Mutex::default(),
            conversation: conversation.into(),
            inbox: Inbox::default(),
            jobs: BackgroundJobs::default(),
            subagents: Semaphore::new(SUBAGENTS_AT_ONCE),
            counters: Mutex::default(),
            warned_of_truncation: false.into(),
            quirks: Mutex::default(),
            work: life.child().into(),
            life,
        }
    }

    pub fn work(&self) -> Tasks {
        locked(&self.work).clone()
    }

    pub fn is_planning(&self) -> bool {
        locked(&self.options).planning
    }

    pub fn may_change_things(&self) -> bool {
        !self.config.read_only && !self.is_planning()
    }

    /// The model and level for the next request. The client learns of any change in the options.
    pub async fn choose_model(&self) -> Result<(Model, Option<String>), Stop> {
        let models = models(&*self.config.host).await?;
        let mut options = locked(&self.options);
        if let Some(list) = options.announce_change(&models) {
            self.client.update("config_option_update", list);
        }
        let model = options.model(&models)?;
        Ok((model.clone(), options.effort(model)))
    }

    pub fn service<'a>(&'a self, model: &'a Model) -> Service<'a> {
        let on_spent = move |used: Used| {
            if let Some(cost) = used.cost {
                *locked(&self.counters).cost.get_or_insert(0.0) += cost;
            }
            self.config.host.spent(model, used);
        };
        let mut quirks = locked(&self.quirks);
        Service {
            model,
            quirks: quirks.entry(model.identity()).or_default().clone(),
            on_spent: Box::new(on_spent),
        }
    }

    /// Ends the turn, the subagents and everything that commands have started.
    pub async fn cancel(&self) {
        let had_background = self.inbox.has_promises() || self.jobs.running() > 0;
        let work = std::mem::replace(&mut *locked(&self.work), self.life.child());
        work.end().await;
        self.workspace.kill_all().await;
        if had_background {
            let notice = Input::notice("All background commands and subagents were stopped.");
            self.inbox.post(Item::Message(notice));
        }
    }

    /// After a turn that was cut short: what still waits is kept, but starts no new turn.
    pub async fn settle(&self, reason: StopReason) -> Result<(), Stop> {
        let mut conversation = self.conversation.lock().await;
        let mut outcome = conversation.settle().await;
        while let Some(item) = self.inbox.take() {
            if let Item::Message(input) = item {
                outcome = outcome.and(conversation.push(Message::User(input)).await);
            }
        }
        if reason == StopReason::ByUser {
            outcome = outcome.and(conversation.note_cancel().await);
        }
        outcome
    }

    pub async fn end(&self) {
        self.work().end().await;
        tokio::join!(self.workspace.end(), self.mcp.end());
    }
}

impl Tasks {
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        let task = self.token.clone().run_until_cancelled_owned(task);
        self.tracker.spawn(task)
    }

    fn child(&self) -> Self {
        Self {
            token: self.token.child_token(),
            tracker: TaskTracker::new(),
        }
    }

    pub async fn end(&self) {
        self.token.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}

pub async fn models(host: &dyn Host) -> Result<Vec<Model>, Stop> {
    host.models().await.map_err(|error| {
        tracing::error!("could not read the connected models: {error:#}");
        StopReason::Storage.into()
    })
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
