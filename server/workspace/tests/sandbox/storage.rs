use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use berth_model::BotId;
use berth_workspace::{Launch, Mount};
use tokio::io::AsyncWriteExt;

use crate::fixture::*;

#[tokio::test]
async fn an_agent_that_locked_its_folders_can_start_again() {
    let server = Server::new().await;
    server
        .output(script("touch kept; chmod 0 /workspace ~"))
        .await;
    assert_eq!(server.output(script("ls")).await, "kept\n");
}

#[tokio::test]
async fn a_mounted_folder_arrives_whole_and_gains_files_while_the_command_runs() {
    let server = Server::new().await;
    let host = server.path("uploads");
    let deep = "folder/".repeat(30);
    fs::create_dir_all(host.join(&deep)).unwrap();
    fs::write(host.join(&deep).join("tool"), "#!/bin/sh\necho ran\n").unwrap();
    fs::set_permissions(
        host.join(&deep).join("tool"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    symlink(format!("../attachments/{deep}tool"), host.join("link")).unwrap();
    fs::write(host.join("large"), vec![7; 20 << 20]).unwrap();
    let mut container = server
        .start(Launch {
            mounts: vec![Mount {
                host: host.clone(),
                inside: "/attachments".into(),
            }],
            ..script("cd /attachments; ./link; wc -c <large; read _; cat new/*")
        })
        .await;
    assert_eq!(
        read_until(&mut container.stdout, "520\n").await,
        "ran\n20971520\n"
    );

    fs::create_dir(host.join("new")).unwrap();
    fs::write(host.join("new/-отчёт 'final'.txt"), "added\n").unwrap();
    container.process.refresh_mounts().await.unwrap();
    container.stdin.write_all(b"\n").await.unwrap();
    read_until(&mut container.stdout, "added\n").await;
}

#[tokio::test]
async fn a_restart_ends_one_bots_containers_and_keeps_its_files_until_it_is_removed() {
    let server = Server::new().await;
    let marker = marker();
    let waiting = script(&format!("touch kept ~/kept; echo up; sleep {marker}"));
    let other_bot = BotId::random();
    let other = Launch {
        bot: other_bot,
        ..script("cat")
    };
    let (mut agent, mut command, _other) = tokio::join!(
        server.start(as_agent(waiting.clone())),
        server.start(waiting),
        server.start(other)
    );
    read_until(&mut agent.stdout, "up\n").await;
    read_until(&mut command.stdout, "up\n").await;
    let running = || [bot(), other_bot].map(|bot| server.backend.running(Some(bot)).len());
    assert_eq!(running(), [2, 1]);

    server.backend.end_all(bot()).await;
    assert_eq!(running(), [0, 1]);
    assert!(processes_with(&marker).is_empty());
    assert_eq!(agent.process.exited().await, None);
    let look = || script("find . ~ -type f");
    assert_eq!(server.output(look()).await, "./kept\n/home/agent/kept\n");

    server.backend.remove(bot()).await.unwrap();
    assert_eq!(server.output(look()).await, "");
}

#[tokio::test]
async fn a_scratch_home_shows_the_real_one_and_keeps_nothing() {
    let server = Server::new().await;
    server
        .output(script("mkdir ~/.config; echo kept >~/.config/a"))
        .await;
    let scratch = Launch {
        scratch_home: true,
        ..script("echo more >>~/.config/a; touch ~/new; cat ~/.config/a")
    };
    assert_eq!(server.output(scratch).await, "kept\nmore\n");
    assert_eq!(
        server.output(script("cat ~/.config/a; ls ~")).await,
        "kept\n"
    );
}
