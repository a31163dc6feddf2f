//! Proof that someone may use a chat. Only the checks in this file can make one.

use berth_model::{ChatId, ChatSummary, UserId};
use derive_more::Deref;

use super::{ChatRow, ChatStore, StoredChat, is_visible, select_chats};
use crate::{Result, accounts::Login, bots::MemberBot};

/// A chat that this user may read and write in.
#[derive(Deref)]
pub struct OpenChat {
    #[deref]
    summary: ChatSummary,
    owner: UserId,
    models_of: Option<UserId>,
    member: MemberBot,
}

/// A chat that this user may archive or delete.
#[derive(Deref)]
pub struct OwnedChat(OpenChat);

impl ChatStore {
    /// Someone else's chat looks missing.
    pub async fn open(&self, login: &Login, chat: ChatId) -> Result<OpenChat> {
        let query = select_chats!(is_visible!(), " AND id = $2");
        let query = sql!(query, login.user().id, chat);
        let chat = StoredChat::from(self.database.one::<ChatRow>(query).await?);
        Ok(OpenChat {
            member: self.bots.require_member(login, chat.summary.bot).await?,
            models_of: chat.models_of(),
            owner: chat.owner,
            summary: chat.summary,
        })
    }
}

impl OpenChat {
    /// Its starter may, and in a discussion so may the bot's managers.
    pub fn require_chat_owner(self) -> Result<OwnedChat> {
        if self.owner != self.member.user().id {
            self.member.require_manager()?;
        }
        Ok(OwnedChat(self))
    }

    pub fn member(&self) -> &MemberBot {
        &self.member
    }

    pub fn models_of(&self) -> Option<UserId> {
        self.models_of
    }
}
