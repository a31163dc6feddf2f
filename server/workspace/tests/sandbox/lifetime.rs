use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use berth_workspace::{Launch, Output, run};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::fixture::*;

fn with_detached_children(marker: &str, then: &str) -> Launch {
    script(&format!(
        "setsid sleep {marker} & (nohup sleep {marker} &) >/dev/null 2>&1; echo up; {then}"
    ))
}

#[tokio::test]
async fn ending_returns_once_detached_children_are_gone() {
    let (server, marker) = (Server::new().await, marker());
    let mut container = server
        .start(as_agent(with_detached_children(&marker, "wait")))
        .await;
    read_until(&mut container.stdout, "up\n").await;
    assert!(!processes_with(&marker).is_empty());
    let sleeper = format!("sleep {marker}");
    let sleepers = async {
        loop {
            let lines = container.process.processes().await.unwrap();
            if lines.iter().filter(|line| **line == sleeper).count() == 2 {
                return lines;
            }
        }
    };
    let lines = tokio::time::timeout(PATIENCE, sleepers).await.unwrap();
    assert!(
        lines.len() == 3 && lines[0].starts_with("sh -ec setsid"),
        "{lines:?}"
    );
    container.process.end().await;
    assert!(container.process.processes().await.unwrap().is_empty());
    assert!(processes_with(&marker).is_empty());
    assert_eq!(container.process.exited().await, None);
}

#[tokio::test]
async fn the_commands_exit_takes_its_children_along() {
    let (server, marker) = (Server::new().await, marker());
    let output = server
        .run(with_detached_children(&marker, "exit 7"))
        .await
        .unwrap();
    assert_eq!(output.code, Some(7));
    assert!(processes_with(&marker).is_empty());
}

#[tokio::test]
async fn giving_up_at_any_moment_of_the_start_leaves_nothing() {
    let (server, marker) = (Server::new().await, marker());
    server.output(script("true")).await;
    for milliseconds in 0..40 {
        let start = server
            .backend
            .start(with_detached_children(&marker, "wait"));
        drop(tokio::time::timeout(Duration::from_millis(milliseconds), start).await);
    }
    drop(server.start(with_detached_children(&marker, "wait")).await);
    until_gone(&marker).await;
}

#[tokio::test]
async fn a_container_outlives_the_thread_that_asked_for_it() {
    let server = Arc::new(Server::new().await);
    let (asker, runtime) = (server.clone(), tokio::runtime::Handle::current());
    let thread = std::thread::spawn(move || runtime.block_on(asker.start(script("cat"))));
    let mut container = tokio::task::spawn_blocking(|| thread.join())
        .await
        .unwrap()
        .unwrap();
    container.stdin.write_all(b"alive\n").await.unwrap();
    read_until(&mut container.stdout, "alive\n").await;
    drop(container.stdin);
    assert_eq!(container.process.exited().await, Some(0));
}

/// Runs a second time in a child process, which plays the server.
#[tokio::test]
async fn a_killed_server_leaves_nothing() {
    if let (Ok(marker), Ok(bots)) = (std::env::var("SERVER_MARKER"), std::env::var("SERVER_BOTS")) {
        let backend = connect_in(bots.as_ref(), choice()).await.unwrap();
        let mut containers = Vec::new();
        for _ in 0..50 {
            containers.push(
                backend
                    .start(as_agent(with_detached_children(&marker, "wait")))
                    .await
                    .unwrap(),
            );
            println!("started {}", containers.len());
        }
        return;
    }
    let (dir, marker) = (tempfile::tempdir().unwrap(), marker());
    let mut server = tokio::process::Command::new(std::env::current_exe().unwrap())
        .args(["a_killed_server_leaves_nothing", "--nocapture"])
        .env("SERVER_MARKER", &marker)
        .env("SERVER_BOTS", dir.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    read_until(server.stdout.as_mut().unwrap(), "started 3\n").await;
    assert!(!processes_with(&marker).is_empty());
    server.kill().await.unwrap();
    until_gone(&marker).await;
}

#[tokio::test]
async fn run_keeps_to_its_limits() {
    let (server, marker) = (Server::new().await, marker());
    let output = run(
        &*server.backend,
        script("cat; seq 100000; echo no >&2"),
        PATIENCE,
        4,
    )
    .await
    .unwrap();
    assert_eq!(
        output,
        Output {
            code: Some(0),
            stdout: b"1\n2\n".into(),
            stderr: b"no\n".into(),
        }
    );

    let endless = with_detached_children(&marker, "wait");
    let error = run(&*server.backend, endless, Duration::from_millis(50), 4)
        .await
        .unwrap_err();
    assert!(error.to_string().contains("did not finish within"));
    assert!(processes_with(&marker).is_empty());
}

#[tokio::test]
async fn large_streams_pass_intact_and_an_unread_one_holds_up_no_other() {
    let server = Server::new().await;
    let mut container = server.start(script("yes >&2 & cat")).await;
    let sent: Vec<u8> = (0..8u32 << 20).map(|index| (index % 251) as u8).collect();
    let (mut stdin, mut received) = (container.stdin, Vec::new());
    let write = async {
        stdin.write_all(&sent).await.unwrap();
        drop(stdin);
    };
    let ((), read) = tokio::join!(write, container.stdout.read_to_end(&mut received));
    assert!(read.is_ok() && received == sent);
    assert_eq!(container.process.exited().await, Some(0));
}

#[tokio::test]
async fn commands_at_the_same_time_each_get_their_own_answer() {
    let server = &Server::new().await;
    let answers = (0..20)
        .map(|number| server.output(script(&format!("ls /tmp; touch /tmp/own; echo {number}"))));
    let expected: Vec<_> = (0..20).map(|number| format!("{number}\n")).collect();
    assert_eq!(futures::future::join_all(answers).await, expected);
}

#[tokio::test]
async fn a_missing_program_is_named() {
    let launch = Launch {
        command: vec!["no-such-program".into()],
        ..script("")
    };
    let output = Server::new().await.run(launch).await.unwrap();
    assert_eq!(output.code, Some(127));
    assert!(String::from_utf8_lossy(&output.stderr).contains("no-such-program"));
}
