//! A bot's workspace as a whole: its limits, its state, and Restart.

use berth_model::{BackendKind, BotId, Field, Limits, Problem, Topic, WorkspaceState, validate};
use berth_workspace::{Container, Launch};

use crate::{Caller, Engine, Result, failure::internal};

impl Caller {
    pub async fn workspace(&self, bot: BotId) -> Result<WorkspaceState> {
        self.visit(bot).await?;
        let backend = self.engine.backend().await?;
        let description = backend.describe();
        Ok(WorkspaceState {
            backend: match description.kind {
                berth_workspace::BackendKind::Bubblewrap => BackendKind::Bubblewrap,
                berth_workspace::BackendKind::Docker => BackendKind::Docker,
                berth_workspace::BackendKind::Kubernetes => BackendKind::Kubernetes,
            },
            containers: backend.running(bot),
            enforces_memory: description.enforces.memory,
            enforces_cpus: description.enforces.cpus,
            enforces_processes: description.enforces.processes,
            limits_per_bot: description.limits_per_bot,
            network_closed: description.network_closed,
            attaches_folders: description.attaches_folders,
            default_image: description.image,
        })
    }

    /// Ends everything that runs in it. Running turns go on in new containers, with the current limits.
    pub async fn restart_workspace(&self, bot: BotId) -> Result<()> {
        self.manage(bot).await?;
        let engine = self.engine.clone();
        self.engine
            .finish(async move {
                let chats = engine.chats_of(bot, None).await?;
                engine.terminals.close(bot);
                engine
                    .restart_chats(&chats, async {
                        engine.backend().await?.end_all(bot).await.map_err(internal)
                    })
                    .await?;
                engine.changes.announce(Topic::Chats(bot));
                Ok(())
            })
            .await
    }
}

impl Engine {
    pub(crate) async fn with_limits(&self, launch: Launch) -> Result<Launch> {
        let settings = self.bot_settings(launch.bot).await?;
        let Limits {
            memory_mib,
            cpus,
            processes,
        } = settings.limits;
        Ok(Launch {
            limits: berth_workspace::Limits {
                memory_mib,
                cpus,
                processes,
            },
            image: settings.image,
            ..launch
        })
    }

    pub(crate) async fn start_container(&self, launch: Launch) -> anyhow::Result<Container> {
        self.backend()
            .await?
            .start(self.with_limits(launch).await?)
            .await
    }
}

pub fn check_limits(limits: Limits) -> Result<()> {
    use berth_workspace::Limits as Ranges;
    let sound = limits
        .memory_mib
        .is_none_or(|memory| Ranges::MEMORY_MIB.contains(&memory))
        && limits.cpus.is_none_or(|cpus| Ranges::CPUS.contains(&cpus))
        && limits
            .processes
            .is_none_or(|processes| Ranges::PROCESSES.contains(&processes));
    if sound {
        Ok(())
    } else {
        Err(Problem::Malformed(Field::Limit))
    }
}

pub fn clean_image(image: Option<&str>) -> Result<Option<String>> {
    let image = validate::value(image.unwrap_or_default(), Field::Image)?;
    if !image
        .chars()
        .all(|each| each.is_ascii_alphanumeric() || "._-/:@".contains(each))
        || image.starts_with(['-', '/', '.'])
    {
        return Err(Problem::Malformed(Field::Image));
    }
    Ok((!image.is_empty()).then(|| image.to_owned()))
}
