//! An administrator's price for one model.

use berth_model::{Field, Price, validate};
use leptos::prelude::*;

use crate::{
    api,
    ui::{Button, Call, Dialog, Form, Icon, IconButton, Labelled, Submit, TextInput},
    wording::{ProblemNote, labelled, tr},
};

pub fn button(model: String, saved: Option<Price>) -> AnyView {
    let open = RwSignal::new(false);
    let title = labelled(tr!(spend.price.title), model.clone());
    let model = StoredValue::new(model);
    view! {
        <IconButton icon=Icon::Pencil label=title on_press=move || open.set(true) />
        <Dialog open title>{form(model, saved, open)}</Dialog>
    }
    .into_any()
}

fn form(model: StoredValue<String>, saved: Option<Price>, open: RwSignal<bool>) -> AnyView {
    let call = Call::default();
    let parts = saved.map(|it| {
        [it.input, it.output, it.cache_read, it.cache_write].map(|part| part.to_string())
    });
    let [input, output, cache_read, cache_write] = parts.unwrap_or_default().map(RwSignal::new);
    let typed = move || {
        let number =
            |text: RwSignal<String>| validate::amount(&text.read_untracked(), false, Field::Price);
        let or_input = |text: RwSignal<String>| {
            number(if text.read_untracked().trim().is_empty() {
                input
            } else {
                text
            })
        };
        Ok::<_, berth_model::Problem>(Price {
            input: number(input)?,
            output: number(output)?,
            cache_read: or_input(cache_read)?,
            cache_write: or_input(cache_write)?,
        })
    };
    let save = move |removes: bool| {
        let (model, price) = (model.get_value(), (!removes).then(typed));
        call.run(async move {
            api::set_price(model, price.transpose()?).await?;
            open.try_set(false);
            Ok(())
        });
    };
    view! {
        <Form call on_submit=move |()| save(false)>
            <p class="muted">{tr!(spend.price.help)}</p>
            <div class="price-fields">
                <Labelled label=tr!(spend.input)><TextInput value=input autofocus=true /></Labelled>
                <Labelled label=tr!(spend.output)><TextInput value=output /></Labelled>
                <Labelled label=tr!(spend.cache_read)><TextInput value=cache_read placeholder=tr!(spend.price.as_input) /></Labelled>
                <Labelled label=tr!(spend.cache_write)><TextInput value=cache_write placeholder=tr!(spend.price.as_input) /></Labelled>
            </div>
            <ProblemNote problem=call.problem />
            <div class="actions end">
                {saved.map(|_| view! { <Button label=tr!(spend.price.remove) on_press=move || save(true) /> })}
                <Submit call />
            </div>
        </Form>
    }
    .into_any()
}
