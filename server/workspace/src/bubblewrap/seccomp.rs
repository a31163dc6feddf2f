//! The system calls that a sandbox may not make: those that the default profile of Docker and Podman
//! refuses, apart from namespaces and mounts, of which Codex's and Chromium's own sandboxes are made.

use libc::*;

const REFUSED: &[c_long] = &[
    SYS_acct,
    SYS_add_key,
    SYS_bpf,
    SYS_clock_settime,
    SYS_delete_module,
    SYS_fanotify_init,
    SYS_finit_module,
    SYS_get_mempolicy,
    SYS_init_module,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    SYS_io_uring_setup,
    SYS_kcmp,
    SYS_kexec_load,
    SYS_keyctl,
    SYS_lookup_dcookie,
    SYS_mbind,
    SYS_migrate_pages,
    SYS_move_pages,
    SYS_nfsservctl,
    SYS_open_by_handle_at,
    SYS_perf_event_open,
    SYS_pidfd_getfd,
    SYS_process_madvise,
    SYS_quotactl,
    SYS_quotactl_fd,
    SYS_reboot,
    SYS_request_key,
    SYS_set_mempolicy,
    SYS_set_mempolicy_home_node,
    SYS_settimeofday,
    SYS_swapoff,
    SYS_swapon,
    SYS_syslog,
    SYS_userfaultfd,
    SYS_vhangup,
    #[cfg(target_arch = "x86_64")]
    SYS_ioperm,
    #[cfg(target_arch = "x86_64")]
    SYS_iopl,
    #[cfg(target_arch = "x86_64")]
    SYS_kexec_file_load,
    #[cfg(target_arch = "x86_64")]
    SYS_sysfs,
    #[cfg(target_arch = "x86_64")]
    SYS_uselib,
    #[cfg(target_arch = "x86_64")]
    SYS_ustat,
];
/// From here on calls are newer than this list, or x32's.
const FIRST_UNKNOWN: u32 = 470;
/// `AUDIT_ARCH_*`. A 32-bit program numbers its calls differently, and can make none.
const ARCHITECTURE: Option<u32> = match () {
    () if cfg!(target_arch = "x86_64") => Some(0xc000_003e),
    () if cfg!(target_arch = "aarch64") => Some(0xc000_00b7),
    () => None,
};

/// Classic BPF, as bubblewrap's `--seccomp` reads it. `None` on a CPU that has no list.
pub fn filter() -> Option<Vec<u8>> {
    let step = |code: u32, skip_if: [u8; 2], value: u32| {
        [
            &(code as u16).to_ne_bytes()[..],
            &skip_if,
            &value.to_ne_bytes(),
        ]
        .concat()
    };
    // The offsets are those of `seccomp_data`.
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, [0, 0], offset);
    let fail = |errno: c_int| step(BPF_RET, [0, 0], SECCOMP_RET_ERRNO | errno as u32);
    let (only_if, unless) = ([0, 1], [1, 0]);
    let equal = |skip_if, value| step(BPF_JMP | BPF_JEQ, skip_if, value);
    let mut program = vec![load(4), equal(unless, ARCHITECTURE?), fail(ENOSYS), load(0)];
    program.extend([
        step(BPF_JMP | BPF_JGE, only_if, FIRST_UNKNOWN),
        fail(ENOSYS),
    ]);
    for call in REFUSED {
        program.extend([equal(only_if, *call as u32), fail(EPERM)]);
    }
    // A virtual machine's sockets lead to its host, past the network namespace.
    program.extend([equal([0, 3], SYS_socket as u32), load(16)]);
    program.extend([equal(only_if, AF_VSOCK as u32), fail(EPERM)]);
    program.push(step(BPF_RET, [0, 0], SECCOMP_RET_ALLOW));
    Some(program.concat())
}
