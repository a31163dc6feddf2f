//! What an engine or a cluster must do for [`super::Remote`].

use async_trait::async_trait;
use berth_model::BotId;
use sha2::{Digest, Sha256};

use crate::guest::Pipes;
use crate::{BackendKind, Limits};

pub const USER: i64 = 1000;
pub const INSTALLATION_LABEL: &str = "berth/installation";
pub const BOT_LABEL: &str = "berth/bot";

/// Every container's first process. It reaps orphans, and nothing inside can stop it. It exits,
/// which ends the container, when the guest does or has heard nothing from the server.
pub const INIT: [&str; 3] = [
    "bash",
    "-c",
    "trap exit TERM; cd /dev/shm; mkfifo .lifeline; exec 3<>.lifeline; read -t 120 -u 3 || exit; \
     exec 4<.lifeline 3<&-; while read -t 75 -u 4; do :; done; cd /sys/fs/cgroup; \
     if grep -qs '^oom_kill [1-9]' memory.events memory/memory.oom_control; then exit 12; fi",
];
/// How [`INIT`] exits after an out-of-memory kill, which Podman does not always notice.
pub const OUT_OF_MEMORY: i64 = 12;

/// The server's CPU, and so the guest's, by the name that images and nodes give it.
pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "powerpc64" => "ppc64le",
        "loongarch64" => "loong64",
        other => other,
    }
}

pub fn wrong_cpu() -> String {
    format!(
        "the image is for another CPU than this server's, which is {}",
        architecture()
    )
}

#[async_trait]
pub trait Runtime: Send + Sync {
    fn kind(&self) -> BackendKind;

    /// Provides the image and the bot's volume. May be given up at any moment.
    async fn prepare(&self, spec: &Spec) -> anyhow::Result<()>;

    /// Makes an unprivileged container that runs [`INIT`] as [`USER`], with a read-only root.
    async fn create(&self, name: &str, spec: &Spec) -> anyhow::Result<()>;

    /// Waits for the container to run, then starts a command in it.
    async fn execute(&self, name: &str, command: Vec<String>) -> anyhow::Result<Pipes>;

    /// `None` while it runs.
    async fn why_stopped(&self, name: &str) -> anyhow::Result<Option<Stopped>>;

    /// Returns once none of its processes is left. A missing container is no error.
    async fn remove(&self, name: &str) -> anyhow::Result<()>;

    /// The names of this installation's containers.
    async fn list(&self) -> anyhow::Result<Vec<String>>;

    async fn remove_volume(&self, bot: BotId) -> anyhow::Result<()>;
}

#[derive(PartialEq)]
pub enum Stopped {
    OutOfMemory,
    WrongCpu,
    Otherwise,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// `None` for a trial, which has no volume.
    pub bot: Option<BotId>,
    pub image: String,
    pub limits: Limits,
    pub mounts: Vec<VolumeMount>,
    /// The home is an empty folder that ends with the container, as `/tmp` is.
    pub scratch_home: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct VolumeMount {
    /// Within the bot's volume; empty for all of it. No part of it is the agent's to replace.
    pub path: String,
    pub inside: String,
    pub read_only: bool,
}

impl VolumeMount {
    pub fn new(path: &str, inside: &str, read_only: bool) -> Self {
        Self {
            path: path.into(),
            inside: inside.into(),
            read_only,
        }
    }
}

/// Names and labels that both Docker and Kubernetes accept.
pub struct Naming {
    installation: String,
}

impl Naming {
    pub fn new(text: &str) -> Self {
        let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        let is_plain = (1..=40).contains(&text.len())
            && text.trim_matches('-') == text
            && text.bytes().all(is_allowed);
        let installation = if is_plain { text.into() } else { digest(text) };
        Self { installation }
    }

    pub fn volume(&self, bot: BotId) -> String {
        format!("berth-{}-{bot}", &digest(&self.installation)[..12])
    }

    pub fn labels<T: FromIterator<(String, String)>>(&self, bot: Option<BotId>) -> T {
        let bot = bot.map(|bot| (BOT_LABEL.into(), bot.to_string()));
        let installation = (INSTALLATION_LABEL.into(), self.installation.clone());
        std::iter::once(installation).chain(bot).collect()
    }

    pub fn selector(&self) -> String {
        format!("{INSTALLATION_LABEL}={}", self.installation)
    }
}

pub fn digest(content: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(content))[..32].to_owned()
}
