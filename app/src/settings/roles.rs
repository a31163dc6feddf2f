use berth_model::{Role, RoleId, Topic};
use leptos::prelude::*;

use crate::{
    api,
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{
        Button, Call, Confirm, Dialog, Form, Icon, IconButton, Labelled, Section, Submit, TextArea,
        TextInput, rows,
    },
    wording::{ProblemNote, tr},
};

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(api::roles).follow(Topic::Preferences);
    let adding = RwSignal::new(false);
    let add = move || view! { <Button icon=Icon::Plus label=tr!(settings.roles.add) on_press=move || adding.set(true) /> };
    let list = loaded.view(move |roles| {
        view! {
            <ul class="card">
                <li class="row">
                    <div class="row-text">
                        <p class="row-title">{tr!(settings.roles.standard)}</p>
                        <p class="help">{tr!(settings.roles.standard_help)}</p>
                    </div>
                </li>
                {rows(roles, |role| role.id, move |role| row(loaded, role))}
            </ul>
        }
        .into_any()
    });
    let blank = || Role {
        id: RoleId::random(),
        name: String::new(),
        instructions: String::new(),
    };
    view! {
        <Section title=tr!(settings.roles.title) help=tr!(settings.roles.help) action=add>{list}</Section>
        <Dialog open=adding title=tr!(settings.roles.add)>{form(loaded, blank(), adding)}</Dialog>
    }
    .into_any()
}

fn row(loaded: Loaded<Vec<Role>>, role: Signal<Role>) -> AnyView {
    let i18n = use_i18n();
    let id = role.read_untracked().id;
    let call = Call::default();
    let editing = RwSignal::new(false);
    let confirming = RwSignal::new(false);
    let name = Signal::derive(move || role.read().name.clone());
    let delete = move || loaded.change(call, api::delete_role(id));
    let question = Signal::derive(move || t_string!(i18n, common.delete_named, name = name.get()));
    view! {
        <li class="row" aria-label=name>
            <div class="row-text">
                <p class="row-title truncate">{name}</p>
                <p class="help truncate">{move || role.read().instructions.clone()}</p>
            </div>
            <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
            <IconButton icon=Icon::Trash2 label=tr!(common.delete) on_press=move || confirming.set(true) />
            <Dialog open=editing title=tr!(settings.roles.edit)>{form(loaded, role.get_untracked(), editing)}</Dialog>
            <Confirm open=confirming title=question text=tr!(settings.roles.delete_help) action=tr!(common.delete) call on_confirm=delete />
        </li>
    }
    .into_any()
}

fn form(loaded: Loaded<Vec<Role>>, role: Role, open: RwSignal<bool>) -> AnyView {
    let id = role.id;
    let name = RwSignal::new(role.name);
    let instructions = RwSignal::new(role.instructions);
    let call = Call::default();
    let save = move || {
        let role = Role {
            id,
            name: name.get_untracked(),
            instructions: instructions.get_untracked(),
        };
        loaded.change(call, async move {
            api::save_role(role).await?;
            open.try_set(false);
            Ok(())
        });
    };
    view! {
        <Form call on_submit=save>
            <Labelled label=tr!(common.name)><TextInput value=name autofocus=true /></Labelled>
            <Labelled label=tr!(problem.field.instructions) help=tr!(settings.roles.instructions_help)>
                <TextArea value=instructions rows=9 />
            </Labelled>
            <ProblemNote problem=call.problem />
            <div class="actions end"><Submit call /></div>
        </Form>
    }
    .into_any()
}
