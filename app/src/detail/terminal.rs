//! A shell in the bot's workspace. It lives on the server, so a reload finds it again.

mod xterm;

use berth_model::{BotId, Problem};
use futures::{
    FutureExt, SinkExt, StreamExt,
    channel::mpsc::{UnboundedReceiver, unbounded},
    select_biased,
};
use gloo_net::websocket::{Message, futures::WebSocket};
use leptos::{html, prelude::*, task::spawn_local_scoped_with_cancellation};
use web_sys::HtmlElement;
use xterm::{Input, Screen};

use crate::{
    live::{Backoff, socket_url},
    terminal_wire::{Ending, FRAME_BYTES},
    ui::{Button, Section, Spinner, effect},
    wording::{ProblemNote, tr},
};

#[derive(Clone, PartialEq)]
enum State {
    Connecting,
    Open,
    Ended(Ending),
}

pub(super) fn tab(bot: BotId) -> AnyView {
    let element = NodeRef::<html::Div>::new();
    let state = RwSignal::new(State::Connecting);
    let restart = Trigger::new();
    effect(move || {
        restart.track();
        let Some(element) = element.get() else { return };
        state.set(State::Connecting);
        spawn_local_scoped_with_cancellation(async move {
            state.set(State::Ended(run(bot, &element, state).await));
        });
    });
    let again = move || view! { <Button label=tr!(bot.terminal.restart) on_press=move || restart.notify() /> };
    let status = move || match state.get() {
        State::Open => ().into_any(),
        State::Connecting => view! {
            <p class="help progress" role="status"><Spinner />{tr!(bot.terminal.connecting)}</p>
        }
        .into_any(),
        State::Ended(Ending::Exited) => {
            view! { <p class="help" role="status">{tr!(bot.terminal.exited)}</p>{again()} }
                .into_any()
        }
        State::Ended(Ending::Failed(problem)) => {
            view! { <ProblemNote problem=Some(problem) />{again()} }.into_any()
        }
    };
    view! {
        <Section title=tr!(bot.terminal.title) help=tr!(bot.terminal.help)>
            <div class="terminal-frame"><div node_ref=element /></div>
            <div class="actions terminal-status">{status}</div>
        </Section>
    }
    .into_any()
}

async fn run(bot: BotId, element: &HtmlElement, state: RwSignal<State>) -> Ending {
    let (sender, mut input) = unbounded();
    let Ok(screen) = Screen::open(element, sender).await else {
        return Ending::Failed(Problem::Offline);
    };
    // The last output stays readable until a restart, or until the tab is left.
    let screen = std::rc::Rc::new(screen);
    StoredValue::new_local(screen.clone());

    let mut backoff = Backoff::default();
    loop {
        if let Some(ending) = run_connection(bot, &screen, &mut input, state).await {
            return ending;
        }
        if state.get_untracked() == State::Open {
            backoff = Backoff::default();
        }
        state.set(State::Connecting);
        backoff.pause().await;
        // Keys pressed blind must not run later.
        while let Some(Some(_)) = input.next().now_or_never() {}
    }
}

/// `None` when the connection was cut.
async fn run_connection(
    bot: BotId,
    screen: &Screen,
    input: &mut UnboundedReceiver<Input>,
    state: RwSignal<State>,
) -> Option<Ending> {
    let url = socket_url(&format!("/bots/{bot}/terminal/socket"));
    let mut socket = WebSocket::open(&url).ok()?.fuse();
    let size = || Some(Message::Text(serde_json::to_string(&screen.size()).ok()?));
    socket.send(size()?).await.ok()?;
    loop {
        select_biased! {
            input = input.next() => match input? {
                Input::Resized => socket.send(size()?).await.ok()?,
                Input::Keys(keys) => for part in keys.as_bytes().chunks(FRAME_BYTES) {
                    socket.send(Message::Bytes(part.to_vec())).await.ok()?;
                },
            },
            message = socket.next() => match message?.ok()? {
                Message::Text(text) => return serde_json::from_str(&text).ok(),
                Message::Bytes(output) => {
                    if state.get_untracked() != State::Open {
                        // Each connection begins with the recent output again.
                        screen.clear();
                        state.set(State::Open);
                    }
                    screen.write(&output);
                }
            },
        }
    }
}
