use berth_model::Member;
use futures::TryFutureExt;
use leptos::prelude::*;

use super::Detail;
use crate::{
    Route, SettingsTab, api,
    paths::at,
    shell::use_shell,
    ui::{
        Call, Form, Icon, Labelled, ListRow, Note, RemoveButton, Section, Submit, TextInput, rows,
    },
    wording::{ProblemNote, tr},
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let loaded = detail.load(&[], move || api::members(detail.bot));
    loaded.view(move |members| {
        view! {
            <Section title=tr!(bot.members.title) help=tr!(bot.members.help)>
                <Note>{tr!(bot.members.privacy)}</Note>
                <ul class="card">{rows(members, |member| member.id, move |member| row(detail, member.get_untracked()))}</ul>
            </Section>
            {detail.managed.then(|| form(detail))}
        }
        .into_any()
    })
}

fn row(detail: Detail, Member { id, name, owner }: Member) -> impl IntoView {
    let name = Signal::stored(name);
    let call = Call::default();
    let on_remove = move || detail.change(call, api::remove_member(detail.bot, id));
    view! {
        <ListRow icon=Icon::UserRound title=name help=tr!(if owner => bot.members.owner, settings.member)>
            {(detail.managed && !owner).then(|| view! { <RemoveButton name text=tr!(bot.members.remove_help) call on_remove /> })}
        </ListRow>
    }
}

fn form(detail: Detail) -> impl IntoView {
    let call = Call::default();
    let name = RwSignal::new(String::new());
    let add = move || {
        let request = api::add_member(detail.bot, name.get_untracked());
        detail.change(call, request.map_ok(move |()| name.set(String::new())));
    };
    let invite = use_shell().user().admin.then(
        || view! { <a class="help" href=at(Route::Settings(SettingsTab::People))>{tr!(bot.members.invite)}</a> },
    );
    view! {
        <Form call on_submit=add class="form card padded">
            <div class="field-with-button">
                <Labelled label=tr!(bot.members.name)><TextInput value=name /></Labelled>
                <Submit call label=tr!(bot.members.add) />
            </div>
            <ProblemNote problem=call.problem />
            {invite}
        </Form>
    }
}
