use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::Mutex,
    time::{Duration, Instant},
};

use berth_model::Problem;

use crate::Result;

const WINDOW: Duration = Duration::from_secs(5 * 60);

/// Limits sign-in attempts. An attempt counts when it begins, so parallel ones cannot pass the limit.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<Counter, (Instant, u32)>>);

#[derive(PartialEq, Eq, Hash)]
enum Counter {
    NameFromPeer(String, IpAddr),
    Peer(IpAddr),
    /// Has a higher limit, so that one stranger cannot lock a user out.
    Name(String),
}

impl Throttle {
    pub fn attempt(&self, name: &str, peer: IpAddr) -> Result<()> {
        let mut windows = self.0.lock().unwrap();
        windows.retain(|_, (began, _)| began.elapsed() < WINDOW);
        let counters = counters(name, peer);
        for (counter, limit) in &counters {
            if let Some((began, attempts)) = windows.get(counter)
                && attempts >= limit
            {
                return Err(Problem::TooManyAttempts {
                    retry_in_seconds: WINDOW.saturating_sub(began.elapsed()).as_secs() + 1,
                });
            }
        }
        for (counter, _) in counters {
            windows.entry(counter).or_insert((Instant::now(), 0)).1 += 1;
        }
        Ok(())
    }

    pub fn succeeded(&self, name: &str, peer: IpAddr) {
        let mut windows = self.0.lock().unwrap();
        for (counter, _) in counters(name, peer) {
            windows
                .entry(counter)
                .and_modify(|(_, attempts)| *attempts = attempts.saturating_sub(1));
        }
    }
}

fn counters(name: &str, peer: IpAddr) -> [(Counter, u32); 3] {
    // One IPv6 subscriber has a whole /64.
    let peer = match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    };
    [
        (Counter::NameFromPeer(name.into(), peer), 5),
        (Counter::Peer(peer), 30),
        (Counter::Name(name.into()), 50),
    ]
}
