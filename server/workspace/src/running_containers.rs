use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use crate::Process;
use crate::container::Running;
use berth_model::BotId;

/// The running containers of each bot.
#[derive(Default)]
pub(crate) struct RunningContainers(Mutex<HashMap<BotId, Vec<Weak<Running>>>>);

impl RunningContainers {
    pub fn add(&self, bot: BotId, process: &Process) {
        let mut bots = self.0.lock().unwrap();
        let containers = bots.entry(bot).or_default();
        containers.retain(|running| running.strong_count() > 0);
        containers.push(Arc::downgrade(&process.running));
    }

    pub fn of(&self, bot: BotId) -> Vec<Arc<Running>> {
        let bots = self.0.lock().unwrap();
        let containers = bots.get(&bot).into_iter().flatten();
        containers
            .filter_map(Weak::upgrade)
            .filter(|running| running.is_running())
            .collect()
    }

    pub async fn end_all(&self, bot: BotId) {
        let containers = self.of(bot);
        containers
            .iter()
            .for_each(|container| container.killed.cancel());
        for container in containers {
            container.ended().await;
        }
    }
}
