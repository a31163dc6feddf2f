//! The patterns that Always allow saves for a command, which the person may edit first.

use berth_model::{Action, Answer, Rule, Subject};
use leptos::prelude::*;

use super::Responder;
use crate::{
    ui::{Button, Show, TextInput},
    wording::tr,
};

/// The fields, and the button that saves them.
pub fn editor(action: Box<Action>, responder: Responder) -> (AnyView, AnyView) {
    let field = |rule| match rule {
        Rule::Pattern(text) => Some(RwSignal::new(text)),
        _ => None,
    };
    let offered = Subject::Action(action.clone()).offered_rules();
    let fields = StoredValue::new(Vec::from_iter(offered.into_iter().filter_map(field)));
    // One pattern may cover several commands, and leave another's field to be emptied.
    let typed = move || {
        Vec::from_iter(
            fields
                .get_value()
                .iter()
                .map(Get::get)
                .filter(|it| !it.trim().is_empty()),
        )
    };
    let misses = Memo::new(move |_| !action.is_covered_by(&typed()));
    let input = |value: RwSignal<String>| view! { <TextInput value label=tr!(chat.approval.pattern) autocomplete="off" /> };
    let editor = view! {
        <div class="patterns">
            <span class="help">{tr!(chat.approval.rule_patterns)}</span>
            {fields.get_value().into_iter().map(input).collect_view()}
            <Show when=misses><p class="help warning" role="alert">{tr!(chat.approval.pattern_misses)}</p></Show>
        </div>
    };
    let save = move || responder.send.run(Answer::AllowPatterns(untrack(typed)));
    let disabled = Signal::derive(move || responder.blocked.get() || misses.get());
    let button = view! { <Button label=tr!(chat.approval.always) disabled on_press=save /> };
    (editor.into_any(), button.into_any())
}
