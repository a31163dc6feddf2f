//! Installs toolchains with mise, inside a container, into the bot's folder of tools.
//!
//! Each project has a folder there with one small program for each of its tools' programs. So its
//! `PATH` never changes, and what runs already finds a tool as soon as it is installed.

mod log;

use std::sync::Arc;

use anyhow::{Context, ensure};
use berth_adapters::Store;
use berth_model::{BotId, Project, ProjectId};
use berth_workspace::{Launch, Mount, TOOLS};
use futures::{FutureExt, StreamExt};
pub use log::Log;
use tokio_util::io::ReaderStream;

use crate::{
    digest,
    keyed_locks::KeyedLocks,
    network::{Allowance, KeptHosts, NetworkAccess},
    variables::{SavedVariable, masking},
    workspaces::{Workspaces, with_command},
};

const MISE_VERSION: &str = "2026.9.15";
const MISE_FOLDER: &str = "/opt/berth/mise";
const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(60 * 60);

owner! {
    Tools
    needs { packages: Arc<Store>, network: Arc<NetworkAccess>, workspaces: Arc<Workspaces> }
    keeps { installing: KeyedLocks<BotId> }
}

/// A link to the project's current programs. Its target names the list that they are of.
pub fn folder(project: ProjectId) -> String {
    format!("{TOOLS}/sets/{project}")
}

impl Tools {
    /// Does nothing if the project has exactly these.
    pub async fn install(
        &self,
        bot: BotId,
        project: &Project,
        tools: &[String],
        allowance: Allowance,
        log: &Log,
    ) -> anyhow::Result<()> {
        let set = [project.id.to_string(), project.name.clone()];
        self.install_set(bot, set, tools, allowance, log).await
    }

    /// What Berth's own git needs. An error is the end of the log.
    pub async fn install_common(
        &self,
        bot: BotId,
        variables: Vec<SavedVariable>,
    ) -> Result<(), String> {
        let log = Log::new(masking(&variables));
        let allowance = Allowance {
            variables,
            kept_hosts: KeptHosts::Open(None),
            ..Allowance::default()
        };
        let set = ["common".into(), String::new()];
        let tools = ["git-lfs@latest".into()];
        let installed = self.install_set(bot, set, &tools, allowance, &log).await;
        installed.map_err(|error| {
            log.say(&format!("{error:#}"));
            log.end(2000).0
        })
    }

    async fn install_set(
        &self,
        bot: BotId,
        [set, name]: [String; 2],
        tools: &[String],
        allowance: Allowance,
        log: &Log,
    ) -> anyhow::Result<()> {
        let _installing = match self.installing.lock(bot).now_or_never() {
            Some(held) => held,
            None => {
                log.say("Waiting for another set-up of this bot to install its tools");
                self.installing.lock(bot).await
            }
        };
        let version = format!("{set}.{}", digest::of(&tools));
        let link = format!("{TOOLS}/sets/{set}");
        let current = self
            .workspaces
            .read(with_command(Launch::new(bot), &["readlink", &link]));
        if current.await?.trim() == version {
            return Ok(());
        }
        let script = [
            "sh",
            "-c",
            include_str!("tools/install.sh"),
            "install",
            TOOLS,
            &set,
            &version,
            &name,
        ];
        let mut launch = with_command(Launch::new(bot), &script);
        launch.command.extend(
            tools
                .iter()
                .map(|it| berth_detect::tools::sources(it).join(" ")),
        );
        launch.directory = "/tmp".into();
        launch.read_only = true;
        launch.writes_tools = true;
        launch
            .env
            .extend(allowance.variables.iter().map(SavedVariable::in_workspace));
        // Holding the package keeps it from being pruned.
        let mise = match tools.is_empty() {
            true => None,
            false => Some(self.mise(log).await?),
        };
        if let Some(mise) = &mise {
            launch.mounts.push(Mount {
                host: mise.dir.clone(),
                inside: MISE_FOLDER.into(),
            });
            launch
                .env
                .push(("BERTH_MISE".into(), format!("{MISE_FOLDER}/{}", mise.bin)));
        }
        self.run(launch, allowance, log).await
    }

    async fn mise(&self, log: &Log) -> anyhow::Result<berth_adapters::Installed> {
        let cpu = if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "x64"
        };
        let package = format!("@jdxcode/mise-linux-{cpu}");
        if self.packages.installed(&package, MISE_VERSION).is_none() {
            log.say(&format!("Fetching mise {MISE_VERSION}"));
        }
        let installing = self.packages.install(&package, MISE_VERSION, |_| ());
        installing.await.context("The server could not fetch mise")
    }

    /// Runs a command with no input, which must succeed. A failure names what the gateway refused.
    pub async fn run(
        &self,
        mut launch: Launch,
        allowance: Allowance,
        log: &Log,
    ) -> anyhow::Result<()> {
        let endpoint = self.network.open(&mut launch, allowance).await?;
        self.workspaces.wait_for_restart(launch.bot).await;
        let container = self.workspaces.start(launch).await?;
        drop(container.stdin);
        let [stdout, stderr] = [container.stdout, container.stderr].map(ReaderStream::new);
        let printing = futures::stream::select(stdout, stderr)
            .for_each(async |chunk| log.add(&chunk.unwrap_or_default()));
        let in_time = tokio::time::timeout(TIME_LIMIT, printing).await;
        in_time.ok().context("It was stopped after an hour.")?;
        let code = container
            .process
            .exited()
            .await
            .context("Its container was ended.")?;
        ensure!(
            code == 0,
            endpoint.explain(&format!("It failed with exit code {code}."))
        );
        Ok(())
    }
}
