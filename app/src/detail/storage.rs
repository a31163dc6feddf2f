//! What takes the workspace's disk space, and freeing it.

use berth_model::{Storage, Topic};
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    chat::size_text,
    i18n::use_i18n,
    live::Loaded,
    ui::{Call, Icon, ListRow, Note, RemoveButton, Section, SettingRow, Tone, keyed},
    wording::{labelled, tr},
};

/// Smaller folders are not worth a row.
const LISTED_BYTES: u64 = 1 << 20;

pub(super) fn section(detail: Detail) -> AnyView {
    let i18n = use_i18n();
    let storage =
        Loaded::in_browser(move || api::storage(detail.bot)).follow(Topic::Projects(detail.bot));
    let size = move |bytes| Signal::derive(move || size_text(i18n, bytes));
    let row =
        move |icon, title: Signal<String>, path: String, bytes, loss: Option<Signal<String>>| {
            let call = Call::default();
            let on_remove = move || storage.change(call, api::free_space(detail.bot, path.clone()));
            let remove = loss.map(|text| view! { <RemoveButton name=title text call on_remove /> });
            view! { <ListRow icon title help=size(bytes)>{remove}</ListRow> }
        };
    let content = move |Storage {
                            free_bytes,
                            is_low,
                            folders,
                            large_files,
                        }| {
        let files = large_files.into_iter().map(|(path, bytes)| {
            row(
                Icon::FileText,
                path.clone().into(),
                path,
                bytes,
                Some(tr!(bot.storage.file_loss)),
            )
        });
        let folders = folders
            .into_iter()
            .filter(|it| it.1 >= LISTED_BYTES)
            .map(|(path, bytes)| {
                let loss = (path == Storage::CACHE).then(|| tr!(bot.storage.cache_loss));
                row(Icon::Folder, folder_name(&path), path, bytes, loss)
            });
        let rows = Vec::from_iter(files.chain(folders));
        view! {
            {is_low.then(|| view! { <Note tone=Tone::Warning>{tr!(bot.storage.low)}</Note> })}
            <div class="card">
                <SettingRow label=tr!(bot.storage.free) help=tr!(bot.storage.free_help)><span>{size(free_bytes)}</span></SettingRow>
            </div>
            {(!rows.is_empty()).then(|| view! { <ul class="card">{rows}</ul> })}
        }
    };
    view! {
        <Section title=tr!(bot.storage.title) help=tr!(bot.storage.help)>
            {storage.status()}
            {keyed(move || storage.get(), content)}
        </Section>
    }
    .into_any()
}

fn folder_name(path: &str) -> Signal<String> {
    let name = path.rsplit('/').next().unwrap_or_default().to_owned();
    match path {
        Storage::CACHE => tr!(bot.storage.cache),
        "/home/agent" => tr!(bot.storage.home),
        "/opt/berth/tools" => tr!(bot.storage.tools),
        "/var/berth/sessions" => tr!(bot.storage.sessions),
        "/var/berth/snapshots" => tr!(bot.storage.snapshots),
        _ if path.starts_with("/workspace/.worktrees/") => {
            labelled(tr!(review.worktree.label), name)
        }
        _ => labelled(tr!(chat.project.label), name),
    }
}
