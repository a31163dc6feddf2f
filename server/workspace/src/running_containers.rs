use std::sync::{Arc, Mutex, Weak};

use berth_model::BotId;
use futures::future::join_all;

use crate::container::Running;
use crate::{Observer, Process};

/// The running containers of a back end.
#[derive(Default)]
pub(crate) struct RunningContainers(Mutex<Vec<Weak<Running>>>);

impl RunningContainers {
    pub fn add(&self, process: &Process) {
        let mut all = self.0.lock().unwrap();
        all.retain(|running| running.strong_count() > 0);
        all.push(Arc::downgrade(&process.running));
    }

    pub fn of(&self, bot: Option<BotId>) -> Vec<Observer> {
        let all = self.0.lock().unwrap();
        all.iter()
            .filter_map(|running| running.upgrade().map(|running| Observer { running }))
            .filter(|it| it.is_running() && bot.is_none_or(|bot| bot == it.running.bot))
            .collect()
    }

    pub async fn end_all(&self, bot: BotId) {
        join_all(self.of(Some(bot)).iter().map(Observer::end)).await;
    }
}
