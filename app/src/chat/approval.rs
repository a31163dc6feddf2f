//! Approval needed: one request at a time, with its buttons always in view.

mod patterns;
mod questions;

use std::{collections::HashMap, time::Duration};

use berth_model::{
    Access, Action, Answer, Approval, ApprovalId, ChatId, Loss, Problem, RefUpdate, Rule, Subject,
    ToolKind,
};
use leptos::{ev, prelude::*, task::spawn_local};

use super::{
    composer::has_touch_keyboard, context::ChatContext, diff::call_details, markdown::markdown,
};
use crate::{
    api,
    i18n::{t_string, use_i18n},
    ui::{Badge, Button, Icon, IconButton, Look, Show, effect},
    wording::{ProblemNote, counted, tr},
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
    let total = move || approvals.read().len();
    let picked = RwSignal::new(None::<ApprovalId>);
    // Once the picked one is answered, the next takes its place.
    let index = Memo::new(move |last: Option<&usize>| {
        let picked = picked.get();
        let place = approvals.read().iter().position(|it| Some(it.id) == picked);
        place.unwrap_or(total().saturating_sub(1).min(*last.unwrap_or(&0)))
    });
    let comments = StoredValue::new(HashMap::<ApprovalId, ArcRwSignal<String>>::new());
    let shown = Memo::new(move |_| approvals.read().get(index.get()).cloned());
    let turn = move |by: isize| {
        let next = (index.get() as isize + by).rem_euclid(total().max(1) as isize);
        picked.set(approvals.read().get(next as usize).map(|it| it.id));
    };
    let count = move || {
        let place = index.get() + 1;
        t_string!(i18n, chat.approval.place, place, total = total())
    };
    let asks = |it: Approval| matches!(it.subject, Subject::Questions { .. });
    let is_question = Memo::new(move |_| shown.get().is_some_and(asks));
    let heading = tr!(if is_question.get() => chat.approval.question, chat.approval.needed);
    let card = move |Approval { id, subject, .. }| {
        let comment = comments.write_value().entry(id).or_default().clone();
        let responder = Responder::new(chat, id, comment.into(), problem);
        untrack(|| card(subject, responder, managed.get()))
    };
    view! {
        <Show when=move || { total() > 0 }>
            <section class="approval" aria-label=tr!(chat.approval.needed)>
                <div class="approval-head">
                    <Icon name=Icon::Hand />
                    <h2 class="spacer"><span role="alert">{heading}</span></h2>
                    <Show when=move || { total() > 1 }>
                        <IconButton icon=Icon::ChevronLeft label=tr!(chat.approval.previous) on_press=move || turn(-1) />
                        <span>{count}</span>
                        <IconButton icon=Icon::ChevronRight label=tr!(chat.approval.next) on_press=move || turn(1) />
                    </Show>
                </div>
                <For each=move || shown.get() key=|approval| approval.id children=card />
                <ProblemNote problem=own_problem />
            </section>
        </Show>
    }
    .into_any()
}

/// Answers one request.
#[derive(Clone, Copy)]
struct Responder {
    chat: ChatId,
    problem: RwSignal<Option<Problem>>,
    blocked: Signal<bool>,
    send: Callback<Answer>,
    /// Typed for a denial. It outlasts paging to another request.
    comment: RwSignal<String>,
}

impl Responder {
    fn new(
        chat: ChatId,
        approval: ApprovalId,
        comment: RwSignal<String>,
        problem: RwSignal<Option<Problem>>,
    ) -> Self {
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
        Self {
            chat,
            problem,
            blocked,
            send,
            comment,
        }
    }

    fn button(self, look: Look, label: Signal<String>, answer: Signal<Answer>) -> AnyView {
        let on_press = move || self.send.run(answer.get_untracked());
        view! { <Button look label disabled=self.blocked on_press /> }.into_any()
    }

    /// Unlike a choice in the composer, this is not remembered for the next chat.
    fn stop_asking(self) -> AnyView {
        let on_press = move || {
            spawn_local(async move {
                let changed = api::set_access(self.chat, Access::NoApprovals).await;
                self.problem.try_set(changed.err().map(|error| error.0));
            });
        };
        view! { <Button look=Look::Ghost icon=Icon::ShieldOff label=tr!(chat.approval.stop_asking) disabled=self.blocked on_press /> }.into_any()
    }

    /// A button that denies with no comment.
    fn plain_denial(self, label: Signal<String>) -> AnyView {
        let comment = String::new();
        self.button(Look::Plain, label, Answer::Deny { comment }.into())
    }

    /// The field for a comment, and the button that denies with it.
    fn denial(self, hint: Signal<String>, words: Signal<String>) -> AnyView {
        let comment = self.comment;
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
                prop:value=comment
                on:input=move |event| comment.set(event_target_value(&event))
                on:keydown=press_key
            />
            {self.button(Look::Plain, words, deny)}
        }
        .into_any()
    }
}

fn card(subject: Subject, responder: Responder, managed: bool) -> AnyView {
    let denial = || responder.denial(tr!(chat.approval.deny_hint), tr!(chat.approval.deny));
    let always = |words| responder.button(Look::Plain, words, Answer::AllowAlways.into());
    let destination = |wants: Signal<String>, address: String| {
        view! { <p>{wants}</p><div class="details"><pre class="path"><code>{address}</code></pre></div> }
    };
    let mut allow = tr!(chat.approval.once);
    let footnote = subject
        .offered_rules()
        .pop()
        .filter(|_| managed)
        .map(rule_words);
    let mut after = ().into_any();
    let as_rule = || footnote.map(|_| always(tr!(chat.approval.always)));
    let (body, deny, always) = match subject {
        Subject::Action(action) => {
            let stop_asking = (!action.in_plan).then(|| responder.stop_asking());
            let body = action_body(&action);
            let (fields, always) = match managed && !action.uncovered.is_empty() {
                true => Some(patterns::editor(action, responder)).unzip(),
                false => (None, as_rule()),
            };
            after = (fields, stop_asking).into_any();
            (body, denial(), always)
        }
        Subject::Request(request) => {
            let secrets = StoredValue::new(request.secrets.join(", "));
            let wants = destination(
                tr!(chat.approval.wants_request, secrets = secrets.get_value()),
                request.summary(),
            );
            let more = if request.is_whole { "" } else { "…" };
            let start = Some(request.body_start + more).filter(|it| !it.is_empty());
            let body =
                start.map(|it| view! { <div class="details"><pre><code>{it}</code></pre></div> });
            ((wants, body).into_any(), denial(), as_rule())
        }
        Subject::Plan { markdown: plan } => {
            allow = tr!(chat.approval.approve);
            let deny = responder.denial(tr!(chat.approval.plan_hint), tr!(chat.approval.send_back));
            let wants = view! { <p class="muted">{tr!(chat.approval.wants_plan)}</p> };
            ((wants, markdown(&plan)).into_any(), deny, None)
        }
        Subject::Host { host, port } => (
            destination(tr!(chat.approval.wants_host), format!("{host}:{port}")).into_any(),
            responder.plain_denial(tr!(chat.approval.deny)),
            managed.then(|| always(tr!(chat.approval.for_bot))),
        ),
        Subject::Push {
            repository,
            updates,
            lfs_files,
            ..
        } => {
            let wants = destination(tr!(chat.approval.wants_push), repository);
            (
                (wants, ref_updates(updates, lfs_files)).into_any(),
                denial(),
                as_rule(),
            )
        }
        Subject::Questions { message, questions } => {
            return questions::form(message, questions, responder);
        }
    };
    let allow = responder.button(Look::Primary, allow, Answer::AllowOnce.into());
    let footnote = footnote.flatten();
    let foot = view! { <div class="approval-foot">{footnote.map(|words| view! { <p class="help">{words}</p> })}{after}</div> };
    (layout(body, (deny, always, allow).into_any()), foot).into_any()
}

/// What cannot be undone comes first, so that a long list cannot hide it.
pub fn ref_updates(mut updates: Vec<RefUpdate>, lfs_files: usize) -> AnyView {
    updates.sort_by_key(|update| {
        (
            !update.deletes,
            update.loss == Loss::None,
            update.only_adds(),
        )
    });
    let line = |RefUpdate {
                    name,
                    deletes,
                    is_default,
                    loss,
                    new,
                    old,
                }| {
        let rewrites = matches!(loss, Loss::Commits { .. });
        let (icon, verb) = match (deletes, rewrites) {
            (true, _) => (Icon::Trash2, tr!(chat.approval.deletes_ref)),
            (_, true) => (Icon::TriangleAlert, tr!(chat.approval.rewrites_ref)),
            _ if old.starts_with("00000000") => {
                (Icon::GitBranchPlus, tr!(chat.approval.creates_ref))
            }
            _ => (Icon::GitBranch, tr!(chat.approval.updates_ref)),
        };
        let lost = match loss {
            Loss::Commits {
                newest,
                count: count @ 1..,
            } => {
                let more = if count > newest.len() { "\n…" } else { "" };
                view! {
                    <li class="lost-commits">
                        <p>{counted(tr!(chat.approval.lost_commits), count)}</p>
                        <div class="details"><pre><code>{newest.join("\n") + more}</code></pre></div>
                    </li>
                }
                .into_any()
            }
            // A push that was stored before pushes were checked has no ids.
            Loss::Unknown if !new.is_empty() => {
                view! { <li class="lost-commits">{tr!(chat.approval.unchecked)}</li> }.into_any()
            }
            _ => ().into_any(),
        };
        view! {
            <li class:deletes=deletes || rewrites>
                <Icon name=icon /><span class="verb">{verb}</span>" "<code>{name}</code>
                {is_default.then(|| view! { <Badge text=tr!(chat.approval.default_branch) /> })}
            </li>
            {lost}
        }
    };
    let files = (lfs_files > 0).then(|| view! { <li><Icon name=Icon::Upload />{counted(tr!(chat.approval.lfs_files), lfs_files)}</li> });
    view! { <ul class="ref-updates">{updates.into_iter().map(line).collect_view()}{files}</ul> }
        .into_any()
}

fn layout(body: AnyView, buttons: AnyView) -> AnyView {
    view! {
        <div class="approval-body" tabindex="0">{body}</div>
        <div class="actions end">{buttons}</div>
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
    // The model's own words, which need not be true: the command itself stays below them.
    let purpose = call
        .description
        .clone()
        .map(|words| view! { " "<q class="muted" dir="auto">{words}</q> });
    view! { <p>{wants}{title}{purpose}</p><div class="details">{call_details(call)}</div> }
        .into_any()
}

/// Patterns speak for themselves.
fn rule_words(rule: Rule) -> Option<Signal<String>> {
    Some(match rule {
        Rule::Pattern(_) => return None,
        Rule::Command(_) => tr!(chat.approval.rule_command),
        Rule::Edits => tr!(chat.approval.rule_edits),
        Rule::Request(_) => tr!(chat.approval.rule_request),
        Rule::Push(_) => tr!(chat.approval.rule_push),
        Rule::Tool(_) => tr!(chat.approval.rule_tool),
    })
}
