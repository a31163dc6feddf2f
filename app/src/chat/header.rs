//! The chat's title, and what can be done to the chat as a whole.

use berth_model::ChatSummary;
use leptos::prelude::*;
use leptos_meta::Title;

use super::task::use_task;
use crate::{
    api,
    paths::at,
    review,
    shell::{Offer, use_frame},
    ui::{
        Button, Call, Confirm, Dialog, DrawerButton, Form, Icon, Labelled, Menu, MenuItem, Show,
        Submit, TextInput,
    },
    wording::{ProblemNote, tr},
};

#[component]
pub fn Header(
    summary: RwSignal<ChatSummary>,
    /// Set while the chat is being deleted from here, and afterwards.
    deleted: StoredValue<bool>,
) -> impl IntoView {
    let (task, frame, chat) = (use_task(), use_frame(), summary.read_untracked().id);
    let (deletion, menu) = (Call::default(), RwSignal::new(false));
    let title = Memo::new(move |_| summary.read().title.clone());
    let archived = Memo::new(move |_| summary.read().archived);
    let (renaming, deleting) = (RwSignal::new(false), RwSignal::new(false));
    // A command that the agent left running may print nothing.
    let idles = Memo::new(move |_| task.state.read().agent_live && !task.working.get());
    let needs_you = Memo::new(move |_| !task.state.read().approvals.is_empty());
    let tab_title = move || {
        format!(
            "{}{}",
            if needs_you.get() { "● " } else { "" },
            title.read()
        )
    };

    let delete = move |()| {
        deletion.run(async move {
            deleted.set_value(true);
            let result = api::delete_chat(chat).await;
            deleted.try_set_value(result.is_ok());
            result?;
            task.draft.discard();
            frame.redirect(format!("/bots/{}", task.bot));
            Ok(())
        });
    };
    let (archive, unarchive) = (tr!(chat.header.archive), tr!(chat.header.unarchive));
    let archive_words = Signal::derive(move || {
        if archived.get() {
            unarchive.get()
        } else {
            archive.get()
        }
    });
    let toggle_archive = Callback::new(move |()| {
        let wanted = !archived.get_untracked();
        task.request(async move {
            api::archive_chat(chat, wanted).await?;
            summary.try_update(|summary| summary.archived = wanted);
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
                <Icon name="download" />
                <span class="menu-text">{words}</span>
            </a>
        }
    };

    let offer = |icon, words: Signal<String>, applies: Signal<bool>, run| {
        let label = Signal::derive(move || applies.get().then(|| words.get()));
        frame.offer(Offer { icon, label, run });
    };
    let (always, open) = (Signal::from(true), |dialog: RwSignal<bool>| {
        Callback::new(move |()| dialog.set(true))
    });
    offer(
        "circle-stop",
        tr!(chat.composer.stop),
        task.working.into(),
        Callback::new(move |()| task.draft.stop()),
    );
    offer("pencil", tr!(chat.header.rename), always, open(renaming));
    offer("archive", archive_words, always, toggle_archive);
    for (format, words) in exports {
        let download = move |()| drop(window().location().assign(&export_address(format)));
        offer("download", words, always, Callback::new(download));
    }
    offer("trash-2", tr!(common.delete), always, open(deleting));

    view! {
        <Title text=tab_title />
        <header class="page-header">
            <DrawerButton />
            <h1 class="truncate">{title}</h1>
            <Show when=move || archived.get()>
                <span class="archived-mark">
                    {tr!(chat.header.archived)}
                    <Button class="icon-button" icon="archive-restore" label=unarchive on_press=toggle_archive />
                </span>
            </Show>
            <span class="spacer" />
            {review::pane_buttons()}
            <Menu
                label=tr!(chat.header.actions)
                class="end"
                open=menu
                button_class="icon-button"
                trigger=|| view! { <Icon name="ellipsis" /> }
            >
                <MenuItem icon="pencil" on_select=move |()| renaming.set(true)>{tr!(chat.header.rename)}</MenuItem>
                <MenuItem icon="archive" on_select=toggle_archive>{archive_words}</MenuItem>
                {exports.map(export_link)}
                <Show when=move || idles.get()>
                    <MenuItem icon="circle-stop" on_select=move |()| task.draft.stop()>
                        {tr!(chat.header.stop_background)}
                    </MenuItem>
                </Show>
                <MenuItem icon="trash-2" class="danger" on_select=move |()| deleting.set(true)>
                    {tr!(common.delete)}
                </MenuItem>
            </Menu>
        </header>
        <Dialog open=renaming title=tr!(chat.header.rename_title)>{rename_form(summary, renaming)}</Dialog>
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

fn rename_form(summary: RwSignal<ChatSummary>, open: RwSignal<bool>) -> AnyView {
    let ChatSummary {
        id: chat, title, ..
    } = summary.get_untracked();
    let (value, call) = (RwSignal::new(title), Call::default());
    let rename = move |()| {
        let wanted = value.get_untracked();
        call.run(async move {
            api::rename_chat(chat, wanted.clone()).await?;
            let title = berth_model::validate::name(&wanted)?;
            summary.try_update(|summary| summary.title = title);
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
