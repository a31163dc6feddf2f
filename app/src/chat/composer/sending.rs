//! What pressing Send does: it adds to this chat, or starts one.

use berth_model::{
    Access, AgentId, AgentSetup, ChatId, ChatKind, Choices, Draft, MessageId, NewChat, Problem,
    RoleId, WorktreeChoice, discuss::new_conversation, slash::OwnCommand,
};
use leptos::prelude::*;

use crate::{
    Route, api,
    chat::{
        context::ChatContext,
        draft::{FileState, Request},
        new_chat_address,
    },
    review::PlannedWorktree,
    shell::{ShellContext, use_shell},
    ui::effect,
};

#[derive(Clone, Copy)]
pub struct Sending {
    context: ChatContext,
    shell: ShellContext,
    role: Signal<Option<RoleId>>,
    /// Send was pressed, and takes effect when the uploads have finished.
    pub waiting: RwSignal<bool>,
    /// What `/new` sent last. The same again keeps its ids, so that it starts one chat only.
    attempt: StoredValue<Option<(NewChat, Draft)>>,
}

impl Sending {
    pub fn new(context: ChatContext, role: Signal<Option<RoleId>>) -> Self {
        let sending = Self {
            context,
            shell: use_shell(),
            role,
            waiting: RwSignal::new(false),
            attempt: StoredValue::new(None),
        };
        effect(move || {
            if sending.waiting.get() && !sending.is_uploading() {
                untrack(|| sending.begin());
            }
        });
        sending
    }

    fn is_uploading(self) -> bool {
        let files = self.context.draft.files.read();
        (files.iter()).any(|file| matches!(file.state, FileState::Uploading { .. }))
    }

    pub fn begin(self) {
        let draft = self.context.draft;
        self.waiting.set(self.is_uploading());
        // A file that failed has a note of its own, and is never left out unasked.
        let files_are_ready = (draft.files.read().iter()).all(|it| it.attachment().is_some());
        if !files_are_ready || !draft.has_content() {
            return;
        }
        if let Some(command) = OwnCommand::parse(&draft.text.get()) {
            if let Err(problem) = self.carry_out(command) {
                return draft.problem.set(Some(problem));
            }
            draft.text.set(command.message().to_owned());
            if command.message().is_empty() {
                return;
            }
        }
        let result = match (new_conversation(&draft.text.get()), self.context.chat) {
            (Some((kind, text)), _) => self.start_conversation(kind, text),
            (None, Some(_)) => return draft.submit(None),
            (None, None) => {
                (self.new_chat(self.context.kind.get())).map(|it| draft.submit(Some(it)))
            }
        };
        if let Err(problem) = result {
            draft.problem.set(Some(problem));
        }
    }

    fn carry_out(self, command: OwnCommand) -> Result<(), Problem> {
        let context = self.context;
        let catalog = context.catalog.get();
        match (command, context.chat) {
            (OwnCommand::Clear(_), Some(_)) if context.state.read().turn.is_some() => {
                return Err(Problem::StillRunning);
            }
            (OwnCommand::Clear(_), Some(chat)) => context.draft.enqueue(Request::Clear(chat)),
            (OwnCommand::Clear(_), None) => {}
            (OwnCommand::Plan(_), _) => context.choose_access(Access::Plan),
            (OwnCommand::Model(""), _) => context.menus.model.set(true),
            (OwnCommand::Model(name), _) => {
                let unknown = || Problem::UnknownModel { name: name.into() };
                context.choose_model(catalog.find_model(name).ok_or_else(unknown)?.id.clone());
            }
        }
        Ok(())
    }

    /// With a `kind`, the agent is the built-in one, whichever the composer shows.
    fn new_chat(self, kind: Option<ChatKind>) -> Result<NewChat, Problem> {
        let context = self.context;
        let shown = context.agent.get().filter(AgentSetup::is_ready);
        let agent = match kind {
            Some(ChatKind::Discuss) => Some(AgentId::BUILT_IN.into()),
            Some(_) => context.has_model().then(|| AgentId::BUILT_IN.into()),
            None => shown.map(|it| it.id),
        };
        let mut choices = context.choices.get();
        if agent != context.agent_id.get() {
            choices = Choices {
                access: choices.access,
                ..Choices::default()
            };
        }
        Ok(NewChat {
            id: ChatId::random(),
            bot: context.bot,
            agent: agent.ok_or(Problem::AgentNotReady)?,
            project: context.project_id.get().ok_or(Problem::ProjectNotReady)?,
            role: self.role.get(),
            choices,
            discuss: kind == Some(ChatKind::Discuss),
            worktree_branch: context.new_worktree.get().branch(),
            worktree: match context.new_worktree.get() {
                PlannedWorktree::IfBusy if kind != Some(ChatKind::Discuss) => {
                    WorktreeChoice::IfBusy
                }
                PlannedWorktree::IfBusy | PlannedWorktree::Shared => WorktreeChoice::Never,
                PlannedWorktree::Own(_) => WorktreeChoice::Always,
            },
            time_zone: Some(crate::time_zone::browser_zone()),
        })
    }

    /// The field keeps the command until the server has its message.
    fn start_conversation(self, kind: ChatKind, text: &str) -> Result<(), Problem> {
        let context = self.context;
        let store = self.context.draft;
        let typed = store.text.get();
        let files = store.files.get();
        if text.is_empty() && files.is_empty() {
            store.text.set(String::new());
            self.shell.go(new_chat_address(context.bot, Some(kind)));
            return Ok(());
        }
        let mut chat = self.new_chat(Some(kind))?;
        let mut draft = Draft {
            attachments: store.attachments(),
            ..Draft::new(MessageId::random(), text.to_owned())
        };
        if let Some((last_chat, last)) = self.attempt.get_value()
            && (last_chat.discuss, &last.text, &last.attachments)
                == (chat.discuss, &draft.text, &draft.attachments)
        {
            (chat.id, draft.id) = (last_chat.id, last.id);
        }
        self.attempt.set_value(Some((chat.clone(), draft.clone())));
        context.request(async move {
            let id = chat.id;
            api::start_chat(chat, draft).await?;
            let now = store.text.get_untracked();
            let typed_since = now.strip_prefix(&typed).unwrap_or(&now);
            store.text.set(typed_since.to_owned());
            files.iter().for_each(|sent| store.remove_file(sent.key));
            if !self.waiting.is_disposed() {
                self.shell.go(Route::Chat(id));
            }
            Ok(())
        });
        Ok(())
    }
}
