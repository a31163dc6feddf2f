use berth_gateway::ProxyEndpoint;
use berth_model::{
    BotId, ChatId, ChatStatus, Field, Problem, ProjectId, ProjectSource, ProjectState, Topic,
    review::{
        Branch, FilePath, GitStatus, Identity, Place, Pulled, ReviewProblem, UnsavedWork, Worktree,
    },
    validate,
};
use berth_review::Folder;

use super::Pushing;
use crate::{
    Caller, Engine, Result,
    database::{Id, Json},
    network::NetworkPolicy,
};

impl Caller {
    pub async fn git_status(&self, bot: BotId, place: Place) -> Result<GitStatus> {
        Ok(self.folder(bot, &place).await?.status().await?)
    }

    /// Empty where there is no repository to ask, as during a clone.
    pub async fn branches(&self, bot: BotId, place: Place) -> Result<Vec<Branch>> {
        self.visit(bot).await?;
        let project = self.engine.project(bot, place.project).await?;
        if project.state != ProjectState::Ready || self.engine.backend().await.is_err() {
            return Ok(Vec::new());
        }
        in_repository(self.engine.folder(bot, &place).await?.branches().await)
    }

    /// It refuses to change the files under a chat that is working on them.
    pub async fn switch_branch(
        &self,
        bot: BotId,
        place: Place,
        name: String,
        create: bool,
    ) -> Result<()> {
        let name = validate::value(&name, Field::Name)?.to_owned();
        self.change(bot, async move |engine| {
            let folder = engine.folder(bot, &place).await?;
            if create {
                return Ok(folder.create_branch(&name).await?);
            }
            engine.idle_chats_in(&place).await?;
            Ok(folder.switch_branch(&name).await?)
        })
        .await
    }

    pub async fn worktrees(&self, bot: BotId, project: ProjectId) -> Result<Vec<Worktree>> {
        in_repository(self.folder(bot, &project.into()).await?.worktrees().await)
    }

    /// Without `force`, it refuses and names the work that would be lost. Its chats go on in the project.
    pub async fn remove_worktree(
        &self,
        bot: BotId,
        project: ProjectId,
        directory: String,
        force: bool,
    ) -> Result<()> {
        self.change(bot, async move |engine| {
            let worktree = Some(directory.clone());
            let chats = engine.idle_chats_in(&Place { project, worktree }).await?;
            engine
                .folder(bot, &project.into())
                .await?
                .remove_worktree(&directory, force)
                .await?;
            for chat in chats {
                engine
                    .database
                    .run(sql!("UPDATE chats SET worktree = NULL WHERE id = $1", chat))
                    .await?;
                engine
                    .database
                    .run(sql!("DELETE FROM snapshots WHERE chat_id = $1", chat))
                    .await?;
                engine.actors.retire(chat).await;
                let _ = engine.forget_snapshots(bot, chat, directory.clone()).await;
            }
            engine.changes.announce(Topic::Chats(bot));
            Ok(())
        })
        .await
    }

    /// What deleting the project, or else the whole bot, would lose. An attached folder loses nothing.
    pub async fn unsaved_work(
        &self,
        bot: BotId,
        project: Option<ProjectId>,
    ) -> Result<Vec<UnsavedWork>> {
        let mut work = Vec::new();
        for each in self.projects(bot).await? {
            if project.is_some_and(|project| project != each.id)
                || each.state != ProjectState::Ready
            {
                continue;
            }
            let is_attached = matches!(each.source, ProjectSource::Host { .. });
            match self
                .engine
                .folder(bot, &each.id.into())
                .await?
                .unsaved_work()
                .await
            {
                // Its worktrees are in the workspace, which goes with the bot.
                Ok(found) if is_attached => {
                    let is_inside = |found: &UnsavedWork| {
                        std::path::Path::new(&found.directory).starts_with(each.directory())
                    };
                    work.extend(
                        found
                            .into_iter()
                            .filter(|found| project.is_none() && !is_inside(found)),
                    );
                }
                Ok(found) => work.extend(found),
                Err(ReviewProblem::NotFound) => {}
                Err(_) if is_attached => {}
                Err(problem) => return Err(problem.into()),
            }
        }
        Ok(work)
    }

    pub async fn git_identity(&self) -> Result<Option<Identity>> {
        let (identity,): (Option<Json<Identity>>,) = self
            .engine
            .database
            .one(sql!(
                "SELECT git_identity FROM users WHERE id = $1",
                self.user.id
            ))
            .await?;
        Ok(identity.map(|identity| identity.0))
    }

    pub async fn save_git_identity(&self, identity: Identity) -> Result<()> {
        let email = validate::value(&identity.email, Field::Email)?
            .trim_matches(['<', '>'])
            .to_owned();
        if !email.contains('@')
            || email.contains(|each: char| {
                each.is_whitespace() || each.is_control() || "<>".contains(each)
            })
        {
            return Err(if email.is_empty() {
                Problem::Empty(Field::Email)
            } else {
                Problem::Malformed(Field::Email)
            });
        }
        let identity = Identity {
            name: validate::name(&identity.name)?,
            email,
        };
        self.engine
            .database
            .run(sql!(
                "UPDATE users SET git_identity = $2 WHERE id = $1",
                self.user.id,
                Json(identity)
            ))
            .await?;
        self.engine.changes.announce(Topic::Preferences);
        Ok(())
    }

    async fn committer(&self, bot: BotId) -> Result<Identity> {
        self.visit(bot).await?;
        let identity = self.git_identity().await?;
        identity.ok_or(Problem::Empty(Field::Email))
    }

    /// Returns the commit's id. Give both names of a rename.
    pub async fn commit(
        &self,
        bot: BotId,
        place: Place,
        paths: Vec<FilePath>,
        message: String,
    ) -> Result<String> {
        let identity = self.committer(bot).await?;
        self.change(bot, async move |engine| {
            Ok(engine
                .folder(bot, &place)
                .await?
                .commit(&paths, &message, &identity)
                .await?)
        })
        .await
    }

    pub async fn pull(&self, bot: BotId, place: Place) -> Result<Pulled> {
        let identity = self.committer(bot).await?;
        self.change(bot, async move |engine| {
            let (folder, _door) = engine.online_folder(bot, &place, Pushing::Refused).await?;
            Ok(folder.pull(&identity).await?)
        })
        .await
    }

    /// Where a push would go. An agent can change it, so show it first.
    pub async fn push_address(&self, bot: BotId, place: Place) -> Result<String> {
        Ok(self.folder(bot, &place).await?.remote_url(true).await?)
    }

    /// With the `address` that the user was shown, it refuses if the push would now go elsewhere.
    pub async fn push(&self, bot: BotId, place: Place, address: Option<String>) -> Result<()> {
        self.change(bot, async move |engine| {
            let (folder, _door) = engine.online_folder(bot, &place, Pushing::Allowed).await?;
            if let Some(shown) = address
                && shown != folder.remote_url(true).await?
            {
                return Err(ReviewProblem::ChangedMeanwhile {
                    paths: FilePath::new(".git/config").into_iter().collect(),
                }
                .into());
            }
            Ok(folder.push().await?)
        })
        .await
    }
}

fn in_repository<T>(listed: Result<Vec<T>, ReviewProblem>) -> Result<Vec<T>> {
    match listed {
        Err(ReviewProblem::NoRepository | ReviewProblem::NotFound) => Ok(Vec::new()),
        listed => Ok(listed?),
    }
}

impl Engine {
    /// Refuses if one of the folder's chats is in a turn.
    async fn idle_chats_in(&self, place: &Place) -> Result<Vec<ChatId>> {
        let query = sql!(
            "SELECT id, status FROM chats WHERE project_id = $1 AND COALESCE(worktree, '') = $2",
            place.project,
            place.worktree.clone().unwrap_or_default()
        );
        let chats: Vec<(Id<ChatId>, Json<ChatStatus>)> = self.database.all(query).await?;
        let idle = |(chat, status): (Id<ChatId>, Json<ChatStatus>)| match status.0 {
            ChatStatus::Working | ChatStatus::NeedsYou => Err(Problem::StillRunning),
            ChatStatus::Idle | ChatStatus::Done | ChatStatus::Failed => Ok(chat.0),
        };
        chats.into_iter().map(idle).collect()
    }

    async fn online_folder(
        &self,
        bot: BotId,
        place: &Place,
        pushing: Pushing,
    ) -> Result<(Folder<'_>, ProxyEndpoint)> {
        if self.bot_settings(bot).await?.network == berth_model::Network::None {
            return Err(Problem::NetworkOff);
        }
        let mut launch = self.launch_at(bot, place).await?;
        let door = NetworkPolicy {
            pushing,
            ..NetworkPolicy::new(self, bot)
        }
        .open(Vec::new(), &mut launch)
        .await?;
        // In a remote's address, loopback means the server's and not the container's.
        launch
            .env
            .extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), String::new())));
        Ok((Folder::new(self.backend().await?, launch), door))
    }

    /// Makes the chat's worktree, unless an earlier try has. Returns its directory.
    pub(crate) async fn add_worktree(
        &self,
        bot: BotId,
        project: ProjectId,
        chat: ChatId,
        branch: &str,
    ) -> Result<String> {
        let (folder, directory) = (
            self.folder(bot, &project.into()).await?,
            berth_review::worktree_directory(chat),
        );
        if !folder
            .worktrees()
            .await?
            .iter()
            .any(|worktree| worktree.directory == directory)
        {
            folder
                .add_worktree(chat, validate::value(branch, Field::Name)?)
                .await?;
            self.changes.announce(Topic::Files(bot));
        }
        Ok(directory)
    }
}
