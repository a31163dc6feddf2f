//! Fork from here: a new chat with a turn's files and that much of the conversation.

use berth_model::{AgentId, ChatId, Fork, ForkPoint, Seq};
use leptos::prelude::*;

use super::Review;
use crate::{
    Route, api,
    chat::use_chat_context,
    shell::use_shell,
    ui::{Button, Call, Form, Icon, IconButton, SelectField, Submit},
    wording::{ProblemNote, tr},
};

pub fn fork_button(turn: Seq) -> AnyView {
    let review = expect_context::<Review>();
    let on_press = move || {
        review.fork_after.set_value(turn);
        review.fork_open.set(true);
    };
    view! { <IconButton icon=Icon::GitFork label=tr!(review.fork.title) on_press /> }.into_any()
}

pub fn fork_form() -> AnyView {
    let (review, context, shell) = (expect_context::<Review>(), use_chat_context(), use_shell());
    let agent = RwSignal::new(
        context
            .agent_id
            .get_untracked()
            .map(|it| it.0)
            .unwrap_or_default(),
    );
    let agents = Signal::derive(move || {
        let offered = context
            .agents
            .get()
            .into_iter()
            .filter(|it| it.is_ready() || context.agent_id.get().as_ref() == Some(&it.id));
        Vec::from_iter(offered.map(|it| (it.id.0, it.name)))
    });
    let (id, call) = (ChatId::random(), Call::default());
    let fork = move |()| {
        let fork = Fork {
            id,
            after: ForkPoint::Turn(review.fork_after.get_value()),
            agent: Some(AgentId(agent.get_untracked())),
        };
        call.run(async move {
            api::fork_chat(review.chat, fork).await?;
            shell.go(Route::Chat(id));
            Ok(())
        });
    };
    view! {
        <Form call on_submit=fork>
            <p class="muted">{tr!(review.fork.help)}</p>
            <SelectField label=tr!(chat.agent.label) options=agents value=agent />
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=move || review.fork_open.set(false) />
                <Submit call label=tr!(review.fork.action) />
            </div>
        </Form>
    }
    .into_any()
}
