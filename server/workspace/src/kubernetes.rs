//! A pod for each container, over a PersistentVolumeClaim for each bot.

mod manifests;

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use async_trait::async_trait;
use berth_model::BotId;
use k8s_openapi::api::core::v1::{ContainerState, PersistentVolumeClaim, Pod};
use kube::api::{AttachParams, DeleteParams, ListParams, PostParams};
use kube::{Api, Client, Config};
use tokio::time::{Instant, sleep};

use crate::guest::Pipes;
use crate::remote::runtime::{Naming, Runtime, Spec, Stopped};
use crate::{BackendKind, HostFault, KubernetesSettings};

/// Long enough for a cluster to add a node.
const SCHEDULING_LIMIT: Duration = Duration::from_secs(300);
const BUFFER: usize = 128 << 10;
/// Reasons to wait that do not pass by themselves.
const HOPELESS: [&str; 6] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
];
/// What a node says when it runs or pulls an image for another CPU.
const WRONG_CPU: [&str; 2] = ["exec format error", "no match for platform"];

pub struct Kubernetes {
    pods: Api<Pod>,
    claims: Api<PersistentVolumeClaim>,
    naming: Naming,
    settings: KubernetesSettings,
}

impl Kubernetes {
    pub async fn reach(settings: &KubernetesSettings, naming: Naming) -> Result<Self, HostFault> {
        // Fails only if the process has chosen already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but needs no large C build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let connect = async {
            let mut config = Config::infer().await?;
            if let Some(namespace) = &settings.namespace {
                config.default_namespace = namespace.trim().to_owned();
            }
            let client = Client::try_from(config)?;
            let cluster = Self {
                pods: Api::default_namespaced(client.clone()),
                claims: Api::default_namespaced(client),
                naming,
                settings: settings.clone(),
            };
            // Shows missing rights or a bad size now, not at a bot's first start.
            cluster.create_claim(BotId::random(), true).await?;
            anyhow::Ok(cluster)
        };
        connect.await.map_err(|error| HostFault::NoCluster {
            detail: format!("{error:#}"),
        })
    }

    async fn create_claim(&self, bot: BotId, dry_run: bool) -> anyhow::Result<()> {
        let claim = manifests::claim(&self.naming, bot, &self.settings)?;
        let options = PostParams {
            dry_run,
            ..Default::default()
        };
        match self.claims.create(&options, &claim).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
            created => created.map(drop).map_err(brief),
        }
    }

    async fn until_running(&self, name: &str) -> anyhow::Result<()> {
        let began = Instant::now();
        loop {
            let pod = self.pods.get(name).await.map_err(brief)?;
            let state = state(&pod);
            let status = pod.status.unwrap_or_default();
            if state.running.is_some() {
                return Ok(());
            }
            if let Some(ended) = state.terminated {
                bail!(explain(ended.reason, ended.message));
            }
            if status.phase.as_deref() == Some("Failed") {
                bail!(explain(status.reason, status.message));
            }
            if let Some(waiting) = state.waiting
                && HOPELESS.contains(&waiting.reason.as_deref().unwrap_or_default())
            {
                bail!(explain(waiting.reason, waiting.message));
            }
            let mut conditions = status.conditions.into_iter().flatten();
            if let Some(unscheduled) =
                conditions.find(|each| each.type_ == "PodScheduled" && each.status == "False")
                && began.elapsed() > SCHEDULING_LIMIT
            {
                bail!(explain(unscheduled.reason, unscheduled.message));
            }
            pause(began).await;
        }
    }
}

#[async_trait]
impl Runtime for Kubernetes {
    fn kind(&self) -> BackendKind {
        BackendKind::Kubernetes
    }

    async fn prepare(&self, spec: &Spec) -> anyhow::Result<()> {
        let Some(bot) = spec.bot else {
            return Ok(());
        };
        let name = self.naming.volume(bot);
        let began = Instant::now();
        // A quota may refuse even a claim that exists, so it is looked for first.
        while let Some(claim) = found(self.claims.get(&name).await)? {
            if claim.metadata.deletion_timestamp.is_none() {
                return Ok(());
            }
            pause(began).await;
        }
        self.create_claim(bot, false).await
    }

    async fn create(&self, name: &str, spec: &Spec) -> anyhow::Result<()> {
        let pod = manifests::pod(&self.naming, name, spec)?;
        self.pods
            .create(&PostParams::default(), &pod)
            .await
            .map(drop)
            .map_err(brief)
    }

    async fn execute(&self, name: &str, command: Vec<String>) -> anyhow::Result<Pipes> {
        self.until_running(name).await?;
        let streams = AttachParams::default()
            .container(manifests::CONTAINER)
            .stdin(true)
            .stderr(false)
            .max_stdin_buf_size(BUFFER)
            .max_stdout_buf_size(BUFFER);
        let mut process = self
            .pods
            .exec(name, command, &streams)
            .await
            .map_err(brief)?;
        Ok(Pipes {
            input: Box::pin(process.stdin().context("the exec stream has no stdin")?),
            output: Box::pin(process.stdout().context("the exec stream has no stdout")?),
            owner: Box::new(process),
        })
    }

    async fn why_stopped(&self, name: &str) -> anyhow::Result<Option<Stopped>> {
        let state = state(&self.pods.get(name).await?);
        let (reason, message) = match (state.terminated, state.waiting) {
            (Some(ended), _) => (ended.reason, ended.message),
            (None, Some(waiting)) => (waiting.reason, waiting.message),
            (None, None) => return Ok(None),
        };
        let message = message.unwrap_or_default();
        Ok(Some(if reason.as_deref() == Some("OOMKilled") {
            Stopped::OutOfMemory
        } else if WRONG_CPU.iter().any(|sign| message.contains(sign)) {
            Stopped::WrongCpu
        } else {
            Stopped::Otherwise
        }))
    }

    async fn remove(&self, name: &str) -> anyhow::Result<()> {
        // With no grace at all, the pod would be forgotten before its node had ended it.
        let soon = DeleteParams::default().grace_period(1);
        found(self.pods.delete(name, &soon).await)?;
        let began = Instant::now();
        while found(self.pods.get(name).await)?.is_some_and(|pod| state(&pod).terminated.is_none())
        {
            pause(began).await;
        }
        Ok(())
    }

    async fn list(&self) -> anyhow::Result<Vec<String>> {
        let own = ListParams::default().labels(&self.naming.selector());
        let pods = self.pods.list_metadata(&own).await.map_err(brief)?;
        Ok(pods
            .into_iter()
            .filter_map(|pod| pod.metadata.name)
            .collect())
    }

    async fn remove_volume(&self, bot: BotId) -> anyhow::Result<()> {
        let name = self.naming.volume(bot);
        found(self.claims.delete(&name, &DeleteParams::default()).await).map(drop)
    }
}

fn explain(reason: Option<String>, message: Option<String>) -> String {
    [reason, message].map(Option::unwrap_or_default).join(": ")
}

fn state(pod: &Pod) -> ContainerState {
    let statuses = pod
        .status
        .iter()
        .flat_map(|status| status.container_statuses.iter().flatten());
    statuses
        .filter(|status| status.name == manifests::CONTAINER)
        .find_map(|status| status.state.clone())
        .unwrap_or_default()
}

/// Asks less often the longer a wait has lasted.
async fn pause(began: Instant) {
    sleep((began.elapsed() / 20).clamp(Duration::from_millis(100), Duration::from_secs(2))).await;
}

fn found<T>(result: kube::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(None),
        result => result.map(Some).map_err(brief),
    }
}

/// The API server's own sentence, without the dump of its status.
fn brief(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow!(status.message),
        error => error.into(),
    }
}
