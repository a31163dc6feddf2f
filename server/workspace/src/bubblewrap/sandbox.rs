//! The life of one sandbox.
//!
//! Killing bubblewrap while it sets up can leave the sandbox running. So it is never killed then:
//! the guest starts no command until it is told to. By that time the server holds the guest, which
//! is the sandbox's first process and whose death takes all others along. If the server dies or
//! gives up earlier, the guest finds its stdin closed and exits.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use berth_guest::Request;
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal};
use serde::Deserialize;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncReadExt, Interest};
use tokio::process::{Child, ChildStderr, Command};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::cgroup::Cgroup;
use super::layout::{Layout, memory_file};
use super::scratch::Scratch;
use super::{Host, attached, environment, remount, spawn};
use crate::container::{self, Control};
use crate::guest::{Connection, PROGRAM, Pipes};
use crate::{Container, Guest, Launch};

/// Processes and threads in one sandbox. It is set inside, where it counts that sandbox alone.
const PROCESS_LIMIT: u64 = 2048;

struct Sandbox {
    /// A pidfd of the first process, which exits only after all others have.
    init: AsyncFd<OwnedFd>,
    pid: i32,
    /// Taken when the sandbox ends.
    parts: Mutex<Option<Parts>>,
}

struct Parts {
    bwrap: Child,
    cgroup: Cgroup,
    _connection: DropGuard,
    _scratch: Option<Scratch>,
}

/// The guest program as a file that cannot be changed. All sandboxes share its pages.
pub fn guest_file() -> io::Result<File> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    // Kernels before 6.3 do not know the flag, and let any such file run.
    let created = rustix::fs::memfd_create(c"berth-guest", flags | MemfdFlags::EXEC)
        .or_else(|_| rustix::fs::memfd_create(c"berth-guest", flags))?;
    let mut file = File::from(created);
    file.write_all(PROGRAM)?;
    // The server's own copy is not read again, and would count as its memory.
    // SAFETY: the call takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let pages = &PROGRAM[PROGRAM.as_ptr().align_offset(page).min(PROGRAM.len())..];
    // SAFETY: these are whole, unchanged pages of the server's file, which come back if they are read.
    unsafe {
        libc::madvise(
            pages.as_ptr().cast_mut().cast(),
            pages.len() / page * page,
            libc::MADV_DONTNEED,
        )
    };
    let seals = SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL;
    rustix::fs::fcntl_add_seals(&file, seals)?;
    Ok(file)
}

pub async fn start(host: &Host, mut layout: Layout, launch: &Launch) -> anyhow::Result<Container> {
    // A file, not a pipe: bubblewrap would strand its child if the reader had died.
    let info = memory_file(&[])?;
    let info_number = layout.inherit(info.try_clone()?.into());
    layout.push(["--info-fd", &info_number]);
    layout.push(["--remount-ro", "/dev", "--remount-ro", "/"]);

    let command = bwrap_command(host, &mut layout)?;
    let cgroups = layout.cgroup.procs_files()?;
    let mut bwrap = spawn::spawn(command, layout.inherited, layout.stage, cgroups).await?;
    let pipes = Pipes {
        input: Box::pin(bwrap.stdin.take().context("bubblewrap has no stdin")?),
        output: Box::pin(bwrap.stdout.take().context("bubblewrap has no stdout")?),
        owner: Box::new(()),
    };
    let stderr = bwrap.stderr.take().context("bubblewrap has no stderr")?;
    let connection = Connection::open(pipes, CancellationToken::new());
    let guard = connection.closed.clone().drop_guard();
    if let Err(failure) = Guest::new(&connection).ask::<()>(&Request::Ping).await {
        let why = complaint(stderr).await.unwrap_or(failure.to_string());
        bail!("the sandbox did not start: {why}");
    }

    let pid = init_pid(info)?;
    let init = Pid::from_raw(pid).context("no process id")?;
    let init = rustix::process::pidfd_open(init, PidfdFlags::empty())?;
    for (inside, folder) in &layout.attached {
        attached::verify_mounted(pid, inside, folder)?;
    }
    let sandbox = Box::new(Sandbox {
        // SAFETY: an `OwnedFd` stays open and the same for as long as it is held.
        init: unsafe { AsyncFd::register_with_interest(init, Interest::READABLE) }?,
        pid,
        parts: Mutex::new(Some(Parts {
            bwrap,
            cgroup: layout.cgroup,
            _connection: guard,
            _scratch: layout.scratch,
        })),
    });
    let env = environment::variables(launch);
    container::start(&connection, sandbox, launch, env, Some(PROCESS_LIMIT)).await
}

/// What bubblewrap has said, unless it is silent or hangs.
async fn complaint(mut stderr: ChildStderr) -> Option<String> {
    let mut text = Vec::new();
    let _ = timeout(Duration::from_secs(5), stderr.read_to_end(&mut text)).await;
    Some(String::from_utf8_lossy(&text).trim().to_owned()).filter(|text| !text.is_empty())
}

fn bwrap_command(host: &Host, layout: &mut Layout) -> anyhow::Result<Command> {
    // Options go through a file, so that no path shows in the host's process list.
    let mut options = Vec::new();
    for option in &layout.options {
        ensure!(
            !option.as_bytes().contains(&0),
            "a path holds a NUL character"
        );
        options.extend(option.as_bytes());
        options.push(0);
    }
    let options = layout.inherit(memory_file(&options)?.into());
    let guest = layout.inherit(host.guest.try_clone()?.into());
    let mut command = Command::new(&host.bwrap);
    command
        .args(["--args", &options, "--", &format!("/proc/self/fd/{guest}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}

fn init_pid(mut info: File) -> anyhow::Result<i32> {
    #[derive(Deserialize)]
    struct Info {
        #[serde(rename = "child-pid")]
        child_pid: i32,
    }
    info.rewind()?;
    let info: Info = serde_json::from_reader(std::io::BufReader::new(info))?;
    Ok(info.child_pid)
}

impl Sandbox {
    fn kill(&self) {
        match rustix::process::pidfd_send_signal(self.init.get_ref(), Signal::KILL) {
            Ok(()) | Err(Errno::SRCH) => {}
            Err(error) => tracing::error!(%error, "cannot kill a sandbox"),
        }
    }
}

#[async_trait]
impl Control for Sandbox {
    async fn finish(&self, _exited: bool) -> u64 {
        let Some(mut parts) = self.parts.lock().unwrap().take() else {
            return 0;
        };
        self.kill();
        if let Err(error) = tokio::try_join!(self.init.readable(), parts.bwrap.wait()) {
            tracing::warn!(%error, "cannot wait for the end of a sandbox");
        }
        parts.cgroup.memory_kills()
    }

    async fn remount(&self, read_only: bool) -> bool {
        let pid = self.pid;
        // Once the sandbox has been waited for, its id may be another process's.
        self.parts.lock().unwrap().is_some()
            && tokio::task::spawn_blocking(move || remount::remount(pid, read_only))
                .await
                .is_ok_and(|it| it.is_ok())
    }

    async fn memory_kills(&self) -> Option<u64> {
        Some(self.parts.lock().unwrap().as_ref()?.cgroup.memory_kills())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
    }
}
