use std::sync::Once;

use berth_model::Problem;
use futures::{FutureExt, future::LocalBoxFuture};
use leptos::{prelude::*, task::spawn_local};

use crate::api::ApiError;

/// The state of a server call that a control makes.
#[derive(Clone, Copy, Default)]
pub struct Call {
    pub pending: RwSignal<bool>,
    pub problem: RwSignal<Option<Problem>>,
    pub succeeded: RwSignal<bool>,
}

impl Call {
    /// Does nothing while an earlier call is pending. `work` goes on if the control disappears, so
    /// after an `await` it may set signals but not read them.
    pub fn run(self, work: impl Future<Output = Result<(), ApiError>> + 'static) {
        self.run_boxed(work.boxed_local());
    }

    fn run_boxed(self, work: LocalBoxFuture<'static, Result<(), ApiError>>) {
        if self.pending.get_untracked() {
            return;
        }
        self.reset();
        self.pending.set(true);
        spawn_local(async move {
            let problem = work.await.err().map(|error| error.0);
            self.pending.try_set(false);
            self.succeeded.try_set(problem.is_none());
            self.problem.try_set(problem);
        });
    }

    pub fn reset(self) {
        self.problem.set(None);
        self.succeeded.set(false);
    }
}

/// Leaves for the login page, which comes back here afterwards.
pub fn go_to_login() {
    // The socket and a call may both find out, and a second reload would abort the first.
    static LEAVING: Once = Once::new();
    // The server redirects a page request that has no login.
    LEAVING.call_once(|| drop(window().location().reload()));
}
