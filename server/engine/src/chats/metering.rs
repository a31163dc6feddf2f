//! Counts what one agent process uses of its model, and stops it at a budget.

use std::sync::Arc;

use async_trait::async_trait;
use berth_chat::Report;
use berth_model::{Meter, SetupMode, Stop, StopReason};
use berth_provider::Used;
use tokio::sync::watch;

use super::{Chats, launching::Signals, running::News};
use crate::{
    agents::{ModelWatch, Setup},
    chat_store::StoredChat,
    spend::Spender,
};

pub struct Metering {
    chats: Arc<Chats>,
    by: Spender,
    setup: Setup,
    signals: Signals,
    /// How many requests have ended and are not stored yet.
    uncounted: watch::Sender<usize>,
}

impl Metering {
    pub fn new(chats: &Arc<Chats>, chat: &StoredChat, setup: &Setup, signals: &Signals) -> Self {
        Self {
            chats: chats.clone(),
            by: Spender {
                chat: chat.summary.id,
                bot: chat.summary.bot,
                project: chat.summary.project,
                user: chat.owner,
            },
            setup: setup.clone(),
            signals: signals.clone(),
            uncounted: watch::Sender::default(),
        }
    }
}

#[async_trait]
impl ModelWatch for Metering {
    fn report(&self, report: Report) {
        let _ = self.signals.send(News::FromGateway(report));
    }

    fn used(self: Arc<Self>, used: Used) {
        self.uncounted.send_modify(|count| *count += 1);
        self.chats.tasks.clone().spawn_to_end(async move {
            let is_subscribed = self.setup.stored.mode == SetupMode::Oauth;
            let _ = self.chats.spend.record(self.by, &used, is_subscribed).await;
            self.uncounted.send_modify(|count| *count -= 1);
        });
    }

    fn meters(self: Arc<Self>, meters: Vec<Meter>) {
        let tasks = self.chats.tasks.clone();
        tasks.spawn(async move { self.chats.setups.note_meters(&self.setup, meters).await });
    }

    async fn may_spend(&self) -> Result<(), Stop> {
        let _ = self
            .uncounted
            .subscribe()
            .wait_for(|count| *count == 0)
            .await;
        match self.chats.spend.overrun(self.by.bot, self.by.chat).await {
            Ok(overrun) => overrun.map_or(Ok(()), Err),
            Err(_) => Err(StopReason::Storage.into()),
        }
    }
}
