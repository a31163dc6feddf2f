//! Runs a folder's set-up: the tools, and then the script.
//!
//! Only a run that the owner starts has every public host open. An agent can change what the script
//! runs, so a run that starts by itself reaches no more than that agent does.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use berth_model::{
    BotId, EnvironmentRun, EnvironmentState, Project, ProjectId, Timestamp, Topic, review::Place,
};
use berth_workspace::Launch;
use futures::{TryFutureExt, future::join_all};
use sqlx::FromRow;
use tokio_util::sync::CancellationToken;

use super::Environments;
use crate::{
    Result,
    announcements::{Affected, Announcement, Listener, Renewal},
    bots::MemberBot,
    database::{Flag, Id, Json},
    failure::empty_if_gone,
    network::{Allowance, KeptHosts},
    now,
    tools::Log,
    variables::masking,
    workspaces::with_command,
};

const ANNOUNCE_EVERY: Duration = Duration::from_millis(250);
/// One stream keeps the order of what is printed. With `-v` the log tells which line failed.
const SHELL: &str =
    r#"exec 2>&1; printf '%s\n' "$0" >/tmp/setup.sh; exec bash -ev -o pipefail /tmp/setup.sh"#;

pub struct Active {
    bot: BotId,
    started_at: Timestamp,
    log: Log,
    cancelled: CancellationToken,
    /// Its outcome is stored by then.
    ended: CancellationToken,
}

#[derive(FromRow)]
struct OpenRun {
    bot_id: Id<BotId>,
    project_id: Id<ProjectId>,
    worktree: String,
    opens_public: Flag,
}

impl Active {
    fn run(&self, state: EnvironmentState, bytes: usize) -> EnvironmentRun {
        let (log, log_bytes) = self.log.end(bytes);
        EnvironmentRun {
            state,
            started_at: self.started_at,
            log,
            log_bytes,
        }
    }
}

impl Environments {
    /// With at most the last `bytes` of its log.
    pub async fn latest_run(
        &self,
        bot: &MemberBot,
        place: Place,
        bytes: usize,
    ) -> Result<Option<EnvironmentRun>> {
        let project = self.projects.get(bot.id, place.project);
        empty_if_gone(project.and_then(|_| self.run_of(&place, bytes)).await)
    }

    pub(super) async fn run_of(
        &self,
        place: &Place,
        bytes: usize,
    ) -> Result<Option<EnvironmentRun>> {
        if let Some(active) = self.active_at(place) {
            return Ok(Some(active.run(EnvironmentState::Running, bytes)));
        }
        let query = "SELECT run FROM environment_runs WHERE project_id = $1 AND worktree = $2";
        let mut runs: Vec<EnvironmentRun> = self
            .database
            .json_column(sql!(query, place.project, worktree(place)))
            .await?;
        for EnvironmentRun { log, .. } in &mut runs {
            log.drain(..log.ceil_char_boundary(log.len().saturating_sub(bytes)));
        }
        Ok(runs.pop())
    }

    fn active_at(&self, place: &Place) -> Option<Arc<Active>> {
        self.active.lock().unwrap().get(place).cloned()
    }

    /// Waits for the folder's set-up, and with `may_start` starts one that is due. Returns how it
    /// ended, if there was one to wait for. Dropping the future leaves it running.
    pub async fn wait(
        self: &Arc<Self>,
        bot: BotId,
        place: &Place,
        may_start: bool,
        waiting: impl FnOnce(),
    ) -> Result<Option<EnvironmentState>> {
        let project = self.projects.get(bot, place.project).await?;
        if !project.recipe.as_ref().is_some_and(|it| it.has_work()) {
            return Ok(None);
        }
        let environments = self.clone();
        let folder = place.clone();
        let finding = self
            .tasks
            .finish(async move { environments.due_run(bot, &project, folder, may_start).await });
        let Some(mut active) = finding.await? else {
            return Ok(None);
        };
        waiting();
        loop {
            active.ended.cancelled().await;
            // A new approval replaces a run while it holds this lock.
            let _starting = self.starting.lock(place.clone()).await;
            match self.active_at(place) {
                Some(next) => active = next,
                None => return Ok(self.run_of(place, 0).await?.map(|run| run.state)),
            }
        }
    }

    async fn due_run(
        self: &Arc<Self>,
        bot: BotId,
        project: &Project,
        place: Place,
        may_start: bool,
    ) -> Result<Option<Arc<Active>>> {
        let _starting = self.starting.lock(place.clone()).await;
        let active = self.active_at(&place);
        if active.is_some() || !may_start {
            return Ok(active);
        }
        // One that failed is not tried again until something changes, or each turn would wait for it.
        let query = "SELECT fingerprint FROM environment_runs WHERE project_id = $1 AND worktree = $2 AND fingerprint = $3";
        let fingerprint = self.fingerprint(bot, project, &place).await?;
        match self
            .database
            .exists(sql!(query, place.project, worktree(&place), fingerprint))
            .await?
        {
            true => Ok(None),
            false => self.start(bot, place, false).await.map(Some),
        }
    }

    /// Starts again those that the last server left running.
    pub async fn resume(self: &Arc<Self>) -> Result<()> {
        let query = sql!(
            "SELECT bot_id, project_id, worktree, opens_public FROM environment_runs WHERE fingerprint = ''"
        );
        for open in self.database.all::<OpenRun>(query).await? {
            let worktree = Some(open.worktree).filter(|it| !it.is_empty());
            let place = Place {
                project: open.project_id.0,
                worktree,
            };
            // On a full disk the server still starts, and the folder's next turn tries again.
            let _ = self.start(open.bot_id.0, place, open.opens_public.0).await;
        }
        Ok(())
    }

    pub(super) async fn start(
        self: &Arc<Self>,
        bot: BotId,
        place: Place,
        opens_public: bool,
    ) -> Result<Arc<Active>> {
        let project = self.projects.get(bot, place.project).await?;
        let mut launch = self.projects.launch_at(bot, &place).await?;
        let mut allowance = self.projects.equip(&mut launch, &project, None).await?;
        if opens_public {
            allowance.kept_hosts = KeptHosts::Open(Some(project.id));
        }
        let active = Arc::new(Active {
            bot,
            started_at: now(),
            log: Log::new(masking(&allowance.variables)),
            cancelled: CancellationToken::new(),
            ended: CancellationToken::new(),
        });
        let save = "INSERT INTO environment_runs (project_id, worktree, bot_id, run, fingerprint, opens_public) VALUES ($1, $2, $3, $4, '', $5)
                    ON CONFLICT (project_id, worktree) DO UPDATE SET run = $4, fingerprint = '', opens_public = $5";
        // What is shown if nothing takes it up again.
        let run = Json(active.run(EnvironmentState::Cancelled, 0));
        self.database
            .run(sql!(
                save,
                project.id,
                worktree(&place),
                bot,
                run,
                opens_public
            ))
            .await?;
        self.active
            .lock()
            .unwrap()
            .insert(place.clone(), active.clone());
        self.changes.announce(Topic::Environments(bot));

        let environments = self.clone();
        let running = active.clone();
        self.tasks.spawn(async move {
            let _ending = running.ended.clone().drop_guard();
            let writing = environments.review.begin_writing(bot, &place, None).await;
            let state = environments
                .follow(&running, &project, launch, allowance)
                .await;
            drop(writing);
            let _ = environments.store(&running, &project, &place, state).await;
            environments.active.lock().unwrap().remove(&place);
            environments.changes.announce(Topic::Environments(bot));
            environments.changes.announce(Topic::Files(bot));
        });
        Ok(active)
    }

    async fn follow(
        &self,
        active: &Active,
        project: &Project,
        launch: Launch,
        allowance: Allowance,
    ) -> EnvironmentState {
        let Active { bot, log, .. } = active;
        let recipe = project.recipe.clone().unwrap_or_default();
        let work = async {
            self.tools
                .install(*bot, project, &recipe.tools, allowance.clone(), log)
                .await?;
            let mut launch = with_command(launch, &["sh", "-c", SHELL, &recipe.script]);
            // Nobody is there to answer a question.
            launch.env.push(("CI".into(), "true".into()));
            self.tools.run(launch, allowance, log).await
        };
        let announcing = async {
            let mut announced = 0;
            loop {
                tokio::time::sleep(ANNOUNCE_EVERY).await;
                let length = log.end(0).1;
                if std::mem::replace(&mut announced, length) != length {
                    self.changes.announce(Topic::Environments(*bot));
                }
            }
        };
        let (state, last_line) = tokio::select! {
            outcome = work => match outcome {
                Ok(()) => (EnvironmentState::Ready, "Done.".to_owned()),
                Err(error) => (EnvironmentState::Failed, format!("{error:#}")),
            },
            () = active.cancelled.cancelled() => (EnvironmentState::Cancelled, "Cancelled.".to_owned()),
            never = announcing => never,
        };
        log.say(&last_line);
        state
    }

    async fn store(
        &self,
        active: &Active,
        project: &Project,
        place: &Place,
        state: EnvironmentState,
    ) -> Result<u64> {
        // Taken afterwards, since a set-up may write a lockfile.
        let fingerprint = self.fingerprint(active.bot, project, place).await;
        let fingerprint = fingerprint.unwrap_or_else(|_| "unknown".into());
        let update = "UPDATE environment_runs SET run = $3, fingerprint = $4 WHERE project_id = $1 AND worktree = $2";
        let run = Json(active.run(state, usize::MAX));
        self.database
            .run(sql!(update, project.id, worktree(place), run, fingerprint))
            .await
    }

    pub async fn cancel(&self, bot: &MemberBot, place: Place) -> Result<()> {
        self.cancel_where(|of, running| of == bot.id && *running == place)
            .await;
        Ok(())
    }

    /// For a worktree that is removed.
    pub async fn forget(&self, place: &Place) -> Result<()> {
        self.cancel_where(|_, running| running == place).await;
        let delete = "DELETE FROM environment_runs WHERE project_id = $1 AND worktree = $2";
        self.database
            .run(sql!(delete, place.project, worktree(place)))
            .await
            .map(drop)
    }

    /// Returns once they have ended.
    pub(super) async fn cancel_where(&self, which: impl Fn(BotId, &Place) -> bool) {
        let mut active = self.active.lock().unwrap().clone();
        active.retain(|place, run| which(run.bot, place));
        active.values().for_each(|run| run.cancelled.cancel());
        join_all(active.values().map(|run| run.ended.cancelled())).await;
    }
}

#[async_trait]
impl Listener for Environments {
    async fn hear(self: Arc<Self>, announcement: &Announcement) -> Result<()> {
        let ends = |bot: BotId, place: &Place| match announcement {
            Announcement::RemovingProject(_, project) => place.project == project.id,
            Announcement::BotDeleted(of)
            | Announcement::SetupChanged(of, Affected::Everything, Renewal::Now(_)) => bot == *of,
            _ => false,
        };
        self.cancel_where(ends).await;
        Ok(())
    }
}

fn worktree(place: &Place) -> &str {
    place.worktree.as_deref().unwrap_or_default()
}
