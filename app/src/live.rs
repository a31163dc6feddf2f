//! The page's one WebSocket: what changed, and the events of the open chat.

mod link;
mod loaded;
mod page_data;

use std::collections::HashMap;

use berth_model::{Alert, Problem, Topic};
use leptos::prelude::*;
pub use link::{Backoff, socket_url, watch};
pub use loaded::Loaded;

use crate::{
    ui::{Show, Spinner, effect, use_page},
    wording::tr,
};

#[derive(Clone, Copy)]
pub struct Live {
    topics: StoredValue<HashMap<Topic, ArcTrigger>>,
    state: RwSignal<LinkState>,
    visible: RwSignal<bool>,
    alerts: RwSignal<Vec<Alert>>,
    /// Why the server cannot read its database, while it cannot.
    pub stalled: RwSignal<Option<Problem>>,
}

#[derive(Clone, Copy, PartialEq)]
enum LinkState {
    Connecting,
    Connected,
    /// An attempt to connect has failed.
    Lost,
}

pub fn use_live() -> Live {
    expect_context()
}

/// Keeps the socket open for as long as the current owner lives.
pub fn provide_live() {
    let live = Live {
        topics: StoredValue::default(),
        state: RwSignal::new(LinkState::Connecting),
        visible: RwSignal::new(true),
        alerts: use_page().alerts,
        stalled: RwSignal::new(None),
    };
    provide_context(live);
    effect(move || link::open(live));
}

impl Live {
    /// Subscribes to the server's announcements of `topic`.
    pub fn track(self, topic: Topic) {
        self.trigger(topic).track();
    }

    pub fn connected(self) -> bool {
        self.state.get() == LinkState::Connected
    }

    /// False while the tab is in the background.
    pub fn visible(self) -> bool {
        self.visible.get()
    }

    fn trigger(self, topic: Topic) -> ArcTrigger {
        let found = self
            .topics
            .try_update_value(|topics| topics.entry(topic).or_default().clone());
        found.unwrap_or_default()
    }

    /// Has everything loaded again, for when changes may have been missed.
    pub fn catch_up(self) {
        self.trigger(Topic::Everything).notify();
    }
}

#[component]
pub fn ConnectionNote() -> impl IntoView {
    let live = use_live();
    view! {
        <Show when=move || live.state.get() == LinkState::Lost>
            <div class="connection-note" role="status">
                <Spinner />
                {tr!(shell.reconnecting)}
            </div>
        </Show>
    }
}
