//! What only Docker and Kubernetes do.

use std::fs;

use berth_workspace::{
    BackendChoice, BackendKind, Enforced, HostFault, Launch, Limits, Mount, diagnose_backend,
};
use tokio::io::AsyncWriteExt;

use crate::fixture::*;

const SAMPLE: &str = "/opt/berth/packages/@berth+sample@1.0.0";

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn the_description_is_true_of_the_test_set_up() {
    let server = Server::new().await;
    let found = server.backend.describe();
    // A pod cannot limit its processes, and the test cluster enforces no NetworkPolicy.
    let is_docker = found.kind == BackendKind::Docker;
    assert_eq!(
        found.enforces,
        Enforced {
            memory: true,
            cpus: true,
            processes: is_docker
        }
    );
    assert_eq!(found.network_closed, is_docker);
    assert_eq!(found.baseline_packages, [SAMPLE]);
    let nested = server
        .run(script("unshare --user --map-root-user true"))
        .await
        .unwrap();
    assert_eq!(nested.code == Some(0), found.nested_namespaces);

    let attached = vec![server.host_folder("site")];
    assert!(!found.attaches_folders);
    assert!(
        server
            .refusal(Launch {
                attached,
                ..script("true")
            })
            .await
            .contains("cannot attach")
    );
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn a_new_server_collects_only_its_own_leftovers_and_a_diagnosis_none() {
    let (own, foreign) = tokio::join!(Server::new(), Server::new());
    let marker = marker();
    let (mut leftover, mut bystander) = tokio::join!(
        own.start(script(&format!("touch kept; cat; sleep {marker}"))),
        foreign.start(script("cat"))
    );
    assert!(
        diagnose_backend(&choice(), &own.dir.path().display().to_string()).await[0]
            .result
            .is_ok()
    );
    leftover.stdin.write_all(b"alive\n").await.unwrap();
    read_until(&mut leftover.stdout, "alive\n").await;

    let successor = Server {
        backend: connect_in(own.dir.path(), choice()).await.unwrap(),
        dir: own.dir,
    };
    assert!(processes_with(&marker).is_empty());
    bystander.stdin.write_all(b"alive\n").await.unwrap();
    read_until(&mut bystander.stdout, "alive\n").await;
    assert_eq!(successor.output(script("ls")).await, "kept\n");
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn short_commands_share_a_container_and_an_agent_does_not() {
    let server = Server::new().await;
    let identity = || script("readlink /proc/self/ns/pid");
    let helper = server.output(identity()).await;
    assert_eq!(server.output(identity()).await, helper);
    assert_ne!(server.output(as_agent(identity())).await, helper);
    assert_eq!(server.backend.running(Some(bot())).len(), 0);
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn a_package_is_copied_once_unless_the_image_has_it_and_goes_with_its_origin() {
    let server = Server::new().await;
    let host = server.path("package");
    fs::create_dir(&host).unwrap();
    fs::write(host.join("program"), "").unwrap();
    let mount = |inside: &str| Mount {
        host: host.clone(),
        inside: inside.into(),
    };
    let look = Launch {
        mounts: vec![mount(SAMPLE), mount("/opt/berth/packages/other@1")],
        ..script(&format!(
            "ls {SAMPLE}; stat -c %z /opt/berth/packages/other@1/program"
        ))
    };
    let first = server.output(look.clone()).await;
    assert!(first.starts_with("node_modules\npackage.json\n"), "{first}");
    // The server then knows no more of the volume than a new one would.
    server.backend.end_all(bot()).await;
    assert_eq!(server.output(look.clone()).await, first);

    fs::rename(&host, server.path("newer")).unwrap();
    let mounts = vec![Mount {
        host: server.path("newer"),
        inside: "/opt/newer".into(),
    }];
    server
        .output(Launch {
            mounts,
            ..script("true")
        })
        .await;
    fs::rename(server.path("newer"), &host).unwrap();
    assert_ne!(server.output(look).await, first);
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn a_container_whose_guest_has_hung_is_still_ended() {
    let (server, marker) = (Server::new().await, marker());
    let hang = format!("read _; kill -STOP $PPID; exec sleep {marker}0");
    let mut container = server.start(as_agent(script(&hang))).await;
    container.stdin.write_all(b"\n").await.unwrap();
    while processes_with(&format!("sleep\0{marker}")).is_empty() {
        tokio::task::yield_now().await;
    }
    container.process.end().await;
    assert!(processes_with(&marker).is_empty());
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn a_container_that_breaks_the_protocol_is_ended() {
    let server = Server::new().await;
    let marker = marker();
    // A frame of data that claims 4 GiB, on the guest's own stdout.
    let frame = r"\1\0\0\0\0\0\0\0\1\377\377\377\377";
    let noise = format!("read _; printf '{frame}' >/proc/$PPID/fd/1; sleep {marker}");
    let mut container = server.start(as_agent(script(&noise))).await;
    container.stdin.write_all(b"\n").await.unwrap();
    assert_eq!(container.process.exited().await, None);
    assert!(processes_with(&marker).is_empty());
    assert_eq!(
        container
            .process
            .guest()
            .ports()
            .await
            .unwrap_err()
            .to_string(),
        "the container sent too long a frame"
    );
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn a_container_that_dies_whole_for_lack_of_memory_says_so() {
    let server = Server::new().await;
    let limits = Limits {
        memory_mib: Some(192),
        ..Limits::default()
    };
    // The guest is too small to be the kernel's choice, so the command takes it along.
    let hog = script(
        "read _; dd if=/dev/zero of=/dev/null bs=400M count=1 || kill -KILL $PPID; sleep 600",
    );
    let mut container = server.start(as_agent(Launch { limits, ..hog })).await;
    container.stdin.write_all(b"\n").await.unwrap();
    assert_eq!(container.process.exited().await, Some(137));
    assert!(container.process.out_of_memory().await);
}

#[tokio::test]
#[ignore = "run by scripts/test-backends.sh"]
async fn wrong_settings_and_images_are_named() {
    let server = Server::new().await;
    let own_image = |image: &str| Launch {
        image: Some(image.into()),
        ..script("echo ran")
    };
    let pasted = format!(" {}\r\n", server.backend.describe().image.unwrap());
    assert_eq!(server.output(own_image(&pasted)).await, "ran\n");
    assert!(
        server
            .refusal(own_image("No image!"))
            .await
            .contains("No image!")
    );

    let foreign = server.refusal(own_image("localhost/other-cpu:test")).await;
    assert!(
        foreign.contains("the image is for another CPU"),
        "{foreign}"
    );

    let mut wrong = choice();
    match &mut wrong {
        BackendChoice::Docker { host, .. } => {
            *host = Some(server.path("absent.sock").display().to_string())
        }
        BackendChoice::Kubernetes(cluster) => cluster.namespace = Some("berth".into()),
        BackendChoice::Bubblewrap => unreachable!(),
    }
    match connect_in(server.dir.path(), wrong).await.err().unwrap() {
        HostFault::NoEngine { detail } => assert!(detail.contains("absent.sock"), "{detail}"),
        HostFault::NoCluster { detail } => assert!(detail.contains("forbidden"), "{detail}"),
        fault => panic!("{fault}"),
    }
}
