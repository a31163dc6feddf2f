//! The question before a project or a bot is deleted, which first names the work that would be lost.

use berth_model::{BotId, ProjectId};
use leptos::prelude::*;

use crate::{
    api,
    live::Loaded,
    review::unsaved_work,
    ui::{Button, Call, Dialog, Look},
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
    #[prop(into)] on_confirm: Callback<()>,
) -> impl IntoView {
    let content = move || {
        let found = Loaded::in_browser(move || api::unsaved_work(bot, project));
        let blocked = move || found.is_loading() || call.pending.get();
        view! {
            <p class="muted">{text}</p>
            {unsaved_work(found)}
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=move || open.set(false) />
                <Button look=Look::SolidDanger label=action disabled=blocked on_press=on_confirm />
            </div>
        }
    };
    view! { <Dialog open title>{content()}</Dialog> }
}
