//! The pages' addresses.

use std::fmt;

use berth_model::{BotId, ChatId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{BotTab, SettingsTab, paths::below_base};

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// It displays as its path below the base, to which [`crate::paths::at`] adds that.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Login,
    Join,
    Setup,
    Home,
    Bots,
    NewChat(BotId),
    Bot(BotId, BotTab),
    Chat(ChatId),
    NeedsYou,
    Settings(SettingsTab),
}

impl Route {
    /// `path` includes the base.
    pub fn parse(path: &str) -> Option<Self> {
        let segments = below_base(path).split('/').filter(|part| !part.is_empty());
        Some(match Vec::from_iter(segments)[..] {
            ["login"] => Self::Login,
            ["join"] => Self::Join,
            ["setup"] => Self::Setup,
            [] => Self::Home,
            ["bots"] => Self::Bots,
            ["bots", bot] => Self::NewChat(bot.parse().ok()?),
            ["bots", bot, tab] => Self::Bot(bot.parse().ok()?, tab.parse().ok()?),
            ["chats", chat] => Self::Chat(chat.parse().ok()?),
            ["needs-you"] => Self::NeedsYou,
            ["settings"] => Self::Settings(SettingsTab::General),
            ["settings", tab] => Self::Settings(tab.parse().ok()?),
            _ => return None,
        })
    }

    pub fn with_query(self, pairs: &[(&str, &str)]) -> String {
        let mut address = self.to_string();
        for (index, (name, value)) in pairs.iter().enumerate() {
            let separator = if index == 0 { '?' } else { '&' };
            let value = utf8_percent_encode(value, ESCAPED_IN_QUERY);
            address += &format!("{separator}{name}={value}");
        }
        address
    }
}

impl fmt::Display for Route {
    fn fmt(&self, path: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Login => write!(path, "/login"),
            Self::Join => write!(path, "/join"),
            Self::Setup => write!(path, "/setup"),
            Self::Home => write!(path, "/"),
            Self::Bots => write!(path, "/bots"),
            Self::NewChat(bot) => write!(path, "/bots/{bot}"),
            Self::Bot(bot, tab) => write!(path, "/bots/{bot}/{tab}"),
            Self::Chat(chat) => write!(path, "/chats/{chat}"),
            Self::NeedsYou => write!(path, "/needs-you"),
            Self::Settings(tab) => write!(path, "/settings/{tab}"),
        }
    }
}
