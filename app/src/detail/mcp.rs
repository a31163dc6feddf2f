//! The bot's MCP servers.

use berth_model::{McpServer, McpServerId, McpTransport, Problem, SecretHeader, Topic};
use leptos::prelude::*;

use super::{
    Detail,
    variables::{parse_variables, variable_lines},
};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    ui::{
        Button, Call, Dialog, Empty, Form, Icon, IconButton, KeptSecret, Labelled, ListRow, Look,
        Note, Progress, RemoveButton, Section, Segments, SelectField, Show, Submit, TextArea,
        TextInput, Toggle, Tone, card_list,
    },
    wording::{ProblemNote, tr},
};

const BEARER: &str = "Authorization: Bearer";
const API_KEY: &str = "X-API-Key";

pub(super) fn tab(detail: Detail) -> AnyView {
    let loaded = detail.load(&[Topic::Agents(detail.bot)], move || {
        api::mcp_servers(detail.bot)
    });
    loaded.view(move |servers| list(detail, servers))
}

fn list(detail: Detail, servers: Signal<Vec<McpServer>>) -> AnyView {
    let adding = RwSignal::new(false);
    let add = move |look| view! { <Button look icon=Icon::Plus label=tr!(mcp.add) on_press=move || adding.set(true) /> };
    let action =
        move || view! { <Show when=move || !servers.read().is_empty()>{add(Look::Plain)}</Show> };
    let none = move || {
        view! { <div class="card"><Empty icon=Icon::Plug title=tr!(mcp.none) help=tr!(mcp.none_help)>{add(Look::Primary)}</Empty></div> }
    };
    let blank = || McpServer {
        id: McpServerId::random(),
        name: String::new(),
        enabled: true,
        transport: McpTransport::Stdio {
            command: String::new(),
            variables: Vec::new(),
        },
    };
    view! {
        <Section title=tr!(mcp.title) help=tr!(mcp.help) action>
            {card_list(servers, |server| server.id, move |server| row(detail, server), none)}
        </Section>
        <Dialog open=adding title=tr!(mcp.add)>{form(detail, blank(), adding)}</Dialog>
    }
    .into_any()
}

fn row(detail: Detail, server: Signal<McpServer>) -> AnyView {
    let id = server.read_untracked().id;
    let call = Call::default();
    let removing = Call::default();
    let name = Signal::derive(move || server.read().name.clone());
    let target = move || match server.get().transport {
        McpTransport::Stdio { command, .. } => command,
        McpTransport::Http { url, .. } => url,
    };
    let switch = move |enabled| {
        detail.change(
            call,
            api::save_mcp_server(
                detail.bot,
                McpServer {
                    enabled,
                    ..server.get_untracked()
                },
            ),
        )
    };
    let on_remove = move || detail.change(removing, api::remove_mcp_server(detail.bot, id));
    let editing = RwSignal::new(false);
    view! {
        <ListRow icon=Icon::Plug title=name help=target call>
            <Toggle label=name checked=move || server.read().enabled on_change=switch />
            <IconButton icon=Icon::Pencil label=tr!(common.edit) on_press=move || editing.set(true) />
            <RemoveButton name text=tr!(mcp.remove_help) call=removing on_remove />
            <Dialog open=editing title=tr!(mcp.edit)>{form(detail, server.get_untracked(), editing)}</Dialog>
        </ListRow>
    }
    .into_any()
}

#[derive(Clone, Copy)]
struct Fields {
    id: McpServerId,
    enabled: bool,
    name: RwSignal<String>,
    is_http: RwSignal<bool>,
    command: RwSignal<String>,
    variables: RwSignal<String>,
    url: RwSignal<String>,
    header: RwSignal<String>,
    secret: KeptSecret,
}

impl Fields {
    fn new(server: McpServer) -> Self {
        let fields = Self {
            id: server.id,
            enabled: server.enabled,
            name: RwSignal::new(server.name),
            is_http: RwSignal::new(matches!(server.transport, McpTransport::Http { .. })),
            command: RwSignal::default(),
            variables: RwSignal::default(),
            url: RwSignal::default(),
            header: RwSignal::new(BEARER.to_owned()),
            secret: KeptSecret::new(matches!(
                server.transport,
                McpTransport::Http {
                    has_secret: true,
                    ..
                }
            )),
        };
        match server.transport {
            McpTransport::Stdio { command, variables } => {
                fields.command.set(command);
                fields.variables.set(variable_lines(&variables));
            }
            McpTransport::Http { url, header, .. } => {
                fields.url.set(url);
                if header == SecretHeader::XApiKey {
                    fields.header.set(API_KEY.to_owned());
                }
            }
        }
        fields
    }

    fn read(self) -> Result<McpServer, Problem> {
        let transport = match self.is_http.get_untracked() {
            true => McpTransport::Http {
                url: self.url.get_untracked(),
                header: if self.header.get_untracked() == API_KEY {
                    SecretHeader::XApiKey
                } else {
                    SecretHeader::Bearer
                },
                secret: self.secret.read(),
                has_secret: false,
            },
            false => McpTransport::Stdio {
                command: self.command.get_untracked(),
                variables: parse_variables(&self.variables.get_untracked())?,
            },
        };
        Ok(McpServer {
            id: self.id,
            name: self.name.get_untracked(),
            enabled: self.enabled,
            transport,
        })
    }

    fn stdio(self) -> AnyView {
        view! {
            <Labelled label=tr!(problem.field.command) help=tr!(mcp.command_help)>
                <TextInput value=self.command placeholder="npx -y package-name" />
            </Labelled>
            <Labelled label=tr!(agents.custom.variables) help=tr!(mcp.variables_help)>
                <TextArea value=self.variables code=true rows=3 placeholder="NAME=value" />
            </Labelled>
            <Note>{tr!(mcp.readable)}</Note>
        }
        .into_any()
    }

    fn http(self) -> AnyView {
        let headers = [BEARER, API_KEY].map(|header| (header.to_owned(), header.to_owned()));
        view! {
            <Labelled label=tr!(mcp.url) help=tr!(mcp.url_help)>
                <TextInput value=self.url placeholder="https://mcp.example.com/mcp" />
            </Labelled>
            {self.secret.view(tr!(agents.custom.secret), Some(tr!(mcp.secret_help)))}
            <SelectField label=tr!(mcp.header) options=headers.to_vec() value=self.header />
        }
        .into_any()
    }
}

fn form(detail: Detail, server: McpServer, open: RwSignal<bool>) -> AnyView {
    let i18n = use_i18n();
    let fields = Fields::new(server);
    let call = Call::default();
    let test = Call::default();
    let tools = RwSignal::new(Vec::new());
    let save = move || {
        let server = fields.read();
        test.reset();
        detail.change(call, async move {
            api::save_mcp_server(detail.bot, server?).await?;
            open.try_set(false);
            Ok(())
        });
    };
    let run_test = move || {
        let server = fields.read();
        call.reset();
        test.run(async move {
            tools.try_set(api::test_mcp_server(detail.bot, server?).await?);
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
            <Labelled label=tr!(common.name) help=tr!(mcp.name_help)><TextInput value=fields.name /></Labelled>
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
    .into_any()
}
