//! The bot's MCP servers.

mod sign_in;

use berth_model::{McpOauth, McpServer, McpServerId, McpTransport, Problem, SecretHeader, Topic};
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    ui::{
        Button, Call, CopyButton, Dialog, Form, Icon, IconButton, KeptSecret, Labelled, ListRow,
        ListSection, Note, Progress, RemoveButton, Segments, SelectField, Show, Submit, TextArea,
        TextInput, Toggle, Tone, WhenEmpty, bind, card_list, dialog_call, keyed, part,
    },
    variable_lines::{parse_variables, variable_lines},
    wording::{ProblemNote, tr},
};

pub(super) fn tab(detail: Detail) -> AnyView {
    let bot = detail.bot;
    let loaded = detail.load(&[Topic::Agents(bot)], move || api::mcp_servers(bot));
    view! { {sign_in::returning(detail)}{loaded.view(move |servers| list(detail, servers))} }
        .into_any()
}

fn list(detail: Detail, servers: Signal<Vec<McpServer>>) -> AnyView {
    let blank = || McpServer {
        id: McpServerId::random(),
        name: String::new(),
        enabled: true,
        transport: McpTransport::Stdio {
            command: String::new(),
            variables: Vec::new(),
        },
    };
    let form = move || form(detail, blank());
    view! {
        <ListSection title=tr!(mcp.title) help=tr!(mcp.help) add=tr!(mcp.add) form>
            <WhenEmpty slot when=part(servers, Vec::is_empty) icon=Icon::Plug title=tr!(mcp.none) help=tr!(mcp.none_help) />
            {card_list(servers, |server| server.id, move |server| row(detail, server), None)}
        </ListSection>
    }
    .into_any()
}

fn row(detail: Detail, server: Signal<McpServer>) -> impl IntoView {
    let id = server.read_untracked().id;
    let call = Call::default();
    let removing = Call::default();
    let name = Signal::derive(move || server.read().name.clone());
    let target = move || match server.get().transport {
        McpTransport::Stdio { command, .. } => command,
        McpTransport::Http { url, .. } => url,
    };
    let switch = move |enabled| {
        let before = server.get_untracked();
        let edited = McpServer {
            enabled,
            ..before.clone()
        };
        detail.change(call, api::save_mcp_server(detail.bot, edited, Some(before)));
    };
    let on_remove = move || detail.change(removing, api::remove_mcp_server(detail.bot, id));
    let editing = RwSignal::new(false);
    let sign_in = move || match &server.read().transport {
        McpTransport::Http { oauth, .. } => oauth.as_ref().map(|oauth| oauth.sign_in),
        McpTransport::Stdio { .. } => None,
    };
    view! {
        <ListRow icon=Icon::Plug title=name help=target call>
            {keyed(sign_in, move |state| sign_in::controls(detail, id, state, call))}
            <Toggle label=name checked=move || server.read().enabled on_change=switch />
            <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
            <RemoveButton name text=tr!(mcp.remove_help) call=removing on_remove />
            <Dialog open=editing title=tr!(mcp.edit)>{form(detail, server.get_untracked())}</Dialog>
        </ListRow>
    }
}

/// The fields of both transports, so that a switch between them loses nothing.
#[derive(Clone, Copy, Default)]
struct Fields {
    is_http: RwSignal<bool>,
    command: RwSignal<String>,
    variables: RwSignal<String>,
    url: RwSignal<String>,
    /// `None` for OAuth.
    header: RwSignal<Option<SecretHeader>>,
    secret: KeptSecret,
    client_id: RwSignal<String>,
    client_secret: KeptSecret,
}

impl Fields {
    fn new(transport: McpTransport) -> Self {
        let mut fields = Self::default();
        fields.header.set(Some(SecretHeader::default()));
        match transport {
            McpTransport::Stdio { command, variables } => {
                fields.command.set(command);
                fields.variables.set(variable_lines(&variables));
            }
            McpTransport::Http {
                url,
                header,
                has_secret,
                oauth,
                ..
            } => {
                fields.is_http.set(true);
                fields.url.set(url);
                fields.header.set(oauth.is_none().then_some(header));
                fields.secret = KeptSecret::new(has_secret && oauth.is_none());
                fields.client_secret = KeptSecret::new(has_secret && oauth.is_some());
                fields.client_id.set(oauth.unwrap_or_default().client_id);
            }
        }
        fields
    }

    fn read(self, server: McpServer) -> Result<McpServer, Problem> {
        let header = self.header.get_untracked();
        let transport = match self.is_http.get_untracked() {
            true => McpTransport::Http {
                url: self.url.get_untracked(),
                header: header.unwrap_or_default(),
                secret: header.map_or(self.client_secret, |_| self.secret).read(),
                has_secret: false,
                oauth: header.is_none().then(|| McpOauth {
                    client_id: self.client_id.get_untracked(),
                    ..McpOauth::default()
                }),
            },
            false => McpTransport::Stdio {
                command: self.command.get_untracked(),
                variables: parse_variables(&self.variables.get_untracked())?,
            },
        };
        Ok(McpServer {
            transport,
            ..server
        })
    }

    fn stdio(self) -> impl IntoView {
        view! {
            <Labelled label=tr!(problem.field.command) help=tr!(mcp.command_help)>
                <TextInput value=self.command placeholder="npx -y package-name" />
            </Labelled>
            <Labelled label=tr!(agents.custom.variables) help=tr!(mcp.variables_help)>
                <TextArea value=self.variables code=true rows=3 placeholder="NAME=value" />
            </Labelled>
            <Note>{tr!(mcp.readable)}</Note>
        }
    }

    fn http(self) -> impl IntoView {
        let ways = [
            (Some(SecretHeader::Bearer), "Authorization: Bearer"),
            (Some(SecretHeader::XApiKey), "X-API-Key"),
            (None, "OAuth"),
        ];
        let ways = Vec::from(ways.map(|(way, name)| (way, name.to_owned())));
        let secret = move || {
            self.secret
                .view(tr!(agents.custom.secret), Some(tr!(mcp.secret_help)))
        };
        view! {
            <Labelled label=tr!(mcp.url) help=tr!(mcp.url_help)>
                <TextInput value=self.url placeholder="https://mcp.example.com/mcp" />
            </Labelled>
            <SelectField label=tr!(mcp.authentication) options=ways value=self.header />
            <Show when=move || self.header.get().is_none() fallback=secret>{self.oauth()}</Show>
        }
    }

    fn oauth(self) -> impl IntoView {
        view! {
            <Note>{tr!(mcp.oauth_help)}</Note>
            <Labelled label=tr!(mcp.client_id) help=tr!(mcp.client_id_help)>
                <TextInput value=self.client_id placeholder=tr!(common.optional) />
            </Labelled>
            <div class="copyable once"><code>{sign_in::callback()}</code><CopyButton text=sign_in::callback() /></div>
            <Show when=move || !self.client_id.read().trim().is_empty()>
                {self.client_secret.view(tr!(mcp.client_secret), None)}
            </Show>
        }
    }
}

fn form(detail: Detail, server: McpServer) -> impl IntoView {
    let i18n = use_i18n();
    let fields = Fields::new(server.transport.clone());
    let before = StoredValue::new(server.clone());
    let server = RwSignal::new(server);
    let name = bind(server, |server| &mut server.name);
    let call = dialog_call();
    let test = Call::default();
    let tools = RwSignal::new(Vec::new());
    let bot = detail.bot;
    let save = move || {
        let server = fields.read(server.get_untracked());
        test.reset();
        let before = before.get_value();
        let saving = async move { api::save_mcp_server(bot, server?, Some(before)).await };
        detail.change(call, saving);
    };
    let run_test = move || {
        let server = fields.read(server.get_untracked());
        call.reset();
        test.run(async move {
            tools.try_set(api::test_mcp_server(bot, server?).await?);
            Ok(())
        });
    };
    let findings = move || {
        let tools: Vec<String> = tools.get();
        let works = t_string!(i18n, mcp.works, tools = tools.len());
        view! { <Note tone=Tone::Success><div role="status"><p>{works}</p><pre class="note-detail">{tools.join(", ")}</pre></div></Note> }
    };
    let options = vec![(false, tr!(mcp.stdio)), (true, "HTTP".into())];
    view! {
        <Form call on_submit=save on:input=move |_| test.reset()>
            <Labelled label=tr!(common.name) help=tr!(mcp.name_help)><TextInput value=name /></Labelled>
            <Segments name="transport" label=tr!(mcp.transport) options value=fields.is_http />
            <Show when=fields.is_http fallback=move || fields.stdio()>{fields.http()}</Show>
            <Progress call=test text=tr!(mcp.testing) />
            <Show when=test.succeeded>{findings()}</Show>
            <ProblemNote problem=test.problem />
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(agents.test.title) call=test on_press=run_test />
                <Submit call />
            </div>
        </Form>
    }
}
