//! Adds variables, typed or from a pasted `.env`, or changes one.

use berth_model::{Field, Problem, Project, Variable, parse_env};
use leptos::{ev, prelude::*};

use crate::{
    api,
    detail::Detail,
    ui::{
        Button, Checkbox, Icon, IconButton, Labelled, Look, SaveForm, SelectField, Show, TextArea,
        TextInput, bind, dialog_call, keyed,
    },
    wording::tr,
};

type Row = ArcRwSignal<Variable>;

pub fn form(
    detail: Detail,
    projects: Signal<Vec<Project>>,
    all: Signal<Vec<Variable>>,
    saved: Option<Variable>,
) -> impl IntoView {
    let call = dialog_call();
    let is_new = saved.is_none();
    let first = saved.unwrap_or_default();
    let project = RwSignal::new(first.project);
    let made = StoredValue::new(0);
    let numbered = move |variable| {
        made.update_value(|count| *count += 1);
        (made.get_value(), Row::new(variable))
    };
    let rows = RwSignal::new(vec![numbered(first)]);
    let is_filled =
        |row: &Row| row.with_untracked(|it| !it.name.trim().is_empty() || !it.value.is_empty());

    // Pasting a secret again must not make it readable.
    let as_before = move |name: String, value| {
        let mut known = all.get_untracked();
        known.retain(|it| it.secret && it.name == name);
        match known
            .into_iter()
            .max_by_key(|it| (it.project == project.get_untracked(), !it.host.is_empty()))
        {
            Some(known) => Variable { value, ..known },
            None => Variable::guessed(name, value),
        }
    };
    let paste = move |event: ev::ClipboardEvent| {
        let text = event
            .clipboard_data()
            .and_then(|data| data.get_data("text").ok());
        let Some(text) = text.filter(|text| is_new && text.contains('=')) else {
            return;
        };
        event.prevent_default();
        call.reset();
        match parse_env(&text) {
            Ok(pasted) => rows.update(|rows| {
                rows.retain(|(_, row)| is_filled(row));
                rows.extend(
                    pasted
                        .into_iter()
                        .map(|(name, value)| numbered(as_before(name, value))),
                );
            }),
            Err(problem) => call.problem.set(Some(problem)),
        }
    };
    let save = move || {
        let project = project.get_untracked();
        let filled = rows
            .get_untracked()
            .into_iter()
            .filter(|(_, row)| is_filled(row));
        let variables = Vec::from_iter(filled.map(|(_, row)| {
            let typed = row.get_untracked();
            let host = if typed.secret {
                typed.host.clone()
            } else {
                String::new()
            };
            Variable {
                project,
                host,
                ..typed
            }
        }));
        match variables.is_empty() {
            true => call.problem.set(Some(Problem::Empty(Field::Name))),
            false => detail.change(call, api::save_variables(detail.bot, variables)),
        }
    };
    let fields = move |(number, row): (u32, Row)| {
        let row = RwSignal::from(row);
        let secret = bind(row, |it| &mut it.secret);
        let is_secret = Memo::new(move |_| secret.get());
        let was_secret = !is_new && is_secret.get_untracked();
        let placeholder = was_secret.then(|| tr!(agents.keep_saved));
        let value = move || {
            // An input would drop the line ends of a pasted key.
            let is_whole = row.read_untracked().value.contains('\n');
            let kind = if is_secret.get() { "password" } else { "text" };
            let value = bind(row, |it| &mut it.value);
            match is_whole {
                true => view! { <TextArea value code=true rows=2 /> }.into_any(),
                false => {
                    view! { <TextInput kind value nostrip:placeholder=placeholder /> }.into_any()
                }
            }
        };
        let is_same =
            move |it: &Variable| it.project == project.get() && it.name == row.read().name.trim();
        let replaces = Memo::new(move |_| is_new && all.read().iter().any(is_same));
        let leave_out = move || rows.update(|rows| rows.retain(|(other, _)| *other != number));
        view! {
            <div class="variable-fields">
                {is_new.then(|| view! {
                    <Labelled label=tr!(common.name)>
                        <TextInput value=bind(row, |it| &mut it.name) placeholder="NPM_TOKEN" autofocus=true on:paste=paste />
                    </Labelled>
                })}
                <Labelled label=tr!(problem.field.value)>{keyed(move || Some(is_secret.get()), move |_| value())}</Labelled>
                <label class="inline-label">
                    <Checkbox label=tr!(variables.secret) checked=is_secret on_change=move |it| secret.set(it) />
                    {tr!(variables.secret)}
                </label>
                {is_new.then(|| view! { <IconButton icon=Icon::X label=tr!(common.remove) on_press=leave_out /> })}
                <Show when=replaces><p class="help variable-host">{tr!(variables.replaces)}</p></Show>
                <Show when=is_secret>
                    <div class="variable-host">
                        <Labelled label=tr!(variables.host) help=tr!(if row.read().host.trim().is_empty() => variables.no_host_help, variables.host_help)>
                            <TextInput value=bind(row, |it| &mut it.host) placeholder="api.example.com" />
                        </Labelled>
                    </div>
                </Show>
            </div>
        }
    };
    let everywhere = tr!(variables.all_projects);
    let options = Signal::derive(move || {
        let own = projects.get().into_iter().map(|it| (Some(it.id), it.name));
        Vec::from_iter([(None, everywhere.get())].into_iter().chain(own))
    });
    let add_row = move || rows.update(|rows| rows.push(numbered(Variable::default())));
    view! {
        <SaveForm call on_submit=save>
            {is_new.then(|| view! {
                <SelectField label=tr!(variables.scope) options value=project />
                <p class="help">{tr!(variables.paste_help)}</p>
            })}
            <For each=move || rows.get() key=|(number, _)| *number children=fields />
            {is_new.then(|| view! { <div class="actions"><Button look=Look::Ghost icon=Icon::Plus label=tr!(variables.another) on_press=add_row /></div> })}
        </SaveForm>
    }
}
