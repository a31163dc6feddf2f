//! Tells people of a chat that they are not looking at: in their open pages, and by Web Push.

mod push;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use berth_model::{Alert, AlertKind, ChatId, ChatKind, UserId};

use crate::{Engine, Result, database::Id};

/// Takes a locale such as `ru`.
pub type Wording = fn(AlertKind, &str) -> String;

/// Who has which chat in view.
#[derive(Default)]
pub struct Presence(Mutex<HashMap<(UserId, ChatId), Weak<()>>>);

/// The chat is in view for as long as one of these is kept.
pub type Viewing = Arc<()>;

impl Presence {
    pub fn enter(&self, user: UserId, chat: ChatId) -> Viewing {
        let mut viewers = self.0.lock().unwrap();
        viewers.retain(|_, viewing| viewing.strong_count() > 0);
        let viewing = viewers
            .get(&(user, chat))
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        viewers.insert((user, chat), Arc::downgrade(&viewing));
        viewing
    }

    fn sees(&self, user: UserId, chat: ChatId) -> bool {
        self.0
            .lock()
            .unwrap()
            .get(&(user, chat))
            .is_some_and(|viewing| viewing.strong_count() > 0)
    }
}

impl Engine {
    pub(crate) fn alert(&self, chat: ChatId, kind: AlertKind) {
        let engine = self.clone();
        self.spawn(async move {
            let _ = engine.deliver(chat, kind).await;
        });
    }

    async fn deliver(&self, id: ChatId, kind: AlertKind) -> Result<()> {
        let chat = self.chat(id).await?;
        let mut users = vec![chat.owner];
        if chat.summary.kind == ChatKind::Discuss {
            let query = "SELECT user_id FROM members WHERE bot_id = $1 UNION SELECT owner_id FROM bots WHERE id = $1";
            users.extend(
                self.database
                    .all(sql!(query, chat.summary.bot))
                    .await?
                    .into_iter()
                    .map(|(Id::<UserId>(user),)| user),
            );
            users.sort();
            users.dedup();
        }
        let alert = Alert {
            chat: id,
            title: chat.summary.title,
            kind,
        };
        let tell = async |user| {
            self.caller_for(user).await?.chat_summary(id).await?;
            self.changes.alert(user, alert.clone());
            self.push(user, &alert).await
        };
        futures::future::join_all(
            users
                .into_iter()
                .filter(|user| !self.presence.sees(*user, id))
                .map(tell),
        )
        .await;
        Ok(())
    }
}
