use berth_model::Member;
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    paths::at,
    settings::controls::{entry, field, input, removal},
    shell::use_frame,
    ui::{Call, Form, Note, Section, Submit, rows},
    wording::{ProblemNote, tr},
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let members = detail.part(|overview| overview.extras.members.clone());
    view! {
        <Section title=tr!(bot.members.title) help=tr!(bot.members.help)>
            <Note>{tr!(bot.members.privacy)}</Note>
            <ul class="card">{rows(members, |member| member.id, move |member| row(detail, member.get_untracked()))}</ul>
        </Section>
        {detail.managed.then(|| form(detail))}
    }
    .into_any()
}

fn row(detail: Detail, Member { id, name, owner }: Member) -> AnyView {
    let (name, call) = (Signal::stored(name), Call::default());
    let standing = if owner {
        tr!(bot.members.owner)
    } else {
        tr!(settings.member)
    };
    let remove = Callback::new(move |()| detail.change(call, api::remove_member(detail.bot, id)));
    let controls = (detail.managed && !owner)
        .then(|| removal(name, tr!(bot.members.remove_help), call, remove));
    entry(
        "user-round",
        name,
        standing,
        Call::default(),
        controls.into_iter().collect(),
    )
}

fn form(detail: Detail) -> AnyView {
    let (call, name) = (Call::default(), RwSignal::new(String::new()));
    let add = move || {
        let request = api::add_member(detail.bot, name.get_untracked());
        detail.change(call, async move {
            request.await?;
            name.try_set(String::new());
            Ok(())
        });
    };
    let invite = use_frame().user().admin.then(
        || view! { <a class="help" href=at("/settings/people")>{tr!(bot.members.invite)}</a> },
    );
    view! {
        <Form call on_submit=add class="form card padded">
            <div class="field-with-button">
                {field(tr!(bot.members.name), None, input(name, ""))}
                <Submit call label=tr!(bot.members.add) />
            </div>
            <ProblemNote problem=call.problem />
            {invite}
        </Form>
    }
    .into_any()
}
