//! A shell in the workspace for each user and bot, which outlives the page that shows it, and single commands.

mod exec;
mod login_checks;
mod shell;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use berth_gateway::ProxyEndpoint;
use berth_model::{BotId, UserId};
use berth_workspace::{Container, Launch, Mount, TerminalSize};
use bytes::Bytes;
pub use exec::ExecOutput;
use futures::{Stream, StreamExt, stream::BoxStream};
pub use shell::TerminalInput;
use shell::{Scrollback, Shell};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::{
    Result,
    accounts::Accounts,
    agents::{Adapters, Agents, Setups, package_folder},
    announcements::{Affected, Announcement, Listener, Renewal},
    bots::{Bots, ManagedBot},
    changes::{Change, Changes},
    failure::internal,
    network::{NetworkAccess, PROGRAMS},
    projects::{Projects, attached_folder},
    review::Review,
    tasks::Tasks,
    workspaces::{Workspaces, with_command},
};

const ENTER_PROJECT: &str = "/etc/berth/enter-project.sh";
const FIRST_SIZE: TerminalSize = TerminalSize {
    rows: 24,
    columns: 80,
};

owner! {
    Terminals
    needs {
        changes: Arc<Changes>, tasks: Tasks, accounts: Arc<Accounts>, bots: Arc<Bots>, network: Arc<NetworkAccess>,
        workspaces: Arc<Workspaces>, projects: Arc<Projects>, setups: Arc<Setups>, adapters: Arc<Adapters>, agents: Arc<Agents>,
        review: Arc<Review>,
    }
    keeps {
        shells: Mutex<HashMap<(BotId, UserId), Arc<Shell>>>,
        opening: tokio::sync::Mutex<()>,
    }
}

impl Terminals {
    pub async fn attach(
        self: &Arc<Self>,
        bot: &ManagedBot,
        input: impl Stream<Item = TerminalInput> + Send + 'static,
    ) -> Result<BoxStream<'static, Bytes>> {
        let shell = self.shell(bot.id, bot.user().id).await?;
        let terminal = self.review.use_terminal(bot.id);
        // What begins with an escape moves the cursor, or is the terminal's own answer to a program.
        let input = input.inspect(move |input| {
            if matches!(input, TerminalInput::Keys(keys) if !keys.starts_with(b"\x1b") || keys.contains(&b'\r')) {
                terminal.typed();
            }
        });
        let barred = self.clone().until_barred(bot.clone());
        let (output, mut printed) = mpsc::channel(2);
        self.tasks.spawn(async move {
            tokio::select! {
                () = shell.take(input) => {}
                () = shell.show(output) => {}
                () = barred => {}
            }
        });
        Ok(futures::stream::poll_fn(move |context| printed.poll_recv(context)).boxed())
    }

    /// Completes once this login may no longer manage the bot.
    async fn until_barred(self: Arc<Self>, bot: ManagedBot) {
        let mut changes = self.changes.subscribe();
        while let Ok(login) = self.accounts.check_again(bot.login()).await
            && (self.bots.require_member(&login, bot.id).await).is_ok_and(|it| it.managed)
        {
            while let Ok(Change::Topic(_) | Change::Alert(..)) = changes.recv().await {}
        }
    }

    async fn shell(self: &Arc<Self>, bot: BotId, user: UserId) -> Result<Arc<Shell>> {
        let open = || {
            let shell = self.shells.lock().unwrap().get(&(bot, user)).cloned();
            shell.filter(|shell| !shell.ended.is_cancelled())
        };
        if let Some(shell) = open() {
            return Ok(shell);
        }
        let mut launch = with_command(self.launch(bot).await?, &["bash"]);
        launch.terminal = Some(FIRST_SIZE);
        launch.files.push((
            ENTER_PROJECT.into(),
            include_bytes!("terminals/enter_project.sh")[..].into(),
        ));
        launch
            .env
            .push(("PROMPT_COMMAND".into(), format!(". {ENTER_PROJECT}")));
        let _opening = self.opening.lock().await;
        if let Some(shell) = open() {
            return Ok(shell);
        }
        let (container, endpoint) = self.start(launch, user).await?;

        let (input, typed) = mpsc::channel(64);
        let (printed, screen) = watch::channel(Scrollback::default());
        let ended = CancellationToken::new();
        let shell = Arc::new(Shell {
            input,
            screen,
            ended: ended.clone(),
        });
        self.shells
            .lock()
            .unwrap()
            .insert((bot, user), shell.clone());
        let terminals = self.clone();
        self.tasks.spawn(async move {
            let terminal = terminals.review.use_terminal(bot);
            terminal.runs_in(&container.process, 1);
            let running = terminals.run_shell(bot, container, &endpoint, typed, &printed);
            ended.run_until_cancelled(running).await;
            ended.cancel();
            (terminals.shells.lock().unwrap()).retain(|_, shell| !shell.ended.is_cancelled());
            drop((endpoint, printed));
            terminals.agents.check_own_configurations(bot).await
        });
        Ok(shell)
    }

    async fn start(&self, mut launch: Launch, user: UserId) -> Result<(Container, ProxyEndpoint)> {
        // With no approver: an agent can write the shell's profile, so no token or secret changes anything from here.
        let mut allowance = self.projects.equip_for_all(&mut launch, user).await?;
        allowance
            .vendor_hosts
            .extend(berth_acp::vendors().flat_map(|it| it.hosts));
        let endpoint = self.network.open(&mut launch, allowance).await?;
        let container = self.workspaces.start(launch).await.map_err(internal)?;
        Ok((container, endpoint))
    }

    /// With every attached folder and the vendors' own programs, and so far without a command.
    async fn launch(&self, bot: BotId) -> Result<Launch> {
        let mut launch = Launch {
            attached: self.projects.attached_folders(bot).await?,
            ..Launch::new(bot)
        };
        for setup in self.setups.all(bot).await? {
            let Some((program, line)) = setup.profile().vendor().map(|vendor| vendor.cli) else {
                continue;
            };
            let package = match self.adapters.installed(&setup) {
                None if setup.stored.enabled => {
                    (self.adapters.package(&setup, |_| ()).await).unwrap_or(None)
                }
                package => package,
            };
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
            let script = format!("#!/bin/sh\n{script}\n");
            (launch.files).push((format!("{PROGRAMS}/{program}"), script.as_bytes().into()));
        }
        Ok(launch)
    }
}

#[async_trait]
impl Listener for Terminals {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        let closes = |&(bot, user): &(BotId, UserId)| match announcement {
            Announcement::AccessLost(lost, of) => user == *lost && of.is_none_or(|of| of == bot),
            Announcement::RemovingProject(of, project) => {
                bot == *of && attached_folder(project).is_some()
            }
            Announcement::BotDeleted(of)
            | Announcement::SetupChanged(of, Affected::Everything, Renewal::Now(_)) => bot == *of,
            _ => false,
        };
        for (_, shell) in self.shells.lock().unwrap().extract_if(|key, _| closes(key)) {
            shell.ended.cancel();
        }
        Ok(())
    }
}
