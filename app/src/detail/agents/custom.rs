//! Adding and editing any ACP agent.

use berth_model::{AgentId, CustomAgent, CustomCredential, Problem, Program};
use leptos::prelude::*;

use super::{Agent, setup_form::secret_input, test::tested_form};
use crate::{
    api,
    detail::Detail,
    live::Loaded,
    ui::{
        Button, Call, Confirm, Icon, Labelled, Look, Note, SaveForm, Segments, TextArea, TextInput,
        bind, dialog_call, dynamic,
    },
    variable_lines::{parse_variables, variable_lines},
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
}

/// Reference-counted, since the click handler that makes one has no lasting owner.
type Credential = ArcRwSignal<CustomCredential>;

impl Fields {
    fn fill(self, custom: CustomAgent) {
        self.name.set(custom.name);
        self.is_command
            .set(matches!(custom.program, Program::Command(_)));
        let (Program::Npm(program) | Program::Command(program)) = custom.program;
        self.program.set(program);
        self.arguments.set(custom.arguments);
        self.variables.set(variable_lines(&custom.variables));
        let credentials = custom.credentials.into_iter().map(Credential::new);
        self.credentials.set(credentials.collect());
    }

    fn read(self) -> Result<CustomAgent, Problem> {
        let credentials = self.credentials.get_untracked();
        Ok(CustomAgent {
            name: self.name.get_untracked(),
            program: match self.is_command.get_untracked() {
                true => Program::Command(self.program.get_untracked()),
                false => Program::Npm(self.program.get_untracked()),
            },
            arguments: self.arguments.get_untracked(),
            variables: parse_variables(&self.variables.get_untracked())?,
            credentials: credentials.iter().map(Credential::get_untracked).collect(),
        })
    }

    fn forget_secrets(self) {
        for credential in self.credentials.try_get_untracked().unwrap_or_default() {
            credential.update(|credential| {
                credential.saved |= !credential.secret.trim().is_empty();
                credential.secret.clear();
            });
        }
    }
}

pub(super) fn add(detail: Detail, opened: RwSignal<Option<AgentId>>) -> impl IntoView {
    let fields = Fields::default();
    let call = dialog_call();
    let presets = Loaded::in_browser(api::agent_presets);
    let preset = move |preset: CustomAgent| {
        let label = preset.name.clone();
        view! { <Button label on_press=move || fields.fill(preset.clone()) /> }
    };
    let submit = move || {
        let custom = fields.read();
        detail.change(call, async move {
            let added = api::save_custom_agent(detail.bot, None, custom?, None).await?;
            opened.try_set(Some(added));
            Ok(())
        });
    };
    view! {
        <SaveForm call on_submit=submit label=tr!(common.add)>
            <div class="actions presets" role="group" aria-label=tr!(agents.custom.presets)>
                <span class="help">{tr!(agents.custom.presets)}</span>
                {dynamic(move || presets.get().into_iter().flatten().map(preset).collect_view())}
            </div>
            <ProblemNote problem=move || presets.problem() />
            {inputs(fields, "new")}
        </SaveForm>
    }
}

pub(super) fn edit(agent: Agent, custom: CustomAgent) -> AnyView {
    let detail = agent.detail;
    let fields = Fields::default();
    let removal = Call::default();
    let before = StoredValue::new(custom.clone());
    fields.fill(custom);
    let saving = move || {
        let id = agent.id();
        let custom = fields.read();
        let began = before.get_value();
        async move {
            api::save_custom_agent(detail.bot, Some(id), custom?, Some(began)).await?;
            fields.forget_secrets();
            before.try_update_value(|before| *before = fields.read().unwrap_or(before.clone()));
            Ok(())
        }
    };
    let changed = move || fields.read().ok() != agent.setup.read_untracked().custom;
    let testing = move || {
        let (id, custom) = (agent.id(), changed().then(|| fields.read()).transpose());
        async move { api::test_agent(detail.bot, id, None, custom?).await }
    };
    let confirming = RwSignal::new(false);
    let remove = move || detail.change(removal, api::remove_custom_agent(detail.bot, agent.id()));
    let question = tr!(common.remove_named, name = agent.setup.read().name.clone());
    let button = view! { <Button look=Look::Danger label=tr!(agents.custom.remove) on_press=move || confirming.set(true) /> };
    let inputs = inputs(fields, agent.id().as_str());
    view! {
        {tested_form(agent, Call::default(), saving, testing, changed, inputs, Some(button.into_any()))}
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
    let add_credential = move || fields.credentials.write().push(Credential::default());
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
        <For each=move || fields.credentials.get() key=Credential::clone children=move |each| credential(fields, each) />
        <div class="field">
            <Button icon=Icon::Plus label=tr!(agents.custom.add_credential) on_press=add_credential />
            <p class="help">{tr!(agents.custom.credential_help)}</p>
        </div>
        <Note>{tr!(agents.custom.caveat)}</Note>
    }
    .into_any()
}

fn credential(fields: Fields, credential: Credential) -> impl IntoView {
    let own = RwSignal::from(credential.clone());
    let saved = Signal::derive(move || own.read().saved);
    let secret = secret_input(bind(own, |own| &mut own.secret), saved, "");
    let others = move |each: &Credential| *each != credential;
    let remove = move || fields.credentials.write().retain(&others);
    view! {
        <div class="card padded field-pair" role="group" aria-label=tr!(agents.custom.credential)>
            <Labelled label=tr!(agents.custom.key_variable)>
                <TextInput value=bind(own, |own| &mut own.variable) placeholder="EXAMPLE_API_KEY" />
            </Labelled>
            <Labelled label=tr!(agents.custom.secret)>{secret}</Labelled>
            <Labelled label=tr!(agents.custom.address)>
                <TextInput value=bind(own, |own| &mut own.address) placeholder="api.example.com" />
            </Labelled>
            <Labelled label=tr!(agents.custom.url_variable)>
                <TextInput value=bind(own, |own| &mut own.base_url_variable) placeholder=tr!(common.optional) />
            </Labelled>
            <div class="actions">
                <Button look=Look::Ghost icon=Icon::Trash2 label=tr!(agents.custom.remove_credential) on_press=remove />
            </div>
        </div>
    }
}
