//! The chat's title, and what can be done to the chat as a whole.

use berth_model::{ChatId, Topic};
use leptos::prelude::*;
use leptos_meta::Title;

use super::task::{kept_current, use_task};
use crate::{
    api,
    live::use_live,
    shell::use_frame,
    ui::{
        Call, Confirm, Dialog, DrawerButton, Form, Icon, Labelled, Menu, MenuItem, Submit,
        TextInput,
    },
    wording::{ProblemNote, tr},
};

#[component]
pub fn Header(chat: ChatId, title: String) -> impl IntoView {
    let (task, live, frame) = (use_task(), use_live(), use_frame());
    let deletion = Call::default();
    let title = kept_current(title, move || {
        live.version(Topic::Chats(task.bot));
        let is_going = deletion.pending.get_untracked() || deletion.succeeded.get_untracked();
        async move {
            match is_going {
                true => Err(()),
                false => api::chat_summary(chat)
                    .await
                    .map(|it| it.title)
                    .map_err(drop),
            }
        }
    });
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
            api::delete_chat(chat).await?;
            task.draft.discard();
            frame.redirect(format!("/bots/{}", task.bot));
            Ok(())
        });
    };
    view! {
        <Title text=tab_title />
        <header class="page-header">
            <DrawerButton />
            <h1 class="truncate">{title}</h1>
            <span class="spacer" />
            <Menu
                label=tr!(chat.header.actions)
                class="end"
                button_class="icon-button"
                trigger=|| view! { <Icon name="ellipsis" /> }
            >
                <MenuItem icon="pencil" on_select=move |()| renaming.set(true)>{tr!(chat.header.rename)}</MenuItem>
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
        <Dialog open=renaming title=tr!(chat.header.rename_title)>{rename_form(chat, title, renaming)}</Dialog>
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

fn rename_form(chat: ChatId, title: RwSignal<String>, open: RwSignal<bool>) -> AnyView {
    let (value, call) = (RwSignal::new(title.get_untracked()), Call::default());
    let rename = move |()| {
        let wanted = value.get_untracked();
        call.run(async move {
            api::rename_chat(chat, wanted.clone()).await?;
            title.try_set(berth_model::pasted::name(&wanted)?);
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
