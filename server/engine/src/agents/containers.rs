use std::sync::{Arc, Mutex};

use berth_workspace::{Observer, Process};
use futures::future::join_all;
use tokio::sync::RwLock;

/// Those of one agent: an external agent's one, or all that the built-in agent has started.
#[derive(Clone, Default)]
pub struct Containers {
    all: Arc<Mutex<Vec<Observer>>>,
    /// As the last remount has left the projects. Whoever starts a container holds it meanwhile.
    pub read_only: Arc<RwLock<Option<bool>>>,
}

impl Containers {
    pub fn add(&self, process: &Process) {
        let mut containers = self.all.lock().unwrap();
        containers.retain(Observer::is_running);
        containers.push(Observer::clone(process));
    }

    fn all(&self) -> Vec<Observer> {
        self.all.lock().unwrap().clone()
    }

    /// Whether the kernel has killed one of their processes since the last call.
    pub async fn ran_out_of_memory(&self) -> bool {
        join_all(self.all().iter().map(Observer::out_of_memory))
            .await
            .contains(&true)
    }

    /// Of the containers that were launched with a command, or else of those without one.
    pub async fn command_lines(&self, with_command: bool) -> Vec<String> {
        let mut containers = self.all();
        containers.retain(|container| container.has_command() == with_command);
        let lists = join_all(containers.iter().map(Observer::processes)).await;
        lists.into_iter().flatten().flatten().collect()
    }

    /// Returns whether it holds for every process.
    pub async fn remount(&self, read_only: bool) -> bool {
        let mut wanted = self.read_only.write().await;
        *wanted = Some(read_only);
        !join_all(self.all().iter().map(|it| it.remount(read_only)))
            .await
            .contains(&false)
    }

    pub async fn refresh_mounts(&self) -> anyhow::Result<()> {
        let mut containers = self.all();
        containers.retain(Observer::is_running);
        let refreshed = join_all(containers.iter().map(Observer::refresh_mounts)).await;
        refreshed.into_iter().collect()
    }

    pub async fn end(&self) {
        join_all(self.all().iter().map(Observer::end)).await;
    }
}
