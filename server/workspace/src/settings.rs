//! The choice of a back end.

use std::path::Path;
use std::sync::Arc;

use crate::docker::Docker;
use crate::kubernetes::Kubernetes;
use crate::remote::runtime::{Naming, Runtime};
use crate::remote::{self, Remote};
use crate::{Backend, Check, HostFault};

/// Images are built from `deploy/workspace`.
#[derive(Clone, Debug)]
pub enum BackendChoice {
    Bubblewrap,
    /// Docker or Podman.
    Docker {
        /// `unix:///PATH` or `tcp://HOST:PORT`. `None` is `DOCKER_HOST`, or else Docker's usual socket.
        host: Option<String>,
        image: String,
    },
    Kubernetes(KubernetesSettings),
}

/// The cluster is the one that `KUBECONFIG` or `~/.kube/config` names, or else the server's own.
#[derive(Clone, Debug)]
pub struct KubernetesSettings {
    pub image: String,
    /// `None` is the namespace of the kubeconfig's context, or of the server's own pod.
    pub namespace: Option<String>,
    /// `None` is the cluster's default class.
    pub storage_class: Option<String>,
    /// Of each bot's volume, such as `10Gi`. Existing volumes keep their size.
    pub volume_size: String,
}

impl BackendChoice {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Docker { .. } => "docker",
            Self::Kubernetes(_) => "kubernetes",
        }
    }

    /// The engine or cluster, and the default image. Bubblewrap has neither.
    async fn reach(&self, naming: Naming) -> Result<Option<(Arc<dyn Runtime>, &str)>, HostFault> {
        Ok(match self {
            Self::Bubblewrap => None,
            Self::Docker { host, image } => {
                let engine = Docker::reach(host.as_deref(), naming).await?;
                Some((Arc::new(engine), image.trim()))
            }
            Self::Kubernetes(settings) => {
                let cluster = Kubernetes::reach(settings, naming).await?;
                Some((Arc::new(cluster), settings.image.trim()))
            }
        })
    }
}

/// Tries the back end with a real container, which on Kubernetes takes some seconds, or as long as
/// the image takes to pull. Bubblewrap keeps its bots in `data_dir`.
///
/// On the others, `installation` marks containers and names volumes, so it must stay the same for as
/// long as the data lives, and differ between installations that share an engine. Every container
/// with that mark is ended. So only the active server may call this: not a standby, and no command
/// that runs beside a server.
pub async fn connect(
    choice: &BackendChoice,
    data_dir: &Path,
    installation: &str,
) -> Result<Arc<dyn Backend>, HostFault> {
    // Only on Linux is there a guest program to put into a container.
    if !cfg!(target_os = "linux") {
        return Err(HostFault::NotLinux);
    }
    Ok(match choice.reach(Naming::new(installation)).await? {
        Some((runtime, image)) => Arc::new(Remote::take_over(runtime, image).await?),
        #[cfg(target_os = "linux")]
        None => Arc::new(crate::Bubblewrap::new(data_dir.join("bots")).await?),
        #[cfg(not(target_os = "linux"))]
        None => unreachable!("no sandbox can keep its bots in {data_dir:?}"),
    })
}

/// Checks all that agents need. Unlike [`connect`], it is safe beside a running server.
pub async fn diagnose_backend(choice: &BackendChoice, installation: &str) -> Vec<Check> {
    let check = |name, result| Check { name, result };
    let found = match choice.reach(Naming::new(installation)).await {
        Ok(Some((runtime, image))) => remote::examine(runtime, image).await,
        #[cfg(target_os = "linux")]
        Ok(None) => return crate::diagnose().await,
        #[cfg(not(target_os = "linux"))]
        Ok(None) => return vec![check("sandbox", Err(HostFault::NotLinux))],
        Err(fault) => Err(fault),
    };
    let network = found.as_ref().ok().map(|found| match found.network_closed {
        true => check("network", Ok("only through the gateway".into())),
        false => check("network", Err(HostFault::OpenNetwork)),
    });
    let runs = found.map(|found| format!("runs {}", found.image.unwrap_or_default()));
    let backend = check(choice.name(), runs);
    std::iter::once(backend).chain(network).collect()
}
