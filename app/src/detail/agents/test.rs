//! An agent's settings, with Save, Test and what the test has found.

use berth_model::TestReport;
use leptos::prelude::*;

use super::Agent;
use crate::{
    api::ApiError,
    i18n::{t_string, use_i18n},
    ui::{Button, Call, Form, Note, Progress, Submit, Tone},
    wording::{ProblemNote, tr},
};

/// Test tries what is on screen and saves nothing, so a wrong key replaces no working one.
pub(super) fn tested_form<
    Saving: Future<Output = Result<(), ApiError>> + 'static,
    Testing: Future<Output = Result<TestReport, ApiError>> + 'static,
>(
    agent: Agent,
    call: Call,
    saving: impl Fn() -> Saving + Copy + Send + Sync + 'static,
    testing: impl Fn() -> Testing + Send + Sync + 'static,
    changed: impl Fn() -> bool + Send + Sync + 'static,
    fields: AnyView,
    last_button: Option<AnyView>,
) -> AnyView {
    let i18n = use_i18n();
    let detail = agent.detail;
    let test = Call::default();
    let report = RwSignal::new(None);
    let is_unsaved = RwSignal::new(false);
    let save = move || {
        test.reset();
        detail.change(call, saving());
    };
    let run_test = move || {
        call.reset();
        is_unsaved.set(changed());
        let request = testing();
        detail.change(test, async move {
            report.try_set(Some(request.await?));
            Ok(())
        });
    };
    let findings = move || {
        let TestReport { version, models } = report.get().filter(|_| test.succeeded.get())?;
        let works = t_string!(i18n, agents.test.works, version);
        let models = (!models.is_empty())
            .then(|| t_string!(i18n, agents.test.models, models = models.join(", ")));
        Some(view! {
            <Note tone=Tone::Success>
                <div role="status"><p>{works}</p><p class="muted">{models}</p>{is_unsaved.get().then(|| view! { <p>{tr!(agents.test.unsaved)}</p> })}</div>
            </Note>
        })
    };
    view! {
        <Form call on_submit=save>
            {fields}
            <ProblemNote problem=call.problem />
            <div class="actions">
                <Submit call />
                <Button label=tr!(agents.test.title) call=test on_press=run_test />
                {last_button.map(|button| view! { <span class="last-action">{button}</span> })}
            </div>
            <Progress call=test text=tr!(agents.test.running) />
            {findings}
            <ProblemNote problem=test.problem />
        </Form>
    }
    .into_any()
}
