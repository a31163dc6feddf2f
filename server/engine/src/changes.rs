//! Tells open pages what has changed. Streamed words aside, they read the content from the database.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use berth_model::{Alert, ChatId, Logged, Problem, Topic, UserId};
use tokio::sync::{broadcast, watch};

use crate::{
    Result,
    announcements::{Announcement, Listener},
};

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
    /// The latest commit of each watched chat.
    commits: Mutex<HashMap<ChatId, watch::Sender<Commit>>>,
}

impl Default for Changes {
    fn default() -> Self {
        Self {
            all: broadcast::Sender::new(256),
            commits: Mutex::default(),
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

    pub fn announce_rights(&self) {
        let _ = self.all.send(Change::Rights);
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Change> {
        self.all.subscribe()
    }

    pub fn publish_commit(&self, chat: ChatId, commit: Commit) {
        if let Some(sender) = self.commits.lock().unwrap().get(&chat) {
            sender.send_replace(commit);
        }
    }

    pub fn commit_watch(&self, chat: ChatId) -> watch::Receiver<Commit> {
        let mut commits = self.commits.lock().unwrap();
        commits.retain(|_, sender| !sender.is_closed());
        commits.entry(chat).or_default().subscribe()
    }
}

#[async_trait]
impl Listener for Changes {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        if let Announcement::AccessLost(user, bot) = announcement {
            // A user who has lost everything is told by the check that they are signed out.
            if bot.is_some() {
                let _ = self.all.send(Change::Disconnect(*user));
            }
            self.announce_rights();
        }
        Ok(())
    }
}
