//! The one program of Berth's inside a container. It serves the server's requests on stdin and
//! stdout, and exits when they close.
//!
//! Under bubblewrap it is the sandbox's first process. On Docker and Kubernetes it is copied in,
//! and its argument is a FIFO that the first process reads for signs of life.
//!
//! It works on one thread, so that it keeps working at the container's limit on processes.

mod commands;
mod files;
mod mirror;
mod network;
mod processes;
mod writing;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::Arc;

use berth_guest::{Call, Channel, Failure, Link, Request, Setup, Side};
use rustix::process::{self, DumpableBehavior, Resource, Rlimit};
use serde::Serialize;
use tokio::net::unix::pipe;
use tokio::task::{LocalSet, spawn_local};

use commands::Commands;

type Result<T> = std::result::Result<T, Failure>;

struct Guest {
    link: Arc<Link>,
    lifeline: Option<File>,
    commands: Commands,
    earlier_memory_kills: Cell<u64>,
}

fn main() -> io::Result<()> {
    let lifeline = settle_in()?;
    let guest: &Guest = Box::leak(Box::new(Guest {
        link: Link::new(Side::Guest),
        lifeline,
        commands: Commands::default(),
        earlier_memory_kills: Cell::new(0),
    }));
    guest.ping()?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_io_events_per_tick(32)
        .build()?;
    LocalSet::new().block_on(&runtime, async {
        spawn_local(guest.commands.reaper()?);
        // An engine may give sockets in place of pipes, which are read and written alike.
        let input = pipe::Receiver::from_owned_fd_unchecked(commands::nonblocking(io::stdin())?)?;
        let output = pipe::Sender::from_owned_fd_unchecked(commands::nonblocking(io::stdout())?)?;
        let accept = |request: &[u8], call| {
            let request = serde_json::from_slice(request).expect("both ends come from one build");
            spawn_local(guest.serve(request, call));
        };
        guest.link.run(input, output, accept).await;
        // The container's first process is this one, or exits with it, and takes all others along.
        std::process::exit(0)
    })
}

/// Returns the lifeline, if there is one.
fn settle_in() -> io::Result<Option<File>> {
    rustix::thread::set_name(c"berth-guest")?;
    // Commands inherit it, so the kernel kills them and not the server when memory runs out.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    process::set_child_subreaper(Some(process::getpid()))?;
    for descriptor in processes::numbered("/proc/self/fd").filter(|number| *number > 2) {
        // SAFETY: the call takes no pointer, and only fails for a number that has been closed.
        unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
    let Some(lifeline) = std::env::args_os().nth(1) else {
        // All sandboxes run one file. This keeps commands from reaching it through /proc.
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        return Ok(None);
    };
    // The copy lies in /tmp, which belongs to the commands.
    fs::remove_file(std::env::current_exe()?)?;
    File::options().write(true).open(lifeline).map(Some)
}

impl Guest {
    async fn serve(&'static self, request: Request, mut call: Call) {
        let control = &mut call.control;
        match request {
            Request::Environment => reply(control, Ok(environment())).await,
            Request::Prepare(setup) => reply(control, self.prepare(setup).await).await,
            Request::Reset => reply(control, reset().await).await,
            Request::Ping => reply(control, self.ping().map_err(Failure::from)).await,
            Request::Start(command) => self.commands.run(command, call, &self.link).await,
            Request::Resize { command, size } => {
                reply(control, self.commands.resize(command, size)).await;
            }
            Request::Kill { command } => {
                processes::kill_tree(command, self.commands.pid(command));
                reply(control, Ok(())).await;
            }
            Request::KillAll => {
                processes::kill_all().await;
                reply(control, Ok(())).await;
            }
            Request::Processes => reply(control, Ok(processes::list())).await,
            Request::Ports => reply(control, Ok(network::listening_ports())).await,
            Request::MemoryKills => {
                let kills =
                    processes::memory_kills().saturating_sub(self.earlier_memory_kills.get());
                reply(control, Ok(kills)).await;
            }
            Request::Written => reply(control, Ok(processes::written())).await,
            Request::Freeze => {
                processes::signal(-1, libc::SIGSTOP);
                reply(control, Ok(())).await;
            }
            Request::Connect { port } => network::connect(port, call).await,
            Request::File { file, action } => {
                if let Err(failure) = files::serve(file, action, control, call.data).await {
                    reply::<()>(control, Err(failure)).await;
                }
            }
        }
    }

    async fn prepare(&self, setup: Setup) -> Result<()> {
        for folder in &setup.own_folders {
            if fs::metadata(folder).is_ok_and(|found| found.mode() & 0o700 != 0o700) {
                // This fails on a read-only mount, where a command then says what it cannot do.
                let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
            }
        }
        if let Some((folder, original)) = &setup.mirror {
            mirror::fill(folder.as_ref(), original.as_ref())?;
        }
        if let limit @ Some(_) = setup.process_limit {
            let limit = Rlimit {
                current: limit,
                maximum: limit,
            };
            // This fails only where a lower limit is in force already.
            let _ = process::setrlimit(Resource::Nproc, limit);
        }
        if let Some(port) = setup.gateway_port {
            network::open_gateway(port, self.link.clone()).await?;
        }
        self.earlier_memory_kills.set(processes::memory_kills());
        self.commands.set_defaults(setup.env, setup.directory)
    }

    fn ping(&self) -> io::Result<()> {
        let lifeline = self.lifeline.as_ref();
        lifeline.map_or(Ok(()), |mut lifeline| lifeline.write_all(b"\n"))
    }
}

fn environment() -> BTreeMap<String, String> {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

async fn reset() -> Result<()> {
    processes::kill_all().await;
    for entry in fs::read_dir("/tmp")? {
        files::remove(&entry?.path()).await?;
    }
    Ok(())
}

async fn reply<T: Serialize>(control: &mut Channel, result: Result<T>) {
    // An error means that the server has stopped waiting.
    let _ = control.send(&result).await;
}
