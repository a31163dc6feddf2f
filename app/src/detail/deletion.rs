//! The question before a project or a bot is deleted, which first names the work that would be lost.

use berth_model::{BotId, ProjectId};
use leptos::prelude::*;

use crate::{
    review::unsaved_work,
    settings::controls::Text,
    ui::{Button, Call, Dialog},
    wording::{ProblemNote, tr},
};

#[component]
pub(super) fn ConfirmDeletion(
    open: RwSignal<bool>,
    bot: BotId,
    /// Without one, the whole bot goes.
    #[prop(optional)]
    project: Option<ProjectId>,
    title: Text,
    text: Text,
    action: Text,
    call: Call,
    #[prop(into)] on_confirm: Callback<()>,
) -> impl IntoView {
    let content = move || {
        let checked = RwSignal::new(false);
        let blocked = move || !checked.get() || call.pending.get();
        view! {
            <p class="muted">{text}</p>
            {unsaved_work(bot, project, checked)}
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=move || open.set(false) />
                <button type="button" class="button danger solid" disabled=blocked on:click=move |_| on_confirm.run(())>{action}</button>
            </div>
        }
        .into_any()
    };
    view! { <Dialog open title>{content()}</Dialog> }.into_any()
}
