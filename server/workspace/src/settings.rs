//! The choice of a back end.

use std::path::PathBuf;
use std::sync::Arc;

use crate::docker::Docker;
use crate::kubernetes::Kubernetes;
use crate::remote::Remote;
use crate::remote::runtime::Runtime;
use crate::{Backend, Bubblewrap, Check, HostFault, diagnose};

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
    // Only on Linux is there a guest program to put into a container.
    if !cfg!(target_os = "linux") {
        return Err(HostFault::NotLinux);
    }
    match settings {
        BackendSettings::Bubblewrap { bots_dir } => Ok(Arc::new(Bubblewrap::new(bots_dir).await?)),
        BackendSettings::Docker(settings) => {
            let engine = Arc::new(Docker::reach(&settings).await?);
            Ok(Arc::new(
                Remote::take_over(engine, settings.image.trim()).await?,
            ))
        }
        BackendSettings::Kubernetes(settings) => {
            let cluster = Arc::new(Kubernetes::reach(&settings).await?);
            Ok(Arc::new(
                Remote::take_over(cluster, settings.image.trim()).await?,
            ))
        }
    }
}

/// [`diagnose`] for any back end. Unlike [`connect`], it is safe beside a running server.
pub async fn diagnose_backend(settings: &BackendSettings) -> Vec<Check> {
    let examine = async |runtime: Result<Arc<dyn Runtime>, HostFault>, image: &str| {
        Remote::examine(runtime?, image.trim()).await
    };
    let (name, found) = match settings {
        BackendSettings::Bubblewrap { .. } => return diagnose().await,
        BackendSettings::Docker(settings) => {
            let engine = Docker::reach(settings)
                .await
                .map(|engine| Arc::new(engine) as _);
            ("docker", examine(engine, &settings.image).await)
        }
        BackendSettings::Kubernetes(settings) => {
            let cluster = Kubernetes::reach(settings)
                .await
                .map(|cluster| Arc::new(cluster) as _);
            ("kubernetes", examine(cluster, &settings.image).await)
        }
    };
    let network = found.as_ref().ok().map(|found| Check {
        name: "network",
        result: if found.network_closed {
            Ok("only through the gateway".into())
        } else {
            Err(HostFault::OpenNetwork)
        },
    });
    let result = found.map(|found| format!("runs {}", found.image.unwrap_or_default()));
    std::iter::once(Check { name, result })
        .chain(network)
        .collect()
}
