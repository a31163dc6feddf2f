//! The bubblewrap back end: namespaces on the server's own kernel, over the host's `/usr`.

mod attached;
mod bot_folders;
mod cgroup;
mod diagnosis;
mod environment;
mod layout;
mod node;
mod remount;
mod root;
mod sandbox;
mod scratch;
mod seccomp;
mod spawn;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use berth_model::{BotId, ChatId};
use tokio::task::spawn_blocking;

use crate::running_containers::RunningContainers;
use crate::{
    AttachFault, Backend, BackendKind, Container, Description, HostFault, Launch, Observer, Private,
};
use cgroup::Cgroups;
pub use diagnosis::diagnose;
use layout::Layout;
use node::Node;
use scratch::Scratch;

pub struct Bubblewrap {
    host: Arc<Host>,
    bots_dir: PathBuf,
    cgroups: Arc<Cgroups>,
    nested_namespaces: bool,
    running: RunningContainers,
}

/// The programs that every sandbox is made from.
struct Host {
    bwrap: PathBuf,
    /// Whether `bwrap` knows `--size`, which came with 0.7.
    limits_tmpfs: bool,
    node: Node,
    guest: std::fs::File,
}

impl Bubblewrap {
    /// Keeps each bot in `bots_dir/BOT`. The parent of `bots_dir` counts as the server's data,
    /// which no container may see.
    pub async fn new(bots_dir: PathBuf) -> Result<Self, HostFault> {
        let cgroups = Arc::new(Cgroups::new());
        let host = Arc::new(diagnosis::find_host().await?);
        diagnosis::probe(&host, &["true"]).await?;
        let bots_dir = bot_folders::create_private(&bots_dir)
            .and_then(|()| bots_dir.canonicalize())
            .with_context(|| format!("cannot create {}", bots_dir.display()))
            .map_err(HostFault::other)?;
        scratch::remove_leftovers(&bots_dir);
        Ok(Self {
            nested_namespaces: diagnosis::probe_nesting(&host).await.is_ok(),
            cgroups,
            host,
            bots_dir,
            running: RunningContainers::default(),
        })
    }
}

#[async_trait]
impl Backend for Bubblewrap {
    async fn start(&self, launch: Launch) -> anyhow::Result<Container> {
        launch.validate()?;
        let host = self.host.clone();
        let bots_dir = self.bots_dir.clone();
        let cgroups = self.cgroups.clone();
        let (layout, launch) = spawn_blocking(move || {
            let scratch = launch.is_for_work().then(|| Scratch::create(&bots_dir));
            let mut layout = Layout::system(&host, &launch, scratch.transpose()?)?;
            layout.add_bot(&launch, &bots_dir)?;
            layout.cgroup = cgroups.create(&launch)?;
            anyhow::Ok((layout, launch))
        })
        .await??;
        let container = sandbox::start(&self.host, layout, &launch).await?;
        self.running.add(&container.process);
        Ok(container)
    }

    async fn remove(&self, bot: BotId) -> anyhow::Result<()> {
        self.running.end_all(bot).await;
        let folder = self.bots_dir.join(bot.to_string());
        spawn_blocking(move || bot_folders::remove(&folder))
            .await?
            .context("cannot delete the bot's folders")
    }

    async fn remove_session(&self, bot: BotId, chat: ChatId) -> anyhow::Result<()> {
        let folder = self
            .bots_dir
            .join(format!("{bot}/{}", Private::Session(chat).path()));
        Ok(spawn_blocking(move || bot_folders::remove(&folder)).await??)
    }

    async fn check_attachable(&self, folder: &Path) -> Result<(), AttachFault> {
        let folder = folder.to_owned();
        let bots_dir = self.bots_dir.clone();
        spawn_blocking(move || attached::check(&folder, &bots_dir))
            .await
            .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }

    fn describe(&self) -> Description {
        Description {
            kind: BackendKind::Bubblewrap,
            enforces: self.cgroups.enforced(),
            limits_per_bot: true,
            default_memory_mib: self.cgroups.default_memory_mib,
            remounts: true,
            nested_namespaces: self.nested_namespaces,
            attaches_folders: true,
            network_closed: true,
            image: None,
            baseline_packages: Vec::new(),
        }
    }

    fn running(&self, bot: Option<BotId>) -> Vec<Observer> {
        self.running.of(bot)
    }

    async fn end_all(&self, bot: BotId) {
        self.running.end_all(bot).await;
    }
}
