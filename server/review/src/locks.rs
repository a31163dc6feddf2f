//! Git's lock files. One that a killed git has left blocks the repository for good.

use std::path::Path;
use std::time::Duration;

use berth_model::review::ReviewProblem;
use futures::future::join_all;

use crate::{
    Folder, Result,
    runner::{Rights, Runner},
};

/// An editor's git library holds a lock for a moment, with no git process.
const PAUSE: Duration = Duration::from_millis(100);
const LOOKS: usize = 20;

impl Folder<'_> {
    pub async fn clear_dead_locks(&self) -> Result<()> {
        self.require_unlocked(&self.open_repository(Rights::Write).await?)
            .await
    }

    /// A lock is dead if it stays while no git runs. One in use is waited for, but not long.
    pub(crate) async fn require_unlocked(&self, runner: &Runner) -> Result<()> {
        let folders = runner
            .command("git rev-parse --path-format=absolute --git-dir --git-common-dir")
            .line()
            .await?;
        let (own, common) = folders.split_once('\n').unwrap_or((&folders, &folders));
        let mut earlier = Vec::new();
        for _ in 0..LOOKS {
            let find = |folder: String, depth| {
                let find = runner.command("find").args([&folder, "-maxdepth", depth]);
                find.args(["-name", "*.lock", "-type", "f", "-print0"])
                    .attempt()
            };
            let (own, refs) =
                tokio::try_join!(find(own.into(), "1"), find(format!("{common}/refs"), "20"))?;
            let locks = [own.output, refs.output].concat();
            if locks.is_empty() {
                return Ok(());
            }
            if locks == earlier && !self.runs_git().await {
                return runner
                    .command("xargs -0 rm -f --")
                    .input(&locks)
                    .run()
                    .await;
            }
            earlier = locks;
            tokio::time::sleep(PAUSE).await;
        }
        Err(ReviewProblem::RepositoryBusy)
    }

    async fn runs_git(&self) -> bool {
        let containers = self.backend.running(Some(self.base.bot));
        let lists = join_all(containers.iter().map(|it| it.processes())).await;
        let is_git = |line: &String| {
            line.split(' ')
                .next()
                .is_some_and(|it| Path::new(it).ends_with("git"))
        };
        lists
            .iter()
            .any(|list| list.as_ref().map_or(true, |lines| lines.iter().any(is_git)))
            || self
                .base
                .attached
                .iter()
                .any(|folder| host_runs_git_in(&folder.host))
    }
}

fn host_runs_git_in(folder: &Path) -> bool {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    processes.map(|it| it.path()).any(|process| {
        std::fs::read(process.join("comm")).is_ok_and(|name| name == b"git\n")
            && process
                .join("cwd")
                .read_link()
                .map_or(true, |it| it.starts_with(folder))
    })
}
