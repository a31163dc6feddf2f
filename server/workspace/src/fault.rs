/// Why this host cannot run containers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostFault {
    #[error("the sandbox needs Linux")]
    NotLinux,
    #[error("bubblewrap (bwrap) is not installed")]
    NoBubblewrap,
    #[error("AppArmor does not let bubblewrap create user namespaces")]
    AppArmor,
    #[error("user namespaces are not available: {detail}")]
    NoUserNamespaces { detail: String },
    #[error("Node.js is not on PATH")]
    NoNode,
    #[error("Node.js {found} is too old")]
    OldNode { found: String },
    #[error("{program} is not installed")]
    NoProgram { program: &'static str },
    #[error("cannot reach the container engine: {detail}")]
    NoEngine { detail: String },
    #[error("cannot use the Kubernetes cluster: {detail}")]
    NoCluster { detail: String },
    #[error("cannot run a container of {image}: {detail}")]
    NoTrialContainer { image: String, detail: String },
    #[error("workspaces can reach the cluster's network without the gateway")]
    OpenNetwork,
    #[error("{detail}")]
    Other { detail: String },
}

impl HostFault {
    pub(crate) fn other(error: impl std::fmt::Display) -> Self {
        Self::Other {
            detail: format!("{error:#}"),
        }
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::NotLinux => "Run Berth on a Linux host or in a Linux virtual machine.",
            Self::NoBubblewrap => {
                "Install the bubblewrap package, for example with `sudo apt install bubblewrap`."
            }
            Self::AppArmor => {
                "Save `abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }` \
                 as /etc/apparmor.d/bwrap, then run `sudo apparmor_parser -r /etc/apparmor.d/bwrap`."
            }
            Self::NoUserNamespaces { .. } => {
                "Set the sysctl user.max_user_namespaces above 0 and, where it exists, \
                 kernel.unprivileged_userns_clone to 1. Under Docker, run Berth as an ordinary user \
                 with `--security-opt seccomp=unconfined --security-opt systempaths=unconfined \
                 --security-opt apparmor=unconfined`."
            }
            Self::NoNode | Self::OldNode { .. } => {
                "Install Node.js 22 or later with npm, and put it first on the server's PATH."
            }
            Self::NoProgram { .. } => "Install it with the system's package manager.",
            Self::NoEngine { .. } => {
                "Start Docker or Podman's API service, name its socket with --docker-host, and let \
                 the server's user open it."
            }
            Self::NoCluster { .. } => {
                "Check KUBECONFIG, --kubernetes-namespace and --volume-size, and give the server \
                 the rights in deploy/kubernetes/rbac.yaml."
            }
            Self::NoTrialContainer { .. } => {
                "Build the image from deploy/workspace, put it where the engine or the cluster \
                 finds it, and name it with --workspace-image."
            }
            Self::OpenNetwork => {
                "Apply deploy/kubernetes/network-policy.yaml to the workspaces' namespace, on a \
                 cluster whose network plugin enforces policies."
            }
            Self::Other { .. } => "Correct the cause, then check again with `berth doctor`.",
        }
    }
}

/// One line of a host's diagnosis: what was found, or what is wrong.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: &'static str,
    pub result: Result<String, HostFault>,
}

/// Why a host folder cannot be attached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AttachFault {
    #[error("the folder does not exist")]
    Missing,
    #[error("it is not a folder")]
    NotAFolder,
    #[error("the folder belongs to root")]
    OwnedByRoot,
    #[error("the workspace cannot write to the folder")]
    Unwritable,
    #[error("the folder holds the server's own data")]
    HoldsServerData,
}
