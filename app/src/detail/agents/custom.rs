//! Adding and editing any ACP agent.

use berth_model::{AgentId, CustomAgent, CustomCredential, Problem, Program};
use futures::FutureExt;
use leptos::prelude::*;

use super::{
    Agent,
    setup_form::secret_input,
    test::{Saving, Test},
};
use crate::{
    api,
    detail::{
        Detail,
        variables::{parse_variables, variable_lines},
    },
    i18n::{t_string, use_i18n},
    live::Loaded,
    ui::{
        Button, Call, Confirm, Form, Icon, Labelled, Look, Note, Segments, Submit, TextArea,
        TextInput, dynamic,
    },
    wording::{ProblemNote, tr},
};

#[derive(Clone, Copy, Default)]
struct Fields {
    name: RwSignal<String>,
    is_command: RwSignal<bool>,
    program: RwSignal<String>,
    arguments: RwSignal<String>,
    variables: RwSignal<String>,
    credentials: RwSignal<Vec<Credential>>,
    next_key: StoredValue<u32>,
}

/// The signals are reference-counted, since the click handler that makes them has no lasting owner.
#[derive(Clone)]
struct Credential {
    key: u32,
    variable: ArcRwSignal<String>,
    address: ArcRwSignal<String>,
    base_url_variable: ArcRwSignal<String>,
    secret: ArcRwSignal<String>,
    saved: ArcRwSignal<bool>,
}

impl Fields {
    fn fill(self, custom: CustomAgent) {
        self.name.set(custom.name);
        self.is_command
            .set(matches!(custom.program, Program::Command(_)));
        let (Program::Npm(program) | Program::Command(program)) = custom.program;
        self.program.set(program);
        self.arguments.set(custom.arguments);
        self.variables.set(variable_lines(&custom.variables));
        self.credentials.set(Vec::new());
        custom
            .credentials
            .into_iter()
            .for_each(|credential| self.add_credential(credential));
    }

    fn add_credential(self, credential: CustomCredential) {
        self.next_key.update_value(|key| *key += 1);
        self.credentials.write().push(Credential {
            key: self.next_key.get_value(),
            variable: ArcRwSignal::new(credential.variable),
            address: ArcRwSignal::new(credential.address),
            base_url_variable: ArcRwSignal::new(credential.base_url_variable),
            secret: ArcRwSignal::default(),
            saved: ArcRwSignal::new(credential.saved),
        });
    }

    fn read(self) -> Result<CustomAgent, Problem> {
        let program = if self.is_command.get_untracked() {
            Program::Command
        } else {
            Program::Npm
        };
        let credentials =
            self.credentials
                .get_untracked()
                .into_iter()
                .map(|each| CustomCredential {
                    variable: each.variable.get_untracked(),
                    address: each.address.get_untracked(),
                    base_url_variable: each.base_url_variable.get_untracked(),
                    secret: each.secret.get_untracked(),
                    saved: each.saved.get_untracked(),
                });
        Ok(CustomAgent {
            name: self.name.get_untracked(),
            program: program(self.program.get_untracked()),
            arguments: self.arguments.get_untracked(),
            variables: parse_variables(&self.variables.get_untracked())?,
            credentials: credentials.collect(),
        })
    }

    fn forget_secrets(self) {
        for credential in self.credentials.try_get_untracked().unwrap_or_default() {
            if !credential.secret.read_untracked().trim().is_empty() {
                credential.saved.set(true);
            }
            credential.secret.set(String::new());
        }
    }
}

pub(super) fn add(detail: Detail, added: Callback<AgentId>) -> AnyView {
    let fields = Fields::default();
    let call = Call::default();
    let presets = Loaded::in_browser(api::agent_presets);
    let preset = move |preset: CustomAgent| {
        let label = preset.name.clone();
        view! { <Button label on_press=move || fields.fill(preset.clone()) /> }
    };
    let submit = move || {
        let custom = fields.read();
        detail.change(call, async move {
            added.try_run(api::save_custom_agent(detail.bot, None, custom?).await?);
            Ok(())
        });
    };
    view! {
        <Form call on_submit=submit>
            <div class="actions presets" role="group" aria-label=tr!(agents.custom.presets)>
                <span class="help">{tr!(agents.custom.presets)}</span>
                {dynamic(move || presets.get().into_iter().flatten().map(preset).collect_view())}
            </div>
            <ProblemNote problem=move || presets.problem() />
            {inputs(fields, "new")}
            <ProblemNote problem=call.problem />
            <div class="actions end"><Submit call label=tr!(common.add) /></div>
        </Form>
    }
    .into_any()
}

pub(super) fn edit(agent: Agent, custom: CustomAgent) -> AnyView {
    let i18n = use_i18n();
    let detail = agent.detail;
    let fields = Fields::default();
    let call = Call::default();
    let removal = Call::default();
    let test = Test::default();
    fields.fill(custom);
    let saving = move || -> Saving {
        let id = agent.id();
        let custom = fields.read();
        async move {
            api::save_custom_agent(detail.bot, Some(id), custom?).await?;
            fields.forget_secrets();
            Ok(())
        }
        .boxed_local()
    };
    let save = move || {
        test.call.reset();
        detail.change(call, saving());
    };
    let run_test = move || {
        let changed = fields.read().ok() != agent.setup.read_untracked().custom;
        call.reset();
        test.run(agent, changed.then(saving));
    };
    let confirming = RwSignal::new(false);
    let remove = move || detail.change(removal, api::remove_custom_agent(detail.bot, agent.id()));
    let question = Signal::derive(move || {
        t_string!(
            i18n,
            common.remove_named,
            name = agent.setup.read().name.clone()
        )
    });
    view! {
        <Form call on_submit=save>
            {inputs(fields, agent.id().as_str())}
            <ProblemNote problem=call.problem />
            <div class="actions">
                <Submit call />
                <Button label=tr!(agents.test.title) call=test.call on_press=run_test />
                <span class="spacer" />
                <Button look=Look::Danger label=tr!(agents.custom.remove) on_press=move || confirming.set(true) />
            </div>
            {test.findings()}
        </Form>
        <Confirm open=confirming title=question text=tr!(agents.custom.remove_help) action=tr!(common.remove) call=removal on_confirm=remove />
    }
    .into_any()
}

fn inputs(fields: Fields, form: &str) -> AnyView {
    let options = vec![
        (false, tr!(agents.custom.npm)),
        (true, tr!(problem.field.command)),
    ];
    let program = move || {
        let (label, help) = match fields.is_command.get() {
            false => (tr!(problem.field.package), tr!(agents.custom.package_help)),
            true => (tr!(problem.field.command), tr!(agents.custom.command_help)),
        };
        view! { <Labelled label help><TextInput value=fields.program /></Labelled> }
    };
    let add_credential = move || fields.add_credential(CustomCredential::default());
    let name = format!("program-{form}");
    view! {
        <Labelled label=tr!(common.name)><TextInput value=fields.name /></Labelled>
        <Segments name label=tr!(agents.custom.program) options value=fields.is_command />
        <div class="field-pair">
            {program}
            <Labelled label=tr!(agents.custom.arguments) help=tr!(agents.custom.arguments_help)>
                <TextInput value=fields.arguments />
            </Labelled>
        </div>
        <Labelled label=tr!(agents.custom.variables) help=tr!(agents.custom.variables_help)>
            <TextArea value=fields.variables code=true rows=3 placeholder="NAME=value" />
        </Labelled>
        <For each=move || fields.credentials.get() key=|each| each.key children=move |each| credential(fields, each) />
        <div class="field">
            <Button icon=Icon::Plus label=tr!(agents.custom.add_credential) on_press=add_credential />
            <p class="help">{tr!(agents.custom.credential_help)}</p>
        </div>
        <Note>{tr!(agents.custom.caveat)}</Note>
    }
    .into_any()
}

fn credential(fields: Fields, credential: Credential) -> AnyView {
    let Credential {
        key,
        variable,
        address,
        base_url_variable,
        secret,
        saved,
    } = credential;
    let remove = move || fields.credentials.write().retain(|each| each.key != key);
    view! {
        <div class="card padded field-pair" role="group" aria-label=tr!(agents.custom.credential)>
            <Labelled label=tr!(agents.custom.key_variable)>
                <TextInput value=variable.into() placeholder="EXAMPLE_API_KEY" />
            </Labelled>
            <Labelled label=tr!(agents.custom.secret)>{secret_input(secret.into(), saved.into(), "")}</Labelled>
            <Labelled label=tr!(agents.custom.address)>
                <TextInput value=address.into() placeholder="api.example.com" />
            </Labelled>
            <Labelled label=tr!(agents.custom.url_variable)>
                <TextInput value=base_url_variable.into() placeholder=tr!(common.optional) />
            </Labelled>
            <div class="actions">
                <Button look=Look::Ghost icon=Icon::Trash2 label=tr!(agents.custom.remove_credential) on_press=remove />
            </div>
        </div>
    }
    .into_any()
}
