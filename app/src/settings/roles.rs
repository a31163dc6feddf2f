use berth_model::{Dependency, Role, RoleId, Topic};
use leptos::prelude::*;

use super::dependants::dependants;
use crate::{
    api,
    live::Loaded,
    ui::{
        Call, Confirm, Dialog, Icon, IconButton, Labelled, ListSection, SaveForm, TextArea,
        TextInput, bind, dialog_call, rows,
    },
    wording::tr,
};

pub(super) fn tab() -> AnyView {
    let loaded = Loaded::new(api::roles).follow(Topic::Preferences);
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
    let form = move || form(loaded, blank());
    view! {
        <ListSection title=tr!(settings.roles.title) help=tr!(settings.roles.help) add=tr!(settings.roles.add) form>
            {list}
        </ListSection>
    }
    .into_any()
}

fn row(loaded: Loaded<Vec<Role>>, role: Signal<Role>) -> impl IntoView {
    let id = role.read_untracked().id;
    let call = Call::default();
    let editing = RwSignal::new(false);
    let confirming = RwSignal::new(false);
    let name = Signal::derive(move || role.read().name.clone());
    let delete = move || loaded.change(call, api::delete_role(id));
    let question = tr!(common.delete_named, name = name.get());
    view! {
        <li class="row" aria-label=name>
            <div class="row-text">
                <p class="row-title truncate">{name}</p>
                <p class="help truncate">{move || role.read().instructions.clone()}</p>
            </div>
            <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
            <IconButton icon=Icon::Trash2 label=tr!(common.delete) on_press=move || confirming.set(true) />
            <Dialog open=editing title=tr!(settings.roles.edit)>{form(loaded, role.get_untracked())}</Dialog>
            <Confirm open=confirming title=question text=tr!(settings.roles.delete_help) action=tr!(common.delete) call on_confirm=delete>{dependants(Dependency::Role(id))}</Confirm>
        </li>
    }
}

fn form(loaded: Loaded<Vec<Role>>, role: Role) -> impl IntoView {
    let call = dialog_call();
    let before = StoredValue::new(role.clone());
    let role = RwSignal::new(role);
    let name = bind(role, |role| &mut role.name);
    let instructions = bind(role, |role| &mut role.instructions);
    let save = move || {
        loaded.change(
            call,
            api::save_role(role.get_untracked(), Some(before.get_value())),
        )
    };
    view! {
        <SaveForm call on_submit=save>
            <Labelled label=tr!(common.name)><TextInput value=name autofocus=true /></Labelled>
            <Labelled label=tr!(problem.field.instructions) help=tr!(settings.roles.instructions_help)>
                <TextArea value=instructions rows=9 />
            </Labelled>
        </SaveForm>
    }
}
