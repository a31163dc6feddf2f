//! Clones a repository inside the workspace, through the gateway.

use std::{
    collections::{HashMap, VecDeque},
    sync::Mutex,
    time::{Duration, Instant},
};

use berth_model::{BotId, Project, ProjectId, ProjectSource, ProjectState, Topic};
use futures::StreamExt;
use tokio_util::{
    codec::{AnyDelimiterCodec, FramedRead},
    sync::{CancellationToken, DropGuard},
};

use crate::{
    Caller, Engine, Result,
    database::{Id, Json},
    network::{self, NetworkPolicy},
};

const PROGRESS_EVERY: Duration = Duration::from_millis(300);
const SILENCE_LIMIT: Duration = Duration::from_secs(300);
const ERROR_LINES: usize = 6;

/// The clone moves into place only when whole. Loopback goes through the gateway too, since
/// the address means the server's and not the container's.
const SCRIPT: &str = r#"
unset no_proxy NO_PROXY
rm -rf -- "$2"
GIT_TERMINAL_PROMPT=0 git clone --progress -- "$1" "$2" && mv -T -- "$2" "$3" && exit
rm -rf -- "$2"
exit 1
"#;

#[derive(Default)]
pub struct Clones(Mutex<HashMap<ProjectId, DropGuard>>);

impl Clones {
    pub fn cancel(&self, project: ProjectId) {
        self.0.lock().unwrap().remove(&project);
    }
}

impl Caller {
    pub async fn retry_clone(&self, bot: BotId, project: ProjectId) -> Result<()> {
        self.manage(bot).await?;
        let project = self.engine.project(bot, project).await?;
        match project.state {
            ProjectState::Failed { .. } => self.begin_clone(bot, &project).await,
            ProjectState::Cloning { .. } | ProjectState::Ready => Ok(()),
        }
    }

    /// Lists the repository's host. An administrator who names this machine or a private
    /// address outright lists it as private.
    pub(super) async fn begin_clone(&self, bot: BotId, project: &Project) -> Result<()> {
        let ProjectSource::Git { url } = &project.source else {
            return Ok(());
        };
        let url = network::clean_git_url(url)?;
        let is_private = network::is_plainly_private(&url);
        let (host, port) = (
            url.host_str().unwrap_or_default(),
            url.port_or_known_default().unwrap_or_default(),
        );
        let edit = self.engine.edit_bot_settings(bot, |settings| {
            if is_private && self.user.admin && !settings.lists_as_private(host, port) {
                settings.private_hosts.push(format!("{host}:{port}"));
            } else if !is_private && !settings.lists(host, port) {
                settings.hosts.extend(network::listing(host, port));
            }
        });
        edit.await?;
        self.engine.spawn_clone(bot, project.clone());
        Ok(())
    }
}

impl Engine {
    pub(crate) async fn resume_clones(&self) -> Result<()> {
        let query = sql!("SELECT bot_id, id, state FROM projects");
        for (Id(bot), Id(project), Json(state)) in self.database.all(query).await? {
            if let ProjectState::Cloning { .. } = state {
                self.spawn_clone(bot, self.project(bot, project).await?);
            }
        }
        Ok(())
    }

    fn spawn_clone(&self, bot: BotId, project: Project) {
        let (engine, cancelled) = (self.clone(), CancellationToken::new());
        self.clones
            .0
            .lock()
            .unwrap()
            .insert(project.id, cancelled.clone().drop_guard());
        self.spawn(async move {
            let state = match cancelled
                .run_until_cancelled(engine.run_clone(bot, &project))
                .await
            {
                Some(Ok(state)) => state,
                Some(Err(error)) => ProjectState::Failed {
                    detail: format!("{error:#}"),
                },
                None => return,
            };
            engine.clones.cancel(project.id);
            let _ = engine.set_project_state(bot, project.id, state).await;
        });
    }

    async fn run_clone(&self, bot: BotId, project: &Project) -> anyhow::Result<ProjectState> {
        let ProjectSource::Git { url } = &project.source else {
            anyhow::bail!("the project has no repository");
        };
        self.set_project_state(
            bot,
            project.id,
            ProjectState::Cloning {
                progress: String::new(),
            },
        )
        .await?;
        let mut launch = super::launch(
            bot,
            &[
                "sh",
                "-c",
                SCRIPT,
                "sh",
                url,
                &staging_folder(project),
                &project.directory(),
            ],
        );
        let _door = NetworkPolicy::new(self, bot)
            .open(Vec::new(), &mut launch)
            .await?;
        let container = self.start_container(launch).await?;

        // git redraws its progress line with carriage returns.
        let mut lines = FramedRead::new(
            container.stderr,
            AnyDelimiterCodec::new_with_max_length(b"\r\n".to_vec(), Vec::new(), 64 * 1024),
        );
        let mut last_lines = VecDeque::new();
        let mut shown_at: Option<Instant> = None;
        while let Some(line) = tokio::time::timeout(SILENCE_LIMIT, lines.next())
            .await
            .map_err(|_| anyhow::anyhow!("git made no progress for five minutes"))?
        {
            let line = String::from_utf8_lossy(&line?).trim().to_owned();
            if line.contains('%') && !line.starts_with("fatal") {
                if shown_at.is_none_or(|at| at.elapsed() >= PROGRESS_EVERY) {
                    shown_at = Some(Instant::now());
                    self.set_project_state(
                        bot,
                        project.id,
                        ProjectState::Cloning { progress: line },
                    )
                    .await?;
                }
            } else if !line.is_empty() && !line.starts_with("Cloning into") {
                last_lines.push_back(line);
                last_lines.drain(..last_lines.len().saturating_sub(ERROR_LINES));
            }
        }
        Ok(match container.process.exited().await.code {
            Some(0) => ProjectState::Ready,
            _ => ProjectState::Failed {
                detail: last_lines.make_contiguous().join("\n"),
            },
        })
    }

    async fn set_project_state(
        &self,
        bot: BotId,
        project: ProjectId,
        state: ProjectState,
    ) -> Result<()> {
        self.database
            .run(sql!(
                "UPDATE projects SET state = $2 WHERE id = $1",
                project,
                Json(state)
            ))
            .await?;
        self.changes.announce(Topic::Projects(bot));
        Ok(())
    }
}

pub fn staging_folder(project: &Project) -> String {
    format!("{}/.clone-{}", berth_workspace::PROJECTS, project.id)
}
