//! Limits for sandboxes, in cgroups below the server's own: one for each bot, which holds the
//! limits, and in it one for each sandbox, which counts its out-of-memory kills and holds the default cap.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Context;

use crate::description::default_memory_mib;
use crate::{Enforced, Launch, Limits};

/// Where a v2 server moves, since a group with processes cannot hand controllers down.
const SERVER_GROUP: &str = "berth-server";

static HIERARCHIES: LazyLock<Vec<Hierarchy>> = LazyLock::new(find_hierarchies);
/// Keeps a bot's group from being removed while a sandbox's is made in it.
static CHANGING: Mutex<()> = Mutex::new(());
static SERIAL: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum Controller {
    Memory,
    Cpu,
    Pids,
}

struct Hierarchy {
    own: PathBuf,
    unified: bool,
    controllers: Vec<Controller>,
}

/// The groups of one back end.
pub struct Cgroups {
    prefix: String,
    pub default_memory_mib: Option<u64>,
}

/// One sandbox's group in each hierarchy. Dropping it removes them.
#[derive(Default)]
pub struct Cgroup(Vec<PathBuf>);

impl Cgroups {
    /// Call it before the server has a child, which on v2 would keep its group from handing controllers down.
    pub fn new() -> Self {
        let memory = HIERARCHIES.iter().find(|it| it.limits_memory());
        Self {
            prefix: format!("berth-{}-{}", std::process::id(), serial()),
            default_memory_mib: memory.map(|it| default_memory_mib(it.memory_bytes())),
        }
    }

    pub fn enforced(&self) -> Enforced {
        let all = || HIERARCHIES.iter().flat_map(|each| &each.controllers);
        let has = |wanted| all().any(|controller| *controller == wanted);
        Enforced {
            memory: has(Controller::Memory),
            cpus: has(Controller::Cpu),
            processes: has(Controller::Pids),
        }
    }

    pub fn create(&self, launch: &Launch) -> anyhow::Result<Cgroup> {
        let Launch { bot, limits, .. } = *launch;
        let cap = (self.default_memory_mib)
            .filter(|_| launch.is_for_work() && limits.memory_mib.is_none());
        let mut cgroup = Cgroup::default();
        for hierarchy in HIERARCHIES.iter() {
            let cap = cap.filter(|_| hierarchy.limits_memory());
            if limits != Limits::default() || cap.is_some() {
                hierarchy
                    .create(&format!("{}-{bot}", self.prefix), limits, cap, &mut cgroup)
                    .context("cannot apply the bot's limits")?;
            }
        }
        Ok(cgroup)
    }
}

impl Cgroup {
    /// A process joins the groups by writing `0` to each of these.
    pub fn procs_files(&self) -> io::Result<Vec<OwnedFd>> {
        let open = |group: &PathBuf| File::options().write(true).open(group.join("cgroup.procs"));
        self.0.iter().map(|group| Ok(open(group)?.into())).collect()
    }

    pub fn memory_kills(&self) -> u64 {
        let files = self
            .0
            .iter()
            .flat_map(|group| ["memory.events", "memory.oom_control"].map(|name| group.join(name)));
        files
            .filter_map(|file| fs::read_to_string(file).ok())
            .find_map(|text| {
                text.lines()
                    .find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
            })
            .unwrap_or(0)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let mut groups = std::mem::take(&mut self.0);
        groups.retain(|group| !remove(group));
        if groups.is_empty() {
            return;
        }
        // A sandbox that was given up while it started takes a moment to exit.
        std::thread::spawn(move || {
            for _ in 0..600 {
                std::thread::sleep(Duration::from_millis(100));
                groups.retain(|group| !remove(group));
                if groups.is_empty() {
                    return;
                }
            }
            tracing::warn!(?groups, "cannot remove a sandbox's cgroups");
        });
    }
}

/// Removes the bot's group too, unless another sandbox is in it.
fn remove(group: &Path) -> bool {
    let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
    let _ = fs::remove_dir(group);
    let _ = group.parent().map(fs::remove_dir);
    !group.exists()
}

fn serial() -> u64 {
    SERIAL.fetch_add(1, Ordering::Relaxed)
}

impl Controller {
    /// The file that holds the limit, and its content.
    fn setting(self, limits: Limits, unified: bool) -> (&'static str, String) {
        let or = |limit: Option<u64>, none: &str| limit.map_or(none.into(), |it| it.to_string());
        match (self, unified) {
            (Self::Memory, true) => ("memory.max", or(limits.memory_bytes(), "max")),
            (Self::Memory, false) => ("memory.limit_in_bytes", or(limits.memory_bytes(), "-1")),
            (Self::Cpu, true) => {
                let quota = or(limits.cpu_quota(), "max");
                ("cpu.max", format!("{quota} {}", Limits::CPU_PERIOD))
            }
            (Self::Cpu, false) => ("cpu.cfs_quota_us", or(limits.cpu_quota(), "-1")),
            (Self::Pids, _) => ("pids.max", or(limits.processes, "max")),
        }
    }
}

impl Hierarchy {
    fn limits_memory(&self) -> bool {
        self.controllers.contains(&Controller::Memory)
    }

    /// What the server and all its sandboxes may use together.
    fn memory_bytes(&self) -> u64 {
        let (file, _) = Controller::Memory.setting(Limits::default(), self.unified);
        let limit = |group: &Path| {
            fs::read_to_string(group.join(file))
                .ok()?
                .trim()
                .parse()
                .ok()
        };
        let host = rustix::system::sysinfo();
        let installed = host.totalram * u64::from(host.mem_unit);
        self.own
            .ancestors()
            .filter_map(limit)
            .fold(installed, u64::min)
    }

    /// `cap_mib` is for this sandbox alone.
    fn create(
        &self,
        name: &str,
        limits: Limits,
        cap_mib: Option<u64>,
        cgroup: &mut Cgroup,
    ) -> anyhow::Result<()> {
        let _changing = CHANGING.lock().unwrap_or_else(PoisonError::into_inner);
        let bot = self.own.join(name);
        let sandbox = bot.join(serial().to_string());
        cgroup.0.push(sandbox.clone());
        fs::create_dir_all(&sandbox)?;
        for controller in &self.controllers {
            let (file, value) = controller.setting(limits, self.unified);
            fs::write(bot.join(file), &value).with_context(|| format!("{file} = {value}"))?;
        }
        if self.limits_memory() {
            // Swap would stretch the limit. A kernel without swap lacks these files.
            if self.unified {
                let _ = fs::write(bot.join("memory.swap.max"), "0");
                hand_down(&bot, &[Controller::Memory])?;
            } else {
                for group in [&bot, &sandbox] {
                    let _ = fs::write(group.join("memory.swappiness"), "0");
                }
            }
        }
        if let memory_mib @ Some(_) = cap_mib {
            let (file, value) = Controller::Memory.setting(
                Limits {
                    memory_mib,
                    ..limits
                },
                self.unified,
            );
            fs::write(sandbox.join(file), value)?;
        }
        Ok(())
    }

    fn is_usable(&self) -> bool {
        if self.controllers.is_empty() || (self.unified && self.vacate().is_err()) {
            return false;
        }
        self.remove_leftovers();
        let name = format!("berth-{}-trial", std::process::id());
        self.create(&name, Limits::default(), None, &mut Cgroup::default())
            .is_ok()
    }

    /// Works where the server has its group to itself, as under systemd's `Delegate=yes`.
    fn vacate(&self) -> io::Result<()> {
        if hand_down(&self.own, &self.controllers).is_ok() {
            return Ok(());
        }
        let leaf = self.own.join(SERVER_GROUP);
        fs::create_dir_all(&leaf)?;
        fs::write(leaf.join("cgroup.procs"), "0")
            .and_then(|()| hand_down(&self.own, &self.controllers))
            .inspect_err(|_| {
                let _ = fs::write(self.own.join("cgroup.procs"), "0");
                let _ = fs::remove_dir(&leaf);
            })
    }

    /// Removes a killed server's groups. The kernel refuses to remove a group that holds a process.
    fn remove_leftovers(&self) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        for bot in entries(&self.own) {
            let name = bot.file_name();
            let server = name.to_str().and_then(|name| {
                let (pid, _) = name.strip_prefix("berth-")?.split_once('-')?;
                pid.parse::<u32>().ok()
            });
            let is_gone =
                |pid| pid == std::process::id() || !Path::new(&format!("/proc/{pid}")).exists();
            if server.is_some_and(is_gone) {
                for sandbox in entries(&bot.path()) {
                    let _ = fs::remove_dir(sandbox.path());
                }
                let _ = fs::remove_dir(bot.path());
            }
        }
    }
}

fn hand_down(group: &Path, controllers: &[Controller]) -> io::Result<()> {
    let names: Vec<_> = controllers.iter().map(|it| format!("+{it}")).collect();
    fs::write(group.join("cgroup.subtree_control"), names.join(" "))
}

fn find_hierarchies() -> Vec<Hierarchy> {
    let read = |path: &Path| match fs::read_to_string(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            tracing::debug!(%error, ?path, "cannot look for cgroups");
            String::new()
        }
        text => text.unwrap_or_default(),
    };
    let mounts = read(Path::new("/proc/self/mountinfo"));
    read(Path::new("/proc/self/cgroup"))
        .lines()
        .filter_map(|line| {
            let (names, path) = line.split_once(':')?.1.split_once(':')?;
            let own = mounts
                .lines()
                .rev()
                .find_map(|mount| locate(mount, names, path))?;
            let offered = match names {
                "" => read(&own.join("cgroup.controllers")),
                names => names.to_owned(),
            };
            let offered = offered.split([',', ' ', '\n']);
            Some(Hierarchy {
                own,
                unified: names.is_empty(),
                controllers: offered.flat_map(str::parse).collect(),
            })
        })
        .filter(Hierarchy::is_usable)
        .collect()
}

/// The folder of a group, if this line of proc_pid_mountinfo(5) is its hierarchy's.
fn locate(mount: &str, controllers: &str, group: &str) -> Option<PathBuf> {
    let (fields, source) = mount.split_once(" - ")?;
    let matches = match source.split(' ').collect::<Vec<_>>()[..] {
        ["cgroup2", ..] => controllers.is_empty(),
        ["cgroup", _, options] => controllers
            .split(',')
            .all(|name| options.split(',').any(|option| option == name)),
        _ => false,
    };
    let mut fields = fields.split(' ').skip(3);
    let root = fields.next()?;
    let folder = fields.next()?;
    let below = Path::new(group).strip_prefix(root).ok()?;
    matches.then(|| Path::new(folder).join(below))
}
