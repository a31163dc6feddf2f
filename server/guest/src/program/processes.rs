//! The container's processes, as `/proc` shows them.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::time::Duration;

use berth_guest::{ProcessEntry, Written};
use rustix::process::{Resource, getrlimit, setrlimit};

const COMMAND_LINE_BYTES: u64 = 4096;

pub fn numbered(folder: &str) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// All but the guest and the container's first process.
fn others() -> impl Iterator<Item = i32> {
    numbered("/proc").filter(|pid| ![1, std::process::id().cast_signed()].contains(pid))
}

pub fn list() -> Vec<ProcessEntry> {
    let entry = |pid| {
        let mut words = Vec::new();
        let file = File::open(format!("/proc/{pid}/cmdline")).ok()?;
        file.take(COMMAND_LINE_BYTES).read_to_end(&mut words).ok()?;
        let words = String::from_utf8_lossy(&words);
        let command_line = words.trim_end_matches('\0').replace('\0', " ");
        // A zombie has none.
        (!command_line.is_empty()).then_some(ProcessEntry { pid, command_line })
    };
    others().filter_map(entry).collect()
}

pub fn memory_kills() -> u64 {
    let count = |file| {
        let events = fs::read_to_string(format!("/sys/fs/cgroup/{file}")).ok()?;
        let mut lines = events.lines();
        lines.find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
    };
    let files = ["memory.events", "memory/memory.oom_control"];
    files.into_iter().find_map(count).unwrap_or(0)
}

/// A process's counts include those of the children that it has waited for.
pub fn written() -> Written {
    // SAFETY: the structure holds only numbers, and outlives the call.
    let reaped = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &raw mut usage);
        usage.ru_oublock as u64 * 512
    };
    let mut written = Written {
        stored: reaped,
        anywhere: reaped,
    };
    for counts in others().flat_map(|pid| fs::read_to_string(format!("/proc/{pid}/io"))) {
        let count = |name| {
            counts
                .lines()
                .find_map(|line| line.strip_prefix(name)?.parse().ok())
        };
        written.stored += count("write_bytes: ").unwrap_or(0);
        written.anywhere += count("wchar: ").unwrap_or(0);
    }
    written
}

pub async fn kill_all() {
    // The signal reaches all but this process and the first, and fails once there are no others.
    while signal(-1, libc::SIGKILL) {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

/// Marks this process and its descendants with a command's id, as their limit on file locks, which
/// Linux does not enforce. A variable would be lost to `env -i`, and is unreadable during an `exec`.
pub fn mark(command: u64) {
    let mut limit = getrlimit(Resource::Locks);
    limit.current = Some(command);
    let _ = setrlimit(Resource::Locks, limit);
}

fn mark_of(pid: i32) -> Option<u64> {
    let limits = fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let (_, values) = limits.split_once("Max file locks")?;
    values.split_whitespace().next()?.parse().ok()
}

/// A command's processes carry its mark, or descend from or share a session with one that does.
/// They are all stopped first, so that none can fork out of reach.
pub fn kill_tree(command: u64, leader: Option<i32>) {
    let is_marked = |pid| mark_of(pid) == Some(command);
    let mut stopped = HashSet::new();
    let mut sessions = HashSet::<i32>::from_iter(leader);
    loop {
        let known = stopped.len();
        for pid in others() {
            if let Some((parent, session)) = parent_and_session(pid)
                && !stopped.contains(&pid)
                && (stopped.contains(&parent) || sessions.contains(&session) || is_marked(pid))
            {
                signal(pid, libc::SIGSTOP);
                stopped.insert(pid);
                sessions.insert(session);
            }
        }
        if stopped.len() == known {
            break;
        }
    }
    for pid in stopped {
        signal(pid, libc::SIGKILL);
    }
}

fn parent_and_session(pid: i32) -> Option<(i32, i32)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // After the name come the state, the parent, the group and the session.
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.nth(1)?.parse().ok()?, fields.nth(1)?.parse().ok()?))
}

pub fn signal(pid: i32, signal: i32) -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(pid, signal) == 0 }
}
