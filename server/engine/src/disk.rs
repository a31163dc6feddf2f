//! The server's disk: ends whatever is filling it, and shows what takes the space.

use std::{path::Path, sync::Arc, time::Duration};

use berth_model::{Field, Problem, Storage, Topic};
use berth_workspace::{HOME, Launch, Observer, PROJECTS, Private, Written};
use futures::future::join_all;
use tokio::time::{sleep, timeout};

use crate::{
    Result,
    announcements::{Announcement, Announcer},
    bots::ManagedBot,
    changes::Changes,
    database::Database,
    projects::Projects,
    settings::Settings,
    tasks::Tasks,
    workspaces::{Workspaces, with_command},
};

/// Below this nothing can be relied on to be stored.
const FULL_BYTES: u64 = 1 << 20;
/// No disk is filled faster, so the next look comes before the margin is reached.
const FASTEST_BYTES_PER_MS: u64 = 4 << 20;
const ANSWER_LIMIT: Duration = Duration::from_millis(200);
/// With `du`, what an earlier folder holds is left out of a later one.
const MEASURE: &str = r#"
du -0sxk -- /workspace/* /workspace/.worktrees/* ~/.cache ~ /opt/berth/tools /var/berth/* 2>/dev/null
printf '\0'
find /workspace ~ -name .git -prune -o -type f -size +5M -printf '%k\t%p\0' 2>/dev/null | sort -znr | head -zn 10
"#;

owner! {
    Disk
    needs { settings: Arc<Settings>, database: Database, changes: Arc<Changes>, tasks: Tasks, announcer: Announcer, workspaces: Arc<Workspaces>, projects: Arc<Projects> }
}

#[derive(Clone, Copy)]
struct Space {
    free: u64,
    /// Nothing may keep writing below it.
    margin: u64,
}

impl Disk {
    fn space(&self) -> Space {
        match rustix::fs::statvfs(&self.settings.data_dir) {
            Ok(disk) if disk.f_blocks > 0 => Space {
                free: disk.f_bavail * disk.f_frsize,
                margin: (disk.f_blocks * disk.f_frsize / 5).min(1 << 30),
            },
            _ => Space {
                free: u64::MAX,
                margin: 0,
            },
        }
    }

    pub fn require_room(&self) -> Result<()> {
        (self.space().free >= FULL_BYTES)
            .then_some(())
            .ok_or(Problem::DiskFull)
    }

    pub async fn keep_watching(self: Arc<Self>) {
        let mut counted = Vec::new();
        let mut free_then = self.space().free;
        loop {
            let Space { free, margin } = self.space();
            let step = (margin / 16).min(free_then / 2).max(FULL_BYTES / 4);
            if free >= margin {
                self.database.fill_reserve(free);
            }
            // Each container is asked only after some space has gone, and blamed only for its share of that.
            let gone = free_then.saturating_sub(free);
            if gone >= step {
                let writer = self.busiest_writer(&mut counted, gone).await;
                if let Some(writer) = writer.filter(|_| free < margin) {
                    self.end(writer).await;
                }
                free_then = self.space().free;
            }
            free_then = free_then.max(free);
            let pause = free.saturating_sub(margin) / FASTEST_BYTES_PER_MS;
            sleep(Duration::from_millis(pause.clamp(10, 2000))).await;
        }
    }

    async fn busiest_writer(
        &self,
        counted: &mut Vec<(Observer, Written)>,
        gone: u64,
    ) -> Option<Observer> {
        let containers = self
            .workspaces
            .backend()
            .await
            .ok()?
            .running(None)
            .into_iter();
        let count = async |it: Observer| {
            Some((
                timeout(ANSWER_LIMIT, it.guest().written())
                    .await
                    .ok()?
                    .ok()?,
                it,
            ))
        };
        let counts = join_all(containers.map(count)).await.into_iter().flatten();
        let earlier =
            std::mem::replace(counted, counts.map(|(written, it)| (it, written)).collect());
        let busiest = |bytes: fn(&Written) -> u64| {
            let since = counted.iter().map(|(container, now)| {
                let then = earlier
                    .iter()
                    .find(|it| it.0 == *container)
                    .map_or(0, |it| bytes(&it.1));
                (bytes(now).saturating_sub(then), container)
            });
            since
                .filter(|it| it.0 >= gone / 4)
                .max_by_key(|it| it.0)
                .map(|it| it.1.clone())
        };
        busiest(|it| it.stored).or_else(|| busiest(|it| it.anywhere))
    }

    async fn end(&self, writer: Observer) {
        tracing::warn!(
            chat = writer.chat().map(tracing::field::display),
            "ending a container that is filling the disk"
        );
        let _ = timeout(ANSWER_LIMIT, writer.guest().freeze()).await;
        let announcer = self.announcer.clone();
        // Another may be filling it too, so the watch goes on meanwhile.
        self.tasks.spawn(async move {
            if let Some(chat) = writer.chat() {
                let _ = announcer.announce(Announcement::FillsDisk(chat)).await;
            }
            writer.end().await;
        });
    }

    pub async fn storage(&self, bot: &ManagedBot) -> Result<Storage> {
        let launch = Launch {
            attached: self.projects.attached_folders(bot.id).await?,
            private: Some(Private::All),
            ..Launch::new(bot.id)
        };
        let printed = self
            .workspaces
            .read(with_command(launch, &["sh", "-c", MEASURE]))
            .await?;
        let sizes = |list: &str| {
            let size = |line: &str| {
                line.split_once('\t')
                    .and_then(|(kib, path)| Some((path.into(), kib.parse::<u64>().ok()? << 10)))
            };
            let mut sizes = Vec::from_iter(list.split('\0').filter_map(size));
            sizes.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
            sizes
        };
        let (folders, files) = printed.split_once("\0\0").unwrap_or_default();
        let Space { free, margin } = self.space();
        Ok(Storage {
            free_bytes: free,
            is_low: free < margin,
            folders: sizes(folders),
            large_files: sizes(files),
        })
    }

    /// Deletes one file, or the cache.
    pub async fn free_space(&self, bot: &ManagedBot, path: &str) -> Result<()> {
        let is_inside = [PROJECTS, HOME]
            .iter()
            .any(|it| Path::new(path).starts_with(it));
        let script = match path {
            Storage::CACHE => r#"chmod -Rf u+rwX -- "$1"; rm -rf -- "$1""#,
            _ if is_inside && !path.contains('\0') => r#"[ -d "$1" ] || rm -f -- "$1""#,
            _ => return Err(Problem::Malformed(Field::Request)),
        };
        let launch = Launch {
            attached: self.projects.attached_folders(bot.id).await?,
            ..Launch::new(bot.id)
        };
        self.workspaces
            .run_in(with_command(launch, &["sh", "-c", script, "sh", path]))
            .await?;
        self.changes.announce(Topic::Files(bot.id));
        Ok(())
    }
}
