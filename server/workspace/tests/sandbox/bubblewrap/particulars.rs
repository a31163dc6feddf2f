use std::fs;
use std::os::unix::fs::MetadataExt;

use berth_model::BotId;
use berth_workspace::{Launch, Limits};

use crate::fixture::*;

#[tokio::test]
async fn processes_are_limited() {
    let limits = Server::new()
        .await
        .output(script("grep processes /proc/self/limits"))
        .await;
    assert_eq!(
        limits.split_whitespace().collect::<Vec<_>>(),
        ["Max", "processes", "2048", "2048", "processes"]
    );
}

#[tokio::test]
async fn read_only_covers_projects_and_attached_folders_but_not_the_home() {
    let server = Server::new().await;
    let attached = vec![server.host_folder("site")];
    let attempt = "for place in /workspace /workspace/site ~ /usr /etc; do
        if touch $place/new 2>/dev/null; then echo $place; fi; done";
    let launch = Launch {
        attached,
        ..script(attempt)
    };
    assert_eq!(
        server
            .output(Launch {
                read_only: true,
                ..launch.clone()
            })
            .await,
        "/home/agent\n"
    );
    assert_eq!(
        server.output(launch).await,
        "/workspace\n/workspace/site\n/home/agent\n"
    );
}

#[tokio::test]
async fn nothing_of_the_host_comes_along() {
    let server = Server::new().await;
    let seen = server
        .output(script(
            "touch ~/kept; cat /proc/1/environ 2>/dev/null | wc -c; ls /opt/node/bin",
        ))
        .await;
    assert_eq!(seen, "0\nnode\nnpm\nnpx\n");
    assert_ne!(
        fs::metadata(server.bot_folder().join("home/kept"))
            .unwrap()
            .uid(),
        0
    );
}

#[tokio::test]
async fn a_bots_sandboxes_share_its_limits_and_leave_no_cgroup() {
    let (server, bot) = (Server::new().await, BotId::random());
    let limited = |text| Launch {
        bot,
        limits: Limits {
            processes: Some(40),
            ..Limits::default()
        },
        ..script(text)
    };
    let crowd = "for _ in $(seq 25); do sleep 600 & done; echo all";
    let mut first = server
        .start(Launch {
            command: script(&format!("{crowd}; wait")).command,
            ..limited("")
        })
        .await;
    read_until(&mut first.stdout, "all\n").await;
    let enforced = server.backend.describe().enforces.processes;
    assert_eq!(
        server.run(limited(crowd)).await.unwrap().code != Some(0),
        enforced
    );

    let cgroups = || {
        let name = format!("berth-*-{bot}");
        std::process::Command::new("find")
            .args(["/sys/fs/cgroup", "-name", &name])
            .output()
            .unwrap()
            .stdout
    };
    assert_eq!(!cgroups().is_empty(), enforced);
    first.process.end().await;
    assert_eq!(cgroups(), b"");
}

/// The guest's file is one for all sandboxes, and its stdout is the link to the server.
#[tokio::test]
async fn a_command_can_neither_end_the_guest_nor_reach_its_files() {
    let attempt = "kill -KILL 1; cat /proc/1/comm
        for file in exe fd/1; do if test -e /proc/1/$file; then echo $file; fi; done";
    assert_eq!(
        Server::new().await.output(script(attempt)).await,
        "berth-guest\n"
    );
}
