//! Starts commands, carries their stdio and reports their exit.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use berth_guest::{
    Call, Command, Failure, Link, Outgoing, PIPE_LIMIT, Stdio, TerminalSize, read_chunk,
};
use rustix::fs::Access;
use rustix::process::{self, WaitOptions};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{oneshot, watch};
use tokio::task::{JoinHandle, spawn_local};

use crate::{Result, processes, reply};

/// How much of the end of a flood is kept in an output file.
const TAIL: usize = 64 << 10;
/// What a command leaves running may hold its output file open, so the wait for that is short.
const FILE_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Commands {
    /// The variables and the folder that commands start with.
    defaults: RefCell<(BTreeMap<String, String>, String)>,
    /// By the id of the call that started each.
    running: RefCell<HashMap<u64, Running>>,
}

struct Running {
    pid: i32,
    terminal: Option<OwnedFd>,
    exit: oneshot::Sender<i32>,
}

/// The guest's ends of a command's stdio.
#[derive(Default)]
struct Ends {
    stdin: Option<Sender>,
    stdout: Option<Receiver>,
    stderr: Option<Receiver>,
    terminal: Option<OwnedFd>,
    file_writer: Option<JoinHandle<()>>,
}

impl Commands {
    pub fn set_defaults(&self, env: BTreeMap<String, String>, directory: String) -> Result<()> {
        check_directory(directory.as_ref())?;
        self.defaults.replace((env, directory));
        Ok(())
    }

    /// Collects every child that exits, adopted orphans too.
    pub fn reaper(&self) -> io::Result<impl Future<Output = ()>> {
        // Not tokio's signals, whose tables would be a fifth of the guest's memory.
        let signals = mask_child_signal(libc::SIG_BLOCK);
        // SAFETY: the set outlives the call, and nothing else owns the descriptor that it returns.
        let exits = unsafe {
            match libc::signalfd(-1, &signals, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) {
                -1 => return Err(io::Error::last_os_error()),
                descriptor => OwnedFd::from_raw_fd(descriptor),
            }
        };
        let mut exits = Receiver::from_owned_fd_unchecked(exits)?;
        Ok(async move {
            while let Ok(1..) = exits
                .read(&mut [0; size_of::<libc::signalfd_siginfo>()])
                .await
            {
                while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
                    let signalled = status.terminating_signal().map(|signal| 128 + signal);
                    let code = signalled.or(status.exit_status()).unwrap_or(1);
                    let mut running = self.running.borrow_mut();
                    for (_, command) in running.extract_if(|_, each| each.pid == pid.as_raw_pid()) {
                        let _ = command.exit.send(code);
                    }
                }
            }
        })
    }

    pub fn pid(&self, command: u64) -> Option<i32> {
        Some(self.running.borrow().get(&command)?.pid)
    }

    pub fn resize(&self, command: u64, size: TerminalSize) -> Result<()> {
        let running = self.running.borrow();
        let terminal = running.get(&command).and_then(|it| it.terminal.as_ref());
        terminal.map_or(Ok(()), |terminal| Ok(resize(terminal, size)?))
    }

    pub async fn run(&self, command: Command, mut call: Call, link: &Link) {
        let (ends, exit) = match self.start(call.id, &command) {
            Ok(started) => started,
            Err(failure) => return reply::<()>(&mut call.control, Err(failure)).await,
        };
        reply(&mut call.control, Ok(())).await;
        // Starting is the guest's peak, and what it has freed would stay in memory for good.
        #[cfg(target_env = "gnu")]
        // SAFETY: the call takes no pointer.
        let _ = unsafe { libc::malloc_trim(0) };
        let mut input = call.data.incoming;
        let feeder = ends.stdin.map(|mut stdin| {
            spawn_local(async move { berth_guest::copy(&mut input, &mut stdin).await })
        });
        let exited = watch::Sender::new(false);
        let wait = async {
            let code = exit.await.unwrap_or(1);
            if command.is_main {
                processes::kill_all().await;
            }
            if let Some(writer) = ends.file_writer {
                let _ = tokio::time::timeout(FILE_PATIENCE, writer).await;
            }
            link.overdraw(call.id);
            exited.send_replace(true);
            code
        };
        let (code, ..) = tokio::join!(
            wait,
            forward(ends.stdout, call.data.outgoing, exited.subscribe()),
            forward(ends.stderr, call.errors.outgoing, exited.subscribe()),
        );
        feeder.inspect(JoinHandle::abort);
        reply(&mut call.control, Ok(code)).await;
    }

    fn start(&self, id: u64, command: &Command) -> Result<(Ends, oneshot::Receiver<i32>)> {
        let (env, default_directory) = &*self.defaults.borrow();
        let directory = command.directory.as_deref();
        let directory = directory.unwrap_or(default_directory.as_ref());
        check_directory(directory)?;
        let Some((program, arguments)) = command.words.split_first() else {
            return Err(Failure::Other("the command is empty".into()));
        };
        let (mut ends, [stdin, stdout, stderr]) = open_stdio(&command.stdio)?;
        let mut complaints = File::from(stderr.try_clone()?);
        let mut child = std::process::Command::new(program);
        child.args(arguments).current_dir(directory);
        child.env_clear().envs(env).env("PWD", directory);
        child.envs(command.env.iter().cloned());
        child.stdin(stdin).stdout(stdout).stderr(stderr);
        let has_terminal = ends.terminal.is_some();
        // In a session of its own, a command's `kill 0` ends nothing else.
        let detach = move || {
            mask_child_signal(libc::SIG_UNBLOCK);
            processes::mark(id);
            process::setsid()?;
            if has_terminal {
                process::ioctl_tiocsctty(io::stdin())?;
            }
            Ok(())
        };
        // SAFETY: `detach` makes system calls only, since `main` has already set up `stdin`.
        unsafe { child.pre_exec(detach) };

        let (exit, exited) = oneshot::channel();
        match child.spawn().map(|child| child.id().cast_signed()) {
            Ok(pid) => {
                let terminal = ends.terminal.take();
                let running = Running {
                    pid,
                    terminal,
                    exit,
                };
                self.running.borrow_mut().insert(id, running);
            }
            // These are a shell's words and codes.
            Err(error) => {
                let (why, code) = match error.kind() {
                    ErrorKind::NotFound => ("not found".into(), 127),
                    _ => (error.to_string(), 126),
                };
                // Cut, since nothing reads the pipe yet.
                writeln!(complaints, "{:.200}: {why}", program.to_string_lossy())?;
                let _ = exit.send(code);
            }
        }
        Ok((ends, exited))
    }
}

/// Returns the set that holds SIGCHLD alone.
fn mask_child_signal(how: i32) -> libc::sigset_t {
    // SAFETY: zeroes are an empty set, which outlives the calls.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigaddset(&mut signals, libc::SIGCHLD);
        libc::sigprocmask(how, &signals, std::ptr::null_mut());
        signals
    }
}

fn check_directory(directory: &OsStr) -> Result<()> {
    rustix::fs::access(Path::new(directory).join("."), Access::EXEC_OK)
        .map_err(|error| Failure::Other(format!("cannot enter {}: {error}", directory.display())))
}

/// Returns the guest's ends, and the command's stdin, stdout and stderr.
fn open_stdio(stdio: &Stdio) -> io::Result<(Ends, [OwnedFd; 3])> {
    let mut ends = Ends::default();
    let output = || -> io::Result<(_, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        Ok((Receiver::from_owned_fd(reader.into())?, writer.into()))
    };
    let theirs = match stdio {
        Stdio::Pipes => {
            let (stdin, writer) = io::pipe()?;
            let (stdout_reader, stdout) = output()?;
            let (stderr_reader, stderr) = output()?;
            ends.stdin = Some(Sender::from_owned_fd(writer.into())?);
            ends.stdout = Some(stdout_reader);
            ends.stderr = Some(stderr_reader);
            [stdin.into(), stdout, stderr]
        }
        Stdio::Terminal(size) => {
            let (terminal, device) = open_terminal(*size)?;
            ends.stdin = Some(Sender::from_owned_fd_unchecked(nonblocking(&terminal)?)?);
            ends.stdout = Some(Receiver::from_owned_fd_unchecked(nonblocking(&terminal)?)?);
            ends.terminal = Some(terminal);
            [device.try_clone()?, device.try_clone()?, device]
        }
        Stdio::File { path, limit } => {
            if let Some(folder) = Path::new(path).parent() {
                fs::create_dir_all(folder)?;
            }
            let file = File::create_new(path)?;
            let (reader, writer) = output()?;
            ends.file_writer = Some(spawn_local(write_output(reader, file, *limit)));
            [File::open("/dev/null")?.into(), writer.try_clone()?, writer]
        }
    };
    Ok((ends, theirs))
}

/// Returns the side that the guest keeps, and the command's.
fn open_terminal(size: TerminalSize) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let terminal = pty::openpt(flags)?;
    pty::unlockpt(&terminal)?;
    resize(&terminal, size)?;
    let device = pty::ioctl_tiocgptpeer(&terminal, flags)?;
    // Backspace then erases a whole character.
    let mut settings = termios::tcgetattr(&device)?;
    settings.input_modes |= InputModes::IUTF8;
    termios::tcsetattr(&device, OptionalActions::Now, &settings)?;
    Ok((terminal, device))
}

fn resize(terminal: &OwnedFd, size: TerminalSize) -> io::Result<()> {
    let size = Winsize {
        ws_row: size.rows,
        ws_col: size.columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    Ok(termios::tcsetwinsize(terminal, size)?)
}

pub fn nonblocking(descriptor: impl AsFd) -> io::Result<OwnedFd> {
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    descriptor.as_fd().try_clone_to_owned()
}

/// Sends an output until the command has exited, and then what it has left there.
async fn forward(
    source: Option<Receiver>,
    mut channel: Outgoing,
    mut exited: watch::Receiver<bool>,
) -> Option<()> {
    let mut source = source?;
    loop {
        let chunk = tokio::select! {
            biased;
            _ = exited.wait_for(|exited| *exited) => break,
            // A terminal whose other side is closed gives an error.
            read = read_chunk(&mut source) => read.ok().filter(|chunk| !chunk.is_empty())?,
        };
        channel.write_all(&chunk).await.ok()?;
    }
    // Read directly, since tokio may not have seen the last bytes arrive.
    let source = File::from(source.into_nonblocking_fd().ok()?);
    let mut rest = Vec::new();
    let _ = io::Read::read_to_end(&mut io::Read::take(source, PIPE_LIMIT as u64), &mut rest);
    channel.write_all(&rest).await.ok()
}

/// Reads on when the file cannot be written, so that a full disk does not stop the command.
async fn write_output(mut source: Receiver, mut file: File, limit: u64) {
    let mut room = limit as usize;
    let mut tail = VecDeque::<u8>::new();
    while let Ok(chunk) = read_chunk(&mut source).await
        && !chunk.is_empty()
    {
        let (kept, beyond) = chunk.split_at(room.min(chunk.len()));
        let _ = file.write_all(kept);
        room -= kept.len();
        tail.extend(beyond);
        tail.drain(..tail.len().saturating_sub(TAIL));
    }
    if !tail.is_empty() {
        let note = format!("\n[Output beyond {limit} bytes was dropped, except for its end.]\n");
        let _ = file.write_all(&[note.as_bytes(), tail.make_contiguous()].concat());
    }
}
