//! The Plan panel: the steps that the agent has published.

use berth_model::{Step, StepStatus};
use leptos::prelude::*;

use super::context::use_chat_context;
use crate::{
    ui::{Icon, Show, dynamic},
    wording::tr,
};

#[component]
pub fn Steps() -> impl IntoView {
    let context = use_chat_context();
    let steps = Memo::new(move |_| context.state.read().steps.clone());
    let open = RwSignal::new(true);
    let progress = move || {
        let steps = steps.read();
        let done = steps.iter().filter(|step| step.status == StepStatus::Done);
        format!("{}/{}", done.count(), steps.len())
    };
    let current = move || {
        let steps = steps.read();
        let current = steps
            .iter()
            .find(|it| it.status == StepStatus::InProgress)?;
        (!open.get()).then(|| current.text.clone())
    };
    let row = move |step| step_row(step, context.working.get());
    let list = move || steps.get().into_iter().map(row).collect_view();
    view! {
        <Show when=move || !steps.read().is_empty()>
            <section class="steps" aria-label=tr!(chat.plan)>
                <button
                    type="button"
                    class="steps-head"
                    aria-expanded=move || open.get().to_string()
                    on:click=move |_| open.update(|open| *open = !*open)
                >
                    <Icon name=Icon::ListChecks />
                    <strong>{tr!(chat.plan)}</strong>
                    <span>{progress}</span>
                    <span class="truncate spacer">{current}</span>
                    <Icon name=Icon::ChevronRight class="chevron" />
                </button>
                <ol hidden=move || !open.get()>{dynamic(list)}</ol>
            </section>
        </Show>
    }
    .into_any()
}

fn step_row(step: Step, working: bool) -> AnyView {
    let spins = working && step.status == StepStatus::InProgress;
    let (class, icon, status) = match step.status {
        _ if spins => ("current", Icon::LoaderCircle, tr!(chat.status.in_progress)),
        StepStatus::InProgress => ("current", Icon::CircleDot, tr!(chat.status.in_progress)),
        StepStatus::Pending => ("pending", Icon::Circle, tr!(chat.status.pending)),
        StepStatus::Done => ("done", Icon::CircleCheck, tr!(chat.status.done)),
    };
    let spin = if spins { "spin" } else { "" };
    view! {
        <li class=class>
            <span role="img" aria-label=status title=status><Icon name=icon class=spin /></span>
            <span>{step.text}</span>
        </li>
    }
    .into_any()
}
