//! One running shell, and what it has printed.

use std::{collections::VecDeque, pin::pin, sync::Mutex};

use berth_gateway::ProxyEndpoint;
use berth_model::BotId;
use berth_workspace::{Container, TerminalSize};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use tokio::{
    io::AsyncWriteExt,
    sync::{Notify, mpsc, watch},
    time::{Instant, sleep_until},
};
use tokio_util::{io::ReaderStream, sync::CancellationToken};

use super::{Terminals, login_checks::LoginChecks};

const SCROLLBACK_BYTES: usize = 512 * 1024;

pub enum TerminalInput {
    Keys(Bytes),
    Resize { rows: u16, columns: u16 },
}

pub struct Shell {
    pub input: mpsc::Sender<TerminalInput>,
    pub screen: watch::Receiver<Scrollback>,
    pub ended: CancellationToken,
}

#[derive(Default)]
pub struct Scrollback {
    recent: VecDeque<u8>,
    /// Bytes ever printed.
    total: usize,
}

impl Shell {
    pub async fn take(&self, input: impl Stream<Item = TerminalInput>) {
        let mut input = pin!(input);
        while let Some(input) = input.next().await {
            let _ = self.input.send(input).await;
        }
    }

    pub async fn show(&self, output: mpsc::Sender<Bytes>) {
        let mut screen = self.screen.clone();
        let mut shown = 0;
        screen.mark_changed();
        while screen.changed().await.is_ok() {
            let unseen: Bytes = {
                let Scrollback { recent, total } = &*screen.borrow_and_update();
                let unseen = total - std::mem::replace(&mut shown, *total);
                recent
                    .range(recent.len().saturating_sub(unseen)..)
                    .copied()
                    .collect()
            };
            if !unseen.is_empty() && output.send(unseen).await.is_err() {
                return;
            }
        }
    }
}

impl Terminals {
    pub(super) async fn run_shell(
        &self,
        bot: BotId,
        container: Container,
        endpoint: &ProxyEndpoint,
        mut typed: mpsc::Receiver<TerminalInput>,
        printed: &watch::Sender<Scrollback>,
    ) {
        let Container {
            mut stdin,
            stdout,
            process,
            ..
        } = container;
        let checks = Mutex::new(LoginChecks::default());
        let active = Notify::new();
        let show = |chunk: &[u8]| {
            printed.send_modify(|Scrollback { recent, total }| {
                *total += chunk.len();
                recent.extend(chunk);
                recent.drain(..recent.len().saturating_sub(SCROLLBACK_BYTES));
            });
        };
        // A program would show only a status for these.
        let explain =
            (endpoint.refusals()).for_each(async |it| show(format!("\r\n{it}\r\n").as_bytes()));
        let print = ReaderStream::with_capacity(stdout, 32 * 1024)
            .filter_map(async |chunk| chunk.ok())
            .for_each(async |chunk| {
                show(&chunk);
                checks.lock().unwrap().printed(Instant::now());
                active.notify_one();
            });
        let type_in = async {
            while let Some(input) = typed.recv().await {
                match input {
                    TerminalInput::Keys(keys) => {
                        checks.lock().unwrap().typed(&keys);
                        let _ = stdin.write_all(&keys).await;
                    }
                    TerminalInput::Resize { rows, columns } => {
                        process.resize(TerminalSize { rows, columns })
                    }
                }
            }
        };
        let notice_logins = async {
            loop {
                let due = checks.lock().unwrap().due();
                match due {
                    Some(due) => sleep_until(due).await,
                    None => active.notified().await,
                }
                if checks.lock().unwrap().take(Instant::now()) {
                    let _ = self.agents.check_own_configurations(bot).await;
                }
            }
        };
        tokio::select! {
            () = print => {}
            () = explain => {}
            () = type_in => {}
            () = notice_logins => {}
        }
    }
}
