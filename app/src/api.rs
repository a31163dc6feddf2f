//! Server functions: `POST /api/NAME` with a JSON object of the arguments. Each only finds the
//! caller and calls the engine's method of the same name.

mod login;
#[cfg(feature = "ssr")]
pub mod request;

use berth_model::{
    Access, AgentId, AgentSetup, Answer, ApprovalId, Bot, BotId, BotSettings, Catalog, ChatId,
    ChatKind, ChatPage, ChatSummary, Command, CustomAgent, Draft, Feed, Field, MessageId,
    ModelNote, NewChat, NewProject, Problem, Project, ProjectId, Role, RoleId, RuleId, SavedRule,
    Seq, SetupForm, SetupMode, TestReport,
};
use leptos::{
    prelude::*,
    server_fn::codec::{Json, JsonEncoding},
};
pub use login::{Viewer, set_up, sign_in, sign_out, viewer};
#[cfg(feature = "ssr")]
pub use request::caller;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ApiError(pub Problem);

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl FromServerFnError for ApiError {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(_: ServerFnErrorErr) -> Self {
        // The server could not read the request. The browser got no answer, half of one, or a proxy's.
        Self(if cfg!(feature = "ssr") {
            Problem::Malformed(Field::Request)
        } else {
            Problem::Offline
        })
    }
}

/// Each function has a module of its own, so that its argument type needs no name of its own.
macro_rules! engine_calls {
    ($($endpoint:tt $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        mod $name {
            use super::*;

            #[server(name = Arguments, endpoint = $endpoint, input = Json)]
            pub async fn $name($($argument: $type),*) -> Result<$output, ApiError> {
                Ok(caller().await?.$name($($argument),*).await?)
            }
        }
        pub use $name::$name;
    )*};
}

engine_calls! {
    "bots" bots() -> Vec<Bot>;
    "create_bot" create_bot(name: String) -> Bot;
    "rename_bot" rename_bot(bot: BotId, name: String) -> ();
    "delete_bot" delete_bot(bot: BotId) -> ();
    "save_bot_settings" save_bot_settings(bot: BotId, settings: BotSettings) -> ();
    "rules" rules(bot: BotId) -> Vec<SavedRule>;
    "remove_rule" remove_rule(bot: BotId, rule: RuleId) -> ();

    "projects" projects(bot: BotId) -> Vec<Project>;
    "add_project" add_project(bot: BotId, project: NewProject) -> Project;
    "retry_clone" retry_clone(bot: BotId, project: ProjectId) -> ();
    "trust_project" trust_project(bot: BotId, project: ProjectId, trusted: bool) -> ();
    "remove_project" remove_project(bot: BotId, project: ProjectId) -> ();
    "find_files" find_files(bot: BotId, project: ProjectId, query: String) -> Vec<String>;

    "agents" agents(bot: BotId) -> Vec<AgentSetup>;
    "enable_agent" enable_agent(bot: BotId, agent: AgentId, enabled: bool) -> ();
    "save_agent_setup" save_agent_setup(bot: BotId, agent: AgentId, form: SetupForm) -> ();
    "forget_credential" forget_credential(bot: BotId, agent: AgentId, mode: SetupMode) -> ();
    "pin_adapter" pin_adapter(bot: BotId, agent: AgentId, version: String) -> ();
    "test_agent" test_agent(bot: BotId, agent: AgentId) -> TestReport;
    "begin_device_login" begin_device_login(bot: BotId) -> ();
    "cancel_device_login" cancel_device_login(bot: BotId) -> ();
    "save_custom_agent" save_custom_agent(bot: BotId, agent: Option<AgentId>, custom: CustomAgent) -> AgentId;
    "remove_custom_agent" remove_custom_agent(bot: BotId, agent: AgentId) -> ();

    "catalog" catalog(bot: BotId, agent: AgentId) -> Catalog;
    "refresh_catalog" refresh_catalog(bot: BotId, agent: AgentId) -> Catalog;
    "commands" commands(bot: BotId, agent: AgentId, project: ProjectId) -> Vec<Command>;
    "remember_effort" remember_effort(agent: AgentId, model: String, effort: String) -> ();
    "model_notes" model_notes() -> Vec<ModelNote>;
    "save_model_note" save_model_note(note: ModelNote) -> ();
    "roles" roles() -> Vec<Role>;
    "save_role" save_role(role: Role) -> ();
    "delete_role" delete_role(role: RoleId) -> ();

    "chats" chats(bot: BotId, kind: Option<ChatKind>, limit: u32) -> Vec<ChatSummary>;
    "start_chat" start_chat(chat: NewChat, draft: Draft) -> ();
    "chat_summary" chat_summary(chat: ChatId) -> ChatSummary;
    "chat_page" chat_page(chat: ChatId) -> ChatPage;
    "older_turns" older_turns(chat: ChatId, before: Seq) -> Feed;
    "rename_chat" rename_chat(chat: ChatId, title: String) -> ();
    "delete_chat" delete_chat(chat: ChatId) -> ();
    "send" send(chat: ChatId, draft: Draft) -> ();
    "edit_queued" edit_queued(chat: ChatId, message: MessageId, text: String) -> ();
    "remove_queued" remove_queued(chat: ChatId, message: MessageId) -> ();
    "send_now" send_now(chat: ChatId, message: MessageId) -> ();
    "stop" stop(chat: ChatId) -> ();
    "answer" answer(chat: ChatId, approval: ApprovalId, answer: Answer) -> ();
    "set_access" set_access(chat: ChatId, access: Access) -> ();
    "set_model" set_model(chat: ChatId, model: String) -> ();
    "set_effort" set_effort(chat: ChatId, effort: String) -> ();
}

#[server(endpoint = "agent_presets", input = Json)]
pub async fn agent_presets() -> Result<Vec<CustomAgent>, ApiError> {
    caller().await?;
    Ok(berth_engine::agent_presets())
}
