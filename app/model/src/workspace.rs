use std::fmt::Debug;

use serde::{Deserialize, Serialize};

/// Shared by a bot's containers on bubblewrap; for each container on Docker and Kubernetes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub memory_mib: Option<u64>,
    pub cpus: Option<f64>,
    /// Threads count too.
    pub processes: Option<u64>,
}

impl Limits {
    /// The kernel's usual scheduling period, in microseconds.
    pub const CPU_PERIOD: u64 = 100_000;

    pub fn validate(&self) -> Result<(), String> {
        check("memory (MiB)", self.memory_mib, 128, 1 << 24)?;
        check("CPUs", self.cpus, 0.1, 1024.0)?;
        check("processes", self.processes, 32, 1 << 20)
    }

    pub fn memory_bytes(&self) -> Option<u64> {
        self.memory_mib.map(|mib| mib << 20)
    }

    /// Microseconds in each [`Self::CPU_PERIOD`].
    pub fn cpu_quota(&self) -> Option<u64> {
        Some((self.cpus? * Self::CPU_PERIOD as f64).round() as u64)
    }
}

fn check<T: PartialOrd + Debug>(
    name: &str,
    limit: Option<T>,
    min: T,
    max: T,
) -> Result<(), String> {
    match limit.is_none_or(|limit| min <= limit && limit <= max) {
        true => Ok(()),
        false => Err(format!(
            "the limit on {name} must be from {min:?} to {max:?}"
        )),
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceState {
    pub backend: BackendKind,
    /// How many run a command now.
    pub containers: usize,
    pub enforces_memory: bool,
    pub enforces_cpus: bool,
    pub enforces_processes: bool,
    /// The bot's containers share its limits. Otherwise each has them to itself.
    pub limits_per_bot: bool,
    /// What each chat and terminal may use while the bot has no limit on memory.
    pub default_memory_mib: Option<u64>,
    /// The gateway is the only way out. False on a cluster that ignores network policies.
    pub network_closed: bool,
    pub attaches_folders: bool,
    /// `None` on a back end without images.
    pub default_image: Option<String>,
}

/// What takes a workspace's space, each as a path in it with its bytes, the largest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Storage {
    pub free_bytes: u64,
    pub is_low: bool,
    pub folders: Vec<(String, u64)>,
    pub large_files: Vec<(String, u64)>,
}

impl Storage {
    /// The one folder that can be deleted from here, since its content comes back by itself.
    pub const CACHE: &str = "/home/agent/.cache";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackendKind {
    Bubblewrap,
    Docker,
    Kubernetes,
}
