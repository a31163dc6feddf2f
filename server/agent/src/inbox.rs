//! What waits for the model's next request: prompts, steering and the ends of background work.

use std::collections::VecDeque;

use tokio::sync::watch;

use crate::message::Input;

#[derive(Default)]
pub struct Inbox(watch::Sender<State>);

pub enum Item {
    Message(Input),
    /// With what the summary should dwell on.
    Compact(String),
}

#[derive(Default)]
struct State {
    items: VecDeque<Item>,
    promised: usize,
}

/// Holds the turn open for a background subagent's report, until it is dropped.
pub struct Promise(watch::Sender<State>);

impl Inbox {
    pub fn post(&self, item: Item) {
        self.0.send_modify(|state| state.items.push_back(item));
    }

    pub fn take(&self) -> Option<Item> {
        let mut item = None;
        self.0.send_modify(|state| item = state.items.pop_front());
        item
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().items.is_empty()
    }

    pub async fn filled(&self) {
        let mut states = self.0.subscribe();
        let _ = states.wait_for(|state| !state.items.is_empty()).await;
    }

    /// Waits for an item if one is promised, and returns whether there is one.
    pub async fn has_more(&self) -> bool {
        let mut states = self.0.subscribe();
        let settled = states.wait_for(|state| !state.items.is_empty() || state.promised == 0);
        settled.await.is_ok_and(|state| !state.items.is_empty())
    }

    pub fn promise(&self) -> Promise {
        self.0.send_modify(|state| state.promised += 1);
        Promise(self.0.clone())
    }

    pub fn has_promises(&self) -> bool {
        self.0.borrow().promised > 0
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.0.send_modify(|state| state.promised -= 1);
    }
}
