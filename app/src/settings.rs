//! Settings that belong to no one bot.

mod models;
mod roles;

use leptos::prelude::*;
use leptos_router::hooks::use_params_map;

use crate::{
    language::LanguageSwitch,
    shell::{PageHeader, Tabs, use_frame},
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
    let tabs = vec![
        ("general", tr!(bot.general.title)),
        ("roles", tr!(settings.roles.title)),
        ("models", tr!(settings.models.title)),
    ];
    let content = move || {
        let tab = tab.get();
        removable(|| match tab.as_str() {
            "general" => general(),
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

fn general() -> AnyView {
    let user = use_frame().user();
    let standing = if user.admin {
        tr!(settings.administrator)
    } else {
        tr!(settings.member)
    };
    view! {
        <Section title=tr!(bot.general.title) help=tr!(settings.general_help)>
            <div class="card">
                <SettingRow label=tr!(settings.account) help=standing><span class="truncate">{user.name}</span></SettingRow>
                <SettingRow label=tr!(settings.language) help=tr!(settings.language_help)><LanguageSwitch /></SettingRow>
                <SettingRow label=tr!(problem.field.version) help=tr!(settings.version_help)>
                    <span>{env!("CARGO_PKG_VERSION")}</span>
                </SettingRow>
            </div>
        </Section>
    }
    .into_any()
}
