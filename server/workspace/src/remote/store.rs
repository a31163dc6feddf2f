//! Fills a bot's volume, which holds `workspace`, `home`, and copies of `mounts` and `files`.
//!
//! Only a loader container sees the whole volume, and it runs nothing that an agent can touch.
//! All others get the copies read-only.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use berth_model::BotId;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::control;
use super::instance::Instances;
use super::pool::Pool;
use super::runtime::{Spec, VolumeMount};
use super::upload::{CONTENT, STAMPS, Upload, origin_is_gone};
use crate::{Container, Launch, Limits, Mount};

/// The image gives it to the agent's user, and a new Docker volume takes its owner from there.
const VOLUME: &str = "/var/lib/berth";
const PREPARE: &str = "mkdir -p workspace home mounts files; \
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
}

/// The mounts of one container.
pub struct Copies {
    pub store: Arc<Store>,
    pub bot: BotId,
    pub mounts: Vec<Mount>,
}

impl Copies {
    pub async fn refresh(&self) -> anyhow::Result<()> {
        self.store
            .supply(self.bot, &self.mounts, &[])
            .await
            .map(drop)
    }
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

    /// Copies what the volume lacks. Returns how to mount each item.
    pub async fn supply(
        &self,
        bot: BotId,
        mounts: &[Mount],
        files: &[(String, Arc<[u8]>)],
    ) -> anyhow::Result<Vec<VolumeMount>> {
        let mut uploads = Vec::new();
        for mount in mounts {
            let listed = mount.clone();
            uploads.push((
                &mount.inside,
                spawn_blocking(move || Upload::of_mount(&listed)).await??,
            ));
        }
        uploads.extend(
            files
                .iter()
                .map(|(inside, content)| (inside, Upload::of_file(content))),
        );

        let volume = self.volumes.lock().unwrap().entry(bot).or_default().clone();
        let mut supplied = Vec::<VolumeMount>::new();
        for (inside, upload) in uploads {
            // The later of two at one path wins.
            supplied.retain(|earlier| earlier.inside != *inside);
            supplied.push(VolumeMount {
                path: format!("{}/{CONTENT}", upload.folder),
                inside: inside.clone(),
                read_only: true,
            });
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
        let origin = upload
            .origin
            .as_deref()
            .map(|origin| origin.to_string_lossy())
            .unwrap_or_default();
        let survey = format!(
            r#"mkdir -p "$1"; cd "$1"; printf %s "$2" >origin; if [ -e {CONTENT} ]; then find {CONTENT} {STAMPS}; fi"#
        );
        let listing = self.run(bot, &survey, &[&folder, &origin]).await?;

        let mut unpacker = self.start(bot, r#"tar -xf - -C "$1""#, &[&folder]).await?;
        let (sender, mut chunks) = mpsc::channel(4);
        let packing = spawn_blocking(move || {
            upload.pack(&listing, BufWriter::with_capacity(64 << 10, Chunks(sender)))
        });
        while let Some(chunk) = chunks.recv().await {
            // If tar has stopped reading, its exit says why.
            if unpacker.stdin.write_all(&chunk).await.is_err() {
                break;
            }
        }
        drop(chunks);
        let unpacked = finish(unpacker).await;
        let packed = packing.await?;
        match packed {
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
        finish(self.start(bot, script, arguments).await?).await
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
            mounts: vec![VolumeMount {
                path: String::new(),
                inside: VOLUME.into(),
                read_only: false,
            }],
        };
        let words = ["sh", "-ec", script, "sh"]
            .into_iter()
            .chain(arguments.iter().copied());
        let launch = Launch {
            command: words.map(str::to_owned).collect(),
            directory: VOLUME.into(),
            ..Launch::new(bot)
        };
        control::start(
            self.loaders.lease(&self.instances, spec).await?,
            &launch,
            None,
        )
        .await
    }
}

impl Volume {
    fn holds(&self, upload: &Upload) -> bool {
        self.versions.lock().unwrap().get(&upload.folder) == Some(&upload.version)
    }
}

/// The output of one of Berth's own scripts, which must succeed.
pub async fn finish(
    Container {
        stdin,
        mut stdout,
        mut stderr,
        process,
    }: Container,
) -> anyhow::Result<Vec<u8>> {
    drop(stdin);
    let mut output = Vec::new();
    let mut complaint = Vec::new();
    tokio::try_join!(
        stdout.read_to_end(&mut output),
        stderr.read_to_end(&mut complaint)
    )?;
    let code = process
        .exited()
        .await
        .code
        .context("the container was ended")?;
    complaint.truncate(2000);
    ensure!(code == 0, "{}", String::from_utf8_lossy(&complaint).trim());
    Ok(output)
}

/// Hands what a blocking writer writes to a task.
struct Chunks(mpsc::Sender<Vec<u8>>);

impl Write for Chunks {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        self.0
            .blocking_send(chunk.to_vec())
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
