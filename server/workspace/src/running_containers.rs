use std::sync::{Arc, Mutex, Weak};

use berth_model::BotId;
use futures::future::join_all;

use crate::container::Running;
use crate::{Observer, Process};

/// The running containers of each bot.
#[derive(Default)]
pub(crate) struct RunningContainers(Mutex<Vec<(BotId, Weak<Running>)>>);

impl RunningContainers {
    pub fn add(&self, bot: BotId, process: &Process) {
        let mut all = self.0.lock().unwrap();
        all.retain(|(_, running)| running.strong_count() > 0);
        all.push((bot, Arc::downgrade(&process.running)));
    }

    pub fn of(&self, bot: BotId) -> Vec<Observer> {
        let all = self.0.lock().unwrap();
        all.iter()
            .filter(|(owner, _)| *owner == bot)
            .filter_map(|(_, running)| running.upgrade().map(|running| Observer { running }))
            .filter(Observer::is_running)
            .collect()
    }

    pub async fn end_all(&self, bot: BotId) {
        join_all(self.of(bot).iter().map(Observer::end)).await;
    }
}
