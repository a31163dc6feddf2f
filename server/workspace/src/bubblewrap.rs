//! The bubblewrap back end: namespaces on the server's own kernel, over the host's `/usr`.

mod attached;
mod bot_folders;
mod diagnosis;
mod environment;
mod layout;
mod node;
mod relay;
mod root;
mod sandbox;
mod spawn;
mod terminal;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use anyhow::{Context, ensure};
use async_trait::async_trait;
use tokio::task::spawn_blocking;

use crate::container::Control;
use crate::launch::is_file_name;
use crate::{AttachFault, Backend, Container, HostFault, Launch};
use bot_folders::BotFolders;
pub use diagnosis::diagnose;
use layout::Layout;
use node::Node;

pub struct Bubblewrap {
    host: Arc<Host>,
    bots_dir: PathBuf,
    running: Mutex<Running>,
}

/// Containers, each with the name of its bot.
type Running = Vec<(String, Weak<dyn Control>)>;

/// The programs of the host that every sandbox is made from.
struct Host {
    bwrap: PathBuf,
    /// Whether `bwrap` knows `--size`, which came with 0.7.
    limits_tmpfs: bool,
    node: Node,
}

impl Bubblewrap {
    /// Keeps each bot in `bots_dir/BOT`. The parent of `bots_dir` counts as the server's data,
    /// which no container may see.
    pub async fn new(bots_dir: PathBuf) -> Result<Self, HostFault> {
        let host = Arc::new(diagnosis::find_host().await?);
        diagnosis::probe(&host, &["true"]).await?;
        let bots_dir = bot_folders::create_private(&bots_dir)
            .and_then(|()| bots_dir.canonicalize())
            .map_err(|error| HostFault::Other {
                detail: format!("cannot create {}: {error}", bots_dir.display()),
            })?;
        Ok(Self {
            host,
            bots_dir,
            running: Mutex::default(),
        })
    }

    fn running(&self) -> MutexGuard<'_, Running> {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running.retain(|(_, control)| control.strong_count() > 0);
        running
    }
}

#[async_trait]
impl Backend for Bubblewrap {
    async fn start(&self, launch: Launch) -> anyhow::Result<Container> {
        launch.validate()?;
        let (host, bots_dir) = (self.host.clone(), self.bots_dir.clone());
        let (layout, launch) = spawn_blocking(move || {
            let folders = BotFolders::prepare(&bots_dir.join(&launch.bot))
                .context("cannot prepare the bot's folders")?;
            let mut layout = Layout::system(&host, &launch)?;
            layout.hide_server_data(&bots_dir);
            layout.add_bot(&folders, &launch, &bots_dir)?;
            anyhow::Ok((layout, launch))
        })
        .await??;
        let container = sandbox::start(&self.host, layout, &launch).await?;
        self.running()
            .push((launch.bot, Arc::downgrade(&container.process.0)));
        Ok(container)
    }

    async fn remove(&self, bot: &str) -> anyhow::Result<()> {
        ensure!(is_file_name(bot), "{bot:?} is not a folder name");
        let containers: Vec<_> = self
            .running()
            .iter()
            .filter(|(owner, _)| owner == bot)
            .filter_map(|(_, control)| control.upgrade())
            .collect();
        for container in containers {
            container.kill();
            container.exited().await;
        }
        let folder = self.bots_dir.join(bot);
        spawn_blocking(move || bot_folders::remove(&folder))
            .await?
            .context("cannot delete the bot's folders")
    }

    async fn check_attachable(&self, folder: &Path) -> Result<(), AttachFault> {
        let (folder, bots_dir) = (folder.to_owned(), self.bots_dir.clone());
        spawn_blocking(move || attached::check(&folder, &bots_dir))
            .await
            .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}
