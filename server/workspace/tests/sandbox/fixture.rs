use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use berth_model::BotId;
use berth_workspace::{
    Backend, BackendChoice, Container, HostFault, KubernetesSettings, Launch, Mount, Output,
    connect, run,
};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt};

pub const PATIENCE: Duration = Duration::from_secs(120);
pub const ORDINARY_USER: u32 = 54321;

/// A back end whose data lies in a private folder.
pub struct Server {
    pub backend: Arc<dyn Backend>,
    pub dir: TempDir,
}

impl Server {
    pub async fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::set_permissions(&dir, Permissions::from_mode(0o700)).unwrap();
        let backend = connect_in(dir.path(), choice()).await.unwrap();
        Self { backend, dir }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.path().canonicalize().unwrap().join(relative)
    }

    /// Only bubblewrap keeps a bot on the host.
    pub fn bot_folder(&self) -> PathBuf {
        self.path(&format!("data/bots/{}", bot()))
    }

    /// An ordinary user's private folder, to attach under the same name.
    pub fn host_folder(&self, name: &str) -> Mount {
        let host = self.path(name);
        fs::create_dir(&host).unwrap();
        fs::set_permissions(&host, Permissions::from_mode(0o700)).unwrap();
        if is_root() {
            chown(&host, Some(ORDINARY_USER), Some(ORDINARY_USER)).unwrap();
        }
        Mount {
            host,
            inside: format!("/workspace/{name}"),
        }
    }

    pub async fn start(&self, launch: Launch) -> Container {
        self.backend.start(launch).await.unwrap()
    }

    pub async fn run(&self, launch: Launch) -> anyhow::Result<Output> {
        run(&*self.backend, launch, PATIENCE, 1 << 20).await
    }

    /// The output of a launch that must succeed without a complaint.
    pub async fn output(&self, launch: Launch) -> String {
        let output = self.run(launch).await.unwrap();
        assert_eq!(
            (
                output.code,
                String::from_utf8_lossy(&output.stderr).as_ref()
            ),
            (Some(0), "")
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub async fn refusal(&self, launch: Launch) -> String {
        format!("{:#}", self.run(launch).await.unwrap_err())
    }
}

/// Each folder is an installation of its own.
pub async fn connect_in(dir: &Path, choice: BackendChoice) -> Result<Arc<dyn Backend>, HostFault> {
    connect(&choice, &dir.join("data"), &dir.display().to_string()).await
}

pub fn choice() -> BackendChoice {
    let variable = |name: &str| std::env::var(format!("BERTH_{name}")).expect(name);
    match std::env::var("BERTH_BACKEND").as_deref() {
        Err(_) | Ok("bubblewrap") => BackendChoice::Bubblewrap,
        Ok("docker") => BackendChoice::Docker {
            host: Some(variable("DOCKER_HOST")),
            image: variable("WORKSPACE_IMAGE"),
        },
        Ok("kubernetes") => BackendChoice::Kubernetes(KubernetesSettings {
            image: variable("WORKSPACE_IMAGE"),
            namespace: Some(variable("KUBERNETES_NAMESPACE")),
            storage_class: Some(variable("STORAGE_CLASS")),
            volume_size: variable("VOLUME_SIZE"),
        }),
        Ok(other) => panic!("there is no back end {other}"),
    }
}

/// With a gateway, as an agent has, a launch gets a container to itself on every back end.
pub fn as_agent(launch: Launch) -> Launch {
    Launch {
        gateway: Some("/nonexistent".into()),
        ..launch
    }
}

pub fn bot() -> BotId {
    "00000000-0000-4000-8000-000000000001".parse().unwrap()
}

pub fn script(text: &str) -> Launch {
    Launch {
        command: vec!["sh".into(), "-ec".into(), text.into()],
        ..Launch::new(bot())
    }
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub async fn read_until(stream: &mut (impl AsyncRead + Unpin), ending: &str) -> String {
    let mut seen = Vec::new();
    while !seen.ends_with(ending.as_bytes()) {
        match tokio::time::timeout(PATIENCE, stream.read_u8()).await {
            Ok(Ok(byte)) => seen.push(byte),
            _ => panic!("no {ending:?} in {:?}", String::from_utf8_lossy(&seen)),
        }
    }
    String::from_utf8_lossy(&seen).into_owned()
}

/// A number of seconds to sleep that marks a test's processes.
pub fn marker() -> String {
    format!(
        "600.{}",
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
    )
}

/// The `/proc` folders of the host's processes whose command line holds the text.
pub fn processes_with(text: &str) -> Vec<PathBuf> {
    let processes = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| entry.path());
    processes
        .filter(|process| {
            fs::read(process.join("cmdline"))
                .is_ok_and(|line| String::from_utf8_lossy(&line).contains(text))
        })
        .collect()
}

pub async fn until_gone(marker: &str) {
    let gone = async {
        while !processes_with(marker).is_empty() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, gone)
        .await
        .expect("processes were left behind");
}

pub fn assert_tests_pass(command: &mut Command) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && !text.contains("running 0 tests"),
        "{text}"
    );
}
