//! What the operator has chosen for this server.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use berth_model::AlertKind;
use berth_workspace::{BackendSettings, DockerSettings, KubernetesSettings};
use url::Url;

#[derive(Clone)]
pub struct Settings {
    pub data_dir: PathBuf,
    pub packages_dir: PathBuf,
    /// PostgreSQL. Without it, SQLite in the data folder.
    pub database_url: Option<String>,
    pub backend: BackendChoice,
    pub openai_issuer: Url,
    pub openai_url: Url,
    pub chatgpt_url: Url,
    pub anthropic_url: Url,
    /// How long an agent may take to answer while it starts.
    pub agent_start_limit: Duration,
    /// How long an agent with nothing to do is kept running.
    pub agent_idle_limit: Duration,
    /// How many external agents may run at once. Further turns wait.
    pub max_live_agents: usize,
    /// Words a push notification for a subscriber's locale, such as `ru`.
    pub wording: fn(AlertKind, &str) -> String,
}

#[derive(Clone, Debug)]
pub enum BackendChoice {
    Bubblewrap,
    Docker {
        host: Option<String>,
        image: String,
    },
    Kubernetes {
        image: String,
        namespace: Option<String>,
        storage_class: Option<String>,
        volume_size: String,
    },
}

pub fn new_installation_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..12].to_owned()
}

impl BackendChoice {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Docker { .. } => "docker",
            Self::Kubernetes { .. } => "kubernetes",
        }
    }

    pub(crate) fn settings(&self, data_dir: &Path, installation: String) -> BackendSettings {
        match self.clone() {
            Self::Bubblewrap => BackendSettings::Bubblewrap {
                bots_dir: data_dir.join("bots"),
            },
            Self::Docker { host, image } => BackendSettings::Docker(DockerSettings {
                installation,
                host,
                image,
            }),
            Self::Kubernetes {
                image,
                namespace,
                storage_class,
                volume_size,
            } => BackendSettings::Kubernetes(KubernetesSettings {
                installation,
                image,
                namespace,
                storage_class,
                volume_size,
            }),
        }
    }
}
