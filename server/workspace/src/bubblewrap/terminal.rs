//! The server's side of a pseudo-terminal.

use std::io;
use std::os::fd::OwnedFd;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustix::io::Errno;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, InputModes, OptionalActions, Winsize};
use tokio::io::unix::AsyncFd;
use tokio::io::{AsyncRead, Interest, ReadBuf};
use tokio::net::unix::pipe::Sender;
use tokio::process::Command;

use super::root;
use crate::TerminalSize;

pub struct Terminal(OwnedFd);

impl Terminal {
    /// Connects the other side to the command's stdin and stdout.
    pub fn open(size: TerminalSize, command: &mut Command) -> io::Result<Self> {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let terminal = Self(pty::openpt(flags)?);
        pty::unlockpt(&terminal.0)?;
        rustix::io::ioctl_fionbio(&terminal.0, true)?;
        terminal.resize(size)?;

        let device = pty::ioctl_tiocgptpeer(&terminal.0, flags)?;
        // Backspace then erases a whole character.
        let mut settings = termios::tcgetattr(&device)?;
        settings.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&device, OptionalActions::Now, &settings)?;
        if root::is_root() {
            std::os::unix::fs::fchown(&device, Some(root::SANDBOX_ID), None)?;
        }
        command.stdin(device.try_clone()?).stdout(device);
        Ok(terminal)
    }

    pub fn resize(&self, size: TerminalSize) -> io::Result<()> {
        let size = Winsize {
            ws_row: size.rows,
            ws_col: size.columns,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        Ok(termios::tcsetwinsize(&self.0, size)?)
    }

    pub fn keyboard(&self) -> io::Result<Sender> {
        Sender::from_owned_fd_unchecked(self.0.try_clone()?)
    }

    pub fn screen(&self) -> io::Result<Screen> {
        let screen = self.0.try_clone()?;
        // SAFETY: an `OwnedFd` stays open and the same for as long as it is held.
        let screen = unsafe { AsyncFd::register_with_interest(screen, Interest::READABLE) }?;
        Ok(Screen(screen))
    }
}

pub struct Screen(AsyncFd<OwnedFd>);

impl AsyncRead for Screen {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        loop {
            let mut readiness = ready!(self.0.poll_read_ready(context))?;
            match rustix::io::read(&self.0, buffer.initialize_unfilled()) {
                Ok(count) => buffer.advance(count),
                Err(Errno::AGAIN) => {
                    readiness.clear_ready();
                    continue;
                }
                // A terminal's way to say that its other side is closed.
                Err(Errno::IO) => {}
                Err(error) => return Poll::Ready(Err(error.into())),
            }
            return Poll::Ready(Ok(()));
        }
    }
}
