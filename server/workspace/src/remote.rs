//! What the Docker and Kubernetes back ends share.
//!
//! Neither can be assumed to see the server's files or to reach its sockets. So a bot has one
//! volume, into which mounts and files are copied, and everything else travels over one exec
//! stream to the guest in the container: the command, its variables, its stdio and its
//! connections to the gateway. None of that shows in a container's definition or in its log.

mod control;
mod instance;
mod pool;
pub mod runtime;
mod store;
mod trial;
mod upload;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use async_trait::async_trait;
use berth_model::{BotId, ChatId};
use futures::StreamExt;

use crate::running_containers::RunningContainers;
use crate::{
    AttachFault, Backend, Container, Description, HOME, HostFault, KEPT_HOME, Launch, Limits,
    Mount, Observer, PROJECTS, Private, TOOLS, environment,
};
use instance::Instances;
use pool::{Lease, Pool};
use runtime::{Runtime, Spec, VolumeMount};
use store::{Copies, Store};

/// For a bot with no limit of its own.
const PROCESS_LIMIT: u64 = 2048;

pub struct Remote {
    instances: Arc<Instances>,
    image: String,
    description: Description,
    store: Arc<Store>,
    helpers: Pool,
    running: RunningContainers,
}

impl Remote {
    /// Removes the containers of an earlier server first.
    pub async fn take_over(runtime: Arc<dyn Runtime>, image: &str) -> Result<Self, HostFault> {
        let leftovers = runtime.list().await.map_err(HostFault::other)?;
        futures::stream::iter(&leftovers)
            .for_each_concurrent(16, |name| instance::remove(&*runtime, name))
            .await;

        let description = examine(runtime.clone(), image).await?;
        let instances = Arc::new(Instances::new(runtime));
        if !description.network_closed {
            tracing::warn!(
                "workspaces can bypass the gateway: the cluster enforces no NetworkPolicy for them"
            );
        }
        Ok(Self {
            store: Arc::new(Store::new(instances.clone(), image.to_owned())),
            instances,
            image: image.to_owned(),
            description,
            helpers: Pool::default(),
            running: RunningContainers::default(),
        })
    }

    async fn spec(&self, launch: &Launch, image: &str, copied: &[Mount]) -> anyhow::Result<Spec> {
        let mut mounts = vec![
            VolumeMount::new("workspace", PROJECTS, launch.read_only),
            match launch.scratch_home {
                true => VolumeMount::new("home", KEPT_HOME, true),
                false => VolumeMount::new("home", HOME, false),
            },
            VolumeMount::new("tools", TOOLS, !launch.writes_tools),
        ];
        let mut files = vec![(
            "/etc/gitconfig".into(),
            environment::GIT_CONFIG.as_bytes().into(),
        )];
        files.extend_from_slice(&launch.files);
        mounts.extend(self.store.supply(launch.bot, copied, &files).await?);
        if let Some(private) = launch.private {
            self.store.create_folder(launch.bot, private.path()).await?;
            mounts.push(VolumeMount::new(&private.path(), private.inside(), false));
        }
        // A folder must be mounted before those within it.
        mounts.sort_by(|one, other| one.inside.cmp(&other.inside));

        let wanted = launch.limits;
        let enforces = self.description.enforces;
        let cap = (self.description.default_memory_mib).filter(|_| launch.is_for_work());
        let limits = Limits {
            memory_mib: wanted.memory_mib.or(cap).filter(|_| enforces.memory),
            cpus: wanted.cpus.filter(|_| enforces.cpus),
            processes: wanted
                .processes
                .or(Some(PROCESS_LIMIT))
                .filter(|_| enforces.processes),
        };
        Ok(Spec {
            bot: Some(launch.bot),
            image: image.to_owned(),
            limits,
            mounts,
            scratch_home: launch.scratch_home,
        })
    }
}

/// Leaves a running server's containers alone.
pub async fn examine(runtime: Arc<dyn Runtime>, image: &str) -> Result<Description, HostFault> {
    let instances = Instances::new(runtime);
    let description = trial::describe(&instances, image).await;
    instances.end_all(None).await;
    description.map_err(|error| HostFault::NoTrialContainer {
        image: image.to_owned(),
        detail: format!("{error:#}"),
    })
}

#[async_trait]
impl Backend for Remote {
    async fn start(&self, launch: Launch) -> anyhow::Result<Container> {
        launch.validate()?;
        ensure!(
            launch.attached.is_empty(),
            "this back end cannot attach folders of the host"
        );
        let image = match launch.image.as_deref().map(str::trim) {
            None | Some("") => &self.image,
            Some(own) => own,
        };
        let mut mounts = launch.mounts.clone();
        if image == self.image {
            mounts.retain(|mount| !self.description.baseline_packages.contains(&mount.inside));
        }
        let spec = self.spec(&launch, image, &mounts).await?;

        let is_plain = !launch.is_for_work()
            && !matches!(launch.private, Some(Private::Session(_)))
            && launch.terminal.is_none()
            && launch.mounts.is_empty()
            && launch.files.is_empty();
        let lease = if is_plain {
            self.helpers.lease(&self.instances, spec).await
        } else {
            self.instances.start(&spec).await.map(Lease::once)
        };
        // Someone may have deleted the volume.
        let lease = lease.inspect_err(|_| self.store.forget(launch.bot));
        let lease = lease.with_context(|| format!("cannot start a container of {image}"))?;
        let copies = Copies {
            store: self.store.clone(),
            bot: launch.bot,
            mounts,
        };
        let container = control::start(lease, &launch, Some(copies)).await?;
        self.running.add(&container.process);
        Ok(container)
    }

    async fn remove(&self, bot: BotId) -> anyhow::Result<()> {
        self.end_all(bot).await;
        self.instances
            .runtime
            .remove_volume(bot)
            .await
            .context("cannot delete the bot's volume")
    }

    async fn remove_session(&self, bot: BotId, chat: ChatId) -> anyhow::Result<()> {
        self.store
            .remove_folder(bot, Private::Session(chat).path())
            .await
    }

    async fn check_attachable(&self, _folder: &Path) -> Result<(), AttachFault> {
        Err(AttachFault::Unwritable)
    }

    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn running(&self, bot: Option<BotId>) -> Vec<Observer> {
        self.running.of(bot)
    }

    async fn end_all(&self, bot: BotId) {
        tokio::join!(self.running.end_all(bot), self.instances.end_all(Some(bot)));
        self.store.forget(bot);
    }
}
