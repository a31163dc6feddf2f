//! Edits a recipe. Saving approves and runs it.

use berth_model::Recipe;
use leptos::prelude::*;

use super::Card;
use crate::{
    ui::{Button, Call, Form, Labelled, Submit, TextArea, TextInput},
    variable_lines::{parse_variables, variable_lines},
    wording::{ProblemNote, tr},
};

pub fn form(card: Card) -> AnyView {
    let call = Call::default();
    let recipe = card.shown.get_untracked();
    let tools = RwSignal::new(recipe.tools.join("\n"));
    let script = RwSignal::new(recipe.script);
    let check = RwSignal::new(recipe.check);
    let variables = RwSignal::new(variable_lines(&recipe.variables));
    let save = move || {
        call.run(async move {
            let recipe = Recipe {
                tools: vec![tools.get_untracked()],
                script: script.get_untracked(),
                check: check.get_untracked(),
                variables: parse_variables(&variables.get_untracked())?,
            };
            card.approve(recipe).await?;
            card.editing.try_set(false);
            Ok(())
        });
    };
    view! {
        <Form call on_submit=save>
            <Labelled label=tr!(environment.tools) help=tr!(environment.tools_help)>
                <TextArea value=tools code=true rows=3 placeholder="node@22" />
            </Labelled>
            <Labelled label=tr!(environment.script) help=tr!(environment.script_help)>
                <TextArea value=script code=true rows=5 placeholder="npm ci" />
            </Labelled>
            <Labelled label=tr!(environment.check) help=tr!(environment.check_help)>
                <TextInput value=check placeholder="npm test" />
            </Labelled>
            <Labelled label=tr!(environment.variables) help=tr!(environment.variables_help)>
                <TextArea value=variables code=true rows=2 placeholder="NAME=value" />
            </Labelled>
            <p class="help">{card.consent()}</p>
            <ProblemNote problem=call.problem />
            <div class="actions">
                <Submit call label=tr!(environment.save) />
                <Button label=tr!(common.cancel) on_press=move || card.editing.set(false) />
            </div>
        </Form>
    }
    .into_any()
}
