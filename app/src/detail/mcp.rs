//! The bot's MCP servers.

use berth_model::{McpServer, McpServerId, McpTransport, Problem, SecretHeader};
use leptos::prelude::*;

use super::Detail;
use crate::{
    api,
    i18n::{t_string, use_i18n},
    settings::controls::{
        KeptSecret, choice, either, entry, field, input, opener, parse_variables, progress,
        removal, variable_lines, when,
    },
    ui::{
        Button, Call, Dialog, Empty, Form, Note, Section, Segments, Submit, TextArea, Toggle, rows,
    },
    wording::{ProblemNote, tr},
};

const BEARER: &str = "Authorization: Bearer";
const API_KEY: &str = "X-API-Key";

pub(super) fn tab(detail: Detail) -> AnyView {
    let servers = detail.part(|overview| overview.extras.mcp_servers.clone());
    let any = Signal::derive(move || !servers.read().is_empty());
    let adding = RwSignal::new(false);
    let add = move |class| opener(class, "plus", tr!(mcp.add), adding);
    let list = move || {
        view! { <ul class="card">{rows(servers, |server| server.id, move |server| row(detail, server))}</ul> }.into_any()
    };
    let none = move || {
        view! { <div class="card"><Empty icon="plug" title=tr!(mcp.none) help=tr!(mcp.none_help)>{add("button primary")}</Empty></div> }.into_any()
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
        <Section title=tr!(mcp.title) help=tr!(mcp.help) action=move || when(any, move || add("button"))>
            {either(any, Box::new(list), Box::new(none))}
        </Section>
        <Dialog open=adding title=tr!(mcp.add)>{form(detail, blank(), adding)}</Dialog>
    }
    .into_any()
}

fn row(detail: Detail, server: Signal<McpServer>) -> AnyView {
    let (id, call, removing) = (server.read_untracked().id, Call::default(), Call::default());
    let name = Signal::derive(move || server.read().name.clone());
    let place = Signal::derive(move || match server.get().transport {
        McpTransport::Stdio { command: place, .. } | McpTransport::Http { url: place, .. } => place,
    });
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
    let remove =
        Callback::new(move |()| detail.change(removing, api::remove_mcp_server(detail.bot, id)));
    let editing = RwSignal::new(false);
    let controls = view! {
        <Toggle label=name checked=Signal::derive(move || server.read().enabled) on_change=switch />
        {opener("icon-button", "pencil", tr!(common.edit), editing)}
        {removal(name, tr!(mcp.remove_help), removing, remove)}
        <Dialog open=editing title=tr!(mcp.edit)>{form(detail, server.get_untracked(), editing)}</Dialog>
    };
    entry("plug", name, place, call, vec![controls.into_any()])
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
        let variables =
            view! { <TextArea value=self.variables code=true rows=3 placeholder="NAME=value" /> };
        vec![
            field(
                tr!(problem.field.command),
                Some(tr!(mcp.command_help)),
                input(self.command, "npx -y package-name"),
            ),
            field(
                tr!(agents.custom.variables),
                Some(tr!(mcp.variables_help)),
                variables.into_any(),
            ),
            view! { <Note>{tr!(mcp.readable)}</Note> }.into_any(),
        ]
        .into_any()
    }

    fn http(self) -> AnyView {
        let headers = [BEARER, API_KEY].map(|header| (header.to_owned(), header.to_owned()));
        vec![
            field(
                tr!(mcp.url),
                Some(tr!(mcp.url_help)),
                input(self.url, "https://mcp.example.com/mcp"),
            ),
            self.secret
                .view(tr!(agents.custom.secret), Some(tr!(mcp.secret_help))),
            choice(
                tr!(mcp.header),
                Signal::stored(headers.to_vec()),
                self.header,
            ),
        ]
        .into_any()
    }
}

fn form(detail: Detail, server: McpServer, open: RwSignal<bool>) -> AnyView {
    let (i18n, fields) = (use_i18n(), Fields::new(server));
    let (call, test, tools) = (Call::default(), Call::default(), RwSignal::new(Vec::new()));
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
    let findings = when(test.succeeded.into(), move || {
        let tools: Vec<String> = tools.get();
        let works = t_string!(i18n, mcp.works, tools = tools.len());
        view! { <Note tone="success"><div role="status"><p>{works}</p><pre class="note-detail">{tools.join(", ")}</pre></div></Note> }.into_any()
    });
    let options = vec![(false, tr!(mcp.stdio)), (true, "HTTP".into())];
    view! {
        <Form call on_submit=save on:input=move |_| test.reset()>
            {field(tr!(common.name), Some(tr!(mcp.name_help)), input(fields.name, ""))}
            <Segments name="transport" label=tr!(mcp.transport) options value=fields.is_http />
            {either(fields.is_http.into(), Box::new(move || fields.http()), Box::new(move || fields.stdio()))}
            {progress(test, tr!(mcp.testing))}
            {findings}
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
