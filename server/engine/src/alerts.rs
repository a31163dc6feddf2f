//! Tells people of a chat that they are not looking at: in their open pages, and by Web Push.

mod push;
mod reminders;
mod vapid;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use berth_gateway::Gateway;
use berth_model::{Alert, AlertKind, ChatId, UserId};
use futures::future::{join, join_all};
use tokio_util::sync::CancellationToken;

use crate::{
    Result,
    accounts::{Accounts, Login},
    bots::Bots,
    changes::Changes,
    chat_store::ChatStore,
    database::Database,
    settings::Settings,
    tasks::Tasks,
    vault::Vault,
};

owner! {
    Alerts
    needs {
        settings: Arc<Settings>, database: Database, vault: Arc<Vault>, changes: Arc<Changes>, tasks: Tasks,
        gateway: Gateway, accounts: Arc<Accounts>, bots: Arc<Bots>, chats: Arc<ChatStore>,
    }
    keeps {
        viewers: Mutex<HashMap<(UserId, ChatId), Weak<()>>>,
        reminders: Mutex<HashMap<ChatId, CancellationToken>>,
        /// Of the last push to a login, by its token's hash.
        push_failures: Mutex<HashMap<String, push::Undelivered>>,
    }
}

/// The chat is in view for as long as one of these is kept.
pub type Viewing = Arc<()>;

impl Alerts {
    pub fn view(&self, user: UserId, chat: ChatId) -> Viewing {
        let mut viewers = self.viewers.lock().unwrap();
        viewers.retain(|_, viewing| viewing.strong_count() > 0);
        let viewing = viewers
            .get(&(user, chat))
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        viewers.insert((user, chat), Arc::downgrade(&viewing));
        viewing
    }

    fn is_viewing(&self, user: UserId, chat: ChatId) -> bool {
        let viewers = self.viewers.lock().unwrap();
        (viewers.get(&(user, chat))).is_some_and(|viewing| viewing.strong_count() > 0)
    }

    /// Tells everyone who may open the chat, of its starter and its bot's members.
    pub fn raise(self: &Arc<Self>, chat: ChatId, kind: AlertKind) {
        self.tasks.spawn(self.clone().tell_all(chat, kind));
    }

    async fn tell_all(self: Arc<Self>, id: ChatId, kind: AlertKind) -> Result<()> {
        let chat = self.chats.get(id).await?;
        let mut users = self.bots.member_ids(chat.summary.bot).await?;
        users.retain(|user| *user != chat.owner);
        users.push(chat.owner);
        let (viewers, others): (Vec<_>, Vec<_>) = users
            .into_iter()
            .partition(|user| self.is_viewing(*user, id));
        let alert = Alert {
            chat: id,
            title: chat.summary.title,
            kind,
        };
        let telling = join_all(others.into_iter().map(|user| self.tell(user, &alert)));
        if kind == AlertKind::NeedsYou {
            join(telling, self.remind(viewers, &alert)).await;
        } else {
            telling.await;
        }
        Ok(())
    }

    async fn tell(&self, user: UserId, alert: &Alert) -> Result<()> {
        let login = self.reader(user, alert.chat).await?;
        self.changes.alert(user, alert.clone());
        self.push(&login, alert).await
    }

    /// Fails for a user who may not open the chat.
    async fn reader(&self, user: UserId, chat: ChatId) -> Result<Login> {
        let login = self.accounts.on_behalf_of(user).await?;
        self.chats.open(&login, chat).await?;
        Ok(login)
    }
}
