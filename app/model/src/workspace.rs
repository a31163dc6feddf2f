use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// From 128.
    pub memory_mib: Option<u64>,
    /// From 0.1.
    pub cpus: Option<f64>,
    /// From 32. Threads count too.
    pub processes: Option<u64>,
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
    /// The gateway is the only way out. False on a cluster that ignores network policies.
    pub network_closed: bool,
    pub attaches_folders: bool,
    /// `None` on a back end without images.
    pub default_image: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BackendKind {
    Bubblewrap,
    Docker,
    Kubernetes,
}
