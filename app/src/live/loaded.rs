//! Data that is rendered on the server and then kept current.

use std::sync::Arc;

use berth_model::{Problem, Topic};
use futures::{FutureExt, future::BoxFuture};
use leptos::{either::Either, prelude::*, task::spawn_local};
use serde::{Serialize, de::DeserializeOwned};

use super::use_live;
use crate::{
    api::ApiError,
    ui::{dynamic, effect, load_failure, loading, maybe, removable},
};

type Fetch<T> = Arc<dyn Fn() -> BoxFuture<'static, Result<T, ApiError>> + Send + Sync>;

/// Neither create nor view one inside another's [`Loaded::view`]. Hydration numbers resources and
/// suspenses as they are made, and the server runs that closure later than the browser, and twice.
pub struct Loaded<T: Send + Sync + 'static> {
    first: Resource<Result<T, ApiError>>,
    /// Refreshes bypass the resource, so that they never suspend what is on screen.
    latest: RwSignal<Option<Result<T, ApiError>>>,
    /// Whether the last refresh got no answer.
    unanswered: RwSignal<bool>,
    reloads: Trigger,
}

impl<T: Send + Sync> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Send + Sync> Copy for Loaded<T> {}

impl<T: Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync> Loaded<T> {
    /// Fetches again when `topic` changes, or a signal that `fetch` reads before it awaits.
    pub fn new<Reply>(topic: Topic, fetch: impl Fn() -> Reply + Send + Sync + 'static) -> Self
    where
        Reply: Future<Output = Result<T, ApiError>> + Send + 'static,
    {
        Self::start(topic, Arc::new(move || fetch().boxed()))
    }

    fn start(topic: Topic, fetch: Fetch<T>) -> Self {
        let live = use_live();
        let fetch_first = fetch.clone();
        let loaded = Self {
            first: Resource::new(|| (), move |()| untrack(|| fetch_first())),
            latest: RwSignal::new(None),
            unanswered: RwSignal::new(false),
            reloads: Trigger::new(),
        };
        // One request at a time: replies stay in order, and a burst of changes costs two.
        let waiting = StoredValue::new(None);
        let fetching = StoredValue::new(false);
        effect(move |earlier: Option<()>| {
            live.version(topic);
            loaded.reloads.track();
            let request = std::sync::Mutex::new(fetch());
            if earlier.is_none() {
                return;
            }
            waiting.set_value(Some(request));
            if fetching.get_value() {
                return;
            }
            fetching.set_value(true);
            spawn_local(async move {
                while let Some(Some(Ok(request))) =
                    waiting.try_update_value(|next| next.take().map(|next| next.into_inner()))
                {
                    loaded.accept(request.await);
                }
                fetching.try_set_value(false);
            });
        });
        loaded
    }

    fn accept(self, reply: Result<T, ApiError>) {
        // What is on screen stays; the next connection fetches again.
        let unanswered = matches!(reply, Err(ApiError(Problem::Offline)));
        self.unanswered.try_set(unanswered);
        if !unanswered {
            self.latest.try_set(Some(reply));
        }
    }

    /// For after one's own change, which should show even while the socket is down.
    pub fn reload(self) {
        self.reloads.notify();
    }

    /// Read it under a `<Suspense>` or in an effect.
    pub fn get(self) -> Option<Result<T, ApiError>> {
        self.latest.get().or_else(|| self.first.get())
    }

    /// Shows the loading and failed states. `content` runs once, so forms in it keep their text.
    pub fn view(self, content: impl Fn(Signal<T>) -> AnyView + Send + Sync + 'static) -> AnyView {
        self.boxed_view(Arc::new(content))
    }

    /// Stands in for a part that the next refresh brings.
    pub fn awaited(self) -> AnyView {
        dynamic(move || match self.unanswered.get() {
            true => Either::Left(self.failure(Problem::Offline)),
            false => Either::Right(loading()),
        })
    }

    fn failure(self, problem: Problem) -> AnyView {
        let reloads = self.reloads;
        load_failure(problem, Callback::new(move |()| reloads.notify()))
    }

    fn boxed_view(self, content: Arc<dyn Fn(Signal<T>) -> AnyView + Send + Sync>) -> AnyView {
        suspense(Box::new(move || {
            let problem = Signal::derive(move || self.get()?.err().map(|error| error.0));
            let (value, arrived) = self.lasting_value();
            let content = move || {
                let first = arrived.get().then(|| value.get_untracked()).flatten()?;
                let value = Memo::new(move |last: Option<&T>| {
                    value
                        .get()
                        .unwrap_or_else(|| last.unwrap_or(&first).clone())
                });
                Some(removable(|| content(value.into())))
            };
            let failure = maybe(move || Some(self.failure(problem.get()?)));
            (failure, maybe(content)).into_any()
        }))
    }

    /// The last good value, which outlives a failed refresh, and whether there is one.
    fn lasting_value(self) -> (Signal<Option<T>>, Signal<bool>) {
        // On the server, a memo can miss a resource that finishes on another thread.
        if cfg!(feature = "ssr") {
            let value = Signal::derive(move || self.get()?.ok());
            return (value, Signal::derive(move || value.with(Option::is_some)));
        }
        let value = Memo::new(move |last: Option<&Option<T>>| match self.get()? {
            Ok(value) => Some(value),
            Err(ApiError(Problem::NotFound)) => None,
            Err(_) => last?.clone(),
        });
        (
            value.into(),
            Memo::new(move |_| value.with(Option::is_some)).into(),
        )
    }
}

fn suspense(children: Box<dyn FnOnce() -> AnyView + Send>) -> AnyView {
    view! { <Suspense fallback=loading>{children()}</Suspense> }.into_any()
}
