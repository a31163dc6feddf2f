use leptos::prelude::*;

use crate::{
    ui::{Button, Call, Form, Labelled, Submit, TextInput},
    wording::{ProblemNote, tr},
};

/// What a dialog that asks for one name holds. Cancel sets `open` to false.
#[component]
pub fn NameForm(
    open: RwSignal<bool>,
    call: Call,
    value: RwSignal<String>,
    label: Signal<String>,
    #[prop(optional)] help: Option<Signal<String>>,
    action: Signal<String>,
    #[prop(into)] on_submit: Callback<()>,
) -> impl IntoView {
    view! {
        <Form call on_submit>
            <Labelled label nostrip:help=help><TextInput value autofocus=true /></Labelled>
            <ProblemNote problem=call.problem />
            <div class="actions end">
                <Button label=tr!(common.cancel) on_press=move || open.set(false) />
                <Submit call label=action />
            </div>
        </Form>
    }
}
