use leptos::prelude::*;

use super::{Detail, deletion::ConfirmDeletion};
use crate::{
    Route, api,
    shell::use_shell,
    ui::{Button, Call, Look, SaveForm, Section, SettingRow, TextInput, draft, part},
    wording::tr,
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let shell = use_shell();
    let rename = Call::default();
    let delete = Call::default();
    let confirming = RwSignal::new(false);
    let saved_name = part(detail.about, |bot| bot.name.clone());
    let name = draft(saved_name, rename);
    let save = move || detail.change(rename, api::rename_bot(detail.bot, name.get_untracked()));
    let remove = move |shown| {
        let request = api::delete_bot(detail.bot, shown);
        delete.run(async move { request.await.map(|()| shell.go(Route::Bots)) });
    };
    let question = tr!(common.delete_named, name = saved_name.get());
    view! {
        <Section title=tr!(bot.general.title) help=tr!(shell.bot_help)>
            <SaveForm call=rename on_submit=save>
                <div class="card">
                    <SettingRow label=tr!(shell.bot_name) help=tr!(bot.general.name_help)>
                        <TextInput value=name label=tr!(shell.bot_name) />
                    </SettingRow>
                </div>
            </SaveForm>
        </Section>
        <div class="card">
            <SettingRow label=tr!(bot.general.delete) help=tr!(bot.general.delete_help)>
                <Button look=Look::Danger label=tr!(bot.general.delete) on_press=move || confirming.set(true) />
            </SettingRow>
        </div>
        <ConfirmDeletion bot=detail.bot open=confirming title=question text=tr!(bot.general.delete_help) action=tr!(common.delete) call=delete on_confirm=remove />
    }
    .into_any()
}
