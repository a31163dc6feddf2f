use leptos::{html, prelude::*};

use super::{Button, Call, Icon, IconButton, Look, effect, maybe, removable};
use crate::wording::{ProblemNote, tr};

/// The `open` of the dialog that a view is in.
#[derive(Clone, Copy)]
pub(super) struct InDialog(RwSignal<bool>);

/// A modal dialog. Its children are made anew each time it opens.
#[component]
pub fn Dialog(
    open: RwSignal<bool>,
    #[prop(into)] title: Signal<String>,
    children: ChildrenFn,
) -> impl IntoView {
    let element = NodeRef::<html::Dialog>::new();
    let is_open = Memo::new(move |_| open.get());
    let content = move || {
        provide_context(InDialog(open));
        // Made with the content, so that it runs once that is there to take the focus.
        effect(move || {
            if let Some(dialog) = element.get() {
                dialog.show_modal().ok();
            }
        });
        view! {
            <h2>{title}</h2>
            {removable(|| children())}
            <button
                type="button"
                class="icon-button dialog-close"
                aria-label=tr!(common.close)
                on:click=move |_| open.set(false)
            >
                <Icon name=Icon::X />
            </button>
        }
    };
    effect(move || {
        if let (false, Some(dialog)) = (is_open.get(), element.get()) {
            dialog.close();
        }
    });
    let closed = move |_: web_sys::Event| _ = open.try_set(false);
    view! {
        <dialog class="dialog" node_ref=element aria-label=title on:close=closed>
            {maybe(move || is_open.get().then(&content))}
        </dialog>
    }
}

/// The call of a form in a dialog, which closes once the call has succeeded.
pub fn dialog_call() -> Call {
    let InDialog(open) = expect_context();
    close_on_success(open, Call::default())
}

fn close_on_success(open: RwSignal<bool>, call: Call) -> Call {
    effect(move || {
        if call.succeeded.get() {
            open.set(false);
        }
    });
    call
}

/// Closes the dialog that it is in.
#[component]
pub fn DoneButton() -> impl IntoView {
    let InDialog(open) = expect_context();
    let close = move || open.set(false);
    view! { <div class="actions end"><Button look=Look::Primary label=tr!(account.done) on_press=close /></div> }
}

/// Asks before something that cannot be undone. Given the `call` that `on_confirm` runs, it shows
/// that call's failure and closes on its success; otherwise it closes at once.
#[component]
pub fn Confirm(
    open: RwSignal<bool>,
    #[prop(into)] title: Signal<String>,
    #[prop(into)] text: Signal<String>,
    /// The confirming button's label.
    #[prop(into)]
    action: Signal<String>,
    #[prop(into)] on_confirm: Callback<()>,
    #[prop(optional)] call: Option<Call>,
    #[prop(optional)] children: Option<ChildrenFn>,
) -> impl IntoView {
    let closes_at_once = call.is_none();
    let call = close_on_success(open, call.unwrap_or_default());
    let confirm = move || {
        on_confirm.run(());
        if closes_at_once {
            open.set(false);
        }
    };
    view! {
        <Dialog open title>
            <p class="muted">{text}</p>
            {children.as_ref().map(|children| children())}
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=move || open.set(false) />
                <Button look=Look::SolidDanger label=action disabled=call.pending on_press=confirm />
            </div>
        </Dialog>
    }
}

/// The bin of a row, with its question. `on_remove` runs `call`.
#[component]
pub fn RemoveButton(
    name: Signal<String>,
    /// What will be lost.
    text: Signal<String>,
    call: Call,
    #[prop(into)] on_remove: Callback<()>,
    #[prop(optional)] children: Option<ChildrenFn>,
) -> impl IntoView {
    let open = RwSignal::new(false);
    let title = tr!(common.remove_named, name = name.get());
    view! {
        <IconButton icon=Icon::Trash2 label=tr!(common.remove) on_press=move || open.set(true) />
        <Confirm open title text action=tr!(common.remove) call on_confirm=on_remove nostrip:children=children />
    }
}
