//! The one way to load data, keep it current, and show its loading and failed states.

use std::{panic::Location, rc::Rc};

use berth_model::{Problem, Topic};
use futures::{
    FutureExt, StreamExt,
    channel::mpsc::{Sender, channel},
    future::{BoxFuture, Shared},
};
use leptos::{
    prelude::*,
    task::{spawn_local_scoped_with_cancellation, tick},
};
use serde::{Serialize, de::DeserializeOwned};

use super::{page_data, use_live};
use crate::{
    api::ApiError,
    ui::{Call, LoadFailure, Loading, NotFound, Show, effect, keyed, removable},
};

/// The signals that `fetch` reads before it awaits are its arguments. A change of them cancels the
/// request on its way. A reload waits for that request, so a burst of changes costs two.
pub struct Loaded<T: 'static> {
    value: RwSignal<Option<T>>,
    state: RwSignal<State>,
    replies: Trigger,
    reloads: StoredValue<Option<Sender<()>>>,
    /// What the server awaits before it renders a view of this.
    first_reply: StoredValue<Option<Shared<BoxFuture<'static, ()>>>>,
}

#[derive(Clone, PartialEq)]
enum State {
    Loading,
    Ready,
    Failed(Problem),
}

impl<T> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Loaded<T> {}

impl<T: Clone + PartialEq + Send + Sync> Loaded<T> {
    /// Data that a page is sent with. One line of code may make only one for each such page.
    #[track_caller]
    pub fn new<Reply>(fetch: impl Fn() -> Reply + Clone + Send + 'static) -> Self
    where
        T: Serialize + DeserializeOwned,
        Reply: Future<Output = Result<T, ApiError>> + Send + 'static,
    {
        let caller = Location::caller();
        let loaded = Self::start(page_data::read(caller), fetch.clone());
        if cfg!(feature = "ssr") {
            let request = untrack(fetch);
            let first_reply = async move {
                // Leptos polls this once, and again only after all the views before it are done. A
                // request begun by that poll would hold a database connection that those may need.
                tick().await;
                let reply = request.await;
                page_data::write(caller, &reply);
                loaded.accept(reply);
            };
            loaded
                .first_reply
                .set_value(Some(first_reply.boxed().shared()));
        }
        loaded
    }

    /// Data that must not delay a page, or that only a click asks for.
    pub fn in_browser<Reply>(fetch: impl Fn() -> Reply + 'static) -> Self
    where
        Reply: Future<Output = Result<T, ApiError>> + 'static,
    {
        Self::start(None, fetch)
    }

    /// Data that came as part of something else.
    pub fn starting_with<Reply>(first: T, fetch: impl Fn() -> Reply + 'static) -> Self
    where
        Reply: Future<Output = Result<T, ApiError>> + 'static,
    {
        Self::start(Some(Ok(first)), fetch)
    }

    fn start<Reply>(first: Option<Result<T, ApiError>>, fetch: impl Fn() -> Reply + 'static) -> Self
    where
        Reply: Future<Output = Result<T, ApiError>> + 'static,
    {
        let loaded = Self {
            value: RwSignal::new(None),
            state: RwSignal::new(State::Loading),
            replies: Trigger::new(),
            reloads: StoredValue::new(None),
            first_reply: StoredValue::new(None),
        };
        let mut has_reply = first.map(|reply| loaded.accept(reply)).is_some();
        let fetch = Rc::new(fetch);
        effect(move || {
            let request = Some(fetch()).filter(|_| !std::mem::take(&mut has_reply));
            if request.is_some() {
                loaded.state.set(State::Loading);
            }
            // The channel holds one reload, which stands for all that come during a request.
            let (sender, mut reloads) = channel(0);
            loaded.reloads.set_value(Some(sender));
            let fetch = fetch.clone();
            spawn_local_scoped_with_cancellation(async move {
                if let Some(request) = request {
                    loaded.accept(request.await);
                }
                while reloads.next().await.is_some() {
                    loaded.accept(untrack(|| fetch()).await);
                }
            });
        });
        loaded
    }

    fn accept(self, reply: Result<T, ApiError>) {
        let problem = match reply {
            Ok(value) => {
                self.set(value);
                return self.replies.notify();
            }
            Err(ApiError(problem)) => problem,
        };
        match (self.state.get_untracked(), &problem) {
            // The value that is held belongs to other arguments, or is gone.
            (State::Loading, _) | (_, Problem::NotFound) => self.value.set(None),
            // The page says that it is offline, and the next connection reloads.
            (State::Ready, Problem::Offline) => return,
            _ => {}
        }
        self.state.set(State::Failed(problem));
    }

    /// Reloads when the server announces `topic`, and whenever announcements may have been missed.
    pub fn follow(self, topic: Topic) -> Self {
        let live = use_live();
        self.reload_when(move || {
            live.track(Topic::Everything);
            live.track(topic);
        })
    }

    /// Reloads when a signal that `watch` reads changes.
    pub fn reload_when(self, watch: impl Fn() + 'static) -> Self {
        effect(move |earlier: Option<()>| {
            watch();
            earlier.inspect(|()| self.reload());
        });
        self
    }

    pub fn reload(self) {
        self.reloads
            .try_update_value(|sender| sender.as_mut().map(|it| it.try_send(())));
    }

    /// Runs a change, and shows its result even while the socket is down.
    pub fn change(self, call: Call, work: impl Future<Output = Result<(), ApiError>> + 'static) {
        call.run(async move { work.await.map(|()| self.reload()) });
    }

    /// For a value that another call has returned.
    pub fn set(self, value: T) {
        let value = Some(value);
        self.value
            .try_maybe_update(|held| (std::mem::replace(held, value) != *held, ()));
        self.state.try_set(State::Ready);
    }

    /// The last good value, which outlasts a failed reload.
    pub fn get(self) -> Option<T> {
        self.value.get()
    }

    pub fn with<Part>(self, part: impl FnOnce(&T) -> Part) -> Option<Part> {
        self.value.with(|value| value.as_ref().map(part))
    }

    /// For where there is a value: after [`Self::starting_with`], or inside [`Self::view`].
    pub fn signal(self) -> Signal<T> {
        let first = self.value.get_untracked().expect("a value has been loaded");
        Memo::new(move |last| self.get().unwrap_or_else(|| last.unwrap_or(&first).clone())).into()
    }

    pub fn problem(self) -> Option<Problem> {
        match self.state.get() {
            State::Failed(problem) => Some(problem),
            State::Loading | State::Ready => None,
        }
    }

    /// Whether the present arguments have had no reply yet.
    pub fn is_loading(self) -> bool {
        self.state.get() == State::Loading
    }

    /// Subscribes to each good reply, also to one that changes nothing.
    pub fn track_replies(self) {
        self.replies.track();
    }

    /// Shows the loading and failed states, and `content`. That is built once and then follows its
    /// signal, so forms in it keep their text.
    pub fn view(self, content: impl Fn(Signal<T>) -> AnyView + Send + Sync + 'static) -> AnyView {
        self.after_first_reply(move || {
            view! {
                <Show when=move || self.problem() != Some(Problem::NotFound) fallback=NotFound>{self.status()}</Show>
                {keyed(move || self.with(|_| ()), move |()| content(self.signal()))}
            }
            .into_any()
        })
    }

    /// Only the loading and failed states.
    pub fn status(self) -> AnyView {
        view! {
            <Show when=move || self.is_loading() && self.with(|_| ()).is_none()><Loading /></Show>
            <LoadFailure problem=move || self.problem() on_retry=move || self.reload() />
        }
        .into_any()
    }

    /// For a view that shows the states in its own way. The server builds it once it has the reply.
    pub fn after_first_reply(self, build: impl FnOnce() -> AnyView + Send + 'static) -> AnyView {
        match self.first_reply.get_value() {
            Some(reply) if cfg!(feature = "ssr") => {
                Suspend::new(reply.map(|()| removable(build))).into_any()
            }
            _ => removable(build),
        }
    }
}
