//! Approval needed: one request at a time, with its buttons always in view.

mod questions;

use std::time::Duration;

use berth_model::{
    Action, Answer, Approval, ApprovalId, ChatId, Problem, RefUpdate, Rule, Subject, ToolKind,
};
use leptos::{ev, prelude::*, task::spawn_local};

use super::{
    composer::has_touch_keyboard, context::ChatContext, diff::call_details, markdown::markdown,
};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    ui::{Button, Icon, IconButton, Look, Show, effect},
    wording::{ProblemNote, tr},
};

/// A request cannot be answered for this long, so that it takes no click meant for the last one.
const ARMING: Duration = Duration::from_millis(500);

#[component]
pub fn Approvals(
    chat: ChatId,
    approvals: Memo<Vec<Approval>>,
    /// Whether the reader may change the bot's setup, as an answer that lasts does.
    managed: Signal<bool>,
) -> impl IntoView {
    let i18n = use_i18n();
    // In a chat it shows above the composer, since the request may be gone by then.
    let own_problem = RwSignal::new(None);
    let problem = use_context::<ChatContext>().map_or(own_problem, |context| context.draft.problem);
    let ids = Memo::new(move |_| approvals.read().iter().map(|it| it.id).collect::<Vec<_>>());
    let picked = RwSignal::new(None::<ApprovalId>);
    let index = Memo::new(move |_| {
        let picked = picked.get();
        ids.read()
            .iter()
            .position(|id| Some(*id) == picked)
            .unwrap_or(0)
    });
    let turn = move |by: isize| {
        let ids = ids.read_untracked();
        let next = (index.get_untracked() as isize + by).rem_euclid(ids.len().max(1) as isize);
        picked.set(ids.get(next as usize).copied());
    };
    let count = move || {
        t_string!(
            i18n,
            chat.approval.place,
            place = index.get() + 1,
            total = ids.read().len()
        )
    };
    let is_question = Memo::new(move |_| {
        let approvals = approvals.read();
        let shown = approvals.get(index.get());
        shown.is_some_and(|it| matches!(it.subject, Subject::Questions { .. }))
    });
    let heading = tr!(if is_question.get() => chat.approval.question, chat.approval.needed);
    let card = move |id: ApprovalId| {
        let approval = approvals
            .read_untracked()
            .iter()
            .find(|it| it.id == id)
            .cloned();
        let responder = Responder::new(chat, id, problem);
        approval.map(|approval| untrack(|| card(approval.subject, responder, managed.get())))
    };
    view! {
        <Show when=move || !ids.read().is_empty()>
            <section class="approval" aria-label=tr!(chat.approval.needed)>
                <div class="approval-head">
                    <Icon name=Icon::Hand />
                    <h2 class="spacer"><span role="alert">{heading}</span></h2>
                    <Show when=move || { ids.read().len() > 1 }>
                        <IconButton icon=Icon::ChevronLeft label=tr!(chat.approval.previous) on_press=move || turn(-1) />
                        <span>{count}</span>
                        <IconButton icon=Icon::ChevronRight label=tr!(chat.approval.next) on_press=move || turn(1) />
                    </Show>
                </div>
                <For each=move || ids.read().get(index.get()).copied() key=|id| *id children=card />
                <ProblemNote problem=own_problem />
            </section>
        </Show>
    }
    .into_any()
}

/// Answers one request.
#[derive(Clone, Copy)]
struct Responder {
    blocked: Signal<bool>,
    send: Callback<Answer>,
}

impl Responder {
    fn new(chat: ChatId, approval: ApprovalId, problem: RwSignal<Option<Problem>>) -> Self {
        let context = use_context::<ChatContext>();
        let open = RwSignal::new(false);
        effect(move || set_timeout(move || _ = open.try_set(true), ARMING));
        let send = Callback::new(move |answer| {
            if !open.get_untracked() {
                return;
            }
            open.set(false);
            // The button that has the focus is about to go.
            if let Some(context) = context.filter(|_| !has_touch_keyboard()) {
                context.focus_field();
            }
            problem.set(None);
            spawn_local(async move {
                let result = api::answer(chat, approval, answer).await;
                open.try_set(result.is_err());
                if let Err(error) = result {
                    problem.try_set(Some(error.0));
                }
            });
        });
        let blocked = Signal::derive(move || !open.get());
        Self { blocked, send }
    }

    fn button(self, look: Look, label: Signal<String>, answer: Signal<Answer>) -> AnyView {
        let on_press = move || self.send.run(answer.get_untracked());
        view! { <Button look label disabled=self.blocked on_press /> }.into_any()
    }

    /// The field for a comment, and the button that denies with it.
    fn denial(self, hint: Signal<String>, words: Signal<String>) -> AnyView {
        let comment = RwSignal::new(String::new());
        let deny = Signal::derive(move || Answer::Deny {
            comment: comment.read().trim().to_owned(),
        });
        let press_key = move |event: ev::KeyboardEvent| {
            let written = !comment.read_untracked().trim().is_empty();
            if event.key() == "Enter" && written && !super::composer::is_composing(&event) {
                self.send.run(deny.get_untracked());
            }
        };
        view! {
            <input
                class="input"
                aria-label=tr!(chat.approval.comment)
                placeholder=hint
                autocomplete="off"
                on:input=move |event| comment.set(event_target_value(&event))
                on:keydown=press_key
            />
            {self.button(Look::Plain, words, deny)}
        }
        .into_any()
    }
}

fn card(subject: Subject, responder: Responder, managed: bool) -> AnyView {
    let once = |words| responder.button(Look::Primary, words, Answer::AllowOnce.into());
    let always = |words| responder.button(Look::Plain, words, Answer::AllowAlways.into());
    match subject {
        Subject::Action(action) => {
            let rule = action.rule().filter(|_| managed);
            let buttons = (
                responder.denial(tr!(chat.approval.deny_hint), tr!(chat.approval.deny)),
                rule.is_some().then(|| always(tr!(chat.approval.always))),
                once(tr!(chat.approval.once)),
            );
            layout(
                action_body(&action),
                buttons.into_any(),
                rule.map(rule_words),
            )
        }
        Subject::Plan { markdown: plan } => {
            let buttons = (
                responder.denial(tr!(chat.approval.plan_hint), tr!(chat.approval.send_back)),
                once(tr!(chat.approval.approve)),
            );
            let body =
                view! { <p class="muted">{tr!(chat.approval.wants_plan)}</p>{markdown(&plan)} };
            layout(body.into_any(), buttons.into_any(), None)
        }
        Subject::Host { host, port } => {
            let deny = Answer::Deny {
                comment: String::new(),
            };
            let buttons = (
                responder.button(Look::Plain, tr!(chat.approval.deny), deny.into()),
                managed.then(|| always(tr!(chat.approval.for_bot))),
                once(tr!(chat.approval.once)),
            );
            let body = view! {
                <p>{tr!(chat.approval.wants_host)}</p>
                <div class="details"><pre class="path"><code>{format!("{host}:{port}")}</code></pre></div>
            };
            layout(body.into_any(), buttons.into_any(), None)
        }
        Subject::Push {
            repository,
            updates,
        } => {
            let buttons = (
                responder.denial(tr!(chat.approval.deny_hint), tr!(chat.approval.deny)),
                once(tr!(chat.approval.once)),
            );
            let body = view! {
                <p>{tr!(chat.approval.wants_push)}</p>
                <div class="details"><pre class="path"><code>{repository}</code></pre></div>
                {ref_updates(updates)}
            };
            layout(body.into_any(), buttons.into_any(), None)
        }
        Subject::Questions { message, questions } => questions::form(message, questions, responder),
    }
}

/// Deletions come first, so that a long list cannot hide one.
pub fn ref_updates(mut updates: Vec<RefUpdate>) -> AnyView {
    updates.sort_by_key(|update| !update.deletes);
    let line = |RefUpdate { name, deletes }| {
        let (icon, verb) = match deletes {
            true => (Icon::Trash2, tr!(chat.approval.deletes_ref)),
            false => (Icon::GitBranch, tr!(chat.approval.updates_ref)),
        };
        view! { <li class:deletes=deletes><Icon name=icon /><span class="verb">{verb}</span>" "<code>{name}</code></li> }
    };
    view! { <ul class="ref-updates">{updates.into_iter().map(line).collect_view()}</ul> }.into_any()
}

fn layout(body: AnyView, buttons: AnyView, footnote: Option<Signal<String>>) -> AnyView {
    view! {
        <div class="approval-body" tabindex="0">{body}</div>
        <div class="actions end">{buttons}</div>
        {footnote.map(|words| view! { <p class="help">{words}</p> })}
    }
    .into_any()
}

fn action_body(Action { call, .. }: &Action) -> AnyView {
    let wants = match call.kind {
        _ if call.command.is_some() => tr!(chat.approval.wants_run),
        ToolKind::Edit | ToolKind::Move => tr!(chat.approval.wants_edit),
        ToolKind::Delete => tr!(chat.approval.wants_delete),
        ToolKind::Read | ToolKind::Search => tr!(chat.approval.wants_read),
        ToolKind::Execute | ToolKind::Fetch | ToolKind::Subagent | ToolKind::Other => {
            tr!(chat.approval.wants_tool)
        }
    };
    let is_plain = call.command.is_some() || !call.diffs.is_empty();
    let title = (!is_plain).then(|| view! { " "<strong>{call.title.clone()}</strong> });
    view! { <p>{wants}{title}</p><div class="details">{call_details(call)}</div> }.into_any()
}

fn rule_words(rule: Rule) -> Signal<String> {
    match rule {
        Rule::Command(_) => tr!(chat.approval.rule_command),
        Rule::Edits => tr!(chat.approval.rule_edits),
        Rule::Tool(_) => tr!(chat.approval.rule_tool),
    }
}
