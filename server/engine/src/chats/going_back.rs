//! Takes a chat back, or another way: its files, its conversation, or its agent.

use std::sync::Arc;

use berth_chat::Command;
use berth_model::{
    AgentId, ChatKind, Choices, Draft, Message, Problem, Seq,
    review::{RewindFile, RewindScope},
    slash::OwnCommand,
};

use super::{
    Chats, Request,
    driver::{Driver, accept},
    starting::{kind_of, require_offered},
};
use crate::{
    Result,
    agents::Setup,
    chat_store::{ChatStore, OpenChat},
    database::Statement,
    intents::Intent,
    review::Rewinding,
};

impl Chats {
    /// `chosen` are files of the preview. None is written if any has changed since.
    pub async fn rewind(
        self: &Arc<Self>,
        chat: &OpenChat,
        scope: RewindScope,
        chosen: Vec<RewindFile>,
    ) -> Result<()> {
        self.ask(chat, Request::Rewind(scope, chosen)).await
    }

    /// The same from `turn` on, together with the conversation. `draft` then takes that turn's place.
    pub async fn go_back(
        self: &Arc<Self>,
        chat: &OpenChat,
        turn: Seq,
        chosen: Vec<RewindFile>,
        draft: Draft,
    ) -> Result<()> {
        require_own_conversation(chat)?;
        self.disk.require_room()?;
        let message = self.check_message(chat, draft).await?;
        if OwnCommand::parse(&message.text).is_some() {
            return Err(Problem::CommandInEdit);
        }
        self.require_ready(chat).await?;
        self.ask(chat, Request::GoBack(turn, chosen, message.into()))
            .await
    }

    pub async fn clear(self: &Arc<Self>, chat: &OpenChat) -> Result<()> {
        require_own_conversation(chat)?;
        self.command(chat, Command::Quiesce).await?;
        self.command(chat, Command::Clear).await
    }

    /// A turn that waits goes on with the new agent.
    pub async fn switch_agent(self: &Arc<Self>, chat: &OpenChat, agent: AgentId) -> Result<()> {
        require_own_conversation(chat)?;
        let (setup, choices) = self.choices_for(chat, &agent).await?;
        self.ask(chat, Request::SwitchAgent(setup.into(), choices))
            .await
    }

    /// What the chat would run with on that agent. Models and levels belong to one agent.
    pub(super) async fn choices_for(
        &self,
        chat: &OpenChat,
        agent: &AgentId,
    ) -> Result<(Setup, Choices)> {
        let setup = self
            .agents
            .require_ready(chat.bot, agent, chat.models_of())
            .await?;
        let choices = self.store.state(chat.id).await?.0.choices;
        if *agent == chat.agent {
            return Ok((setup, choices));
        }
        let catalog = self
            .catalogs
            .for_member(chat.member(), agent, false)
            .await?;
        require_offered(&catalog, choices.access)?;
        let last = self
            .catalogs
            .last_choices(chat.member(), chat.project)
            .await?
            .models;
        let last = last
            .iter()
            .find(|it| it.0 == *agent)
            .and_then(|it| catalog.model(Some(&it.1)));
        let model = last.or(catalog.model(None));
        let is_named = last.is_some() || setup.profile().traits.uses_connected_models;
        let choices = Choices {
            access: choices.access,
            model: model.filter(|_| is_named).map(|it| it.id.clone()),
            effort: None,
            starting_effort: model.and_then(|it| it.remembered_effort.clone()),
        };
        Ok((setup, choices))
    }
}

pub fn require_own_conversation(chat: &OpenChat) -> Result<()> {
    (chat.kind != ChatKind::Discuss)
        .then_some(())
        .ok_or(Problem::NotInDiscussion)
}

impl Driver {
    /// The chat takes no other request meanwhile, so no turn can write beside it.
    pub(super) async fn rewind(
        &mut self,
        scope: RewindScope,
        chosen: &[RewindFile],
        then: Option<(Seq, Message)>,
    ) -> Result<()> {
        self.obey(Command::Quiesce).await?;
        let beginning = self
            .chats
            .review
            .begin_rewind(&self.chat.summary, scope, chosen, then);
        let rewinding = beginning.await?;
        self.finish_rewind(rewinding, false).await
    }

    pub(super) async fn finish_rewind(
        &mut self,
        mut rewinding: Rewinding,
        again: bool,
    ) -> Result<()> {
        let seq = self.machine.head() + 1;
        let finishing = self
            .chats
            .review
            .finish_rewind(&self.chat.summary, seq, &rewinding, again);
        let (changes, problem) = finishing.await?;
        let rewound = (!changes.is_empty()).then(|| Command::Rewound {
            paths: changes
                .iter()
                .map(|it| it.path.label().to_string())
                .collect(),
            is_undo: rewinding.is_undo,
        });
        match (rewinding.then.take().filter(|_| problem.is_none()), rewound) {
            (Some((turn, message)), rewound) => {
                self.replace_turn(turn, message, rewound, Some(rewinding.end()))
                    .await?
            }
            (None, Some(rewound)) => {
                let step = self.machine.obey(rewound, self.now())?;
                self.apply(step, vec![rewinding.end()]).await?;
            }
            (None, None) => self.chats.intents.end(&rewinding).await?,
        }
        problem.map_or(Ok(()), Err)
    }

    pub(super) async fn go_back(
        &mut self,
        turn: Seq,
        chosen: &[RewindFile],
        message: Message,
    ) -> Result<()> {
        let (store, chat) = (&self.chats.store, &self.chat.summary);
        if store.has_accepted(chat.id, message.id).await? {
            return Ok(());
        }
        if !self.machine.state().can_return_to(turn) {
            return Err(Problem::NoSuchTurn);
        }
        store.checkpoint_before(chat.id, turn, &chat.agent).await?;
        if chosen.is_empty() {
            self.obey(Command::Quiesce).await?;
            return self.replace_turn(turn, message, None, None).await;
        }
        self.rewind(RewindScope::From(turn), chosen, Some((turn, message)))
            .await
    }

    /// In one commit, so that files and conversation are never seen apart.
    async fn replace_turn(
        &mut self,
        turn: Seq,
        message: Message,
        rewound: Option<Command>,
        with: Option<Statement>,
    ) -> Result<()> {
        let chat = &self.chat.summary;
        let before = self
            .chats
            .store
            .checkpoint_before(chat.id, turn, &chat.agent)
            .await?;
        let mut extra = accept(chat.id, &message);
        extra.extend(with);
        let mut events = Vec::new();
        if let Some(rewound) = rewound {
            events = self.machine.obey(rewound, self.now())?.events;
        }
        let mut step = self
            .machine
            .obey(Command::GoBack(turn, before, message), self.now())?;
        step.events.splice(..0, events);
        self.apply(step, extra).await
    }

    pub(super) async fn switch_agent(&mut self, setup: &Setup, choices: Choices) -> Result<()> {
        if setup.id == self.chat.summary.agent {
            return Ok(());
        }
        self.obey(Command::QuiesceForSwitch).await?;
        let switch = Command::SwitchAgent {
            name: setup.name().into(),
            traits: setup.profile().traits,
            choices,
        };
        let step = self.machine.obey(switch, self.now())?;
        let chat = &mut Arc::make_mut(&mut self.chat).summary;
        (chat.agent, chat.kind) = (setup.id.clone(), kind_of(&setup.id));
        let change = ChatStore::change_agent(chat);
        self.apply(step, vec![change]).await
    }
}
