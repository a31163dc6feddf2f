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
    #[error("{detail}")]
    Other { detail: String },
}

impl HostFault {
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
