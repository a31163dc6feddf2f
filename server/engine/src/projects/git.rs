//! Branches, pulls and pushes, as a person asks for them from the page.

use std::sync::Arc;

use berth_gateway::ProxyEndpoint;
use berth_model::{
    BotId, Field, Network, Problem, ProjectId, ProjectSource, ProjectState, Subject,
    review::{Branch, Identity, Place, Pulled, PushPlan, ReviewProblem, UnsavedWork, Worktree},
};
use berth_review::Folder;
use futures::FutureExt;

use super::Projects;
use crate::{
    Result,
    bots::MemberBot,
    network::{Allowance, Approver, KeptHosts},
};

impl Projects {
    /// Empty where there is no repository to ask, as during a clone.
    pub async fn branches(&self, bot: &MemberBot, place: Place) -> Result<Vec<Branch>> {
        let project = self.get(bot.id, place.project).await?;
        if project.state != ProjectState::Ready || self.workspaces.backend().await.is_err() {
            return Ok(Vec::new());
        }
        in_repository(self.folder(bot.id, &place).await?.branches().await)
    }

    pub async fn worktrees(&self, bot: &MemberBot, project: ProjectId) -> Result<Vec<Worktree>> {
        let folder = self.folder(bot.id, &project.into()).await?;
        in_repository(folder.worktrees().await)
    }

    /// What deleting the project, or else the whole bot, would lose. An attached folder loses nothing.
    pub async fn unsaved_work(
        &self,
        bot: &MemberBot,
        only: Option<ProjectId>,
    ) -> Result<Vec<UnsavedWork>> {
        let mut work = Vec::new();
        for project in self.of_bot(bot.id).await? {
            if only.is_some_and(|id| id != project.id) || project.state != ProjectState::Ready {
                continue;
            }
            let is_attached = matches!(project.source, ProjectSource::Host { .. });
            // An attached folder's worktrees are in the workspace, which goes with the bot.
            let is_lost = |found: &UnsavedWork| {
                let is_inside =
                    std::path::Path::new(&found.directory).starts_with(project.directory());
                !is_attached || (only.is_none() && !is_inside)
            };
            let folder = self.folder(bot.id, &project.id.into()).await?;
            match folder.unsaved_work().await {
                Ok(found) => work.extend(found.into_iter().filter(is_lost)),
                Err(ReviewProblem::NotFound) => {}
                Err(_) if is_attached => {}
                Err(problem) => return Err(problem.into()),
            }
        }
        Ok(work)
    }

    pub(super) async fn committer(&self, bot: &MemberBot) -> Result<Identity> {
        let identity = self.accounts.git_identity(bot.login()).await?;
        identity.ok_or(Problem::Empty(Field::Email))
    }

    pub async fn pull(&self, bot: &MemberBot, place: Place) -> Result<Pulled> {
        let identity = self.committer(bot).await?;
        let (folder, endpoint) = self.online(bot.id, &place, Approver::Nobody).await?;
        let before = folder.current_commit().await?;
        let pulled = self.changed(bot.id, folder.pull(&identity).await);
        let pulled = pulled.map_err(|problem| explained(problem, &endpoint))?;
        self.complete(
            bot.id,
            &place,
            before.as_deref(),
            KeptHosts::Of(place.project),
        )
        .await?;
        Ok(pulled)
    }

    /// An agent can change the address. With the one that the user was `shown`, it refuses if the push would now go elsewhere.
    pub async fn push(&self, bot: &MemberBot, place: Place, shown: Option<PushPlan>) -> Result<()> {
        let (audit, pusher) = (self.audit.clone(), bot.clone());
        let record = move |subject| {
            let (audit, pusher) = (audit.clone(), pusher.clone());
            let recording = async move {
                if let Subject::Push {
                    repository,
                    updates,
                    ..
                } = subject
                {
                    audit
                        .record_push(pusher.actor(), &repository, &updates)
                        .await;
                }
                true
            };
            recording.boxed()
        };
        let (folder, endpoint) = self
            .online(bot.id, &place, Approver::PushRequested(Arc::new(record)))
            .await?;
        let push = || async {
            match &shown {
                Some(shown) if *shown != folder.push_plan().await? => {
                    Err(ReviewProblem::PushChanged)
                }
                _ => folder.push().await,
            }
        };
        let pushed = self.with_lfs(bot.id, &place, push).await;
        let pushed = pushed.map_err(|problem| explained(problem, &endpoint));
        self.changed(bot.id, Ok(())).and(pushed)
    }

    /// Adds what decides about an agent's push. One that cannot be checked asks.
    pub async fn check_push(&self, bot: BotId, place: &Place, subject: &mut Subject) {
        let Subject::Push {
            repository,
            updates,
            always_asks,
            ..
        } = subject
        else {
            return;
        };
        *always_asks = self
            .get(bot, place.project)
            .await
            .map_or(true, |it| it.asks_every_push);
        if !updates.is_empty()
            && let Ok((folder, _endpoint)) = self.online(bot, place, Approver::Nobody).await
            && let Err(problem) = folder.check_push(repository, updates).await
        {
            tracing::info!(%problem, "a push could not be checked");
        }
    }

    async fn online(
        &self,
        bot: BotId,
        place: &Place,
        approver: Approver,
    ) -> Result<(Folder<'_>, ProxyEndpoint)> {
        if self.bots.settings(bot).await?.network == Network::None {
            return Err(Problem::NetworkOff);
        }
        let mut launch = self.launch_at(bot, place).await?;
        let allowance = Allowance {
            approver,
            kept_hosts: KeptHosts::Of(place.project),
            ..Allowance::default()
        };
        let endpoint = self.network.open(&mut launch, allowance).await?;
        // In a remote's address, loopback means the server's and not the container's.
        (launch.env).extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), String::new())));
        Ok((self.folder_of(launch).await?, endpoint))
    }
}

/// Adds what the gateway has refused, of which git shows only a status.
pub fn explained(mut problem: Problem, endpoint: &ProxyEndpoint) -> Problem {
    use ReviewProblem::*;

    if let Problem::Review(
        Forbidden { detail } | Unreachable { detail } | Incomplete { detail } | Failed { detail },
    ) = &mut problem
    {
        *detail = endpoint.explain(detail);
    }
    problem
}

fn in_repository<T>(listed: Result<Vec<T>, ReviewProblem>) -> Result<Vec<T>> {
    match listed {
        Err(ReviewProblem::NoRepository | ReviewProblem::NotFound) => Ok(Vec::new()),
        listed => Ok(listed?),
    }
}
