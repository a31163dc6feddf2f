//! What a server that runs as root must do so that bubblewrap does not.
//!
//! Under a root bubblewrap, the sandbox's user would be the host's root. An unprivileged one cannot
//! reach anything under a private home. So the child binds the sources under a tmpfs in a mount
//! namespace of its own, and drops its ids before it becomes bubblewrap.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Context;
use rustix::fs::{CWD, FileType, Gid, Mode, Uid};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::thread::{self, UnshareFlags};

/// The host uid and gid of a root server's sandboxes, from a range that neither distributions nor
/// systemd hand out.
pub const SANDBOX_ID: u32 = 60900;

const CLONE_TREE: OpenTreeFlags = OpenTreeFlags::OPEN_TREE_CLONE
    .union(OpenTreeFlags::OPEN_TREE_CLOEXEC)
    .union(OpenTreeFlags::AT_RECURSIVE);

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// Gives something that the server made to the sandbox's user.
pub fn hand_over(path: &Path) -> io::Result<()> {
    if is_root() {
        lchown(path, Some(SANDBOX_ID), Some(SANDBOX_ID))?;
    }
    Ok(())
}

/// Hands over a new or restored folder. The folder itself goes last, so that the next start
/// repeats an interrupted run.
pub fn hand_over_tree(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            hand_over_tree(&entry.path())?;
        } else {
            hand_over(&entry.path())?;
        }
    }
    hand_over(folder)
}

/// Detached mounts, and where the child attaches them.
#[derive(Default)]
pub struct Stage(Vec<(OwnedFd, CString, FileType)>);

impl Stage {
    /// Returns the path under which bubblewrap will find `source`.
    pub fn add(&mut self, source: &Path) -> anyhow::Result<PathBuf> {
        self.add_tree(mount::open_tree(CWD, source, CLONE_TREE)?)
    }

    pub fn add_tree(&mut self, tree: OwnedFd) -> anyhow::Result<PathBuf> {
        let mount_point = format!("/tmp/{}", self.0.len());
        let kind = FileType::from_raw_mode(rustix::fs::fstat(&tree)?.st_mode);
        self.0
            .push((tree, CString::new(mount_point.as_str())?, kind));
        Ok(mount_point.into())
    }

    /// Runs between fork and exec, so it must not allocate.
    pub fn enter(&self) -> io::Result<()> {
        // SAFETY: the file table stays as it is, and the child has only this thread.
        unsafe { thread::unshare_unsafe(UnshareFlags::NEWNS) }?;
        mount::mount_change(
            c"/",
            MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
        )?;
        mount::mount(c"stage", c"/tmp", c"tmpfs", MountFlags::NOSUID, c"mode=755")?;
        for (tree, mount_point, kind) in &self.0 {
            let mount_point = mount_point.as_c_str();
            match kind {
                FileType::Directory => rustix::fs::mkdir(mount_point, Mode::RWXU)?,
                _ => rustix::fs::mknodat(CWD, mount_point, FileType::RegularFile, Mode::RUSR, 0)?,
            }
            mount::move_mount(
                tree,
                c"",
                CWD,
                mount_point,
                MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
            )?;
        }
        let uid = Uid::from_raw(SANDBOX_ID);
        let gid = Gid::from_raw(SANDBOX_ID);
        thread::set_thread_groups(&[])?;
        thread::set_thread_res_gid(gid, gid, gid)?;
        Ok(thread::set_thread_res_uid(uid, uid, uid)?)
    }
}

/// A mount of the folder through which the sandbox's user acts as the folder's owner.
pub fn clone_as_owner(folder: &File) -> anyhow::Result<OwnedFd> {
    let metadata = folder.metadata()?;
    let tree = mount::open_tree(folder, c"", CLONE_TREE | OpenTreeFlags::AT_EMPTY_PATH)?;
    let mapping = id_mapping(metadata.uid(), metadata.gid()).context("cannot map its owner")?;
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_IDMAP,
        attr_clr: 0,
        propagation: 0,
        userns_fd: mapping.as_raw_fd() as u64,
    };
    set_mount_attributes(tree.as_fd(), c"", libc::AT_EMPTY_PATH, &attributes)
        .context("its file system has no idmapped mounts; run Berth as the folder's owner")?;
    Ok(tree)
}

/// mount_setattr(2). It does not allocate.
pub fn set_mount_attributes(
    at: BorrowedFd,
    path: &CStr,
    flags: i32,
    attributes: &libc::mount_attr,
) -> io::Result<()> {
    let size = size_of_val(attributes);
    // SAFETY: both pointers outlive the call, and the size is that of the structure.
    match unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            at.as_raw_fd(),
            path.as_ptr(),
            flags,
            attributes,
            size,
        )
    } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// A user namespace that maps the ids to the sandbox's. Only a live process can create one.
fn id_mapping(uid: u32, gid: u32) -> io::Result<File> {
    let mut command = Command::new("/bin/sh");
    command
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    // SAFETY: one system call, which leaves the file table as it is.
    unsafe { command.pre_exec(|| Ok(thread::unshare_unsafe(UnshareFlags::NEWUSER)?)) };
    let mut holder = command.spawn()?;
    let process = PathBuf::from(format!("/proc/{}", holder.id()));
    let namespace = fs::write(process.join("uid_map"), format!("{uid} {SANDBOX_ID} 1"))
        .and_then(|()| fs::write(process.join("gid_map"), format!("{gid} {SANDBOX_ID} 1")))
        .and_then(|()| File::open(process.join("ns/user")));
    holder.kill()?;
    holder.wait()?;
    namespace
}
