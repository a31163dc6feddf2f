//! Data that a page already has, kept current.

use leptos::{prelude::*, task::spawn_local};

use crate::ui::effect;

/// Begins as `first`, and is fetched again when a signal that `fetch` reads changes. A failed
/// fetch changes nothing: the next connection fetches again.
pub fn kept_current<T, Failure, Reply>(first: T, fetch: impl Fn() -> Reply + 'static) -> RwSignal<T>
where
    T: PartialEq + Send + Sync + 'static,
    Reply: Future<Output = Result<T, Failure>> + 'static,
{
    let value = RwSignal::new(first);
    let shown_round = StoredValue::new(0);
    effect(move |last_round: Option<u64>| {
        let (reply, round) = (fetch(), last_round.map_or(0, |last| last + 1));
        if round > 0 {
            spawn_local(async move {
                if let Ok(fresh) = reply.await
                    && shown_round
                        .try_get_value()
                        .is_some_and(|shown| shown < round)
                {
                    shown_round.set_value(round);
                    if *value.read_untracked() != fresh {
                        value.set(fresh);
                    }
                }
            });
        }
        round
    });
    value
}
