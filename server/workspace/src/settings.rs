//! The choice of a back end.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{Backend, Bubblewrap, HostFault};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BackendSettings {
    Bubblewrap {
        /// See [`Bubblewrap::new`].
        bots_dir: PathBuf,
    },
    /// Docker or Podman.
    Docker(DockerSettings),
    Kubernetes(KubernetesSettings),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DockerSettings {
    /// Marks containers and names volumes, so it must stay the same for as long as the data lives,
    /// and differ between installations that share an engine.
    pub installation: String,
    /// `unix:///PATH` or `tcp://HOST:PORT`. `None` is `DOCKER_HOST`, or else Docker's usual socket.
    pub host: Option<String>,
    /// Built from `deploy/workspace`.
    pub image: String,
}

/// The cluster is the one that `KUBECONFIG` or `~/.kube/config` names, or else the server's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KubernetesSettings {
    /// As [`DockerSettings::installation`].
    pub installation: String,
    /// Built from `deploy/workspace`.
    pub image: String,
    /// `None` is the namespace of the kubeconfig's context, or of the server's own pod.
    pub namespace: Option<String>,
    /// `None` is the cluster's default class.
    pub storage_class: Option<String>,
    /// Of each bot's volume, such as `10Gi`. Existing volumes keep their size.
    pub volume_size: String,
}

/// Tries the back end with a real container, which on Kubernetes takes some seconds, or as long as
/// the image takes to pull.
///
/// It also ends every container that is marked with the installation's id. So only the active
/// server may call it: not a standby, and no command that runs beside a server.
pub async fn connect(settings: BackendSettings) -> Result<Arc<dyn Backend>, HostFault> {
    match settings {
        BackendSettings::Bubblewrap { bots_dir } => Ok(Arc::new(Bubblewrap::new(bots_dir).await?)),
        BackendSettings::Docker(_) | BackendSettings::Kubernetes(_) => Err(HostFault::Other {
            detail: "this build has only the bubblewrap back end".into(),
        }),
    }
}
