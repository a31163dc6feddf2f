use berth_workspace::{Container, Launch, TerminalSize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::fixture::*;

const SIZE: Option<TerminalSize> = Some(TerminalSize {
    rows: 24,
    columns: 80,
});

async fn answer(container: &mut Container, keys: &str, expected: &str) {
    container.stdin.write_all(keys.as_bytes()).await.unwrap();
    read_until(&mut container.stdout, expected).await;
}

#[tokio::test]
async fn a_shell_has_job_control_and_follows_resizing() {
    let server = Server::new().await;
    let shell = Launch {
        command: vec!["bash".into(), "--norc".into()],
        env: vec![("PS1".into(), "prompt>".into())],
        terminal: SIZE,
        ..script("")
    };
    let shell = &mut server.start(shell).await;
    answer(shell, "stty size </dev/tty\n", "24 80").await;
    shell.process.resize(TerminalSize {
        rows: 50,
        columns: 132,
    });
    answer(shell, "stty size; tty\n", "50 132\r\n/dev/").await;
    answer(
        shell,
        "sh -c 'echo job $((1 + 1)); exec sleep 600'\n",
        "job 2",
    )
    .await;
    answer(shell, "\x1a", "Stopped").await;
    answer(
        shell,
        "sh -c 'echo job $((1 + 2)); exec sleep 600'\n",
        "job 3",
    )
    .await;
    answer(shell, "\x03", "prompt>").await;
    answer(shell, "echo status $?; kill -9 %1\n", "status 130").await;
    shell
        .stdin
        .write_all(b"exec sh -c 'exit 5'\n")
        .await
        .unwrap();
    shell.stdout.read_to_end(&mut Vec::new()).await.unwrap();
    assert_eq!(shell.process.exited().await, Some(5));
}

#[tokio::test]
async fn the_terminal_carries_both_streams_to_their_end() {
    let launch = Launch {
        terminal: SIZE,
        ..script("echo $TERM; echo complaint >&2")
    };
    assert_eq!(
        Server::new().await.output(launch).await,
        "xterm-256color\r\ncomplaint\r\n"
    );
}
