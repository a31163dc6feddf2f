//! Finds out what holds in a container by looking from inside one. Rootless Podman, for one,
//! reports limits that it ignores.

use anyhow::Context;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::instance::Instances;
use super::pool::Pool;
use super::runtime::Spec;
use crate::description::default_memory_mib;
use crate::{BackendKind, Container, Description, Enforced, Limits};

const PACKAGES: &str = "/opt/berth/packages";
/// Odd values, which no host has by chance.
const LIMITS: Limits = Limits {
    memory_mib: Some(509),
    cpus: Some(1.25),
    processes: Some(333),
};

const SURVEY: &str = r#"
for program in find git node tar; do
    command -v $program >/dev/null || { echo "the image lacks $program" >&2; exit 1; }
done
limit() { echo "$1 $(cat /sys/fs/cgroup/$1.max /sys/fs/cgroup/$1/$2 2>/dev/null | cut -d ' ' -f 1)"; }
limit memory memory.limit_in_bytes
limit cpu cpu.cfs_quota_us
limit pids pids.max
read -r _ kib _ </proc/meminfo; echo "installed $kib"
if unshare --user --map-root-user --mount --pid --net --fork true 2>/dev/null; then echo nested yes; fi
for package in "$1"/*; do if [ -d "$package" ]; then echo "package $package"; fi; done"#;

/// Prints where it listens, and exits when its input ends.
const LISTEN: &str = r#"exec node -e '
const { address } = Object.values(os.networkInterfaces()).flat().find((each) => !each.internal) ?? {};
const listener = net.createServer((client) => client.destroy());
listener.listen(0, () => console.log(address ? `${address}/${listener.address().port}` : ""));
process.stdin.resume().on("end", () => process.exit());'"#;
const CONNECT: &str =
    r#"if timeout 2 bash -c ': <"/dev/tcp/$0"' "$1" 2>/dev/null; then echo reached; fi"#;

pub async fn describe(instances: &Instances, image: &str) -> anyhow::Result<Description> {
    let trial = Trial {
        instances,
        image,
        pool: Pool::default(),
    };
    let kind = instances.runtime.kind();
    let listener = async {
        match kind {
            BackendKind::Kubernetes => trial.start(Limits::default(), LISTEN, "").await.map(Some),
            // Its containers have no interface but loopback.
            _ => Ok(None),
        }
    };
    let ((limits, survey), listener) = tokio::try_join!(trial.survey(), listener)?;
    let network_closed = match listener {
        Some(listener) => !trial.reaches(limits, listener).await?,
        None => true,
    };

    let survey = String::from_utf8_lossy(&survey);
    let facts = |name: &'static str| {
        survey
            .lines()
            .filter_map(move |line| line.strip_prefix(name)?.strip_prefix(' '))
    };
    let holds = |name, limit: Option<u64>| facts(name).any(|found| found.parse().ok() == limit);
    let limits_memory = holds("memory", LIMITS.memory_bytes());
    let installed_kib = facts("installed").find_map(|kib| kib.parse::<u64>().ok());
    Ok(Description {
        kind,
        enforces: Enforced {
            memory: limits_memory,
            cpus: holds("cpu", LIMITS.cpu_quota()),
            processes: holds("pids", LIMITS.processes),
        },
        limits_per_bot: false,
        default_memory_mib: installed_kib
            .filter(|_| limits_memory)
            .map(|kib| default_memory_mib(kib << 10)),
        remounts: false,
        nested_namespaces: facts("nested").next().is_some(),
        attaches_folders: false,
        network_closed,
        image: Some(image.to_owned()),
        baseline_packages: facts("package").map(str::to_owned).collect(),
    })
}

struct Trial<'a> {
    instances: &'a Instances,
    image: &'a str,
    pool: Pool,
}

impl Trial<'_> {
    /// An engine may refuse a limit that it cannot apply. Rootless ones often lack only the CPU's.
    async fn survey(&self) -> anyhow::Result<(Limits, Vec<u8>)> {
        let mut limits = LIMITS;
        let mut fallbacks = match self.instances.runtime.kind() {
            BackendKind::Docker => vec![
                Limits::default(),
                Limits {
                    cpus: None,
                    ..limits
                },
            ],
            _ => Vec::new(),
        };
        loop {
            match self.start(limits, SURVEY, PACKAGES).await {
                Ok(survey) => return Ok((limits, survey.finish().await?)),
                Err(error) => limits = fallbacks.pop().ok_or(error)?,
            }
        }
    }

    /// A cluster accepts a NetworkPolicy whether or not anything enforces it.
    async fn reaches(&self, limits: Limits, mut listener: Container) -> anyhow::Result<bool> {
        let address = BufReader::new(&mut listener.stdout)
            .lines()
            .next_line()
            .await?;
        let address = address.context("a trial pod could not listen")?;
        if address.is_empty() {
            return Ok(false);
        }
        let caller = self.start(limits, CONNECT, &address).await?;
        Ok(!caller.finish().await?.is_empty())
    }

    async fn start(
        &self,
        limits: Limits,
        script: &str,
        argument: &str,
    ) -> anyhow::Result<Container> {
        let spec = Spec {
            bot: None,
            image: self.image.to_owned(),
            limits,
            mounts: Vec::new(),
            scratch_home: false,
        };
        self.pool
            .start_script(self.instances, spec, script, &[argument])
            .await
    }
}
