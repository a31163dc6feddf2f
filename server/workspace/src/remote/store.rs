//! Fills a bot's volume, which holds `workspace`, `home`, `tools`, `private`, and copies of `mounts` and `files`.
//!
//! Only a loader container sees the whole volume, and it runs nothing that an agent can touch.
//! All others get the copies read-only.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufWriter};
use std::sync::{Arc, Mutex};

use anyhow::Context;
use berth_model::BotId;
use tokio::task::spawn_blocking;
use tokio_util::io::SyncIoBridge;

use super::instance::Instances;
use super::pool::Pool;
use super::runtime::{Spec, VolumeMount};
use super::upload::{CONTENT, STAMPS, Upload, origin_is_gone};
use crate::{Container, Limits, Mount};

/// The image gives it to the agent's user, and a new Docker volume takes its owner from there.
const VOLUME: &str = "/var/lib/berth";
const PREPARE: &str = "mkdir -p workspace home tools mounts files; \
    find files -mindepth 1 -maxdepth 1 -ctime +30 -exec rm -rf {} +";
const ORIGINS: &str = r#"for file in mounts/*/origin; do
    if [ -f "$file" ]; then printf '%s\0%s\0' "${file%/*}" "$(cat "$file")"; fi; done"#;

pub struct Store {
    instances: Arc<Instances>,
    image: String,
    loaders: Pool,
    volumes: Mutex<HashMap<BotId, Arc<Volume>>>,
}

#[derive(Default)]
struct Volume {
    loading: tokio::sync::Mutex<()>,
    /// The version of each upload that is known to be there.
    versions: Mutex<HashMap<String, String>>,
    /// Those that were made for mounting.
    folders: Mutex<HashSet<String>>,
}

/// The mounts of one container.
pub struct Copies {
    pub store: Arc<Store>,
    pub bot: BotId,
    pub mounts: Vec<Mount>,
}

impl Store {
    pub fn new(instances: Arc<Instances>, image: String) -> Self {
        Self {
            instances,
            image,
            loaders: Pool::default(),
            volumes: Mutex::default(),
        }
    }

    /// The next launch looks again at what the volume holds.
    pub fn forget(&self, bot: BotId) {
        self.volumes.lock().unwrap().remove(&bot);
    }

    fn volume(&self, bot: BotId) -> Arc<Volume> {
        self.volumes.lock().unwrap().entry(bot).or_default().clone()
    }

    /// An engine would refuse to mount a missing folder, or make it as root.
    pub async fn create_folder(&self, bot: BotId, path: String) -> anyhow::Result<()> {
        let volume = self.volume(bot);
        if !volume.folders.lock().unwrap().contains(&path) {
            self.run(bot, r#"mkdir -p "$1""#, &[&path]).await?;
            volume.folders.lock().unwrap().insert(path);
        }
        Ok(())
    }

    /// Also deletes the copies of what the server has deleted.
    pub async fn remove_folder(&self, bot: BotId, path: String) -> anyhow::Result<()> {
        let volume = self.volume(bot);
        let _loading = volume.loading.lock().await;
        volume.folders.lock().unwrap().remove(&path);
        self.run(bot, r#"chmod -Rf u+rwX "$1" || :; rm -rf "$1""#, &[&path])
            .await?;
        self.prune(bot, &volume).await
    }

    /// Copies what the volume lacks. Returns how to mount each item.
    pub async fn supply(
        &self,
        bot: BotId,
        mounts: &[Mount],
        files: &[(String, Arc<[u8]>)],
    ) -> anyhow::Result<Vec<VolumeMount>> {
        let mut uploads = Vec::new();
        for Mount { host, inside } in mounts {
            let host = host.clone();
            let upload = spawn_blocking(move || Upload::of_mount(&host)).await??;
            uploads.push((inside, upload));
        }
        for (inside, content) in files {
            uploads.push((inside, Upload::of_file(content)));
        }

        let volume = self.volume(bot);
        let mut supplied = Vec::<VolumeMount>::new();
        for (inside, upload) in uploads {
            // The later of two at one path wins.
            supplied.retain(|earlier| earlier.inside != *inside);
            let content = format!("{}/{CONTENT}", upload.folder);
            supplied.push(VolumeMount::new(&content, inside, true));
            if !volume.holds(&upload) {
                let loaded = self.load(bot, &volume, upload).await;
                loaded.with_context(|| format!("cannot copy {inside} into the bot's volume"))?;
            }
        }
        Ok(supplied)
    }

    async fn load(&self, bot: BotId, volume: &Volume, upload: Upload) -> anyhow::Result<()> {
        let _loading = volume.loading.lock().await;
        if volume.holds(&upload) {
            return Ok(());
        }
        let is_first = volume.versions.lock().unwrap().is_empty();
        if is_first {
            self.run(bot, PREPARE, &[]).await?;
        }
        if is_first || upload.origin.is_some() {
            self.prune(bot, volume).await?;
        }
        let folder = upload.folder.clone();
        let version = upload.version.clone();
        let origin = upload.origin.clone().unwrap_or_default();
        let origin = origin.to_string_lossy();
        let survey = format!(
            r#"mkdir -p "$1"; cd "$1"; printf %s "$2" >origin; if [ -e {CONTENT} ]; then find {CONTENT} {STAMPS}; fi"#
        );
        let listing = self.run(bot, &survey, &[&folder, &origin]).await?;

        let mut unpacker = self.start(bot, r#"tar -xf - -C "$1""#, &[&folder]).await?;
        let (mut archive, packer) = tokio::io::duplex(256 << 10);
        let packer = BufWriter::with_capacity(64 << 10, SyncIoBridge::new(packer));
        let packing = spawn_blocking(move || upload.pack(&listing, packer));
        // If tar has stopped reading, its exit says why.
        let _ = berth_guest::copy(&mut archive, &mut unpacker.stdin).await;
        drop(archive);
        let unpacked = unpacker.finish().await;
        match packing.await? {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
            _ => unpacked?,
        };
        volume.versions.lock().unwrap().insert(folder, version);
        Ok(())
    }

    /// Deletes the copies of what the server has deleted, such as an old adapter.
    async fn prune(&self, bot: BotId, volume: &Volume) -> anyhow::Result<()> {
        let origins = self.run(bot, ORIGINS, &[]).await?;
        let fields: Vec<_> = origins.split(|&byte| byte == 0).collect();
        for [folder, origin] in fields.as_chunks().0 {
            if origin_is_gone(origin) {
                let folder = String::from_utf8_lossy(folder);
                volume.versions.lock().unwrap().remove(&*folder);
                self.run(bot, &format!(r#"rm -rf "$1/{CONTENT}" "$1""#), &[&folder])
                    .await?;
            }
        }
        Ok(())
    }

    async fn run(&self, bot: BotId, script: &str, arguments: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.start(bot, script, arguments).await?.finish().await
    }

    async fn start(
        &self,
        bot: BotId,
        script: &str,
        arguments: &[&str],
    ) -> anyhow::Result<Container> {
        let spec = Spec {
            bot: Some(bot),
            image: self.image.clone(),
            limits: Limits::default(),
            mounts: vec![VolumeMount::new("", VOLUME, false)],
            scratch_home: false,
        };
        self.loaders
            .start_script(&self.instances, spec, script, arguments)
            .await
    }
}

impl Volume {
    fn holds(&self, upload: &Upload) -> bool {
        self.versions.lock().unwrap().get(&upload.folder) == Some(&upload.version)
    }
}
