//! The pages' addresses.

use berth_model::{BotId, ChatId};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{BotTab, SettingsTab, paths::below_base};

const ESCAPED_IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// It displays as its path below the base, to which [`crate::paths::at`] adds that.
#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum Route {
    #[strum(to_string = "/login")]
    Login,
    #[strum(to_string = "/join")]
    Join,
    #[strum(to_string = "/setup")]
    Setup,
    #[strum(to_string = "/")]
    Home,
    #[strum(to_string = "/bots")]
    Bots,
    #[strum(to_string = "/bots/{0}")]
    NewChat(BotId),
    #[strum(to_string = "/bots/{0}/{1}")]
    Bot(BotId, BotTab),
    #[strum(to_string = "/chats/{0}")]
    Chat(ChatId),
    #[strum(to_string = "/needs-you")]
    NeedsYou,
    #[strum(to_string = "/settings/{0}")]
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
