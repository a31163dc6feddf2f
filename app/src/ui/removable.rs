use leptos::{prelude::*, tachys::reactive_graph::OwnedView};

/// Builds a view that a reactive closure may take away, without subscribing that closure to
/// anything.
///
/// Leptos disposes of a view's signals at once but ends its nested effects a few ticks later. One
/// that is due in between reads a disposed signal and panics, so they are paused first.
pub fn removable(build: impl FnOnce() -> AnyView) -> AnyView {
    let owner = pausing_owner();
    let view = owner.with(|| untrack(build));
    OwnedView::new_with_owner(view, owner).into_any()
}

fn pausing_owner() -> Owner {
    // Children are cleaned up in order, so the second is still whole when the first has its turn.
    let (first, second) = (Owner::new(), Owner::new());
    let content = second.clone();
    first.with(|| on_cleanup(move || content.pause()));
    StoredValue::new(first);
    second
}
