//! Each limit must hold exactly where the back end says that it does.

use berth_workspace::{Launch, Limits};
use tokio::io::AsyncWriteExt;

use crate::fixture::*;

fn limited(limits: Limits, text: &str) -> Launch {
    as_agent(Launch {
        limits,
        ..script(text)
    })
}

#[tokio::test]
async fn a_kill_for_lack_of_memory_is_reported_once() {
    let server = Server::new().await;
    let enforced = server.backend.describe().enforces.memory;
    let limits = Limits {
        memory_mib: Some(256),
        ..Limits::default()
    };
    let hog = "read _; dd if=/dev/zero of=/dev/null bs=400M count=1 2>/dev/null || true; echo after; read _";
    let mut container = server.start(limited(limits, hog)).await;
    assert!(!container.process.out_of_memory().await);

    container.stdin.write_all(b"\n").await.unwrap();
    read_until(&mut container.stdout, "after\n").await;
    assert_eq!(container.process.out_of_memory().await, enforced);
    assert!(!container.process.out_of_memory().await);
    container.stdin.write_all(b"\n").await.unwrap();
    assert_eq!(container.process.exited().await, Some(0));
    assert!(!container.process.out_of_memory().await);
}

#[tokio::test]
async fn processes_and_processor_time_are_capped() {
    let server = Server::new().await;
    let enforces = server.backend.describe().enforces;
    let limits = Limits {
        processes: Some(40),
        ..Limits::default()
    };
    let crowd = limited(limits, "for _ in $(seq 50); do sleep 600 & done");
    assert_eq!(
        server.run(crowd).await.unwrap().code != Some(0),
        enforces.processes
    );

    // The kernel's own record, since timing a command would depend on the machine's load.
    let (limits, marker) = (
        Limits {
            cpus: Some(0.75),
            ..Limits::default()
        },
        marker(),
    );
    let mut container = server
        .start(limited(limits, &format!("echo up; sleep {marker}")))
        .await;
    read_until(&mut container.stdout, "up\n").await;
    let groups =
        std::fs::read_to_string(processes_with(&marker).pop().unwrap().join("cgroup")).unwrap();
    let is_capped = groups.lines().any(|line| {
        let (controllers, group) = line.split_once(':').unwrap().1.split_once(':').unwrap();
        let group = std::path::PathBuf::from(format!("/sys/fs/cgroup/{controllers}{group}"));
        let files = group
            .ancestors()
            .flat_map(|group| ["cpu.max", "cpu.cfs_quota_us"].map(|name| group.join(name)));
        files
            .filter_map(|file| std::fs::read_to_string(file).ok())
            .any(|quota| quota.starts_with("75000"))
    });
    assert_eq!(is_capped, enforces.cpus);
}
