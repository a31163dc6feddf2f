//! Data that loads in the browser only, and again whenever the bot's files may have changed.

use std::{cell::RefCell, rc::Rc};

use berth_model::{BotId, Problem, Topic};
use futures::{FutureExt, future::LocalBoxFuture};
use leptos::{prelude::*, task::spawn_local};

use super::parts::when;
use crate::{
    api::ApiError,
    live::use_live,
    ui::{effect, loading, problem_with_retry},
};

/// Stores a reply.
type Keep = Box<dyn FnOnce()>;
type Request = LocalBoxFuture<'static, Result<Keep, ApiError>>;

pub struct Fetched<T: 'static> {
    /// The last good value.
    pub value: RwSignal<Option<T>>,
    pub state: Fetching,
}

impl<T> Clone for Fetched<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Fetched<T> {}

#[derive(Clone, Copy)]
pub struct Fetching {
    pub problem: RwSignal<Option<Problem>>,
    answered: RwSignal<bool>,
    reloads: Trigger,
    replies: Trigger,
}

/// What makes a request go out again.
#[derive(Clone, Copy)]
pub enum Cue {
    Files(BotId),
    /// Each good reply to another request.
    Reply(Fetching),
}

impl From<BotId> for Cue {
    fn from(bot: BotId) -> Self {
        Self::Files(bot)
    }
}

/// Also fetches again when a signal that `fetch` reads changes. With `None` it waits.
pub fn fetched<T, Reply>(
    cue: impl Into<Cue>,
    fetch: impl Fn() -> Option<Reply> + 'static,
) -> Fetched<T>
where
    T: PartialEq + Send + Sync + 'static,
    Reply: Future<Output = Result<T, ApiError>> + 'static,
{
    let value = RwSignal::new(None);
    let keep = move |new: T| -> Keep {
        Box::new(move || {
            value.try_maybe_update(|held| {
                let is_new = held.as_ref() != Some(&new);
                *held = Some(new);
                (is_new, ())
            });
        })
    };
    let request = move || Some(fetch()?.map(move |reply| reply.map(keep)).boxed_local());
    let state = Fetching::start(cue.into(), Box::new(request));
    Fetched { value, state }
}

impl Fetching {
    fn start(cue: Cue, request: Box<dyn Fn() -> Option<Request>>) -> Self {
        let live = use_live();
        let state = Self {
            problem: RwSignal::new(None),
            answered: RwSignal::new(false),
            reloads: Trigger::new(),
            replies: Trigger::new(),
        };
        // One request at a time: replies stay in order, and a burst of changes costs two.
        let waiting = Rc::new(RefCell::new(None));
        let busy = StoredValue::new(false);
        effect(move || {
            match cue {
                Cue::Files(bot) => _ = live.version(Topic::Files(bot)),
                Cue::Reply(other) => other.replies.track(),
            }
            state.reloads.track();
            waiting.replace(request());
            if busy.get_value() {
                return;
            }
            busy.set_value(true);
            let waiting = waiting.clone();
            spawn_local(async move {
                while let Some(request) = waiting.take().filter(|_| !busy.is_disposed()) {
                    state.accept(request.await);
                }
                busy.try_set_value(false);
            });
        });
        state
    }

    fn accept(self, reply: Result<Keep, ApiError>) {
        let problem = reply.map(|keep| keep()).err().map(|error| error.0);
        if problem.is_none() {
            self.replies.notify();
        }
        // What is on screen stays; the next connection fetches again.
        if problem != Some(Problem::Offline) || self.answered.try_get_untracked() == Some(false) {
            self.problem.try_set(problem);
        }
        self.answered.try_set(true);
    }

    pub fn reload(self) {
        self.reloads.notify();
    }

    /// The loading and failed states.
    pub fn view(self) -> AnyView {
        let failure =
            move || problem_with_retry(self.problem.into(), Callback::new(move |()| self.reload()));
        vec![
            when(move || !self.answered.get(), loading),
            when(move || self.problem.read().is_some(), failure),
        ]
        .into_any()
    }
}
