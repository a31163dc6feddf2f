//! A shell in the workspace for each user and bot. It outlives the page that shows it.

mod login_checks;

use std::{
    collections::{HashMap, VecDeque},
    pin::pin,
    sync::{Arc, Mutex},
};

use berth_model::{BotId, UserId};
use berth_workspace::{Container, Launch, Mount, TerminalSize};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use login_checks::LoginChecks;
use tokio::{
    io::AsyncWriteExt,
    sync::{Notify, mpsc, watch},
    time::{Instant, sleep_until},
};
use tokio_util::{io::ReaderStream, sync::CancellationToken};

use crate::{
    Caller, Engine, Result,
    agents::{VENDORS, package_folder},
    changes::Change,
    failure::internal,
    network::NetworkPolicy,
    projects,
};

const SCROLLBACK_BYTES: usize = 512 * 1024;
const PROGRAMS: &str = "/opt/berth/bin";

pub enum TerminalInput {
    Keys(Bytes),
    Resize { rows: u16, columns: u16 },
}

#[derive(Default)]
pub struct Terminals {
    shells: Mutex<HashMap<(BotId, UserId), Arc<Shell>>>,
    opening: tokio::sync::Mutex<()>,
}

struct Shell {
    input: mpsc::Sender<TerminalInput>,
    screen: watch::Receiver<Scrollback>,
    ended: CancellationToken,
}

#[derive(Default)]
struct Scrollback {
    recent: VecDeque<u8>,
    /// Bytes ever printed.
    total: usize,
}

impl Terminals {
    pub fn close(&self, bot: BotId) {
        self.close_for(|owner, _| owner == bot);
    }

    pub fn close_for(&self, which: impl Fn(BotId, UserId) -> bool) {
        for (_, shell) in self
            .shells
            .lock()
            .unwrap()
            .extract_if(|(bot, user), _| which(*bot, *user))
        {
            shell.ended.cancel();
        }
    }
}

impl Caller {
    pub async fn terminal(
        &self,
        bot: BotId,
        input: impl Stream<Item = TerminalInput> + Send + 'static,
    ) -> Result<BoxStream<'static, Bytes>> {
        self.manage(bot).await?;
        let (shell, caller) = (self.engine.shell(bot, self.user.id).await?, self.clone());
        let (output, mut printed) = mpsc::channel(2);
        self.engine.spawn(async move {
            tokio::select! {
                () = shell.take(input) => {}
                () = shell.show(output) => {}
                () = caller.until_barred(bot) => {}
            }
        });
        Ok(futures::stream::poll_fn(move |context| printed.poll_recv(context)).boxed())
    }

    pub(crate) async fn until_barred(&self, bot: BotId) {
        let mut changes = self.engine.changes.subscribe();
        while async { self.again().await?.manage(bot).await }
            .await
            .is_ok()
        {
            while let Ok(Change::Topic(_) | Change::Alert(..)) = changes.recv().await {}
        }
    }
}

impl Shell {
    async fn take(&self, input: impl Stream<Item = TerminalInput>) {
        let mut input = pin!(input);
        while let Some(input) = input.next().await {
            let _ = self.input.send(input).await;
        }
    }

    async fn show(&self, output: mpsc::Sender<Bytes>) {
        let (mut screen, mut shown) = (self.screen.clone(), 0);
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

impl Engine {
    async fn shell(&self, bot: BotId, user: UserId) -> Result<Arc<Shell>> {
        let is_open = |shell: &&Arc<Shell>| !shell.ended.is_cancelled();
        let open = || {
            self.terminals
                .shells
                .lock()
                .unwrap()
                .get(&(bot, user))
                .filter(is_open)
                .cloned()
        };
        if let Some(shell) = open() {
            return Ok(shell);
        }
        let mut launch = self.terminal_launch(bot).await?;
        let _opening = self.terminals.opening.lock().await;
        if let Some(shell) = open() {
            return Ok(shell);
        }
        let door = self.open_terminal_door(bot, &mut launch).await?;
        let container = self.start_container(launch).await.map_err(internal)?;

        let ((input, typed), (printed, screen)) =
            (mpsc::channel(64), watch::channel(Scrollback::default()));
        let (engine, ended) = (self.clone(), CancellationToken::new());
        let shell = Arc::new(Shell {
            input,
            screen,
            ended: ended.clone(),
        });
        self.terminals
            .shells
            .lock()
            .unwrap()
            .insert((bot, user), shell.clone());
        self.spawn(async move {
            ended
                .run_until_cancelled(engine.run_shell(bot, container, typed, &printed))
                .await;
            ended.cancel();
            engine
                .terminals
                .shells
                .lock()
                .unwrap()
                .retain(|_, shell| !shell.ended.is_cancelled());
            drop((door, printed));
            let _ = engine.check_own_configurations(bot).await;
        });
        Ok(shell)
    }

    pub(crate) async fn open_terminal_door(
        &self,
        bot: BotId,
        launch: &mut Launch,
    ) -> Result<berth_gateway::ProxyEndpoint> {
        let vendor_hosts = VENDORS
            .iter()
            .flat_map(|profile| profile.vendor_hosts)
            .copied()
            .collect();
        // An agent can write the shell's profile, so the git token does not push from here.
        NetworkPolicy {
            vendor_hosts,
            ..NetworkPolicy::new(self, bot)
        }
        .open(Vec::new(), launch)
        .await
    }

    pub(crate) async fn terminal_launch(&self, bot: BotId) -> Result<Launch> {
        let mut launch = Launch {
            attached: self
                .projects_of(bot)
                .await?
                .iter()
                .filter_map(projects::attached_folder)
                .filter(|folder| folder.host.is_dir())
                .collect(),
            path: vec![PROGRAMS.into()],
            terminal: Some(TerminalSize {
                rows: 24,
                columns: 80,
            }),
            ..projects::launch(bot, &["bash"])
        };
        for setup in self
            .setups(bot)
            .await?
            .iter()
            .filter(|setup| setup.is_vendor())
        {
            let package = match self.installed_adapter(setup) {
                None if setup.stored.enabled => self.adapter(setup, |_| ()).await.ok().flatten(),
                package => package,
            };
            let (program, line) = setup.profile().cli;
            let script = match package {
                Some(package) => {
                    let folder = package_folder(&package);
                    launch.mounts.push(Mount {
                        host: package.dir.clone(),
                        inside: folder.clone(),
                    });
                    format!("PACKAGE='{folder}'\n{line}")
                }
                None => format!(
                    "echo 'Switch on {} on the Agents tab, then exit this shell and start a new one.' >&2\nexit 127",
                    setup.name()
                ),
            };
            launch.files.push((
                format!("{PROGRAMS}/{program}"),
                format!("#!/bin/sh\n{script}\n").as_bytes().into(),
            ));
        }
        Ok(launch)
    }

    async fn run_shell(
        &self,
        bot: BotId,
        container: Container,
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
        let print = ReaderStream::with_capacity(stdout, 32 * 1024)
            .filter_map(async |chunk| chunk.ok())
            .for_each(async |chunk| {
                printed.send_modify(|Scrollback { recent, total }| {
                    *total += chunk.len();
                    recent.extend(chunk.iter());
                    recent.drain(..recent.len().saturating_sub(SCROLLBACK_BYTES));
                });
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
                    let _ = self.check_own_configurations(bot).await;
                }
            }
        };
        tokio::select! {
            () = print => {}
            () = type_in => {}
            () = notice_logins => {}
        }
    }
}
