use std::fs;

use berth_model::BotId;
use berth_workspace::{Launch, Limits, Mount};

use crate::fixture::*;

#[tokio::test]
async fn the_agent_is_an_ordinary_user_with_working_tools() {
    let server = Server::new().await;
    let seen = server
        .output(script(
            "echo $(id -un) $USER $HOME $PWD $TMPDIR $LANG; node -p '6 * 7'; npx --version >/dev/null
             touch ~/kept $TMPDIR/scratch; git init -q; git commit -qm first --allow-empty",
        ))
        .await;
    assert_eq!(
        seen,
        "agent agent /home/agent /workspace /tmp C.UTF-8\n42\n"
    );
    assert_eq!(
        server.output(script("ls ~/kept; ls /tmp")).await,
        "/home/agent/kept\n"
    );
}

#[tokio::test]
async fn variables_come_from_the_launch_alone_and_stay_off_command_lines() {
    let server = Server::new().await;
    let value = format!("{} 'Привет'\n$HOME", marker());
    let launch = Launch {
        env: vec![("GIVEN".into(), value.clone())],
        path: vec!["/opt/first".into()],
        ..script(r#"cat /proc/[0-9]*/environ 2>/dev/null | cat; env; echo "<$GIVEN>"; read _"#)
    };
    let mut container = server.start(launch).await;
    let seen = read_until(&mut container.stdout, &format!("<{value}>\n")).await;
    assert!(seen.contains("\nPATH=/opt/first:"), "{seen}");
    assert!(
        !seen.contains("CARGO") && !seen.contains("\nhttp_proxy"),
        "{seen}"
    );
    assert!(processes_with(&value).is_empty());
}

#[tokio::test]
async fn no_descriptor_of_the_server_reaches_the_command() {
    let server = Server::new().await;
    let _inheritable = rustix::io::dup(fs::File::open(server.dir.path()).unwrap()).unwrap();
    assert_eq!(
        server.output(script("ls /proc/$$/fd; true")).await,
        "0\n1\n2\n"
    );
}

#[tokio::test]
async fn a_bot_sees_neither_the_servers_data_nor_another_bot() {
    let server = Server::new().await;
    server
        .output(Launch {
            bot: BotId::random(),
            ..script("touch private ~/private")
        })
        .await;
    let look = format!(
        "find /workspace /home -mindepth 1; test ! -e {}; test ! -e /var/run/secrets",
        server.path("").display()
    );
    assert_eq!(server.output(script(&look)).await, "/home/agent\n");
}

#[tokio::test]
async fn the_agent_has_no_privileges_and_read_only_is_a_mount() {
    let server = Server::new().await;
    let status = "id -u; grep -E 'CapEff|NoNewPrivs' /proc/self/status";
    assert_eq!(
        server.output(script(status)).await,
        "1000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n"
    );
    let attempt = script(
        "for place in /workspace ~ /usr /etc /var/lib/berth; do
        if touch $place/new 2>/dev/null; then echo $place; fi; done",
    );
    assert_eq!(
        server.output(attempt.clone()).await,
        "/workspace\n/home/agent\n"
    );
    assert_eq!(
        server
            .output(Launch {
                read_only: true,
                ..attempt
            })
            .await,
        "/home/agent\n"
    );
}

#[tokio::test]
async fn mounts_and_generated_files_are_there_and_read_only() {
    let server = Server::new().await;
    fs::create_dir_all(server.path("data/uploads")).unwrap();
    fs::write(server.path("data/uploads/a note"), "noted\n").unwrap();
    let launch = Launch {
        mounts: vec![
            Mount {
                host: server.path("data/uploads"),
                inside: "/run/berth/uploads".into(),
            },
            Mount {
                host: server.path("data/uploads/a note"),
                inside: "/opt/note".into(),
            },
        ],
        files: vec![
            (
                "/opt/berth/bin/greet".into(),
                b"#!/bin/sh\necho hello\n".to_vec().into(),
            ),
            ("/etc/hosts".into(), b"replaced\n".to_vec().into()),
            ("/etc/os-release".into(), b"covered\n".to_vec().into()),
        ],
        path: vec!["/opt/berth/bin".into()],
        ..script(
            "greet; cat /run/berth/uploads/* /opt/note /etc/hosts /etc/os-release
             for file in /opt/note /opt/berth/bin/greet /etc/os-release; do
                 if chmod u+w $file 2>/dev/null; then echo changed $file; fi; done",
        )
    };
    assert_eq!(
        server.output(launch).await,
        "hello\nnoted\nnoted\nreplaced\ncovered\n"
    );
}

#[tokio::test]
async fn a_bad_launch_is_refused_with_its_reason() {
    let server = Server::new().await;
    let good = || script("true");
    let file = |inside: &str| Launch {
        files: vec![(inside.into(), [].into())],
        ..good()
    };
    let missing = Mount {
        host: server.path("absent"),
        inside: "/opt/absent".into(),
    };
    for (launch, reason) in [
        (
            Launch {
                env: vec![("A=B".into(), String::new())],
                ..good()
            },
            "not a variable name",
        ),
        (
            Launch {
                env: vec![("A".into(), "a\0b".into())],
                ..good()
            },
            "NUL",
        ),
        (
            Launch {
                directory: "/workspace/gone".into(),
                ..good()
            },
            "/workspace/gone",
        ),
        (
            Launch {
                mounts: vec![missing],
                ..good()
            },
            "cannot mount",
        ),
        (
            Launch {
                limits: Limits {
                    cpus: Some(f64::NAN),
                    ..Limits::default()
                },
                ..good()
            },
            "limit on CPUs",
        ),
        (file("/home/agent/.profile"), "the agent controls"),
        (file("/etc/../workspace/file"), "not a plain absolute path"),
    ] {
        let refusal = server.refusal(launch).await;
        assert!(refusal.contains(reason), "{refusal}");
    }
}
