//! Starts bubblewrap itself.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::{LazyLock, mpsc};

use anyhow::{Context, anyhow};
use rustix::io::FdFlags;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::root::Stage;

type Request = (Command, Handle, oneshot::Sender<io::Result<Child>>);

/// `--die-with-parent` follows the thread that forked, so that thread must never retire.
static PARENT_THREAD: LazyLock<mpsc::Sender<Request>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel::<Request>();
    std::thread::spawn(move || {
        for (mut command, runtime, reply) in requests {
            let _context = runtime.enter();
            let child = command.spawn();
            drop(command);
            // If the caller has gone, the guest's stdin closes here, and the sandbox exits.
            let _ = reply.send(child);
        }
    });
    sender
});

pub async fn spawn(
    mut command: Command,
    inherited: Vec<OwnedFd>,
    stage: Option<Stage>,
    cgroups: Vec<OwnedFd>,
) -> anyhow::Result<Child> {
    let prepare = move || {
        // A server started with `&` or `nohup` ignores these, and Ctrl-C in its terminals would too.
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
            // SAFETY: it installs no handler, and may be called between fork and exec.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        for procs_file in &cgroups {
            rustix::io::write(procs_file, b"0")?;
        }
        if let Some(stage) = &stage {
            stage.enter()?;
        }
        // Whatever the server itself inherited must stay outside.
        let close_on_exec = libc::CLOSE_RANGE_CLOEXEC;
        // SAFETY: the call takes no pointer.
        if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, close_on_exec) } != 0 {
            return Err(io::Error::last_os_error());
        }
        for descriptor in &inherited {
            rustix::io::fcntl_setfd(descriptor, FdFlags::empty())?;
        }
        Ok(())
    };
    // The guest would inherit the server's variables.
    command.env_clear().current_dir("/").process_group(0);
    // SAFETY: `prepare` makes system calls only, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
    let (reply, child) = oneshot::channel();
    PARENT_THREAD
        .send((command, Handle::current(), reply))
        .map_err(|_| anyhow!("the thread that starts sandboxes has ended"))?;
    child.await?.context("cannot start bubblewrap")
}
