use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use berth_workspace::{AttachFault, Launch, Mount};

use crate::fixture::*;

#[tokio::test]
async fn work_in_an_attached_folder_belongs_to_its_owner() {
    let server = Server::new().await;
    let site = server.host_folder("site");
    assert_eq!(server.backend.check_attachable(&site.host).await, Ok(()));
    let work = script(
        "git init -q; echo hi >page; git add page; git commit -qm first; git log --format=%s",
    );
    let launch = Launch {
        attached: vec![site.clone()],
        directory: site.inside.clone(),
        ..work
    };
    assert_eq!(server.output(launch).await, "first\n");
    let owner = |path: &Path| fs::metadata(path).unwrap().uid();
    assert_eq!(owner(&site.host.join("page")), owner(&site.host));
}

#[tokio::test]
async fn unsuitable_folders_cannot_be_attached() {
    let server = Server::new().await;
    fs::write(server.path("file"), "").unwrap();
    let locked = server.host_folder("locked").host;
    fs::set_permissions(&locked, std::os::unix::fs::PermissionsExt::from_mode(0o500)).unwrap();
    server.output(script("true")).await;
    for (folder, fault) in [
        (server.path("absent"), AttachFault::Missing),
        (server.path("file"), AttachFault::NotAFolder),
        ("/usr".into(), AttachFault::OwnedByRoot),
        (locked, AttachFault::Unwritable),
        (
            server.bot_folder().join("home"),
            AttachFault::HoldsServerData,
        ),
    ] {
        assert_eq!(server.backend.check_attachable(&folder).await, Err(fault));
    }
    let attached = vec![Mount {
        host: "/usr".into(),
        inside: "/workspace/usr".into(),
    }];
    assert!(
        server
            .refusal(Launch {
                attached,
                ..script("true")
            })
            .await
            .contains("belongs to root")
    );
}

#[tokio::test]
async fn a_link_where_a_folder_mounts_is_not_followed() {
    let server = Server::new().await;
    let (site, elsewhere) = (
        server.host_folder("site"),
        server.host_folder("elsewhere").host,
    );
    server
        .output(script(&format!("ln -s {}/made site", elsewhere.display())))
        .await;
    server
        .output(Launch {
            attached: vec![site.clone()],
            ..script("touch site/page")
        })
        .await;
    assert!(site.host.join("page").exists());
    assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);
}

#[tokio::test]
async fn an_attached_folder_that_became_a_link_is_refused() {
    let server = Server::new().await;
    let site = server.host_folder("site");
    fs::remove_dir(&site.host).unwrap();
    symlink(server.host_folder("elsewhere").host, &site.host).unwrap();
    let refusal = server
        .refusal(Launch {
            attached: vec![site],
            ..script("true")
        })
        .await;
    assert!(refusal.contains("symbolic link"), "{refusal}");
}

#[tokio::test]
async fn removing_a_bot_ends_it_and_deletes_only_its_own_files() {
    let server = Server::new().await;
    let site = server.host_folder("site");
    let mess = format!(
        "touch site/page; ln -s {0} link; ln -s {0} ~/link; mkdir -p locked/in $(seq -s/ 900)
         touch locked/in/file; chmod 0 locked/in locked ~; echo done; sleep 600",
        site.host.display()
    );
    let mut container = server
        .start(Launch {
            attached: vec![site.clone()],
            ..script(&mess)
        })
        .await;
    read_until(&mut container.stdout, "done\n").await;

    server.backend.remove(bot()).await.unwrap();
    assert_eq!(container.process.exited().await, None);
    assert!(!server.bot_folder().exists());
    assert!(site.host.join("page").exists());
    server.backend.remove(bot()).await.unwrap();
}
