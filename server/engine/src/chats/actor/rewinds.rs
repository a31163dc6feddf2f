//! When a turn's folder is recorded, and rewinding it.

use berth_model::{
    Access, Event, Notice, Problem,
    review::{RewindFile, RewindScope},
};

use super::Actor;
use crate::Result;

const NAMED_FILES: usize = 100;

impl Actor {
    /// Ends once the folder as it was before this turn is recorded. Read-only changes nothing.
    pub(super) fn snapshot(&self) -> impl Future<Output = ()> + use<> {
        let (engine, chat, turn) = (self.engine.clone(), self.chat.clone(), self.log.memory.turn);
        let state = self.log.state();
        let may_write = state.turn.is_some() && state.choices.access != Access::ReadOnly;
        async move {
            if may_write {
                engine.snapshot_before(&chat, turn).await;
            }
        }
    }

    pub(super) async fn rewind(&mut self, scope: RewindScope, chosen: &[RewindFile]) -> Result<()> {
        if self.log.state().turn.is_some() {
            return Err(Problem::StillRunning);
        }
        // Its background work would write on.
        self.end_process().await;
        let (changes, problem) = self
            .engine
            .rewind(&self.chat, self.log.head() + 1, scope, chosen)
            .await?;
        if !changes.is_empty() {
            let is_undo = matches!(scope, RewindScope::Only(_));
            self.log.push(Event::Notice(Notice::Rewound {
                files: changes.len(),
                is_undo,
            }));
            let names: String = changes
                .iter()
                .take(NAMED_FILES)
                .map(|change| format!("\n- {}", change.path.label()))
                .collect();
            let what = if is_undo {
                "undid a rewind, which changed"
            } else {
                "rewound earlier turns of this conversation, which undid your changes to"
            };
            let aside = format!(
                "The user {what} {} file(s). Read them again before you rely on them:{names}",
                changes.len()
            );
            self.log.memory.asides.push(aside);
        }
        problem.map_or(Ok(()), Err)
    }
}
