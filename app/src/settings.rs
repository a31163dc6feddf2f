//! Settings that belong to no one bot.

mod account;
mod audit;
pub mod controls;
mod models;
pub mod moment;
mod people;
mod roles;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use crate::{
    language::LanguageSwitch,
    shell::{PageHeader, PushSetting, Tabs, use_frame},
    ui::{NotFound, Section, SettingRow, removable},
    wording::tr,
};

#[component]
pub fn SettingsPage() -> impl IntoView {
    let params = use_params_map();
    let tab = Memo::new(move |_| {
        params
            .read()
            .get("tab")
            .unwrap_or_else(|| "general".to_owned())
    });
    let admin = use_frame().user().admin;
    let tabs = tabs(admin);
    controls::keep_tab_in_view(tab);
    let content = move || {
        let tab = tab.get();
        removable(|| match tab.as_str() {
            "general" => general(),
            "account" => account::tab(),
            "people" if admin => people::tab(),
            "audit" if admin => audit::tab(),
            "roles" => roles::tab(),
            "models" => models::tab(),
            _ => view! { <NotFound /> }.into_any(),
        })
    };
    view! {
        <PageHeader title=tr!(settings.title) />
        <Tabs base="/settings".to_owned() tabs current=tab />
        <div class="page">{content}</div>
    }
}

pub fn tabs(admin: bool) -> Vec<(&'static str, Signal<String>)> {
    let mut tabs = vec![
        ("general", tr!(bot.general.title)),
        ("account", tr!(account.title)),
        ("models", tr!(settings.models.title)),
        ("roles", tr!(settings.roles.title)),
    ];
    if admin {
        tabs.extend([("people", tr!(people.title)), ("audit", tr!(audit.title))]);
    }
    tabs
}

fn general() -> AnyView {
    view! {
        <Section title=tr!(bot.general.title) help=tr!(settings.general_help)>
            <div class="card">
                <SettingRow label=tr!(settings.language) help=tr!(settings.language_help)><LanguageSwitch /></SettingRow>
                <PushSetting />
                <SettingRow label=tr!(problem.field.version) help=tr!(settings.version_help)>
                    <span>{env!("CARGO_PKG_VERSION")}</span>
                </SettingRow>
            </div>
        </Section>
    }
    .into_any()
}
