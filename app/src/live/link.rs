//! Keeps the socket connected. Browser only.

use std::{cell::RefCell, pin::pin, rc::Rc};

use berth_model::{ChatId, ClientFrame, Logged, Problem, Seq, ServerFrame};
use futures::{
    FutureExt, SinkExt, Stream, StreamExt,
    channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded},
    future::{Fuse, ready},
    select_biased,
};
use gloo_net::websocket::{Message, futures::WebSocket};
use gloo_timers::future::{IntervalStream, TimeoutFuture};
use leptos::{prelude::*, task::spawn_local_scoped_with_cancellation};
use uuid::Uuid;

use super::{LinkState, Live};
use crate::{api, paths::at, ui::go_to_login};

const HEARTBEAT_MS: u32 = ServerFrame::HEARTBEAT_SECONDS as u32 * 1000;
const SILENCE_MS: u32 = HEARTBEAT_MS * 5 / 2;
const PONG_MS: u32 = 1000;
const TICK_MS: u32 = 1000;

struct Watcher {
    ticket: Uuid,
    chat: ChatId,
    after: Seq,
    on_events: Rc<dyn Fn(Vec<Logged>)>,
    on_failure: Rc<dyn Fn(Problem)>,
}

enum LinkEvent {
    WatcherChanged,
    /// The network changed, so an open socket may lead nowhere.
    Network,
    Visible(bool),
}

thread_local! {
    static WATCHER: RefCell<Option<Watcher>> = RefCell::default();
    static LINK_EVENTS: RefCell<Option<UnboundedSender<LinkEvent>>> = RefCell::default();
}

/// Delivers each event after `after` once and in order, until the current owner is cleaned up or
/// another chat is watched. It does nothing on the server.
pub fn watch(
    chat: ChatId,
    after: Seq,
    on_events: impl Fn(Vec<Logged>) + 'static,
    on_failure: impl Fn(Problem) + 'static,
) {
    if !cfg!(feature = "hydrate") {
        return;
    }
    let ticket = Uuid::new_v4();
    WATCHER.set(Some(Watcher {
        ticket,
        chat,
        after,
        on_events: Rc::new(on_events),
        on_failure: Rc::new(on_failure),
    }));
    notify(LinkEvent::WatcherChanged);
    on_cleanup(move || {
        let ended = WATCHER.with_borrow_mut(|watcher| watcher.take_if(|it| it.ticket == ticket));
        if ended.is_some() {
            notify(LinkEvent::WatcherChanged);
        }
    });
}

fn notify(event: LinkEvent) {
    // With no link running, the next one starts from the current watcher anyway.
    LINK_EVENTS.with_borrow(|link| link.as_ref()?.unbounded_send(event).ok());
}

pub(super) fn open(live: Live) {
    let (sender, link_events) = unbounded();
    LINK_EVENTS.set(Some(sender));
    live.visible.set(!document().hidden());
    let listeners = [
        window_event_listener_untyped("online", |_| notify(LinkEvent::Network)),
        window_event_listener_untyped("offline", |_| notify(LinkEvent::Network)),
        window_event_listener_untyped("visibilitychange", move |_| {
            let visible = !document().hidden();
            live.visible.set(visible);
            notify(LinkEvent::Visible(visible));
        }),
    ];
    on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
    spawn_local_scoped_with_cancellation(stay_connected(live, link_events));
}

async fn stay_connected(live: Live, mut link_events: UnboundedReceiver<LinkEvent>) {
    let mut backoff = Backoff::default();
    loop {
        run_connection(live, &mut link_events).await;
        if untrack(|| live.connected()) {
            live.state.set(LinkState::Connecting);
            backoff = Backoff::default();
        } else {
            live.state.set(LinkState::Lost);
            // A browser does not tell why a socket was refused.
            leptos::task::spawn_local(async {
                if api::viewer().await == Err(Problem::SignedOut.into()) {
                    go_to_login();
                }
            });
        }
        select_biased! {
            _ = link_events.next() => {}
            () = backoff.pause().fuse() => {}
        }
    }
}

/// Returns when the connection is of no more use.
async fn run_connection(live: Live, link_events: &mut UnboundedReceiver<LinkEvent>) -> Option<()> {
    let mut socket = WebSocket::open(&socket_url("/socket")).ok()?.fuse();
    let mut greeted = false;
    // The server takes a new connection for a visible page's.
    let mut told_visible = true;
    let mut silence = pin!(TimeoutFuture::new(HEARTBEAT_MS).fuse());
    let mut no_pong = pin!(Fuse::terminated());
    let mut thaws = pin!(thaws().fuse());
    loop {
        let reply = select_biased! {
            event = link_events.next() => match event? {
                LinkEvent::WatcherChanged => greeted.then(watch_frame),
                LinkEvent::Visible(visible) => (greeted && visible).then_some(ClientFrame::Ping),
                LinkEvent::Network => return None,
            },
            _ = thaws.next() => greeted.then_some(ClientFrame::Ping),
            message = socket.next() => {
                let Message::Text(text) = message?.ok()? else { continue };
                silence.set(TimeoutFuture::new(SILENCE_MS).fuse());
                let Ok(frame) = serde_json::from_str(&text) else {
                    // The server has been upgraded since this page was loaded.
                    window().location().reload().ok();
                    return std::future::pending().await;
                };
                if frame == ServerFrame::SignedOut {
                    // Connecting again would only be refused.
                    go_to_login();
                    return std::future::pending().await;
                }
                if frame == ServerFrame::Pong {
                    no_pong.set(Fuse::terminated());
                }
                let reply = handle(live, frame);
                if std::mem::replace(&mut greeted, true) {
                    reply
                } else {
                    // The server reports changes from its first frame on; earlier ones are unknown.
                    live.state.set(LinkState::Connected);
                    live.stalled.set(None);
                    live.catch_up();
                    Some(watch_frame())
                }
            }
            () = silence => return None,
            () = no_pong => return None,
        };
        if reply == Some(ClientFrame::Ping) {
            no_pong.set(TimeoutFuture::new(PONG_MS).fuse());
        }
        let visible = live.visible.get_untracked();
        let is_news = greeted && std::mem::replace(&mut told_visible, visible) != visible;
        let visibility = is_news.then_some(ClientFrame::Visible(visible));
        for frame in visibility.into_iter().chain(reply) {
            let text = serde_json::to_string(&frame).ok()?;
            socket.send(Message::Text(text)).await.ok()?;
        }
    }
}

/// Yields when the page runs again after its tab was frozen or its computer slept. The socket may
/// have been dropped meanwhile with no word, and no browser event covers all such pauses.
fn thaws() -> impl Stream<Item = ()> {
    let mut last = js_sys::Date::now();
    IntervalStream::new(TICK_MS).filter(move |()| {
        let before = std::mem::replace(&mut last, js_sys::Date::now());
        ready(last - before > f64::from(3 * TICK_MS))
    })
}

fn watch_frame() -> ClientFrame {
    WATCHER.with_borrow(|watcher| match *watcher {
        Some(Watcher { chat, after, .. }) => ClientFrame::Watch { chat, after },
        None => ClientFrame::Unwatch,
    })
}

fn handle(live: Live, frame: ServerFrame) -> Option<ClientFrame> {
    match frame {
        ServerFrame::Heartbeat => return Some(ClientFrame::Heartbeat),
        ServerFrame::Changed(topic) => live.trigger(topic).notify(),
        ServerFrame::Alert(alert) => live.alerts.update(|alerts| {
            alerts.retain(|earlier| earlier.chat != alert.chat);
            alerts.push(alert);
        }),
        ServerFrame::Stalled(problem) => live.stalled.set(Some(problem)),
        ServerFrame::Resumed => {
            live.stalled.set(None);
            live.catch_up();
        }
        ServerFrame::Pong | ServerFrame::SignedOut => {}
        ServerFrame::Events { chat, mut events } => {
            let deliver = with_watcher(chat, |watcher| {
                // Frames of an earlier watch of this chat may still be on their way.
                events.retain(|event| {
                    let is_next = event.seq == watcher.after + 1;
                    watcher.after += Seq::from(is_next);
                    is_next
                });
                watcher.on_events.clone()
            })?;
            if !events.is_empty() {
                untrack(|| deliver(events));
            }
        }
        ServerFrame::Failed { chat, problem } => {
            let fail = with_watcher(chat, |watcher| watcher.on_failure.clone())?;
            untrack(|| fail(problem));
        }
    }
    None
}

fn with_watcher<T>(chat: ChatId, action: impl FnOnce(&mut Watcher) -> T) -> Option<T> {
    WATCHER.with_borrow_mut(|watcher| watcher.as_mut().filter(|it| it.chat == chat).map(action))
}

/// `path` is below the base.
pub fn socket_url(path: &str) -> String {
    let origin = window().location().origin().unwrap_or_default();
    origin.replacen("http", "ws", 1) + &at(path)
}

/// Pauses that double from a tenth of a second to about five.
#[derive(Default)]
pub struct Backoff {
    attempts: u32,
}

impl Backoff {
    pub fn pause(&mut self) -> TimeoutFuture {
        let milliseconds = f64::from(100 << self.attempts.min(6));
        self.attempts += 1;
        // Spread out, so that a restarted server does not meet every tab at once.
        TimeoutFuture::new((milliseconds * (0.5 + js_sys::Math::random() / 2.0)) as u32)
    }
}
