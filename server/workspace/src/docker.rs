//! Containers through the Docker API, which Podman serves too.

use std::collections::HashMap;

use anyhow::{Context, bail};
use async_trait::async_trait;
use berth_model::BotId;
use bollard::container::LogOutput;
use bollard::errors::Error;
use bollard::exec::StartExecResults;
use bollard::models::{
    ContainerCreateBody, ExecConfig, HealthConfig, HostConfig, HostConfigLogConfig, Mount,
    MountType, VolumeCreateRequest,
};
use bollard::query_parameters::{
    CreateContainerOptions, CreateImageOptions, InspectImageOptions, ListContainersOptions,
    RemoveContainerOptions, RemoveVolumeOptions,
};
use futures::{TryStreamExt, future};
use tokio_util::io::StreamReader;

use crate::guest::Pipes;
use crate::remote::runtime::{
    INIT, Naming, OUT_OF_MEMORY, Runtime, Spec, Stopped, USER, VolumeMount, architecture, wrong_cpu,
};
use crate::{BackendKind, HOME, HostFault, Limits, environment};

const SCRATCH: &str = "rw,exec,nosuid,nodev,size=2g,mode=1777";
const SHM_BYTES: i64 = 256 << 20;

pub struct Docker {
    client: bollard::Docker,
    naming: Naming,
    is_podman: bool,
}

impl Docker {
    pub async fn reach(host: Option<&str>, naming: Naming) -> Result<Self, HostFault> {
        let connect = async {
            let client = match host.map(str::trim) {
                Some(path) if path.starts_with('/') => {
                    bollard::Docker::connect_with_host(&format!("unix://{path}"))
                }
                Some(host) => bollard::Docker::connect_with_host(host),
                None => bollard::Docker::connect_with_defaults(),
            };
            let client = client?.negotiate_version().await?;
            let mut parts = client.version().await?.components.into_iter().flatten();
            anyhow::Ok((client, parts.any(|it| it.name.contains("Podman"))))
        };
        let (client, is_podman) = connect.await.map_err(|error| HostFault::NoEngine {
            detail: format!("{error:#}"),
        })?;
        Ok(Self {
            client,
            naming,
            is_podman,
        })
    }

    async fn pull(&self, image: &str) -> anyhow::Result<()> {
        // Without a tag the engine would pull every one.
        let (_, name) = image.rsplit_once('/').unwrap_or(("", image));
        let options = CreateImageOptions {
            from_image: Some(image.to_owned()),
            tag: (!name.contains(':')).then(|| "latest".into()),
            ..Default::default()
        };
        let progress = self.client.create_image(Some(options), None, None);
        progress
            .try_for_each(|_| future::ok(()))
            .await
            .context("cannot pull the image")
    }

    /// Only Docker 26 and later can mount part of a volume by name, so parts go by their path on
    /// the engine's host.
    async fn mounts(&self, spec: &Spec) -> anyhow::Result<Vec<Mount>> {
        let Some(bot) = spec.bot else {
            return Ok(Vec::new());
        };
        let volume = self.client.inspect_volume(&self.naming.volume(bot)).await?;
        let mount = |mount: &VolumeMount| {
            let (kind, source) = match mount.path.as_str() {
                "" => (MountType::VOLUME, volume.name.clone()),
                path => (MountType::BIND, format!("{}/{path}", volume.mountpoint)),
            };
            Mount {
                typ: Some(kind),
                source: Some(source),
                target: Some(mount.inside.clone()),
                read_only: Some(mount.read_only),
                ..Default::default()
            }
        };
        Ok(spec.mounts.iter().map(mount).collect())
    }
}

#[async_trait]
impl Runtime for Docker {
    fn kind(&self) -> BackendKind {
        BackendKind::Docker
    }

    async fn prepare(&self, spec: &Spec) -> anyhow::Result<()> {
        let inspect = || {
            self.client
                .inspect_image(&spec.image, None::<InspectImageOptions>)
        };
        let image = match found(inspect().await)? {
            Some(image) => image,
            None => {
                self.pull(&spec.image).await?;
                inspect().await?
            }
        };
        if image
            .architecture
            .is_some_and(|cpu| !["", architecture()].contains(&cpu.as_str()))
        {
            bail!(wrong_cpu());
        }
        let Some(volume) = spec.bot.map(|bot| self.naming.volume(bot)) else {
            return Ok(());
        };
        if found(self.client.inspect_volume(&volume).await)?.is_none() {
            let request = VolumeCreateRequest {
                name: Some(volume),
                driver: Some("local".into()),
                labels: Some(self.naming.labels(spec.bot)),
                ..Default::default()
            };
            self.client.create_volume(request).await?;
        }
        Ok(())
    }

    async fn create(&self, name: &str, spec: &Spec) -> anyhow::Result<()> {
        let memory = spec.limits.memory_bytes().map(u64::cast_signed);
        let quota = spec.limits.cpu_quota().map(u64::cast_signed);
        let scratch = ["/tmp", "/var/tmp"].map(|inside| (inside.into(), SCRATCH.into()));
        // Docker gives a tmpfs the mode of the image's folder, so it needs an owner. Podman takes none.
        let home = spec.scratch_home.then(|| match self.is_podman {
            true => (HOME.into(), SCRATCH.into()),
            false => (HOME.into(), format!("{SCRATCH},uid={USER},gid={USER}")),
        });
        let host_config = HostConfig {
            network_mode: Some("none".into()),
            cap_drop: Some(vec!["ALL".into()]),
            security_opt: Some(vec!["no-new-privileges".into()]),
            readonly_rootfs: Some(true),
            tmpfs: Some(scratch.into_iter().chain(home).collect()),
            shm_size: Some(SHM_BYTES),
            mounts: Some(self.mounts(spec).await?),
            memory,
            // The same value means no swap.
            memory_swap: memory,
            cpu_quota: quota,
            cpu_period: quota.map(|_| Limits::CPU_PERIOD.cast_signed()),
            pids_limit: spec.limits.processes.map(u64::cast_signed),
            // The engine's own would take the place of ours.
            init: Some(false),
            log_config: Some(HostConfigLogConfig {
                typ: Some("none".into()),
                config: None,
            }),
            ..Default::default()
        };
        let body = ContainerCreateBody {
            image: Some(spec.image.clone()),
            entrypoint: Some(vec![INIT[0].into()]),
            cmd: Some(INIT[1..].iter().map(|&word| word.into()).collect()),
            user: Some(format!("{USER}:{USER}")),
            hostname: Some("workspace".into()),
            working_dir: Some("/".into()),
            // Podman would pass on the host's, which may hold a password.
            env: Some(
                environment::PROXY_VARIABLES
                    .map(|name| format!("{name}="))
                    .into(),
            ),
            labels: Some(self.naming.labels(spec.bot)),
            healthcheck: Some(HealthConfig {
                test: Some(vec!["NONE".into()]),
                ..Default::default()
            }),
            stop_signal: Some("SIGKILL".into()),
            host_config: Some(host_config),
            ..Default::default()
        };
        let options = CreateContainerOptions {
            name: Some(name.to_owned()),
            ..Default::default()
        };
        self.client.create_container(Some(options), body).await?;
        self.client.start_container(name, None).await?;
        Ok(())
    }

    async fn execute(&self, name: &str, command: Vec<String>) -> anyhow::Result<Pipes> {
        let config = ExecConfig {
            cmd: Some(command),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let exec = self.client.create_exec(name, config).await?;
        let StartExecResults::Attached { input, output } =
            self.client.start_exec(&exec.id, None).await?
        else {
            bail!("the engine did not attach to the container");
        };
        let output = output
            .map_err(std::io::Error::other)
            .try_filter_map(|chunk| {
                future::ok((!matches!(chunk, LogOutput::StdErr { .. })).then(|| chunk.into_bytes()))
            });
        Ok(Pipes {
            input,
            output: Box::pin(StreamReader::new(output)),
            owner: Box::new(()),
        })
    }

    async fn why_stopped(&self, name: &str) -> anyhow::Result<Option<Stopped>> {
        let container = self.client.inspect_container(name, None).await?;
        let state = container.state.unwrap_or_default();
        Ok(match (state.running, state.oom_killed, state.exit_code) {
            (Some(true), ..) => None,
            (_, Some(true), _) | (.., Some(OUT_OF_MEMORY)) => Some(Stopped::OutOfMemory),
            _ => Some(Stopped::Otherwise),
        })
    }

    async fn remove(&self, name: &str) -> anyhow::Result<()> {
        // `v` is for the unnamed volumes that an image may declare.
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            ..Default::default()
        };
        found(self.client.remove_container(name, Some(options)).await).map(drop)
    }

    async fn list(&self) -> anyhow::Result<Vec<String>> {
        let options = ListContainersOptions {
            all: true,
            filters: Some(HashMap::from([(
                "label".into(),
                vec![self.naming.selector()],
            )])),
            ..Default::default()
        };
        let containers = self.client.list_containers(Some(options)).await?;
        Ok(containers
            .into_iter()
            .filter_map(|container| container.id)
            .collect())
    }

    async fn remove_volume(&self, bot: BotId) -> anyhow::Result<()> {
        let volume = self.naming.volume(bot);
        found(
            self.client
                .remove_volume(&volume, None::<RemoveVolumeOptions>)
                .await,
        )
        .map(drop)
    }
}

fn found<T>(result: Result<T, Error>) -> anyhow::Result<Option<T>> {
    match result {
        Err(Error::DockerResponseServerError {
            status_code: 404, ..
        }) => Ok(None),
        result => Ok(Some(result?)),
    }
}
