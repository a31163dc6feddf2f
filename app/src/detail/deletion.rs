//! The question before a project or a bot is deleted, which first names the work that would be lost.

use berth_model::{
    BotId, Problem, ProjectId,
    review::{ReviewProblem, UnsavedWork},
};
use leptos::prelude::*;

use crate::{
    api,
    live::Loaded,
    review::unsaved_work,
    ui::{Button, Call, Dialog, Look, Show, effect},
    wording::{ProblemNote, tr},
};

#[component]
pub(super) fn ConfirmDeletion(
    open: RwSignal<bool>,
    bot: BotId,
    /// Without one, the whole bot goes.
    #[prop(optional)]
    project: Option<ProjectId>,
    title: Signal<String>,
    text: Signal<String>,
    action: Signal<String>,
    call: Call,
    /// Takes the work that was named, unless the look for it has failed.
    #[prop(into)]
    on_confirm: Callback<Option<Vec<UnsavedWork>>>,
) -> impl IntoView {
    let content = move || {
        call.reset();
        let found = Loaded::in_browser(move || api::unsaved_work(bot, project));
        let has_grown = Memo::new(move |_| {
            matches!(
                call.problem.get(),
                Some(Problem::Review(ReviewProblem::WouldLoseWork(_)))
            )
        });
        effect(move || {
            if let Some(Problem::Review(ReviewProblem::WouldLoseWork(work))) = call.problem.get() {
                found.set(work);
            }
        });
        let blocked = move || found.is_loading() || call.pending.get();
        view! {
            <p class="muted">{text}</p>
            <Show when=has_grown><p role="alert">{tr!(review.unsaved.grown)}</p></Show>
            {unsaved_work(found)}
            <ProblemNote problem=move || call.problem.get().filter(|_| !has_grown.get()) />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=move || open.set(false) />
                <Button look=Look::SolidDanger label=action disabled=blocked on_press=move || on_confirm.run(found.get()) />
            </div>
        }
    };
    view! { <Dialog open title>{content()}</Dialog> }
}
