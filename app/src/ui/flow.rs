//! Effects and conditions. They box their closures, since Leptos is compiled anew for each type.

use std::{sync::Arc, time::Duration};

use leptos::{
    either::Either, prelude::*, reactive::effect::EffectFunction, tachys::reactive_graph::OwnedView,
};

/// What a signal can hold and a memo can compare.
pub trait Value: Clone + PartialEq + Send + Sync + 'static {}

impl<T: Clone + PartialEq + Send + Sync + 'static> Value for T {}

/// As `Effect::new`.
pub fn effect<T: 'static, Marker>(mut work: impl EffectFunction<T, Marker> + 'static) {
    let mut last = None;
    let work: Box<dyn FnMut()> = Box::new(move || last = Some(work.run(last.take())));
    Effect::new(work);
}

/// Calls `tick` in the browser, for as long as the current owner lives.
pub fn every(interval: Duration, tick: impl Fn() + Copy + 'static) {
    effect(move || {
        if let Ok(timer) = set_interval_with_handle(tick, interval) {
            on_cleanup(move || timer.clear());
        }
    });
}

/// A signal that changes only when this part of `whole` does.
pub fn part<T: Send + Sync + 'static, Part: PartialEq + Send + Sync + 'static>(
    whole: Signal<T>,
    part: fn(&T) -> Part,
) -> Signal<Part> {
    Memo::new(move |_| whole.with(part)).into()
}

/// A view that is patched in place when a signal that `build` reads changes. For content that has
/// state or effects of its own, use [`keyed`].
pub fn dynamic<View: IntoAny>(mut build: impl FnMut() -> View + Send + 'static) -> AnyView {
    maybe(move || Some(build()))
}

/// As [`dynamic`], with nothing for `None`.
pub fn maybe<View: IntoAny>(mut build: impl FnMut() -> Option<View> + Send + 'static) -> AnyView {
    let build: Box<dyn FnMut() -> Option<AnyView> + Send> =
        Box::new(move || build().map(IntoAny::into_any));
    build.into_any()
}

/// Builds the view from nothing for each new value of `key`, and shows nothing for `None`.
pub fn keyed<Key: Value, View: IntoAny>(
    key: impl Fn() -> Option<Key> + Send + Sync + 'static,
    build: impl Fn(Key) -> View + Send + Sync + 'static,
) -> AnyView {
    let key = ArcMemo::new(move |_| key());
    let build = Arc::new(build);
    maybe(move || {
        let key = key.get()?;
        let build = build.clone();
        // Leptos patches a view in place, but replaces a closure.
        Some(dynamic(move || removable(|| build(key.clone()).into_any())))
    })
}

/// As Leptos's, with [`removable`] sides.
#[component]
pub fn Show(
    #[prop(into)] when: Signal<bool>,
    #[prop(optional, into)] fallback: ViewFn,
    children: ChildrenFn,
) -> impl IntoView {
    let holds = ArcMemo::new(move |_| when.get());
    // One side replaces the other, where two views of one type would be patched.
    dynamic(move || match holds.get() {
        true => Either::Left(removable(|| children())),
        false => Either::Right(removable(|| fallback.run())),
    })
}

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
    let first = Owner::new();
    let second = Owner::new();
    let content = second.clone();
    first.with(|| on_cleanup(move || content.pause()));
    StoredValue::new(first);
    second
}
