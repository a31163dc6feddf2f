//! Makes a running sandbox's projects read-only, or writable again.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::CWD;
use rustix::thread::move_into_link_name_space;

use super::root::set_mount_attributes;

/// `init` is the sandbox's first process. It fails while a project's file is open for writing.
pub fn remount(init: i32, read_only: bool) -> io::Result<()> {
    let mounts = File::open(format!("/proc/{init}/ns/mnt"))?;
    // SAFETY: the request takes no argument, and returns a new descriptor.
    let owner = match unsafe { libc::ioctl(mounts.as_raw_fd(), libc::NS_GET_USERNS) } {
        -1 => return Err(io::Error::last_os_error()),
        // SAFETY: nothing else owns it.
        descriptor => unsafe { OwnedFd::from_raw_fd(descriptor) },
    };
    let attributes = libc::mount_attr {
        attr_set: if read_only {
            libc::MOUNT_ATTR_RDONLY
        } else {
            0
        },
        attr_clr: if read_only {
            0
        } else {
            libc::MOUNT_ATTR_RDONLY
        },
        propagation: 0,
        userns_fd: 0,
    };
    let change = move || {
        move_into_link_name_space(owner.as_fd(), None)?;
        move_into_link_name_space(mounts.as_fd(), None)?;
        set_mount_attributes(CWD, c"/workspace", libc::AT_RECURSIVE, &attributes)?;
        // SAFETY: it may be called between fork and exec. No program runs with these rights.
        unsafe { libc::_exit(0) }
    };
    // Only a process with one thread can join a user namespace, so a child does it.
    // SAFETY: `change` makes system calls only.
    let status = unsafe { Command::new("/").pre_exec(change).status() }?;
    match status.success() && !(read_only && has_nested_sandbox(init)?) {
        true => Ok(()),
        false => Err(io::ErrorKind::ResourceBusy.into()),
    }
}

/// Such a sandbox has its own copy of each mount.
fn has_nested_sandbox(init: i32) -> io::Result<bool> {
    let own = fs::read_link(format!("/proc/{init}/ns/mnt"))?;
    let processes = fs::read_dir(format!("/proc/{init}/root/proc"))?.flatten();
    let mut namespaces = processes.flat_map(|it| fs::read_link(it.path().join("ns/mnt")));
    Ok(namespaces.any(|it| it != own))
}
