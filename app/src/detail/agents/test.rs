//! The Test button and its findings.

use berth_model::TestReport;
use futures::future::LocalBoxFuture;
use leptos::prelude::*;

use super::Agent;
use crate::{
    api::{self, ApiError},
    i18n::{t_string, use_i18n},
    ui::{Call, Note, Progress, Tone},
    wording::{ProblemNote, tr},
};

pub(super) type Saving = LocalBoxFuture<'static, Result<(), ApiError>>;

#[derive(Clone, Copy, Default)]
pub(super) struct Test {
    pub call: Call,
    report: RwSignal<Option<TestReport>>,
}

impl Test {
    /// Unsaved changes are saved first, so that what is tested is what is on screen.
    pub fn run(self, agent: Agent, unsaved: Option<Saving>) {
        let test = api::test_agent(agent.detail.bot, agent.id());
        agent.detail.change(self.call, async move {
            if let Some(saving) = unsaved {
                saving.await?;
            }
            self.report.try_set(Some(test.await?));
            Ok(())
        });
    }

    pub fn findings(self) -> AnyView {
        let i18n = use_i18n();
        let report = move || {
            let TestReport { version, models } =
                self.report.get().filter(|_| self.call.succeeded.get())?;
            let works = t_string!(i18n, agents.test.works, version);
            let models = (!models.is_empty())
                .then(|| t_string!(i18n, agents.test.models, models = models.join(", ")));
            Some(view! {
                <Note tone=Tone::Success>
                    <div role="status"><p>{works}</p><p class="muted">{models}</p></div>
                </Note>
            })
        };
        view! {
            <Progress call=self.call text=tr!(agents.test.running) />
            {report}
            <ProblemNote problem=self.call.problem />
        }
        .into_any()
    }
}
