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
        let current = steps.iter().find(|it| it.status == StepStatus::InProgress);
        current
            .filter(|_| !open.get())
            .map(|step| step.text.clone())
    };
    let list = move || {
        let working = context.working.get();
        let steps = steps.get().into_iter();
        steps
            .map(|step| step_row(step, working))
            .collect::<Vec<_>>()
    };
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
    let (class, icon, status) = match step.status {
        StepStatus::Pending => ("pending", Icon::Circle, tr!(chat.status.pending)),
        StepStatus::InProgress => {
            let icon = if working {
                Icon::LoaderCircle
            } else {
                Icon::CircleDot
            };
            ("current", icon, tr!(chat.status.in_progress))
        }
        StepStatus::Done => ("done", Icon::CircleCheck, tr!(chat.status.done)),
    };
    let spin = if icon == Icon::LoaderCircle {
        "spin"
    } else {
        ""
    };
    view! {
        <li class=class>
            <span role="img" aria-label=status title=status><Icon name=icon class=spin /></span>
            <span>{step.text}</span>
        </li>
    }
    .into_any()
}
