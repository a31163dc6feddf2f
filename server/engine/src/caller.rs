//! Every use case of a signed-in user, with the check that guards it.
//!
//! An owner's method for a use case takes a proof first, such as a [`ManagedBot`], which only a
//! check can make. So a row with no check, or too weak a one, does not compile.

use std::{io, sync::Arc};

use berth_chat::QueueChange;
use berth_model::{review::*, *};
use bytes::Bytes;
use futures::{Stream, stream::BoxStream};

use crate::{
    Result,
    accounts::{Admin, Login},
    bots::{ManagedBot, MemberBot},
    chat_store::{OpenChat, OwnedChat},
    chats::clean_text,
    owners::Owners,
    terminals::{ExecOutput, TerminalInput},
};

#[derive(Clone)]
pub struct Caller {
    owners: Arc<Owners>,
    login: Login,
}

impl Caller {
    pub(crate) fn new(owners: Arc<Owners>, login: Login) -> Self {
        Self { owners, login }
    }

    pub(crate) fn login(&self) -> &Login {
        &self.login
    }

    pub fn user(&self) -> &User {
        self.login.user()
    }

    pub fn watch(
        &self,
        incoming: impl Stream<Item = ClientFrame> + Send + 'static,
    ) -> BoxStream<'static, ServerFrame> {
        self.owners.watchers.watch(&self.login, incoming)
    }

    async fn anyone(&self) -> Result<Login> {
        Ok(self.login.clone())
    }

    async fn admin(&self) -> Result<Admin> {
        self.login.require_admin()
    }

    async fn member(&self, bot: BotId) -> Result<MemberBot> {
        self.owners.bots.require_member(&self.login, bot).await
    }

    async fn manager(&self, bot: BotId) -> Result<ManagedBot> {
        self.member(bot).await?.require_manager()
    }

    async fn reader(&self, chat: ChatId) -> Result<OpenChat> {
        self.owners.store.open(&self.login, chat).await
    }

    async fn chat_owner(&self, chat: ChatId) -> Result<OwnedChat> {
        self.reader(chat).await?.require_chat_owner()
    }
}

/// A row is `name(arguments) -> Output = owner.method(check(..), further arguments)`.
macro_rules! use_cases {
    (|$tasks:pat_param, $work:ident| $run:expr; $(
        $name:ident($($argument:ident: $type:ty),*) -> $output:ty
            = $owner:ident.$method:ident($check:ident($($checked:expr)?) $(, $passed:expr)*);
    )*) => {
        impl Caller {$(
            pub async fn $name(&self, $($argument: $type),*) -> Result<$output> {
                let proof = self.$check($($checked)?).await?;
                let checking_again = self.$check($($checked)?);
                let owner = self.owners.$owner.clone();
                let $tasks = &self.owners.tasks;
                let $work = async move { owner.$method(&proof $(, $passed)*).await };
                let outcome = $run.await;
                // A command fails too when its bot is deleted under it.
                if let Err(Problem::Review(_)) = outcome {
                    checking_again.await?;
                }
                outcome
            }
        )*}
    };
}

// These read, try something out, or take a stream. Dropping one ends it.
use_cases! {
    |_, work| work;

    api_tokens() -> Vec<ApiToken> = accounts.api_tokens(anyone());
    git_identity() -> Option<Identity> = accounts.git_identity(anyone());
    people() -> Vec<Person> = accounts.people(admin());
    invitations() -> Vec<Invitation> = accounts.invitations(admin());
    audit_log(area: Option<AuditArea>, before: Option<Timestamp>) -> Vec<AuditRecord> = accounts.audit_log(admin(), area, before);
    dependants(of: Dependency) -> Dependants = dependencies.list(anyone(), of);
    roles() -> Vec<Role> = roles.list(anyone());
    own_skills() -> Vec<Skill> = skills.list(anyone());
    push_key() -> String = alerts.push_key(anyone());
    push_failures() -> Vec<String> = alerts.push_failures(anyone());
    test_push(text: String) -> () = alerts.test_push(anyone(), &text);

    connected_models() -> Vec<ConnectedModel> = models.list(anyone());
    list_service_models(model: ConnectedModel) -> Vec<ListedModel> = models.list_offered(anyone(), model);
    test_connected_model(model: ConnectedModel) -> Protocol = models.test(anyone(), model);
    model_notes() -> Vec<ModelNote> = catalogs.model_notes(anyone());

    bots() -> Vec<Bot> = bots.list(anyone());
    members(bot: BotId) -> Vec<Member> = bots.members(member(bot));
    storage(bot: BotId) -> Storage = disk.storage(manager(bot));
    workspace(bot: BotId) -> WorkspaceState = workspaces.state(member(bot));
    git_tokens(bot: BotId) -> Vec<GitToken> = network.git_tokens(manager(bot));
    mcp_servers(bot: BotId) -> Vec<McpServer> = mcp.list(manager(bot));
    begin_mcp_sign_in(bot: BotId, server: McpServerId, callback: String) -> String = mcp.begin_sign_in(manager(bot), server, &callback);
    terminal(bot: BotId, input: impl Stream<Item = TerminalInput> + Send + 'static) -> BoxStream<'static, Bytes>
        = terminals.attach(manager(bot), input);
    exec(bot: BotId, command: Vec<String>, input: impl Stream<Item = Bytes> + Send + 'static) -> BoxStream<'static, ExecOutput>
        = terminals.exec(manager(bot), command, input);

    agents(bot: BotId) -> Vec<AgentSetup> = agents.list(member(bot));
    test_agent(bot: BotId, agent: AgentId, form: Option<SetupForm>, custom: Option<CustomAgent>) -> TestReport = agents.test(manager(bot), agent, form, custom);
    test_mcp_server(bot: BotId, server: McpServer) -> Vec<String> = agents.test_mcp_server(manager(bot), server);
    refresh_catalog(bot: BotId, agent: AgentId) -> Catalog = agents.refresh_catalog(member(bot), agent);
    catalog(bot: BotId, agent: AgentId, discussion: Option<bool>) -> Catalog = catalogs.for_member(member(bot), &agent, discussion == Some(true));
    commands(bot: BotId, agent: AgentId, project: ProjectId) -> Vec<Command> = chats.slash_commands(member(bot), agent, project);

    projects(bot: BotId) -> Vec<Project> = projects.list(member(bot));
    proposal(bot: BotId, place: Place) -> Proposal = environments.proposal(member(bot), place);
    environment_run(bot: BotId, place: Place, log_bytes: usize) -> Option<EnvironmentRun> = environments.latest_run(member(bot), place, log_bytes);
    kept_hosts(bot: BotId, project: ProjectId) -> Vec<String> = network.list_kept_hosts(member(bot), project);
    variables(bot: BotId) -> Vec<Variable> = variables.list(manager(bot));
    files_off(bot: BotId, agent: AgentId, place: Place) -> FilesOff = chats.files_off(member(bot), agent, place);
    rules(bot: BotId) -> Vec<SavedRule> = projects.list_rules(member(bot));
    find_files(bot: BotId, project: ProjectId, query: String) -> Vec<String> = projects.find_files(member(bot), project, &query);
    list_files(bot: BotId, place: Place, folder: FilePath) -> Listing = projects.read(member(bot), place, async move |it| it.list(&folder).await);
    read_file(bot: BotId, place: Place, path: FilePath) -> Content = projects.read(member(bot), place, async move |it| it.read(&path).await);
    download_file(bot: BotId, place: Place, path: FilePath) -> berth_review::Download
        = projects.read(member(bot), place, async move |it| it.download(&path).await);
    upload_file(bot: BotId, place: Place, path: FilePath, overwrite: Overwrite, body: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> ()
        = review.write(member(bot), place, vec![path.clone()], async move |it| it.upload(&path, body, overwrite).await);
    git_status(bot: BotId, place: Place) -> GitStatus = projects.read(member(bot), place, async move |it| it.status().await);
    branches(bot: BotId, place: Place) -> Vec<Branch> = projects.branches(member(bot), place);
    is_folder_busy(bot: BotId, project: ProjectId) -> bool = chats.is_folder_busy(member(bot), project);
    worktrees(bot: BotId, project: ProjectId) -> Vec<Worktree> = projects.worktrees(member(bot), project);
    unsaved_work(bot: BotId, project: Option<ProjectId>) -> Vec<UnsavedWork> = projects.unsaved_work(member(bot), project);
    push_plan(bot: BotId, place: Place) -> PushPlan = projects.read(member(bot), place, async move |it| it.push_plan().await);

    chats(bot: BotId, kind: Option<ChatKind>, limit: u32) -> Vec<ChatSummary> = store.list(member(bot), kind, false, limit);
    archived_chats(bot: BotId, limit: u32) -> Vec<ChatSummary> = store.list(member(bot), None, true, limit);
    search(bot: BotId, query: String) -> Vec<SearchHit> = store.search(member(bot), &query);
    needs_you() -> Vec<Waiting> = store.needs_you(anyone());
    chat_summary(chat: ChatId) -> ChatSummary = store.summary(reader(chat));
    chat_page(chat: ChatId) -> ChatPage = store.page(reader(chat));
    older_turns(chat: ChatId, before: Seq) -> Feed = store.older_turns(reader(chat), before);
    turns_from(chat: ChatId, entry: Seq) -> Excerpt = store.turns_from(reader(chat), entry);
    tool_output(chat: ChatId, entry: Seq) -> BoxStream<'static, Result<String>> = store.tool_output(reader(chat), entry);
    export(chat: ChatId, format: ExportFormat) -> (ChatSummary, BoxStream<'static, Result<String>>) = store.export(reader(chat), format);
    upload(bot: BotId, name: &str, body: impl Stream<Item = io::Result<Bytes>> + Send) -> Attachment = attachments.upload(member(bot), name, body);
    attachment(bot: BotId, attachment: AttachmentId) -> (Attachment, tokio::fs::File) = attachments.download(member(bot), attachment);

    turn_changes(chat: ChatId, from: Seq) -> Vec<TurnChanges> = review.turn_changes(reader(chat), from);
    changes(chat: ChatId, scope: ReviewScope) -> Vec<Change> = review.changes(reader(chat), scope);
    diff(chat: ChatId, scope: ReviewScope, path: FilePath) -> Diff = review.diff(reader(chat), scope, path);
    rewind_notes(chat: ChatId, scope: RewindScope) -> RewindNotes = review.rewind_notes(reader(chat), scope);
    preview_rewind(chat: ChatId, scope: RewindScope) -> Vec<RewindFile> = review.preview_rewind(reader(chat), scope);

    usage(days: u16, time_zone: Option<String>) -> UsageReport = usage.report(anyone(), days, time_zone);
    budgets(bot: BotId, scope: BudgetScope) -> Vec<BudgetState> = usage.budgets(member(bot), scope);
    last_choices(bot: BotId, project: ProjectId) -> LastChoices = catalogs.last_choices(member(bot), project);

    schedules(bot: BotId) -> Vec<ScheduleRow> = schedules.list(member(bot));
    schedule_runs(bot: BotId, schedule: ScheduleId) -> Vec<Run> = schedules.runs(member(bot), schedule);
    preview_runs(timing: Timing) -> Vec<(Timestamp, String)> = schedules.preview_runs(anyone(), timing);
}

// These change something, and run to their end even if the tab closes or the server is told to stop.
use_cases! {
    |tasks, work| tasks.finish(work);

    sign_out() -> () = accounts.sign_out(anyone());
    change_password(current: String, new: String) -> () = accounts.change_password(anyone(), &current, &new);
    create_api_token(name: String) -> String = accounts.create_api_token(anyone(), &name);
    revoke_api_token(token: TokenId) -> () = accounts.revoke_api_token(anyone(), token);
    save_git_identity(identity: Identity) -> () = accounts.save_git_identity(anyone(), identity);
    invite(admin: bool) -> String = accounts.invite(admin(), admin);
    reset_password(user: UserId) -> String = accounts.reset_password(admin(), user);
    withdraw_invitation(invitation: TokenId) -> () = accounts.withdraw_invitation(admin(), invitation);
    disable_user(user: UserId, disabled: bool) -> () = accounts.disable_user(admin(), user, disabled);
    save_role(role: Role, before: Option<Role>) -> () = roles.save(anyone(), role, before);
    delete_role(role: RoleId) -> () = dependencies.delete_role(anyone(), role);
    save_skill(skill: Skill, replaces: Option<String>) -> () = skills.save(anyone(), skill, replaces);
    remove_skill(kind: SkillKind, name: String) -> () = skills.remove(anyone(), kind, name);
    upload_skills(files: Vec<SkillFile>) -> Vec<Skill> = skills.upload(anyone(), files);
    import_skills(bot: BotId, url: String) -> Vec<Skill> = skills.import_repository(manager(bot), &url);
    import_home_skills(bot: BotId) -> Vec<Skill> = skills.import_home(manager(bot));
    subscribe_to_push(subscription: PushSubscription) -> () = alerts.subscribe(anyone(), subscription);
    unsubscribe_from_push() -> () = alerts.unsubscribe(anyone());

    save_connected_model(model: ConnectedModel, before: Option<ConnectedModel>) -> () = models.save(anyone(), model, before);
    remove_connected_model(model: ModelId) -> () = dependencies.remove_model(anyone(), model);
    save_model_note(note: ModelNote, before: Option<ModelNote>) -> () = catalogs.save_model_note(admin(), note, before);
    remember_effort(agent: AgentId, model: String, effort: String) -> () = catalogs.remember_effort(anyone(), &agent, &model, &effort);

    create_bot(name: String) -> Bot = bots.create(anyone(), &name);
    rename_bot(bot: BotId, name: String) -> () = bots.rename(manager(bot), &name);
    delete_bot(bot: BotId, shown: Option<Vec<UnsavedWork>>) -> () = projects.delete_bot(manager(bot), shown);
    add_member(bot: BotId, name: String) -> () = bots.add_member(manager(bot), &name);
    remove_member(bot: BotId, user: UserId) -> () = bots.remove_member(manager(bot), user);
    free_space(bot: BotId, path: String) -> () = disk.free_space(manager(bot), &path);
    restart_workspace(bot: BotId) -> () = workspaces.restart(manager(bot));
    save_git_token(bot: BotId, token: GitToken) -> () = network.save_git_token(manager(bot), token);
    remove_git_token(bot: BotId, host: String) -> () = network.remove_git_token(manager(bot), &host);
    save_mcp_server(bot: BotId, server: McpServer, before: Option<McpServer>) -> () = mcp.save(manager(bot), server, before);
    remove_mcp_server(bot: BotId, server: McpServerId) -> () = mcp.remove(manager(bot), server);
    finish_mcp_sign_in(bot: BotId, answer: String) -> () = mcp.finish_sign_in(manager(bot), &answer);
    sign_out_of_mcp_server(bot: BotId, server: McpServerId) -> () = mcp.sign_out(manager(bot), server);

    save_bot_settings(bot: BotId, settings: BotSettings, before: Option<BotSettings>) -> () = agents.save_bot_settings(manager(bot), settings, before);
    enable_agent(bot: BotId, agent: AgentId, enabled: bool) -> () = agents.enable(manager(bot), agent, enabled);
    save_agent_setup(bot: BotId, agent: AgentId, form: SetupForm) -> () = agents.save_setup(manager(bot), agent, form);
    forget_credential(bot: BotId, agent: AgentId, mode: SetupMode) -> () = agents.forget_credential(manager(bot), agent, mode);
    pin_adapter(bot: BotId, agent: AgentId, version: String) -> () = agents.pin_adapter(manager(bot), agent, &version);
    save_custom_agent(bot: BotId, agent: Option<AgentId>, custom: CustomAgent, before: Option<CustomAgent>) -> AgentId = agents.save_custom(manager(bot), agent, custom, before);
    remove_custom_agent(bot: BotId, agent: AgentId) -> () = agents.remove_custom(manager(bot), agent);
    begin_device_login(bot: BotId) -> () = chatgpt.begin_device_login(manager(bot));
    cancel_device_login(bot: BotId) -> () = chatgpt.cancel_device_login(manager(bot));

    add_project(bot: BotId, project: NewProject) -> Project = projects.add(manager(bot), project);
    retry_clone(bot: BotId, project: ProjectId) -> () = projects.retry_clone(manager(bot), project);
    ask_for_every_push(bot: BotId, project: ProjectId, asks: bool) -> () = projects.ask_for_every_push(manager(bot), project, asks);
    trust_project(bot: BotId, project: ProjectId, trusted: bool) -> () = projects.trust(manager(bot), project, trusted);
    remove_project(bot: BotId, project: ProjectId, shown: Option<Vec<UnsavedWork>>) -> () = projects.remove(manager(bot), project, shown);
    approve_environment(bot: BotId, place: Place, proposed: Recipe, recipe: Recipe) -> () = environments.approve(manager(bot), place, proposed, recipe);
    decline_environment(bot: BotId, project: ProjectId, proposed: Recipe) -> () = environments.decline(manager(bot), project, proposed);
    cancel_environment_run(bot: BotId, place: Place) -> () = environments.cancel(member(bot), place);
    forget_kept_host(bot: BotId, project: ProjectId, host: String) -> () = network.forget_kept_host(manager(bot), project, &host);
    save_variables(bot: BotId, variables: Vec<Variable>) -> () = projects.save_variables(manager(bot), variables);
    remove_variable(bot: BotId, project: Option<ProjectId>, name: String) -> () = variables.remove(manager(bot), project, &name);
    remove_rule(bot: BotId, rule: RuleId) -> () = projects.remove_rule(manager(bot), rule);
    save_file(bot: BotId, place: Place, path: FilePath, text: String, version: Version) -> Version
        = review.write(member(bot), place, vec![path.clone()], async move |it| it.save(&path, &text, &version).await);
    rename_file(bot: BotId, place: Place, from: FilePath, to: FilePath, overwrite: Overwrite) -> ()
        = review.write(member(bot), place, vec![from.clone(), to.clone()], async move |it| it.rename(&from, &to, overwrite).await);
    create_folder(bot: BotId, place: Place, path: FilePath) -> () = review.write(member(bot), place, vec![path.clone()], async move |it| it.new_folder(&path).await);
    delete_file(bot: BotId, place: Place, path: FilePath) -> () = review.write(member(bot), place, vec![path.clone()], async move |it| it.delete(&path).await);
    commit(bot: BotId, place: Place, paths: Vec<FilePath>, message: String, shown: Option<Vec<Change>>) -> String = review.commit(member(bot), place, paths, shown.unwrap_or_default(), &message);
    pull(bot: BotId, place: Place) -> Pulled = review.pull(member(bot), place);
    push(bot: BotId, place: Place, shown: Option<PushPlan>) -> () = projects.push(member(bot), place, shown);
    switch_branch(bot: BotId, place: Place, name: String, create: bool) -> () = review.switch_branch(member(bot), place, &name, create);
    remove_worktree(bot: BotId, project: ProjectId, directory: String, force: bool, shown: Option<Vec<UnsavedWork>>) -> ()
        = chats.remove_worktree(member(bot), project, directory, force, shown.unwrap_or_default());

    start_chat(chat: NewChat, draft: Draft) -> () = chats.start(member(chat.bot), chat, draft);
    rename_chat(chat: ChatId, title: String) -> () = store.rename(reader(chat), &title);
    archive_chat(chat: ChatId, archived: bool) -> () = chats.archive(chat_owner(chat), archived);
    delete_chat(chat: ChatId) -> () = chats.delete(chat_owner(chat));
    send(chat: ChatId, draft: Draft) -> () = chats.send(reader(chat), draft);
    set_editing(chat: ChatId, message: MessageId, editing: bool) -> () = chats.change_queued(reader(chat), message, QueueChange::Editing(editing));
    edit_queued(chat: ChatId, message: MessageId, text: String) -> () = chats.change_queued(reader(chat), message, QueueChange::Text(clean_text(&text)?));
    remove_queued(chat: ChatId, message: MessageId) -> () = chats.change_queued(reader(chat), message, QueueChange::Remove);
    send_now(chat: ChatId, message: MessageId) -> () = chats.send_now(reader(chat), message);
    stop(chat: ChatId) -> () = chats.stop(reader(chat));
    answer(chat: ChatId, approval: ApprovalId, answer: Answer) -> () = chats.answer(reader(chat), approval, answer);
    rewind(chat: ChatId, scope: RewindScope, chosen: Vec<RewindFile>) -> () = chats.rewind(reader(chat), scope, chosen);
    retry_now(chat: ChatId) -> () = chats.retry_now(reader(chat));
    go_back(chat: ChatId, turn: Seq, chosen: Vec<RewindFile>, draft: Draft) -> () = chats.go_back(reader(chat), turn, chosen, draft);
    fork_chat(chat: ChatId, fork: Fork) -> () = chats.fork(reader(chat), fork);
    switch_agent(chat: ChatId, agent: AgentId) -> () = chats.switch_agent(reader(chat), agent);
    clear_context(chat: ChatId) -> () = chats.clear(reader(chat));
    set_access(chat: ChatId, access: Access) -> () = chats.set_access(reader(chat), access);
    set_model(chat: ChatId, model: String) -> () = chats.set_model(reader(chat), model);
    set_effort(chat: ChatId, effort: String) -> () = chats.set_effort(reader(chat), &effort);

    remember_choices(bot: BotId, project: ProjectId, choices: LastChoices) -> () = catalogs.remember_choices(member(bot), project, choices);
    set_budget(bot: BotId, scope: BudgetScope, budget: Option<Budget>) -> () = usage.set_budget(member(bot), scope, budget);
    set_price(model: String, price: Option<Price>) -> () = spend.set_price(admin(), model, price);

    save_schedule(bot: BotId, schedule: Schedule, before: Option<Schedule>) -> () = schedules.save(member(bot), schedule, before);
    delete_schedule(bot: BotId, schedule: ScheduleId) -> () = schedules.delete(member(bot), schedule);
    run_schedule(bot: BotId, schedule: ScheduleId) -> () = schedules.run_now(member(bot), schedule);
}
