//! One server function for each of the engine's use cases.

use berth_model::{review::*, *};

#[cfg(feature = "ssr")]
use super::caller;
use super::{ApiError, wire::server_functions};

macro_rules! engine_calls {
    ($($endpoint:tt $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        server_functions! {$(
            $endpoint $name($($argument: $type),*) -> $output {
                Ok(caller().await?.$name($($argument),*).await?)
            }
        )*}
    };
}

engine_calls! {
    "bots" bots() -> Vec<Bot>;
    "create_bot" create_bot(name: String) -> Bot;
    "rename_bot" rename_bot(bot: BotId, name: String) -> ();
    "delete_bot" delete_bot(bot: BotId, shown: Option<Vec<UnsavedWork>>) -> ();
    "save_bot_settings" save_bot_settings(bot: BotId, settings: BotSettings, before: Option<BotSettings>) -> ();
    "rules" rules(bot: BotId) -> Vec<SavedRule>;
    "remove_rule" remove_rule(bot: BotId, rule: RuleId) -> ();

    "projects" projects(bot: BotId) -> Vec<Project>;
    "add_project" add_project(bot: BotId, project: NewProject) -> Project;
    "retry_clone" retry_clone(bot: BotId, project: ProjectId) -> ();
    "ask_for_every_push" ask_for_every_push(bot: BotId, project: ProjectId, asks: bool) -> ();
    "trust_project" trust_project(bot: BotId, project: ProjectId, trusted: bool) -> ();
    "remove_project" remove_project(bot: BotId, project: ProjectId, shown: Option<Vec<UnsavedWork>>) -> ();
    "find_files" find_files(bot: BotId, project: ProjectId, query: String) -> Vec<String>;

    "proposal" proposal(bot: BotId, place: Place) -> Proposal;
    "approve_environment" approve_environment(bot: BotId, place: Place, proposed: Recipe, recipe: Recipe) -> ();
    "decline_environment" decline_environment(bot: BotId, project: ProjectId, proposed: Recipe) -> ();
    "environment_run" environment_run(bot: BotId, place: Place, log_bytes: usize) -> Option<EnvironmentRun>;
    "cancel_environment_run" cancel_environment_run(bot: BotId, place: Place) -> ();
    "kept_hosts" kept_hosts(bot: BotId, project: ProjectId) -> Vec<String>;
    "forget_kept_host" forget_kept_host(bot: BotId, project: ProjectId, host: String) -> ();
    "variables" variables(bot: BotId) -> Vec<Variable>;
    "save_variables" save_variables(bot: BotId, variables: Vec<Variable>) -> ();
    "remove_variable" remove_variable(bot: BotId, project: Option<ProjectId>, name: String) -> ();

    "own_skills" own_skills() -> Vec<Skill>;
    "save_skill" save_skill(skill: Skill, replaces: Option<String>) -> ();
    "remove_skill" remove_skill(kind: SkillKind, name: String) -> ();
    "upload_skills" upload_skills(files: Vec<SkillFile>) -> Vec<Skill>;
    "import_skills" import_skills(bot: BotId, url: String) -> Vec<Skill>;
    "import_home_skills" import_home_skills(bot: BotId) -> Vec<Skill>;
    "files_off" files_off(bot: BotId, agent: AgentId, place: Place) -> FilesOff;

    "agents" agents(bot: BotId) -> Vec<AgentSetup>;
    "enable_agent" enable_agent(bot: BotId, agent: AgentId, enabled: bool) -> ();
    "save_agent_setup" save_agent_setup(bot: BotId, agent: AgentId, form: SetupForm) -> ();
    "forget_credential" forget_credential(bot: BotId, agent: AgentId, mode: SetupMode) -> ();
    "pin_adapter" pin_adapter(bot: BotId, agent: AgentId, version: String) -> ();
    "test_agent" test_agent(bot: BotId, agent: AgentId, form: Option<SetupForm>, custom: Option<CustomAgent>) -> TestReport;
    "begin_device_login" begin_device_login(bot: BotId) -> ();
    "cancel_device_login" cancel_device_login(bot: BotId) -> ();
    "save_custom_agent" save_custom_agent(bot: BotId, agent: Option<AgentId>, custom: CustomAgent, before: Option<CustomAgent>) -> AgentId;
    "remove_custom_agent" remove_custom_agent(bot: BotId, agent: AgentId) -> ();

    "catalog" catalog(bot: BotId, agent: AgentId, discussion: Option<bool>) -> Catalog;
    "refresh_catalog" refresh_catalog(bot: BotId, agent: AgentId) -> Catalog;
    "commands" commands(bot: BotId, agent: AgentId, project: ProjectId) -> Vec<Command>;
    "remember_effort" remember_effort(agent: AgentId, model: String, effort: String) -> ();
    "model_notes" model_notes() -> Vec<ModelNote>;
    "save_model_note" save_model_note(note: ModelNote, before: Option<ModelNote>) -> ();
    "dependants" dependants(of: Dependency) -> Dependants;
    "roles" roles() -> Vec<Role>;
    "save_role" save_role(role: Role, before: Option<Role>) -> ();
    "delete_role" delete_role(role: RoleId) -> ();

    "chats" chats(bot: BotId, kind: Option<ChatKind>, limit: u32) -> Vec<ChatSummary>;
    "start_chat" start_chat(chat: NewChat, draft: Draft) -> ();
    "chat_summary" chat_summary(chat: ChatId) -> ChatSummary;
    "chat_page" chat_page(chat: ChatId) -> ChatPage;
    "older_turns" older_turns(chat: ChatId, before: Seq) -> Feed;
    "rename_chat" rename_chat(chat: ChatId, title: String) -> ();
    "delete_chat" delete_chat(chat: ChatId) -> ();
    "send" send(chat: ChatId, draft: Draft) -> ();
    "set_editing" set_editing(chat: ChatId, message: MessageId, editing: bool) -> ();
    "edit_queued" edit_queued(chat: ChatId, message: MessageId, text: String) -> ();
    "remove_queued" remove_queued(chat: ChatId, message: MessageId) -> ();
    "send_now" send_now(chat: ChatId, message: MessageId) -> ();
    "stop" stop(chat: ChatId) -> ();
    "answer" answer(chat: ChatId, approval: ApprovalId, answer: Answer) -> ();
    "retry_now" retry_now(chat: ChatId) -> ();
    "go_back" go_back(chat: ChatId, turn: Seq, chosen: Vec<RewindFile>, draft: Draft) -> ();
    "fork_chat" fork_chat(chat: ChatId, fork: Fork) -> ();
    "switch_agent" switch_agent(chat: ChatId, agent: AgentId) -> ();
    "clear_context" clear_context(chat: ChatId) -> ();
    "set_access" set_access(chat: ChatId, access: Access) -> ();
    "set_model" set_model(chat: ChatId, model: String) -> ();
    "set_effort" set_effort(chat: ChatId, effort: String) -> ();

    "api_tokens" api_tokens() -> Vec<ApiToken>;
    "create_api_token" create_api_token(name: String) -> String;
    "revoke_api_token" revoke_api_token(token: TokenId) -> ();

    "people" people() -> Vec<Person>;
    "invitations" invitations() -> Vec<Invitation>;
    "invite" invite(admin: bool) -> String;
    "reset_password" reset_password(user: UserId) -> String;
    "withdraw_invitation" withdraw_invitation(invitation: TokenId) -> ();
    "disable_user" disable_user(user: UserId, disabled: bool) -> ();
    "change_password" change_password(current: String, new: String) -> ();

    "push_key" push_key() -> String;
    "subscribe_to_push" subscribe_to_push(subscription: PushSubscription) -> ();
    "unsubscribe_from_push" unsubscribe_from_push() -> ();
    "test_push" test_push(text: String) -> ();
    "push_failures" push_failures() -> Vec<String>;

    "audit_log" audit_log(area: Option<AuditArea>, before: Option<Timestamp>) -> Vec<AuditRecord>;

    "archived_chats" archived_chats(bot: BotId, limit: u32) -> Vec<ChatSummary>;
    "needs_you" needs_you() -> Vec<Waiting>;
    "archive_chat" archive_chat(chat: ChatId, archived: bool) -> ();

    "rewind" rewind(chat: ChatId, scope: RewindScope, chosen: Vec<RewindFile>) -> ();

    "turns_from" turns_from(chat: ChatId, entry: Seq) -> Excerpt;

    "search" search(bot: BotId, query: String) -> Vec<SearchHit>;

    "mcp_servers" mcp_servers(bot: BotId) -> Vec<McpServer>;
    "save_mcp_server" save_mcp_server(bot: BotId, server: McpServer, before: Option<McpServer>) -> ();
    "remove_mcp_server" remove_mcp_server(bot: BotId, server: McpServerId) -> ();
    "test_mcp_server" test_mcp_server(bot: BotId, server: McpServer) -> Vec<String>;
    "begin_mcp_sign_in" begin_mcp_sign_in(bot: BotId, server: McpServerId, callback: String) -> String;
    "finish_mcp_sign_in" finish_mcp_sign_in(bot: BotId, answer: String) -> ();
    "sign_out_of_mcp_server" sign_out_of_mcp_server(bot: BotId, server: McpServerId) -> ();

    "members" members(bot: BotId) -> Vec<Member>;
    "add_member" add_member(bot: BotId, name: String) -> ();
    "remove_member" remove_member(bot: BotId, user: UserId) -> ();

    "connected_models" connected_models() -> Vec<ConnectedModel>;
    "save_connected_model" save_connected_model(model: ConnectedModel, before: Option<ConnectedModel>) -> ();
    "remove_connected_model" remove_connected_model(model: ModelId) -> ();
    "list_service_models" list_service_models(model: ConnectedModel) -> Vec<ListedModel>;
    "test_connected_model" test_connected_model(model: ConnectedModel) -> Protocol;

    "turn_changes" turn_changes(chat: ChatId, from: Seq) -> Vec<TurnChanges>;
    "changes" changes(chat: ChatId, scope: ReviewScope) -> Vec<Change>;
    "diff" diff(chat: ChatId, scope: ReviewScope, path: FilePath) -> Diff;
    "rewind_notes" rewind_notes(chat: ChatId, scope: RewindScope) -> RewindNotes;
    "preview_rewind" preview_rewind(chat: ChatId, scope: RewindScope) -> Vec<RewindFile>;

    "list_files" list_files(bot: BotId, place: Place, folder: FilePath) -> Listing;
    "read_file" read_file(bot: BotId, place: Place, path: FilePath) -> Content;
    "save_file" save_file(bot: BotId, place: Place, path: FilePath, text: String, version: Version) -> Version;
    "rename_file" rename_file(bot: BotId, place: Place, from: FilePath, to: FilePath, overwrite: Overwrite) -> ();
    "create_folder" create_folder(bot: BotId, place: Place, path: FilePath) -> ();
    "delete_file" delete_file(bot: BotId, place: Place, path: FilePath) -> ();

    "git_status" git_status(bot: BotId, place: Place) -> GitStatus;
    "branches" branches(bot: BotId, place: Place) -> Vec<Branch>;
    "switch_branch" switch_branch(bot: BotId, place: Place, name: String, create: bool) -> ();
    "is_folder_busy" is_folder_busy(bot: BotId, project: ProjectId) -> bool;
    "worktrees" worktrees(bot: BotId, project: ProjectId) -> Vec<Worktree>;
    "remove_worktree" remove_worktree(bot: BotId, project: ProjectId, directory: String, force: bool, shown: Option<Vec<UnsavedWork>>) -> ();
    "unsaved_work" unsaved_work(bot: BotId, project: Option<ProjectId>) -> Vec<UnsavedWork>;
    "git_identity" git_identity() -> Option<Identity>;
    "save_git_identity" save_git_identity(identity: Identity) -> ();
    "commit" commit(bot: BotId, place: Place, paths: Vec<FilePath>, message: String, shown: Option<Vec<Change>>) -> String;
    "pull" pull(bot: BotId, place: Place) -> Pulled;
    "push_plan" push_plan(bot: BotId, place: Place) -> PushPlan;
    "push" push(bot: BotId, place: Place, shown: Option<PushPlan>) -> ();

    "git_tokens" git_tokens(bot: BotId) -> Vec<GitToken>;
    "save_git_token" save_git_token(bot: BotId, token: GitToken) -> ();
    "remove_git_token" remove_git_token(bot: BotId, host: String) -> ();

    "last_choices" last_choices(bot: BotId, project: ProjectId) -> LastChoices;
    "remember_choices" remember_choices(bot: BotId, project: ProjectId, choices: LastChoices) -> ();
    "usage" usage(days: u16, time_zone: Option<String>) -> UsageReport;
    "budgets" budgets(bot: BotId, scope: BudgetScope) -> Vec<BudgetState>;
    "set_budget" set_budget(bot: BotId, scope: BudgetScope, budget: Option<Budget>) -> ();
    "set_price" set_price(model: String, price: Option<Price>) -> ();

    "schedules" schedules(bot: BotId) -> Vec<ScheduleRow>;
    "preview_runs" preview_runs(timing: Timing) -> Vec<(Timestamp, String)>;
    "save_schedule" save_schedule(bot: BotId, schedule: Schedule, before: Option<Schedule>) -> ();
    "delete_schedule" delete_schedule(bot: BotId, schedule: ScheduleId) -> ();
    "run_schedule" run_schedule(bot: BotId, schedule: ScheduleId) -> ();
    "schedule_runs" schedule_runs(bot: BotId, schedule: ScheduleId) -> Vec<Run>;

    "storage" storage(bot: BotId) -> Storage;
    "workspace" workspace(bot: BotId) -> WorkspaceState;
    "free_space" free_space(bot: BotId, path: String) -> ();
    "restart_workspace" restart_workspace(bot: BotId) -> ();
}
