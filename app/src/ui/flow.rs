//! Effects, conditions and lists that box their closures. Leptos's own are compiled anew for every
//! closure that they are given, which makes the browser's download a tenth larger.

use std::hash::{Hash, Hasher};

use leptos::{either::Either, prelude::*, reactive::effect::EffectFunction};

/// As `Effect::new`.
pub fn effect<T: 'static, Marker>(mut work: impl EffectFunction<T, Marker> + 'static) {
    let mut last = None;
    boxed_effect(Box::new(move || last = Some(work.run(last.take()))));
}

fn boxed_effect(work: Box<dyn FnMut()>) {
    Effect::new(work);
}

/// A view that follows the signals that `build` reads.
pub fn dynamic<View: IntoAny>(mut build: impl FnMut() -> View + Send + 'static) -> AnyView {
    boxed_view(Box::new(move || Some(build().into_any())))
}

/// As [`dynamic`], with nothing for `None`.
pub fn maybe<View: IntoAny>(mut build: impl FnMut() -> Option<View> + Send + 'static) -> AnyView {
    boxed_view(Box::new(move || build().map(IntoAny::into_any)))
}

fn boxed_view(build: Box<dyn FnMut() -> Option<AnyView> + Send>) -> AnyView {
    build.into_any()
}

#[component]
pub fn Show(
    when: impl Fn() -> bool + Send + Sync + 'static,
    #[prop(optional, into)] fallback: ViewFn,
    children: ChildrenFn,
) -> impl IntoView {
    boxed_show(Box::new(when), fallback, children)
}

fn boxed_show(
    when: Box<dyn Fn() -> bool + Send + Sync>,
    fallback: ViewFn,
    children: ChildrenFn,
) -> AnyView {
    let holds = ArcMemo::new(move |_| when());
    // One side replaces the other, where two views of one type would be patched.
    dynamic(move || match holds.get() {
        true => Either::Left(children()),
        false => Either::Right(fallback.run()),
    })
}

#[component]
pub fn For<Items, Item, Key, View>(
    each: impl Fn() -> Items + Send + 'static,
    key: impl Fn(&Item) -> Key + Send + 'static,
    children: impl Fn(Item) -> View + Clone + Send + 'static,
) -> impl IntoView
where
    Items: IntoIterator<Item = Item> + 'static,
    Item: Send + 'static,
    Key: Hash + 'static,
    View: IntoAny + 'static,
{
    boxed_list(Box::new(move || {
        let row = |item: Item| {
            let (mut bytes, children) = (KeyBytes::default(), children.clone());
            key(&item).hash(&mut bytes);
            Row {
                key: bytes.0,
                build: Box::new(move || children(item).into_any()),
            }
        };
        each().into_iter().map(row).collect()
    }))
}

struct Row {
    key: Vec<u8>,
    build: Box<dyn FnOnce() -> AnyView + Send>,
}

/// Keeps all that a key feeds to a hasher, so that different keys stay different.
#[derive(Default)]
struct KeyBytes(Vec<u8>);

impl Hasher for KeyBytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("`Hash::hash` only writes")
    }
}

fn boxed_list(each: Box<dyn Fn() -> Vec<Row> + Send>) -> AnyView {
    use leptos::prelude::For;

    view! { <For each key=|row| row.key.clone() children=|row| (row.build)() /> }.into_any()
}
