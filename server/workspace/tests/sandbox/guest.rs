//! What the guest does in a container that is already running.

use berth_workspace::{
    Child, Command, Existing, Failure, Guest, Kind, Launch, Location, Position, Process, Stdio,
    TerminalSize, WriteOptions,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::fixture::*;

async fn bare(server: &Server) -> Process {
    let launch = Launch {
        env: vec![("GIVEN".into(), "by the launch".into())],
        ..Launch::new(bot())
    };
    server.start(as_agent(launch)).await.process
}

fn shell(text: &str) -> Command {
    Command {
        words: ["sh", "-ec", text].map(Into::into).into(),
        ..Command::default()
    }
}

/// The exit code and both outputs, which are read only after the exit.
async fn outcome(mut child: Child) -> (i32, String) {
    drop(child.stdin);
    let code = child.handle.exited().await.unwrap();
    let mut text = String::new();
    child.stdout.read_to_string(&mut text).await.unwrap();
    child.stderr.read_to_string(&mut text).await.unwrap();
    (code, text)
}

async fn output(guest: &Guest, text: &str) -> String {
    let (code, output) = outcome(guest.spawn(shell(text)).await.unwrap()).await;
    assert_eq!(code, 0, "{output}");
    output
}

async fn command_lines(guest: &Guest) -> Vec<String> {
    let processes = guest.processes().await.unwrap();
    processes.into_iter().map(|it| it.command_line).collect()
}

fn project_file(name: &str) -> Location {
    Location {
        path: format!("/workspace/{name}").into(),
        within: "/workspace".into(),
    }
}

#[tokio::test]
async fn further_commands_share_the_container_and_end_with_its_command() {
    let server = Server::new().await;
    let marker = marker();
    let mut container = server
        .start(script("echo shared >/tmp/note; echo up; cat"))
        .await;
    read_until(&mut container.stdout, "up\n").await;
    let guest = container.process.guest();
    let further = Command {
        env: vec![("OWN".into(), "value".into())],
        directory: Some("/tmp".into()),
        ..shell("cat note; echo $OWN $HOME >&2; kill $$")
    };
    assert_eq!(
        outcome(guest.spawn(further).await.unwrap()).await,
        (143, "shared\nvalue /home/agent\n".into())
    );
    let sleeper = guest
        .spawn(shell(&format!("sleep {marker}")))
        .await
        .unwrap();

    drop(container.stdin);
    assert_eq!(container.process.exited().await, Some(0));
    assert!(processes_with(&marker).is_empty());
    assert_ne!(sleeper.handle.exited().await, Ok(0));
    // A kept container may serve someone else by now.
    assert!(matches!(
        guest.spawn(shell("true")).await,
        Err(Failure::Lost(_))
    ));
}

#[tokio::test]
async fn a_command_is_killed_with_all_that_it_started_and_nothing_else() {
    let server = Server::new().await;
    let container = bare(&server).await;
    let guest = container.guest();
    assert_eq!(command_lines(guest).await, [""; 0]);
    let mut bystander = guest.spawn(shell("echo $GIVEN; exec cat")).await.unwrap();
    read_until(&mut bystander.stdout, "by the launch\n").await;

    let marker = marker();
    let tree = format!(
        "(env -i setsid sleep {marker} &); (sleep {marker} &); setsid sleep {marker} & echo up; wait"
    );
    let mut killed = guest.spawn(shell(&tree)).await.unwrap();
    let mut dropped = guest.spawn(shell(&tree)).await.unwrap();
    read_until(&mut killed.stdout, "up\n").await;
    read_until(&mut dropped.stdout, "up\n").await;
    assert_eq!(killed.handle.kill().await, Ok(137));
    drop(dropped);
    until_gone(&marker).await;
    assert_eq!(command_lines(guest).await, ["cat"]);

    guest.kill_all().await.unwrap();
    assert_eq!(bystander.handle.exited().await, Ok(137));
    assert_eq!(output(guest, "echo on").await, "on\n");
}

#[tokio::test]
async fn an_exit_waits_neither_for_a_reader_nor_for_what_the_command_left() {
    let server = Server::new().await;
    let container = bare(&server).await;
    // More than a channel's window, and less than that and a pipe hold together.
    let text = output(container.guest(), "sleep 600 & head -c 300000 /dev/zero").await;
    assert_eq!(text.len(), 300_000);
}

#[tokio::test]
async fn a_further_terminal_has_a_size_of_its_own() {
    let server = Server::new().await;
    let container = bare(&server).await;
    let size = |rows, columns| TerminalSize { rows, columns };
    let command = Command {
        stdio: Stdio::Terminal(size(24, 80)),
        ..shell("echo $TERM; stty size </dev/tty; read _; stty size")
    };
    let mut terminal = container.guest().spawn(command).await.unwrap();
    read_until(&mut terminal.stdout, "xterm-256color\r\n24 80\r\n").await;
    terminal.handle.resize(size(50, 132));
    terminal.stdin.write_all(b"\n").await.unwrap();
    assert_eq!(outcome(terminal).await, (0, "\r\n50 132\r\n".into()));
}

#[tokio::test]
async fn listening_ports_are_listed_and_can_be_connected_to() {
    let server = Server::new().await;
    let container = bare(&server).await;
    let guest = container.guest();
    assert_eq!(guest.ports().await, Ok(vec![]));
    let echo = r#"exec node -e '
        net.createServer({ allowHalfOpen: true }, (client) => client.pipe(client))
            .listen(8080, "127.0.0.1", () => console.log("up"))'"#;
    let mut listener = guest.spawn(shell(echo)).await.unwrap();
    read_until(&mut listener.stdout, "up\n").await;
    assert_eq!(guest.ports().await, Ok(vec![8080]));

    let (mut from, mut to) = tokio::io::split(guest.connect(8080).await.unwrap());
    let sent: Vec<u8> = (0..3u32 << 20).map(|index| (index % 251) as u8).collect();
    let mut received = Vec::new();
    let write = async {
        to.write_all(&sent).await?;
        to.shutdown().await
    };
    tokio::try_join!(write, from.read_to_end(&mut received)).unwrap();
    assert!(received == sent);
    for (port, why) in [(8081, "Connection refused"), (3128, "the gateway's")] {
        let refusal = guest.connect(port).await.err().unwrap().to_string();
        assert!(refusal.contains(why), "{refusal}");
    }
}

#[tokio::test]
async fn a_file_is_written_whole_or_not_at_all_and_read_in_parts() {
    let server = Server::new().await;
    let container = bare(&server).await;
    let guest = container.guest();
    let file = || project_file("new/file");
    let script = WriteOptions {
        existing: Existing::Refuse,
        create_folders: true,
        mode: Some(0o755),
    };
    guest
        .write_file(file(), script, b"#!/bin/sh\necho ran\n")
        .await
        .unwrap();
    assert_eq!(
        guest.write_file(file(), script, b"").await,
        Err(Failure::AlreadyExists)
    );

    let mut abandoned = guest
        .create_file(file(), WriteOptions::default())
        .await
        .unwrap();
    abandoned.write(&vec![0; 1 << 20]).await.unwrap();
    drop(abandoned);
    let late = guest
        .create_file(file(), WriteOptions::default())
        .await
        .unwrap();
    assert_eq!(
        late.commit(Some("#!/bin/sh\n".into())).await,
        Err(Failure::Changed)
    );
    assert_eq!(output(guest, "new/file; ls -A new").await, "ran\nfile\n");

    for (start, part) in [
        (Position::Byte(2), "/bi"),
        (Position::Line { line: 2, column: 6 }, "ran"),
        (Position::Line { line: 9, column: 1 }, ""),
    ] {
        assert_eq!(
            guest.read_file(file(), start, 3).await,
            Ok((19, part.into()))
        );
    }
}

#[tokio::test]
async fn links_are_followed_only_within_their_bounds() {
    let server = Server::new().await;
    let container = bare(&server).await;
    let guest = container.guest();
    let setup = "echo own >~/own; ln -s ~ home; ln -s gone/../loop loop; mkdir z; mkfifo Pipe";
    output(guest, setup).await;
    let read = |file| guest.read_file(file, Position::Byte(0), 100);
    assert_eq!(read(project_file("home/own")).await, Err(Failure::Outside));
    assert_eq!(
        read(Location::anywhere("/workspace/home/own")).await,
        Ok((4, "own\n".into()))
    );
    assert_eq!(read(project_file("Pipe")).await, Err(Failure::NotAFile));
    assert!(matches!(
        read(project_file("loop")).await,
        Err(Failure::Other(_))
    ));
    assert_eq!(
        guest.remove(project_file("home/own")).await,
        Err(Failure::Outside)
    );

    let listing = guest.list(project_file(""), 3).await.unwrap();
    let listed = listing
        .entries
        .iter()
        .map(|(name, stat)| (name.to_str().unwrap(), stat.kind));
    assert_eq!(
        (listed.collect(), listing.omitted),
        (
            vec![
                ("z", Kind::Folder),
                ("home", Kind::Link),
                ("loop", Kind::Link)
            ],
            1
        )
    );
}

#[tokio::test]
async fn a_lock_holds_across_containers_until_its_holder_ends() {
    let server = Server::new().await;
    let (first, second) = tokio::join!(bare(&server), bare(&server));
    let _held = first.guest().lock(project_file("lock")).await.unwrap();
    let probe = "flock --nonblock lock true || echo taken";
    assert_eq!(output(second.guest(), probe).await, "taken\n");
    let (next, ()) = tokio::join!(second.guest().lock(project_file("lock")), first.end());
    assert!(next.is_ok());
}
