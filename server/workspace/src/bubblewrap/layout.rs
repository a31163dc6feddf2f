//! What a sandbox sees, as options for bubblewrap.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Context;
use rustix::fs::MemfdFlags;

use super::cgroup::Cgroup;
use super::root::{self, Stage};
use super::scratch::Scratch;
use super::{Host, attached, bot_folders, environment, seccomp};
use crate::{HOME, KEPT_HOME, Launch, Mount, PROJECTS, TOOLS};

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --unshare-uts --unshare-net \
    --unshare-cgroup-try --uid 1000 --gid 1000 --hostname workspace --cap-drop ALL \
    --die-with-parent --new-session --as-pid-1 --proc /proc --dev /dev";

const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

/// The parts of `/etc` that programs in `/usr` depend on and that hold nothing private.
/// Maven's `settings.xml` may hold passwords, and Chromium's policies tokens.
const PUBLIC_ETC: [&str; 18] = [
    "/etc/alternatives",
    "/etc/ca-certificates/extracted",
    "/etc/chromium.d",
    "/etc/crypto-policies",
    "/etc/fonts",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/maven/logging",
    "/etc/maven/m2.conf",
    "/etc/mime.types",
    "/etc/os-release",
    "/etc/pki/ca-trust/extracted",
    "/etc/pki/tls/certs",
    "/etc/pki/java",
    "/etc/protocols",
    "/etc/services",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];

/// Each JDK has a folder, such as `/etc/java-17-openjdk`. Its `management` may hold passwords.
static JAVA_ETC: LazyLock<Vec<String>> = LazyLock::new(|| {
    let entries = fs::read_dir("/etc").into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let folders = names.filter(|name| name.starts_with("java"));
    folders.map(|name| format!("/etc/{name}")).collect()
});

/// For Berth's own short commands, which must also work on a full disk.
const TMP_BYTES: u64 = 2 << 30;
const SHM_BYTES: u64 = 256 << 20;

pub struct Layout {
    pub options: Vec<OsString>,
    /// Descriptors that the options name.
    pub inherited: Vec<OwnedFd>,
    /// Present when the server runs as root.
    pub stage: Option<Stage>,
    /// Each attached folder with its path inside.
    pub attached: Vec<(String, File)>,
    pub cgroup: Cgroup,
    pub scratch: Option<Scratch>,
    /// Paths inside that are not part of the sandbox's own read-only root.
    mounted: Vec<PathBuf>,
}

impl Layout {
    /// Everything that does not belong to a bot.
    pub fn system(host: &Host, launch: &Launch, scratch: Option<Scratch>) -> anyhow::Result<Self> {
        let mut layout = Self {
            options: ISOLATION.split_whitespace().map(OsString::from).collect(),
            inherited: Vec::new(),
            stage: root::is_root().then(Stage::default),
            attached: Vec::new(),
            cgroup: Cgroup::default(),
            scratch,
            mounted: Vec::new(),
        };
        if let Some(filter) = seccomp::filter() {
            let descriptor = layout.inherit(memory_file(&filter)?.into());
            layout.push(["--seccomp", &descriptor]);
        }
        for (inside, bytes) in [("/tmp", TMP_BYTES), ("/dev/shm", SHM_BYTES)] {
            if let ("/tmp", Some(scratch)) = (inside, &layout.scratch) {
                layout.bind("--bind", &scratch.folder("tmp")?, Path::new(inside))?;
                continue;
            }
            if host.limits_tmpfs {
                layout.push(["--size", &bytes.to_string()]);
            }
            layout.push(["--tmpfs", inside]);
            layout.mounted.push(inside.into());
        }
        layout.push(["--symlink", "/tmp", "/var/tmp"]);
        // Debian's PostgreSQL puts its socket there, and its clients look there.
        layout.push(["--symlink", "/run", "/var/run"]);
        layout.push(["--symlink", "/tmp", "/run/postgresql"]);
        layout.add_system_folders();
        for (source, inside) in &host.node.binds {
            layout.bind("--ro-bind", source, inside)?;
        }
        for (target, inside) in &host.node.links {
            layout.push([Path::new("--symlink"), target, inside]);
        }
        for mount in &launch.mounts {
            layout.bind("--ro-bind", &mount.host, Path::new(&mount.inside))?;
        }
        layout.add_files(launch)?;
        Ok(layout)
    }

    fn add_system_folders(&mut self) {
        for inside in SYSTEM {
            match fs::read_link(inside) {
                Ok(target) => self.push([Path::new("--symlink"), &target, Path::new(inside)]),
                Err(_) => self.share(inside),
            }
        }
        for inside in PUBLIC_ETC {
            self.share(inside);
        }
        for inside in JAVA_ETC.iter() {
            self.share(inside);
            let management = format!("{inside}/management");
            if Path::new(&management).is_dir() {
                self.push(["--tmpfs", &management, "--remount-ro", &management]);
            }
        }
    }

    fn share(&mut self, inside: &str) {
        if Path::new(inside).exists() {
            self.push(["--ro-bind", inside, inside]);
            self.mounted.push(inside.into());
        }
    }

    fn add_files(&mut self, launch: &Launch) -> io::Result<()> {
        let standard = environment::files();
        let mut files = BTreeMap::new();
        for (inside, text) in &standard {
            files.insert(*inside, ("0444", text.as_bytes()));
        }
        for (inside, bytes) in &launch.files {
            files.insert(inside, ("0555", bytes));
        }
        for (inside, (mode, content)) in files {
            let covers = self
                .mounted
                .iter()
                .any(|mounted| Path::new(inside).starts_with(mounted));
            let option = if covers { "--ro-bind-data" } else { "--file" };
            let descriptor = self.inherit(memory_file(content)?.into());
            self.push(["--perms", mode, option, &descriptor, inside]);
        }
        Ok(())
    }

    /// Covers the data folder where it lies in a shared folder of the system, such as `/usr/local`.
    fn hide_server_data(&mut self, bots_dir: &Path) {
        let Some(system) = SYSTEM.iter().find(|system| bots_dir.starts_with(system)) else {
            return;
        };
        let below_system =
            |folder: &&Path| folder.starts_with(system) && *folder != Path::new(system);
        let data = bots_dir.parent().filter(below_system).unwrap_or(bots_dir);
        // bubblewrap may be unable to enter a private folder above the data, so that one is covered.
        let private =
            |folder: &&Path| fs::metadata(folder).is_ok_and(|found| found.mode() & 0o001 == 0);
        let hidden = data
            .ancestors()
            .take_while(below_system)
            .filter(private)
            .last()
            .unwrap_or(data);
        self.push([
            Path::new("--tmpfs"),
            hidden,
            Path::new("--remount-ro"),
            hidden,
        ]);
    }

    pub fn add_bot(&mut self, launch: &Launch, bots_dir: &Path) -> anyhow::Result<()> {
        let bot_dir = bots_dir.join(launch.bot.to_string());
        let folder = |path: &str| {
            bot_folders::prepare(&bot_dir, path).context("cannot prepare the bot's folders")
        };
        let (projects, mut home, tools) = (folder("workspace")?, folder("home")?, folder("tools")?);
        self.hide_server_data(bots_dir);
        let option_for = |writable| if writable { "--bind" } else { "--ro-bind" };
        let option = option_for(!launch.read_only);
        self.bind(option_for(launch.writes_tools), &tools, Path::new(TOOLS))?;
        if let Some(private) = launch.private {
            self.bind(
                "--bind",
                &folder(&private.path())?,
                Path::new(private.inside()),
            )?;
        }
        if let (true, Some(scratch)) = (launch.scratch_home, &self.scratch) {
            let kept = std::mem::replace(&mut home, scratch.folder("home")?);
            self.bind("--ro-bind", &kept, Path::new(KEPT_HOME))?;
        }
        self.bind("--bind", &home, Path::new(HOME))?;
        self.bind(option, &projects, Path::new(PROJECTS))?;
        for folder in &launch.attached {
            attached::prepare_mount_point(&projects, folder)
                .and_then(|()| self.attach(option, folder, bots_dir))
                .with_context(|| format!("cannot attach {}", folder.host.display()))?;
        }
        Ok(())
    }

    fn attach(&mut self, option: &str, folder: &Mount, bots_dir: &Path) -> anyhow::Result<()> {
        let opened = attached::open(&folder.host, bots_dir)?;
        let source = match &mut self.stage {
            Some(stage) => stage.add_tree(root::clone_as_owner(&opened)?)?,
            None => std::path::absolute(&folder.host)?,
        };
        self.push([Path::new(option), &source, Path::new(&folder.inside)]);
        self.attached.push((folder.inside.clone(), opened));
        Ok(())
    }

    fn bind(&mut self, option: &str, source: &Path, inside: &Path) -> anyhow::Result<()> {
        let reachable = match &mut self.stage {
            Some(stage) => stage.add(source),
            None => source.canonicalize().map_err(Into::into),
        };
        let reachable = reachable.with_context(|| format!("cannot mount {}", source.display()))?;
        self.push([Path::new(option), &reachable, inside]);
        self.mounted.push(inside.to_owned());
        Ok(())
    }

    /// Returns the number by which an option names the descriptor.
    pub fn inherit(&mut self, descriptor: OwnedFd) -> String {
        let number = descriptor.as_raw_fd().to_string();
        self.inherited.push(descriptor);
        number
    }

    pub fn push<T: AsRef<OsStr>>(&mut self, options: impl IntoIterator<Item = T>) {
        self.options
            .extend(options.into_iter().map(|option| option.as_ref().to_owned()));
    }
}

pub fn memory_file(content: &[u8]) -> io::Result<File> {
    let created = rustix::fs::memfd_create(c"berth", MemfdFlags::CLOEXEC)?;
    let mut file = File::from(created);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file)
}
