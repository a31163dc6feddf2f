//! A restore takes an archive whole, or leaves nothing behind.

use std::{fs, io::Read, path::Path};

use berth_engine::{
    BackendChoice,
    backup::{self, BackupOptions, RestoreOptions},
};
use berth_seeded::samples;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use proptest::{
    prelude::*,
    sample::{Index, select},
};
use tar::{Archive, Builder, EntryType, Header};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use crate::harness::World;

async fn sound_archive() -> Vec<u8> {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let options = BackupOptions {
        file: folder.path().join("backup"),
        data_dir: world.settings.data_dir.clone(),
        database_url: world.settings.database_url.clone(),
        with_key: true,
        with_workspaces: false,
    };
    backup::write(&options, &CancellationToken::new())
        .await
        .unwrap();
    let archive = fs::read(options.file).unwrap();
    assert!(restores(&archive).await);
    archive
}

/// Also checks that nothing appears beside the data folder, and no data folder after a failure.
async fn restores(archive: &[u8]) -> bool {
    let folder = TempDir::new().unwrap();
    let options = RestoreOptions {
        file: folder.path().join("backup"),
        // Deeper than any name below can climb.
        data_dir: folder.path().join("a/b/c/data"),
        database_url: None,
        key_file: None,
        backend: BackendChoice::Bubblewrap,
    };
    fs::create_dir_all(options.data_dir.parent().unwrap()).unwrap();
    fs::write(&options.file, archive).unwrap();
    let restored = backup::restore(&options, &CancellationToken::new())
        .await
        .is_ok();
    let count = |inside: &str| fs::read_dir(folder.path().join(inside)).unwrap().count();
    assert_eq!(
        ["", "a", "a/b", "a/b/c"].map(count),
        [2, 1, 1, usize::from(restored)]
    );
    let attachments = options.data_dir.join("attachments");
    assert!(attachments.is_dir() || !attachments.exists());
    restored
}

fn inflated(archive: &[u8]) -> Option<Vec<u8>> {
    let mut tar = Vec::new();
    GzDecoder::new(archive)
        .read_to_end(&mut tar)
        .ok()
        .map(|_| tar)
}

/// The archive's own members, each as `change` leaves it, to add more to.
fn repacked(
    archive: &[u8],
    mut change: impl FnMut(&Path, &mut Vec<u8>),
) -> Builder<GzEncoder<Vec<u8>>> {
    let mut builder = Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for entry in Archive::new(GzDecoder::new(archive)).entries().unwrap() {
        let (mut entry, mut content) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        change(&entry.path().unwrap(), &mut content);
        builder.append(entry.header(), content.as_slice()).unwrap();
    }
    builder
}

fn finished(builder: Builder<GzEncoder<Vec<u8>>>) -> Vec<u8> {
    builder.into_inner().unwrap().finish().unwrap()
}

#[tokio::test]
async fn a_damaged_archive_is_refused() {
    let sound = sound_archive().await;
    for (place, bit) in samples(40, (any::<Index>(), 0..8u8)) {
        let (place, mut flipped) = (place.index(sound.len()), sound.clone());
        assert!(!restores(&sound[..place]).await, "cut at {place}");
        flipped[place] ^= 1 << bit;
        // Some bits, such as those of gzip's date, change nothing.
        let is_same = inflated(&flipped) == inflated(&sound);
        assert_eq!(restores(&flipped).await, is_same, "bit {bit} of {place}");
    }
}

#[tokio::test]
async fn a_table_that_cannot_be_read_takes_everything_back() {
    let sound = sound_archive().await;
    let tables = select(vec!["bots", "users", "projects", "facts"]);
    for (table, place) in samples(6, (tables, any::<Index>())) {
        let builder = repacked(&sound, |path, content| {
            if path.ends_with(format!("{table}.jsonl")) {
                *place.get_mut(content) = 0xff;
            }
        });
        assert!(!restores(&finished(builder)).await, "{table}");
    }
}

#[tokio::test]
async fn only_plain_attachments_may_be_added() {
    let sound = sound_archive().await;
    let name =
        "attachments|(attachments|attachments|database|bots|\\.\\.)(/(a|a|\\.\\.|a\\.jsonl)){0,2}";
    let kinds = [
        EntryType::Regular,
        EntryType::Regular,
        EntryType::Link,
        EntryType::Symlink,
    ];
    let targets = select(vec![
        "../../../../backup",
        "berth.db",
        "attachments/../berth.db",
    ]);
    for (name, kind, target) in samples(60, (name, select(kinds.to_vec()), targets)) {
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if kind != EntryType::Regular {
            header.set_link_name_literal(target).unwrap();
        }
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(0);
        header.set_cksum();
        let mut builder = repacked(&sound, |_, _| {});
        builder.append(&header, std::io::empty()).unwrap();
        let is_plain =
            kind == EntryType::Regular && name.starts_with("attachments/") && !name.contains("..");
        assert_eq!(
            restores(&finished(builder)).await,
            is_plain,
            "{kind:?} {name}"
        );
    }
}
