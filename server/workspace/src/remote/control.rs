//! One launch's hold on a container or pod.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use berth_guest::Request;

use super::pool::Lease;
use super::store::Copies;
use crate::container::{self, Control};
use crate::{Container, Guest, Launch, environment};

struct Leased {
    /// Taken when the launch ends.
    lease: Mutex<Option<Lease>>,
    guest: Guest,
    copies: Option<Copies>,
    memory_kills: AtomicU64,
}

pub async fn start(
    lease: Lease,
    launch: &Launch,
    copies: Option<Copies>,
) -> anyhow::Result<Container> {
    let connection = lease.instance.connection.clone();
    let env = environment::in_image(launch, &lease.instance.environment);
    let control = Box::new(Leased {
        lease: Mutex::new(Some(lease)),
        guest: Guest::new(&connection),
        copies,
        memory_kills: AtomicU64::new(0),
    });
    container::start(&connection, control, launch, env, None).await
}

#[async_trait]
impl Control for Leased {
    async fn finish(&self, exited: bool) -> u64 {
        if exited {
            self.memory_kills().await;
        }
        self.guest.released.cancel();
        let kills = self.memory_kills.load(Ordering::SeqCst);
        let Some(lease) = self.lease.lock().unwrap().take() else {
            return kills;
        };
        // The end of an agent's container is the engine's to confirm, not the guest's.
        let is_kept = exited && lease.give_back().await;
        let died_of_memory = !is_kept && lease.instance.terminator.end().await;
        kills.saturating_add(died_of_memory.into())
    }

    async fn memory_kills(&self) -> Option<u64> {
        let kills = self.guest.ask(&Request::MemoryKills).await.ok()?;
        let earlier = self.memory_kills.fetch_max(kills, Ordering::SeqCst);
        Some(earlier.max(kills))
    }

    async fn refresh_mounts(&self) -> anyhow::Result<()> {
        if let Some(Copies { store, bot, mounts }) = &self.copies {
            store.supply(*bot, mounts, &[]).await?;
        }
        Ok(())
    }
}
