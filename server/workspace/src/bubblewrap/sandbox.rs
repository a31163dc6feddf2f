//! The life of one sandbox.
//!
//! Killing bubblewrap while it sets up can leave the sandbox running. So it is never killed then:
//! a launcher inside reports that it is ready, and runs the command only when told to. By that time
//! the server holds the sandbox's first process, whose death takes all others along. If the server
//! dies or gives up earlier, the launcher finds the handshake closed and exits.

use std::fs::{self, File};
use std::io::Seek;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal};
use serde::Deserialize;
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::cgroup::Cgroup;
use super::layout::{Layout, memory_file};
use super::relay::Relay;
use super::spawn::{self, HANDSHAKE};
use super::terminal::Terminal;
use super::{Host, attached};
use crate::container::Control;
use crate::{Container, Exit, Launch, Process, TerminalSize};

/// Processes and threads in one sandbox.
const PROCESS_LIMIT: u32 = 2048;
const SETUP_LIMIT: Duration = Duration::from_secs(60);

struct Sandbox {
    /// A pidfd of the first process, which exits only after all others have.
    init: AsyncFd<OwnedFd>,
    init_pid: i32,
    /// Taken when the sandbox has ended.
    cgroup: Mutex<Cgroup>,
    memory_kills: AtomicU64,
    killed: AtomicBool,
    exit: watch::Sender<Option<Exit>>,
    terminal: Option<Terminal>,
}

pub async fn start(host: &Host, mut layout: Layout, launch: &Launch) -> anyhow::Result<Container> {
    // A file, not a pipe: bubblewrap would strand its child if the reader had died.
    let info = memory_file(&[])?;
    let info_number = layout.inherit(spawn::out_of_the_way(&info)?);
    layout.push([
        "--info-fd",
        &info_number,
        "--remount-ro",
        "/dev",
        "--remount-ro",
        "/",
    ]);

    let mut command = bwrap_command(host, &mut layout, launch)?;
    let terminal = launch
        .terminal
        .map(|size| Terminal::open(size, &mut command));
    let terminal = terminal.transpose().context("cannot open a terminal")?;
    let (mut handshake, launcher_end) = UnixStream::pair()?;
    let launcher_end = launcher_end.into_std()?;
    launcher_end.set_nonblocking(false)?;
    let cgroups = layout.cgroup.entrances()?;
    let mut child = spawn::spawn(
        command,
        launcher_end.into(),
        layout.inherited,
        layout.stage,
        cgroups,
    )
    .await?;
    let mut stderr = child.stderr.take().context("bubblewrap has no stderr")?;

    let ready = tokio::time::timeout(SETUP_LIMIT, handshake.read_u8()).await;
    if ready.context("the sandbox was not ready in time")?.is_err() {
        let mut complaint = Vec::new();
        stderr.read_to_end(&mut complaint).await?;
        let status = child.wait().await?;
        bail!(
            "the sandbox did not start ({status}): {}",
            String::from_utf8_lossy(&complaint).trim()
        );
    }

    let pid = init_pid(info)?;
    let init = rustix::process::pidfd_open(
        Pid::from_raw(pid).context("no process id")?,
        PidfdFlags::empty(),
    )?;
    for (inside, folder) in &layout.attached {
        attached::verify_mounted(pid, inside, folder)?;
    }
    let relay = match &launch.gateway {
        Some(folder) => Some(
            Relay::open(pid, folder)
                .await
                .context("cannot connect the gateway")?,
        ),
        None => None,
    };
    let (stdin, stdout): (
        Box<dyn AsyncWrite + Send + Unpin>,
        Box<dyn AsyncRead + Send + Unpin>,
    ) = match &terminal {
        Some(terminal) => (Box::new(terminal.keyboard()?), Box::new(terminal.screen()?)),
        None => (
            Box::new(child.stdin.take().context("bubblewrap has no stdin")?),
            Box::new(child.stdout.take().context("bubblewrap has no stdout")?),
        ),
    };
    let sandbox = Arc::new(Sandbox {
        // SAFETY: an `OwnedFd` stays open and the same for as long as it is held.
        init: unsafe { AsyncFd::register_with_interest(init, Interest::READABLE) }?,
        init_pid: pid,
        cgroup: Mutex::new(layout.cgroup),
        memory_kills: AtomicU64::new(0),
        killed: AtomicBool::new(false),
        exit: watch::Sender::new(None),
        terminal,
    });
    tokio::spawn(sandbox.clone().supervise(child, relay));
    let process = Process::new(sandbox);
    handshake.write_all(b"\n").await?;
    Ok(Container {
        stdin,
        stdout,
        stderr: Box::new(stderr),
        process,
    })
}

fn bwrap_command(host: &Host, layout: &mut Layout, launch: &Launch) -> anyhow::Result<Command> {
    // Options go through a file, so that no value shows in the host's process list.
    let mut options = Vec::new();
    for option in &layout.options {
        ensure!(
            !option.as_bytes().contains(&0),
            "a variable or path holds a NUL character"
        );
        options.extend(option.as_bytes());
        options.push(0);
    }
    let options = layout.inherit(memory_file(&options)?.into());
    let mut command = Command::new(&host.bwrap);
    command
        .args([
            "--args",
            &options,
            "--",
            "/bin/sh",
            "-c",
            &launcher(launch),
            "sh",
        ])
        .args(&launch.command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}

/// The process limit is set inside, where it counts this sandbox alone; dash calls it `-p`. Setting
/// it fails only where a lower limit is already in force.
fn launcher(launch: &Launch) -> String {
    let command = match launch.terminal {
        Some(_) => r#"setsid -c -- "$@" 2>&1"#,
        None => r#""$@""#,
    };
    format!(
        "{{ ulimit -u {PROCESS_LIMIT} || ulimit -p {PROCESS_LIMIT}; }} 2>/dev/null; \
         echo >&{HANDSHAKE} && read -r _ <&{HANDSHAKE} && exec {command} {HANDSHAKE}>&-"
    )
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
    async fn supervise(self: Arc<Self>, mut bwrap: Child, relay: Option<Relay>) {
        let status = bwrap.wait().await;
        let code = status.ok().and_then(|status| status.code());
        let code = code.filter(|_| !self.killed.load(Ordering::SeqCst));
        // bubblewrap exits with the command, while what the command left behind may still run.
        self.kill();
        if let Err(error) = self.init.readable().await {
            tracing::warn!(%error, "cannot wait for the end of a sandbox");
        }
        drop(relay);
        let out_of_memory = self.memory_kills().await > 0;
        drop(std::mem::take(&mut *self.cgroup.lock().unwrap()));
        self.exit.send_replace(Some(Exit {
            code,
            out_of_memory,
        }));
    }
}

#[async_trait]
impl Control for Sandbox {
    async fn exited(&self) -> Exit {
        let mut exit = self.exit.subscribe();
        let exit = exit.wait_for(Option::is_some).await;
        exit.ok().and_then(|exit| *exit).unwrap_or(Exit {
            code: None,
            out_of_memory: false,
        })
    }

    fn kill(&self) {
        self.killed.store(true, Ordering::SeqCst);
        match rustix::process::pidfd_send_signal(self.init.get_ref(), Signal::KILL) {
            Ok(()) | Err(Errno::SRCH) => {}
            Err(error) => tracing::error!(%error, "cannot kill a sandbox"),
        }
    }

    fn resize(&self, size: TerminalSize) {
        if let Some(Err(error)) = self.terminal.as_ref().map(|terminal| terminal.resize(size)) {
            tracing::warn!(%error, "cannot resize a terminal");
        }
    }

    fn is_running(&self) -> bool {
        self.exit.borrow().is_none()
    }

    async fn memory_kills(&self) -> u64 {
        let kills = self.cgroup.lock().unwrap().memory_kills();
        self.memory_kills
            .fetch_max(kills, Ordering::SeqCst)
            .max(kills)
    }

    async fn processes(&self) -> anyhow::Result<Vec<String>> {
        let pid = self.init_pid;
        let lines = tokio::task::spawn_blocking(move || command_lines(pid)).await?;
        // Once the sandbox is ending, its id may come to mean another process.
        if self.killed.load(Ordering::SeqCst) {
            return Ok(Vec::new());
        }
        lines.context("cannot list the sandbox's processes")
    }

    async fn refresh_mounts(&self) -> anyhow::Result<()> {
        // They are the host's own folders.
        Ok(())
    }
}

fn command_lines(init_pid: i32) -> std::io::Result<Vec<String>> {
    let is_started = |name: &str| name.parse::<u32>().is_ok_and(|pid| pid > 1);
    let lines = fs::read_dir(format!("/proc/{init_pid}/root/proc"))?
        .flatten()
        .filter(|entry| entry.file_name().to_str().is_some_and(is_started))
        .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok())
        .filter(|line| !line.is_empty())
        .map(|line| {
            String::from_utf8_lossy(&line)
                .trim_end_matches('\0')
                .replace('\0', " ")
        });
    Ok(lines.collect())
}
