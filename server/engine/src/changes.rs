//! Tells open pages what has changed. It carries no content: they read that from the database.

use std::{collections::HashMap, sync::Mutex};

use berth_model::{Alert, ChatId, Problem, Topic, UserId};
use tokio::sync::{broadcast, watch};

#[derive(Clone)]
pub enum Change {
    Alert(UserId, Alert),
    /// The user's sockets are closed. A page reconnects to what it may still see.
    Disconnect(UserId),
    Topic(Topic),
    /// Someone may have lost a login or the right to see something.
    Rights,
}

pub struct Changes {
    all: broadcast::Sender<Change>,
    /// For each watched chat: rung by every commit, with the problem if it failed.
    bells: Mutex<HashMap<ChatId, watch::Sender<Option<Problem>>>>,
}

impl Default for Changes {
    fn default() -> Self {
        Self {
            all: broadcast::Sender::new(256),
            bells: Mutex::default(),
        }
    }
}

impl Changes {
    pub fn announce(&self, topic: Topic) {
        let _ = self.all.send(Change::Topic(topic));
    }

    pub fn alert(&self, user: UserId, alert: Alert) {
        let _ = self.all.send(Change::Alert(user, alert));
    }

    pub fn disconnect(&self, user: UserId) {
        let _ = self.all.send(Change::Disconnect(user));
        self.announce_rights();
    }

    pub fn announce_rights(&self) {
        let _ = self.all.send(Change::Rights);
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Change> {
        self.all.subscribe()
    }

    pub fn ring(&self, chat: ChatId, failure: Option<Problem>) {
        if let Some(bell) = self.bells.lock().unwrap().get(&chat) {
            bell.send_replace(failure);
        }
    }

    pub fn bell(&self, chat: ChatId) -> watch::Receiver<Option<Problem>> {
        let mut bells = self.bells.lock().unwrap();
        bells.retain(|_, bell| !bell.is_closed());
        bells.entry(chat).or_default().subscribe()
    }
}
