//! Clones a repository inside the workspace, through the gateway.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Context;
use async_trait::async_trait;
use berth_model::{BotId, Project, ProjectId, ProjectSource, ProjectState, Topic};
use berth_workspace::Launch;
use futures::StreamExt;
use tokio::time::timeout;
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead},
    sync::CancellationToken,
};

use super::Projects;
use crate::{
    Result, addresses,
    announcements::{Announcement, Listener},
    bots::ManagedBot,
    database::Json,
    network::{Allowance, KeptHosts},
    workspaces::with_command,
};

const PROGRESS_EVERY: Duration = Duration::from_millis(300);
const SILENCE_LIMIT: Duration = Duration::from_secs(300);
const ERROR_LINES: usize = 6;
const FETCHING_PARTS: &str = "Submodules, Git LFS";

/// The clone is moved to its name only when whole, with a mark by which a restart knows it.
/// Loopback goes through the gateway too, since
/// the address means the server's and not the container's. Git LFS's files and submodules come afterwards.
const SCRIPT: &str = r#"
unset no_proxy NO_PROXY
[ "$(cat "$3/.git/berth-clone" 2>/dev/null)" != "$2" ] || exit 0
rm -rf -- "$2"
GIT_TERMINAL_PROMPT=0 git -c filter.lfs.process= -c filter.lfs.smudge= -c filter.lfs.clean= -c filter.lfs.required=false \
    clone --progress -- "$1" "$2" && echo "$2" >"$2/.git/berth-clone" && mv -T -- "$2" "$3" && exit
rm -rf -- "$2"
exit 1
"#;

impl Projects {
    pub async fn retry_clone(self: &Arc<Self>, bot: &ManagedBot, project: ProjectId) -> Result<()> {
        let project = self.get(bot.id, project).await?;
        match project.state {
            ProjectState::Failed { .. } => self.begin_clone(bot, &project).await,
            ProjectState::Ready => {
                let open = KeptHosts::Open(Some(project.id));
                self.complete(bot.id, &project.id.into(), None, open).await
            }
            ProjectState::Cloning { .. } => Ok(()),
        }
    }

    /// Lists the repository's host. An administrator who names this machine or a private
    /// address outright lists it as private.
    pub(super) async fn begin_clone(
        self: &Arc<Self>,
        bot: &ManagedBot,
        project: &Project,
    ) -> Result<()> {
        let ProjectSource::Git { url } = &project.source else {
            return Ok(());
        };
        let url = addresses::clean_git_url(url)?;
        let is_private = addresses::is_plainly_private(&url);
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let edit = self.bots.edit_settings(bot.id, |settings| {
            if is_private && bot.user().admin && !settings.lists_as_private(host, port) {
                settings.private_hosts.push(format!("{host}:{port}"));
            } else if !is_private && !settings.lists(host, port) {
                settings.hosts.extend(addresses::listing(host, port));
            }
        });
        edit.await?;
        self.spawn_clone(bot.id, project.clone());
        Ok(())
    }

    pub(super) async fn resume_clones(self: &Arc<Self>) -> Result<()> {
        for bot in self.bots.ids().await? {
            for project in self.of_bot(bot).await? {
                if let ProjectState::Cloning { .. } = project.state {
                    self.spawn_clone(bot, project);
                }
            }
        }
        Ok(())
    }

    fn spawn_clone(self: &Arc<Self>, bot: BotId, project: Project) {
        let projects = self.clone();
        let key = (bot, project.id);
        let cancelled = CancellationToken::new();
        (self.clones.lock().unwrap()).insert(key, cancelled.clone().drop_guard());
        self.tasks.spawn(async move {
            let cloned = cancelled.run_until_cancelled(projects.clone_whole(bot, &project));
            let state = match cloned.await? {
                Ok(()) => ProjectState::Ready,
                Err(error) => ProjectState::Failed {
                    detail: format!("{error:#}"),
                },
            };
            projects.clones.lock().unwrap().remove(&key);
            projects.set_state(bot, &project, state).await.ok()
        });
    }

    async fn run_clone(&self, bot: BotId, project: &Project) -> anyhow::Result<()> {
        let ProjectSource::Git { url } = &project.source else {
            anyhow::bail!("the project has no repository");
        };
        self.set_state(bot, project, progress("")).await?;
        let staging = staging_folder(project);
        let directory = project.directory();
        let words = ["sh", "-c", SCRIPT, "sh", url, &staging, &directory];
        let mut launch = with_command(Launch::new(bot), &words);
        let endpoint = self.network.open(&mut launch, Allowance::default()).await?;
        let container = self.workspaces.start(launch).await?;

        // git redraws its progress line with carriage returns.
        let codec = AnyDelimiterCodec::new_with_max_length(b"\r\n".to_vec(), Vec::new(), 64 * 1024);
        let mut lines = FramedRead::new(container.stderr, codec);
        let mut last_lines = VecDeque::new();
        let mut shown_at: Option<Instant> = None;
        while let Some(line) = (timeout(SILENCE_LIMIT, lines.next()).await.ok())
            .context("git made no progress for five minutes")?
        {
            let line = String::from_utf8_lossy(&line?).trim().to_owned();
            if line.contains('%') && !line.starts_with("fatal") {
                if shown_at.is_none_or(|at| at.elapsed() >= PROGRESS_EVERY) {
                    shown_at = Some(Instant::now());
                    self.set_state(bot, project, progress(&line)).await?;
                }
            } else if !line.is_empty() && !line.starts_with("Cloning into") {
                last_lines.push_back(line);
                last_lines.drain(..last_lines.len().saturating_sub(ERROR_LINES));
            }
        }
        let code = container.process.exited().await;
        let said = last_lines.make_contiguous().join("\n");
        anyhow::ensure!(code == Some(0), endpoint.explain(&said));
        Ok(())
    }

    async fn clone_whole(&self, bot: BotId, project: &Project) -> anyhow::Result<()> {
        // A server that stopped in the second step has left the folder in place.
        if project.state != progress(FETCHING_PARTS) {
            self.run_clone(bot, project).await?;
            self.set_state(bot, project, progress(FETCHING_PARTS))
                .await?;
        }
        // The project works without them, and says what it lacks.
        let open = KeptHosts::Open(Some(project.id));
        let _ = self.complete(bot, &project.id.into(), None, open).await;
        Ok(())
    }

    async fn set_state(&self, bot: BotId, project: &Project, state: ProjectState) -> Result<()> {
        let update = "UPDATE projects SET state = $2 WHERE id = $1";
        let update = sql!(update, project.id, Json(state));
        self.database.run(update).await?;
        self.changes.announce(Topic::Projects(bot));
        Ok(())
    }
}

#[async_trait]
impl Listener for Projects {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        match announcement {
            Announcement::BotDeleted(deleted) => {
                (self.clones.lock().unwrap()).retain(|(bot, _), _| bot != deleted)
            }
            Announcement::McpNameFreed(bot, name) => {
                self.remove_rules_of_server(*bot, name).await?
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn progress(line: &str) -> ProjectState {
    ProjectState::Cloning {
        progress: line.to_owned(),
    }
}

pub fn staging_folder(project: &Project) -> String {
    format!("{}/.clone-{}", berth_workspace::PROJECTS, project.id)
}
