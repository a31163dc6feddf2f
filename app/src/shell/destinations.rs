//! The tabs that the command palette leads to.

use crate::{i18n::t_string, wording::I18n};

/// The last part of the address, and the name.
type Tab = (&'static str, &'static str);

pub fn bot_tabs(i18n: I18n, managed: bool) -> Vec<Tab> {
    let mut tabs = vec![
        ("agents", t_string!(i18n, agents.title)),
        ("projects", t_string!(i18n, bot.projects.title)),
        ("files", t_string!(i18n, bot.files)),
        ("schedules", t_string!(i18n, schedules.title)),
        ("workspace", t_string!(i18n, bot.workspace.title)),
        ("members", t_string!(i18n, bot.members.title)),
    ];
    if managed {
        tabs.extend([
            ("terminal", t_string!(i18n, bot.terminal.title)),
            ("interaction", t_string!(i18n, bot.interaction.title)),
            ("mcp", t_string!(i18n, mcp.tab)),
            ("network", t_string!(i18n, bot.network.title)),
            ("general", t_string!(i18n, bot.general.title)),
        ]);
    }
    tabs
}

pub fn settings_tabs(i18n: I18n, admin: bool) -> Vec<Tab> {
    let mut tabs = vec![
        ("general", t_string!(i18n, bot.general.title)),
        ("account", t_string!(i18n, account.title)),
        ("models", t_string!(i18n, settings.models.title)),
        ("roles", t_string!(i18n, settings.roles.title)),
    ];
    if admin {
        tabs.extend([
            ("people", t_string!(i18n, people.title)),
            ("audit", t_string!(i18n, audit.title)),
        ]);
    }
    tabs
}
