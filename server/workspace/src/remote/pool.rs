//! Containers that are kept for the next short command, since a pod takes seconds to start.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use berth_guest::Request;
use berth_model::BotId;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::control;
use super::instance::{Instance, Instances};
use super::runtime::Spec;
use crate::{Container, Guest, Launch};

const IDLE_LIMIT: Duration = Duration::from_secs(300);
/// How long to wait for a busy container before starting another.
const PATIENCE: Duration = Duration::from_millis(750);

#[derive(Default)]
pub struct Pool(Mutex<Vec<Weak<Group>>>);

/// The containers of one spec.
struct Group {
    spec: Spec,
    /// Askers take turns, so that a burst of them does not start a container each.
    turn: tokio::sync::Mutex<()>,
    /// Each with the guard that stops its timer.
    idle: Mutex<Vec<(Arc<Instance>, DropGuard)>>,
    busy: AtomicUsize,
    returned: Notify,
}

/// The sole use of a container, which is removed afterwards unless it is given back.
pub struct Lease {
    pub instance: Arc<Instance>,
    group: Option<Arc<Group>>,
}

impl Pool {
    pub async fn lease(&self, instances: &Instances, spec: Spec) -> anyhow::Result<Lease> {
        let group = self.group(spec);
        let _turn = group.turn.lock().await;
        let instance = match group.take().await {
            Some(instance) => instance,
            None => Arc::new(instances.start(&group.spec).await?),
        };
        group.busy.fetch_add(1, Ordering::SeqCst);
        Ok(Lease {
            instance,
            group: Some(group.clone()),
        })
    }

    /// Starts one of Berth's own scripts in the spec's first mount, if it has one.
    pub async fn start_script(
        &self,
        instances: &Instances,
        spec: Spec,
        script: &str,
        arguments: &[&str],
    ) -> anyhow::Result<Container> {
        let words = [&["sh", "-ec", script, "sh"], arguments].concat();
        let launch = Launch {
            command: words.into_iter().map(str::to_owned).collect(),
            directory: spec.mounts.first().map_or("/", |it| &it.inside).into(),
            ..Launch::new(spec.bot.unwrap_or_else(BotId::random))
        };
        control::start(self.lease(instances, spec).await?, &launch, None).await
    }

    fn group(&self, spec: Spec) -> Arc<Group> {
        let mut groups = self.0.lock().unwrap();
        groups.retain(|group| group.strong_count() > 0);
        let found = groups
            .iter()
            .filter_map(Weak::upgrade)
            .find(|group| group.spec == spec);
        found.unwrap_or_else(|| {
            let group = Arc::new(Group {
                spec,
                turn: tokio::sync::Mutex::default(),
                idle: Mutex::default(),
                busy: AtomicUsize::new(0),
                returned: Notify::new(),
            });
            groups.push(Arc::downgrade(&group));
            group
        })
    }
}

impl Group {
    async fn take(&self) -> Option<Arc<Instance>> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            // Read first: a container is idle before it stops counting as busy.
            let any_busy = self.busy.load(Ordering::SeqCst) > 0;
            let idle = self.idle.lock().unwrap().pop();
            match idle {
                Some((instance, _)) if instance.connection.closed.is_cancelled() => {}
                Some((instance, _)) => return Some(instance),
                None if any_busy => timeout_at(deadline, self.returned.notified()).await.ok()?,
                None => return None,
            }
        }
    }
}

impl Lease {
    pub fn once(instance: Instance) -> Self {
        Self {
            instance: Arc::new(instance),
            group: None,
        }
    }

    /// Returns whether the container is kept.
    pub async fn give_back(&self) -> bool {
        let Some(group) = self.group.clone() else {
            return false;
        };
        let guest = Guest::new(&self.instance.connection);
        if guest.ask::<()>(&Request::Reset).await.is_err() {
            return false;
        }
        let taken = CancellationToken::new();
        let closed = self.instance.connection.closed.clone();
        group
            .idle
            .lock()
            .unwrap()
            .push((self.instance.clone(), taken.clone().drop_guard()));
        tokio::spawn(async move {
            taken
                .run_until_cancelled(timeout(IDLE_LIMIT, closed.cancelled()))
                .await;
            let mut idle = group.idle.lock().unwrap();
            taken.cancel();
            idle.retain(|(_, timer)| !timer.token().is_cancelled());
        });
        true
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(group) = &self.group {
            group.busy.fetch_sub(1, Ordering::SeqCst);
            group.returned.notify_one();
        }
    }
}
