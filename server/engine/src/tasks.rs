//! Every task of the engine, so that shutting down ends or awaits each.

use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{Result, failure::internal};

#[derive(Clone, Default)]
pub struct Tasks {
    closing: CancellationToken,
    tracker: TaskTracker,
}

impl Tasks {
    /// Runs `work` until it ends or the engine shuts down. A failure has been logged where it arose.
    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) {
        self.spawn_to_end(self.closing.clone().run_until_cancelled_owned(work));
    }

    /// Shutting down waits for `work`.
    pub fn spawn_to_end<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) {
        self.tracker.spawn(work.in_current_span());
    }

    /// Finishes `work` even if whoever awaits it is dropped half-way.
    pub async fn finish<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let task = self.tracker.spawn(work.in_current_span());
        task.await.map_err(internal)?
    }

    /// Cancelled when the engine shuts down.
    pub fn closing(&self) -> &CancellationToken {
        &self.closing
    }

    pub async fn shut_down(&self) {
        self.closing.cancel();
        self.tracker.close();
        self.tracker.wait().await;
    }
}
