use leptos::prelude::*;

use super::{Detail, deletion::ConfirmDeletion};
use crate::{
    Route, api,
    i18n::{t_string, use_i18n},
    shell::use_shell,
    ui::{Button, Call, Form, Look, Section, SettingRow, Submit, TextInput, draft, part},
    wording::{ProblemNote, tr},
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let i18n = use_i18n();
    let shell = use_shell();
    let rename = Call::default();
    let delete = Call::default();
    let confirming = RwSignal::new(false);
    let saved_name = part(detail.about, |bot| bot.name.clone());
    let name = draft(saved_name, rename);
    let save = move || detail.change(rename, api::rename_bot(detail.bot, name.get_untracked()));
    let remove = move || {
        delete.run(async move {
            api::delete_bot(detail.bot)
                .await
                .map(|()| shell.go(Route::Bots))
        });
    };
    let question =
        Signal::derive(move || t_string!(i18n, common.delete_named, name = saved_name.get()));
    view! {
        <Section title=tr!(bot.general.title) help=tr!(shell.bot_help)>
            <Form call=rename on_submit=save>
                <div class="card">
                    <SettingRow label=tr!(shell.bot_name) help=tr!(bot.general.name_help)>
                        <TextInput value=name label=tr!(shell.bot_name) />
                    </SettingRow>
                </div>
                <ProblemNote problem=rename.problem />
                <div class="actions"><Submit call=rename /></div>
            </Form>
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
