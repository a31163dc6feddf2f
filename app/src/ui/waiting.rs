//! What stands in for content that has not come.

use berth_model::Problem;
use leptos::prelude::*;

use super::{Button, NotFound};
use crate::wording::{ProblemNote, tr};

pub fn loading() -> AnyView {
    view! { <p class="loading" role="status">{tr!(common.loading)}</p> }.into_any()
}

pub fn load_failure(problem: Problem, retry: Callback<()>) -> AnyView {
    match problem {
        Problem::NotFound => NotFound().into_any(),
        problem => problem_with_retry(Some(problem).into(), retry),
    }
}

pub fn problem_with_retry(problem: Signal<Option<Problem>>, retry: Callback<()>) -> AnyView {
    view! {
        <div class="load-failure">
            <ProblemNote problem />
            <Button label=tr!(common.try_again) on_press=retry />
        </div>
    }
    .into_any()
}
