//! The chat's title, and what can be done to the chat as a whole.

use berth_model::ChatSummary;
use leptos::prelude::*;
use leptos_meta::Title;

use super::context::use_chat_context;
use crate::{
    Route, api,
    live::Loaded,
    paths::at,
    review,
    shell::{Offer, use_shell},
    ui::{
        Call, Confirm, Dialog, DrawerButton, Form, Icon, IconButton, Labelled, Menu, MenuItem,
        Show, Submit, TextInput,
    },
    wording::{ProblemNote, tr},
};

#[component]
pub fn Header(
    loaded_summary: Loaded<ChatSummary>,
    /// Set while the chat is being deleted from here, and afterwards.
    deleted: StoredValue<bool>,
) -> impl IntoView {
    let summary = loaded_summary.signal();
    let context = use_chat_context();
    let shell = use_shell();
    let chat = summary.read_untracked().id;
    let deletion = Call::default();
    let menu = RwSignal::new(false);
    let title = Memo::new(move |_| summary.read().title.clone());
    let archived = Memo::new(move |_| summary.read().archived);
    let renaming = RwSignal::new(false);
    let deleting = RwSignal::new(false);
    // A live agent may have left a silent command running, so Stop is offered between turns too.
    let idles = Memo::new(move |_| context.state.read().agent_live && !context.working.get());
    let needs_you = Memo::new(move |_| !context.state.read().approvals.is_empty());
    let mark = move || if needs_you.get() { "● " } else { "" };
    let tab_title = move || format!("{}{}", mark(), title.read());

    let delete = move |()| {
        deletion.run(async move {
            deleted.set_value(true);
            let result = api::delete_chat(chat).await;
            deleted.try_set_value(result.is_ok());
            result?;
            context.draft.discard();
            shell.redirect(Route::NewChat(context.bot));
            Ok(())
        });
    };
    let archive_words = tr!(if archived.get() => chat.header.unarchive, chat.header.archive);
    let toggle_archive = Callback::new(move |()| {
        let wanted = !archived.get_untracked();
        context.request(async move {
            api::archive_chat(chat, wanted).await?;
            loaded_summary.reload();
            Ok(())
        });
    });
    let exports = [
        ("markdown", tr!(chat.header.export_markdown)),
        ("json", tr!(chat.header.export_json)),
    ];
    let export_address = move |format: &str| at(format!("/chats/{chat}/export?format={format}"));
    let export_link = move |(format, words): (&str, Signal<String>)| {
        view! {
            <a class="menu-item" role="menuitem" tabindex="-1" href=export_address(format) download="" on:click=move |_| menu.set(false)>
                <Icon name=Icon::Download />
                <span class="menu-text">{words}</span>
            </a>
        }
    };

    let stop = Callback::new(move |()| context.draft.stop());
    let rename = Callback::new(move |()| renaming.set(true));
    let ask_to_delete = Callback::new(move |()| deleting.set(true));
    let offer = |icon, label, run| shell.offer(Offer { icon, label, run });
    let stop_words = tr!(chat.composer.stop);
    let stop_label = Signal::derive(move || context.working.get().then(|| stop_words.get()));
    offer(Icon::CircleStop, stop_label, stop);
    offer(Icon::Pencil, tr!(chat.header.rename).into(), rename);
    offer(Icon::Archive, archive_words.into(), toggle_archive);
    for (format, words) in exports {
        let download = move |()| drop(window().location().assign(&export_address(format)));
        offer(Icon::Download, words.into(), Callback::new(download));
    }
    offer(Icon::Trash2, tr!(common.delete).into(), ask_to_delete);

    view! {
        <Title text=tab_title />
        <header class="page-header">
            <DrawerButton />
            <h1 class="truncate">{title}</h1>
            <Show when=archived>
                <span class="archived-mark">
                    {tr!(chat.header.archived)}
                    <IconButton icon=Icon::ArchiveRestore label=tr!(chat.header.unarchive) on_press=toggle_archive />
                </span>
            </Show>
            <span class="spacer" />
            {review::pane_buttons()}
            <Menu
                label=tr!(chat.header.actions)
                class="end"
                open=menu
                button_class="icon-button"
                trigger=|| view! { <Icon name=Icon::Ellipsis /> }
            >
                <MenuItem icon=Icon::Pencil on_select=rename>{tr!(chat.header.rename)}</MenuItem>
                <MenuItem icon=Icon::Archive on_select=toggle_archive>{archive_words}</MenuItem>
                {exports.map(export_link)}
                <Show when=idles>
                    <MenuItem icon=Icon::CircleStop on_select=stop>{tr!(chat.header.stop_background)}</MenuItem>
                </Show>
                <MenuItem icon=Icon::Trash2 class="danger" on_select=ask_to_delete>{tr!(common.delete)}</MenuItem>
            </Menu>
        </header>
        <Dialog open=renaming title=tr!(chat.header.rename_title)>{rename_form(loaded_summary, summary.get_untracked(), renaming)}</Dialog>
        <Confirm
            open=deleting
            title=tr!(chat.header.delete_title)
            text=tr!(chat.header.delete_text)
            action=tr!(common.delete)
            call=deletion
            on_confirm=delete
        />
    }
    .into_any()
}

fn rename_form(loaded: Loaded<ChatSummary>, summary: ChatSummary, open: RwSignal<bool>) -> AnyView {
    let value = RwSignal::new(summary.title);
    let call = Call::default();
    let rename = move |()| {
        let wanted = value.get_untracked();
        loaded.change(call, async move {
            api::rename_chat(summary.id, wanted).await?;
            open.try_set(false);
            Ok(())
        });
    };
    view! {
        <Form call on_submit=rename>
            <Labelled label=tr!(chat.header.title)><TextInput value autofocus=true /></Labelled>
            <ProblemNote problem=call.problem />
            <div class="actions end"><Submit call /></div>
        </Form>
    }
    .into_any()
}
