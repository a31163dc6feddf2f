//! The form for an agent's questions.

use berth_model::{Answer, Choice, Question, Subject};
use leptos::{ev, prelude::*};

use super::{Responder, layout};
use crate::{chat::text_node::TextNode, wording::tr};

pub(super) fn form(message: String, questions: Vec<Question>, responder: Responder) -> AnyView {
    let replies: Vec<_> = (questions.iter())
        .map(|question| (question.id.clone(), RwSignal::new(Vec::new())))
        .collect();
    let fields: Vec<_> = (questions.iter().zip(&replies).enumerate())
        .map(|(index, (question, (_, values)))| field(index, question, &message, *values))
        .collect();
    let answer = Memo::new(move |_| {
        let given = replies
            .iter()
            .map(|(id, values)| (id.clone(), values.get()));
        Answer::Reply(given.filter(|(_, values)| !values.is_empty()).collect())
    });
    let is_repeated = questions.iter().any(|question| question.title == message);
    let lead = (!is_repeated).then(|| view! { <p>{TextNode(message.clone())}</p> }.into_any());
    let body = view! { {lead}{fields} };
    let asks_something = !questions.is_empty();
    let subject = Subject::Questions { message, questions };
    let complete = Memo::new(move |_| {
        let is_blank = answer.get() == Answer::Reply(Vec::new());
        subject.accepts(&answer.read()) && !(asks_something && is_blank)
    });
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        if complete.get_untracked() {
            responder.send.run(answer.get_untracked());
        }
    };
    let buttons = view! {
        {responder.plain_denial(tr!(chat.approval.skip))}
        <button type="submit" class="button primary" disabled=move || responder.blocked.get() || !complete.get()>
            {tr!(chat.approval.answer)}
        </button>
    };
    view! { <form on:submit=submit>{layout(body.into_any(), buttons.into_any())}</form> }.into_any()
}

fn field(
    index: usize,
    question: &Question,
    message: &str,
    values: RwSignal<Vec<String>>,
) -> AnyView {
    let title = Some(&question.title).filter(|title| !title.is_empty());
    let title = title.unwrap_or(&question.id).clone();
    let help = Some(question.description.clone()).filter(|it| !it.is_empty() && it != message);
    let controls = if question.choices.is_empty() {
        let write = move |event| {
            let text = event_target_value(&event).trim().to_owned();
            values.set(Vec::from_iter((!text.is_empty()).then_some(text)));
        };
        view! { <input class="input" aria-label=title.clone() required=question.required on:input=write /> }
            .into_any()
    } else {
        let option = |choice| option(index, choice, question.multiple, values);
        Vec::from_iter(question.choices.iter().map(option)).into_any()
    };
    view! {
        <fieldset class="question">
            <legend>{title}{question.required.then_some(" *")}</legend>
            {help.map(|help| view! { <p class="help">{help}</p> })}
            {controls}
        </fieldset>
    }
    .into_any()
}

fn option(
    question: usize,
    choice: &Choice,
    multiple: bool,
    values: RwSignal<Vec<String>>,
) -> AnyView {
    let id = choice.id.clone();
    let change = move |event| {
        let mut values = values.write();
        values.retain(|value| multiple && *value != id);
        if event_target_checked(&event) {
            values.push(id.clone());
        }
    };
    let help = Some(choice.description.clone()).filter(|it| !it.is_empty() && *it != choice.name);
    view! {
        <label class="menu-item">
            <input type=if multiple { "checkbox" } else { "radio" } name=format!("question-{question}") on:change=change />
            <span class="menu-text">{choice.name.clone()}{help.map(|help| view! { <small>{help}</small> })}</span>
        </label>
    }
    .into_any()
}
