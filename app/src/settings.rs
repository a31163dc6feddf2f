//! Settings that belong to no one bot.

mod account;
mod audit;
mod dependants;
mod models;
pub mod moment;
mod people;
mod roles;
mod skills;
mod usage;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use crate::{
    SettingsTab,
    language::LanguageSwitch,
    shell::{PageHeader, PushSetting, use_shell},
    tabs::Tabs,
    ui::{NotFound, Section, SettingRow, keyed},
    wording::tr,
};

#[component]
pub fn SettingsPage() -> impl IntoView {
    let params = use_params_map();
    let tab = move || match params.read().get_str("tab") {
        Some(tab) => tab.parse().ok(),
        None => Some(SettingsTab::General),
    };
    let admin = use_shell().user().admin;
    let content = move |tab: SettingsTab| match tab {
        _ if !admin && !tab.is_for_everyone() => NotFound().into_any(),
        SettingsTab::General => general(),
        SettingsTab::Account => account::tab(),
        SettingsTab::Models => models::tab(),
        SettingsTab::Roles => roles::tab(),
        SettingsTab::Skills => skills::tab(),
        SettingsTab::Usage => usage::tab(),
        SettingsTab::People => people::tab(),
        SettingsTab::Audit => audit::tab(),
    };
    view! {
        <PageHeader title=tr!(settings.title) />
        <Tabs links=SettingsTab::links(admin) />
        <div class="page">{keyed(tab, content)}</div>
    }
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
