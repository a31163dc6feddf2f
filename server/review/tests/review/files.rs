use berth_model::review::{ReviewProblem::*, *};
use bytes::Bytes;
use futures::{TryStreamExt, stream};

use crate::fixture::*;

#[tokio::test]
async fn files_are_listed_and_read_by_kind() {
    let project = Project::new(r"mkdir z; printf '\x89PNG' >Image; printf '\0' >bin; truncate -s 3M huge; mkfifo pipe; ln -s bin link; ln -s ~ home; echo 1 >~/own; ln -s ~/own out").await;
    let folder = project.folder();
    let listing = folder.list(&FilePath::default()).await.unwrap();
    let listed: Vec<_> = listing
        .entries
        .iter()
        .map(|entry| format!("{} {:?}", entry.path, entry.kind))
        .collect();
    assert_eq!(
        listed,
        [
            "z Folder",
            "bin File",
            "home Link",
            "huge File",
            "Image File",
            "link Link",
            "out Link",
            "pipe Special"
        ]
    );
    for (name, content) in [
        (
            "Image",
            Ok(Content::Image {
                media_type: "image/png".into(),
                bytes: 4,
            }),
        ),
        ("link", Ok(Content::Binary { bytes: 1 })),
        ("huge", Ok(Content::TooLarge { bytes: 3 << 20 })),
        ("pipe", Err(NotAFile)),
        ("none", Err(NotFound)),
        ("out", Err(OutsideWorkspace)),
        ("home/own", Err(OutsideWorkspace)),
    ] {
        assert_eq!(folder.read(&path(name)).await, content, "{name}");
    }
    assert_eq!(folder.list(&path("home")).await, Err(OutsideWorkspace));
    assert_eq!(
        folder.delete(&path("home/own")).await,
        Err(OutsideWorkspace)
    );
    assert_eq!(
        folder
            .rename(&path("bin"), &path("home/bin"), Overwrite::Allow)
            .await,
        Err(OutsideWorkspace)
    );
    assert_eq!(folder.download(&path("pipe")).await.err(), Some(NotAFile));
    folder.delete(&path("home")).await.unwrap();
    assert_eq!(project.sh("cat ~/own").await, "1\n");
}

#[tokio::test]
async fn saving_keeps_the_files_manner_and_notices_a_rival() {
    let project =
        Project::new(r"printf '\xef\xbb\xbfa\r\nb\nc\r\n' >$'-f\n'; chmod 750 ./-f*").await;
    let (folder, file) = (project.folder(), path("-f\n"));
    let Ok(Content::Text { text, version }) = folder.read(&file).await else {
        panic!("no text")
    };
    assert_eq!(text, "a\nb\nc\n");
    let next = folder.save(&file, "a\nb\nd\n", &version).await.unwrap();
    assert_eq!(
        project.sh("cat ./*; stat -c %a ./*").await,
        "\u{feff}a\r\nb\nd\r\n750\n"
    );
    assert_eq!(
        folder.save(&file, "late", &version).await,
        Err(ChangedMeanwhile {
            paths: vec![file.clone()]
        })
    );
    folder.save(&file, "", &next).await.unwrap();
}

#[tokio::test]
async fn uploads_are_whole_and_nothing_is_overwritten_unasked() {
    let project = Project::new("echo 1 >taken").await;
    let (folder, file) = (project.folder(), path("new/file"));
    let content: Bytes = (0..2_500_000u32).map(|n| (n % 251) as u8).collect();
    let body = || stream::iter([Ok(content.clone())]);
    folder.new_folder(&path("new")).await.unwrap();
    assert_eq!(folder.new_folder(&path("new")).await, Err(AlreadyExists));
    let broken = stream::iter([Ok(content.clone()), Err(std::io::Error::other("gone"))]);
    assert_eq!(
        folder.upload(&file, broken, Overwrite::Refuse).await,
        Err(UploadBrokenOff)
    );
    assert_eq!(project.sh("find new ~ -type f").await, "");
    folder
        .upload(&file, body(), Overwrite::Refuse)
        .await
        .unwrap();
    assert_eq!(
        folder.upload(&file, body(), Overwrite::Refuse).await,
        Err(AlreadyExists)
    );
    assert_eq!(
        folder.upload(&path("new"), body(), Overwrite::Allow).await,
        Err(NotAFile)
    );
    assert_eq!(
        folder
            .rename(&file, &path("taken"), Overwrite::Refuse)
            .await,
        Err(AlreadyExists)
    );
    folder
        .rename(&file, &path("taken"), Overwrite::Allow)
        .await
        .unwrap();
    let download = folder.download(&path("taken")).await.unwrap();
    assert!(
        download
            .body
            .try_collect::<Vec<_>>()
            .await
            .unwrap()
            .concat()
            == content
    );
    assert_eq!(folder.delete(&FilePath::default()).await, Err(BadPath));
    folder.delete(&path("new")).await.unwrap();
    assert_eq!(project.sh("ls -A").await, "taken\n");
}

#[tokio::test]
async fn a_new_path_gets_the_folders_that_it_lacks() {
    let project = Project::new("true").await;
    let folder = project.folder();
    let [made, file, moved] = ["a/b", "c/d/file", "e/file"].map(path);
    folder.new_folder(&made).await.unwrap();
    let upload = folder.upload(&file, stream::empty(), Overwrite::Refuse);
    upload.await.unwrap();
    let rename = folder.rename(&file, &moved, Overwrite::Refuse);
    rename.await.unwrap();
    for expected in [made, moved] {
        let listing = folder.list(&expected.parent()).await.unwrap();
        assert_eq!(listing.entries[0].path, expected);
    }
}
