use berth_model::BackendKind;

/// What a back end can do here. Found by trial when it connects, not taken from an engine's word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub kind: BackendKind,
    /// Which of a launch's limits hold. The others are ignored.
    pub enforces: Enforced,
    /// Whether a bot's containers share its limits. Otherwise each container has them to itself.
    pub limits_per_bot: bool,
    /// The cap on each container that people or agents work in, unless the launch has a limit.
    pub default_memory_mib: Option<u64>,
    /// Whether [`crate::Observer::remount`] can work.
    pub remounts: bool,
    /// Whether a command can make user namespaces, which Codex's own sandbox needs.
    pub nested_namespaces: bool,
    /// Whether a launch may have `attached` folders.
    pub attaches_folders: bool,
    /// Whether the gateway is the only way out. False on a cluster that ignores the NetworkPolicy.
    pub network_closed: bool,
    /// The default image. `None` where there are no images, and a launch's own is ignored.
    pub image: Option<String>,
    /// The folders of the packages in the default image. A mount at one of them is not copied.
    pub baseline_packages: Vec<String>,
}

/// Leaves a quarter to the server and the other chats.
pub(crate) fn default_memory_mib(all_bytes: u64) -> u64 {
    (all_bytes >> 20) / 4 * 3
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enforced {
    pub memory: bool,
    pub cpus: bool,
    pub processes: bool,
}
