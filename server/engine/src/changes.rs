//! Tells open pages what has changed. Streamed words aside, they read the content from the database.

use std::{collections::HashMap, sync::Mutex};

use berth_model::{Alert, ChatId, Logged, Problem, Topic, UserId};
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

/// How a chat's latest commit went.
#[derive(Clone, Default)]
pub enum Commit {
    #[default]
    Stored,
    /// This alone was stored, so a page that has all before it need not read the log.
    Streamed(Logged),
    Failed(Problem),
}

pub struct Changes {
    all: broadcast::Sender<Change>,
    /// For each watched chat: rung by every commit.
    bells: Mutex<HashMap<ChatId, watch::Sender<Commit>>>,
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

    pub fn ring(&self, chat: ChatId, commit: Commit) {
        if let Some(bell) = self.bells.lock().unwrap().get(&chat) {
            bell.send_replace(commit);
        }
    }

    pub fn bell(&self, chat: ChatId) -> watch::Receiver<Commit> {
        let mut bells = self.bells.lock().unwrap();
        bells.retain(|_, bell| !bell.is_closed());
        bells.entry(chat).or_default().subscribe()
    }
}
