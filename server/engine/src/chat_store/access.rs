//! Proof that someone may use a chat. Only the checks in this file can make one.

use std::ops::Deref;

use berth_model::{ChatId, ChatSummary, UserId};

use super::{ChatRow, ChatStore, StoredChat, is_visible, select_chats};
use crate::{Result, accounts::Login, bots::MemberBot};

/// A chat that this user may read and write in.
pub struct OpenChat {
    chat: StoredChat,
    member: MemberBot,
}

/// A chat that this user may archive or delete.
pub struct OwnedChat(OpenChat);

impl ChatStore {
    /// Someone else's chat looks missing.
    pub async fn open(&self, login: &Login, chat: ChatId) -> Result<OpenChat> {
        let query = select_chats!(is_visible!(), " AND id = $2");
        let query = sql!(query, login.user().id, chat);
        let row: ChatRow = self.database.one(query).await?;
        Ok(OpenChat {
            member: self.bots.require_member(login, row.bot_id.0).await?,
            chat: row.into(),
        })
    }
}

impl OpenChat {
    /// Its starter may, and in a discussion so may the bot's managers.
    pub fn require_chat_owner(self) -> Result<OwnedChat> {
        if self.chat.owner != self.member.user().id {
            self.member.require_manager()?;
        }
        Ok(OwnedChat(self))
    }

    pub fn member(&self) -> &MemberBot {
        &self.member
    }

    /// Whose connected models it runs on.
    pub fn owner(&self) -> UserId {
        self.chat.owner
    }
}

impl Deref for OpenChat {
    type Target = ChatSummary;

    fn deref(&self) -> &ChatSummary {
        &self.chat.summary
    }
}

impl Deref for OwnedChat {
    type Target = OpenChat;

    fn deref(&self) -> &OpenChat {
        &self.0
    }
}
