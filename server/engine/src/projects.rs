//! The folders in a workspace. Everything that touches their files runs inside it.

mod attached;
mod checkout;
mod clone;
mod commits;
mod equipment;
mod files;
mod git;
mod paths;
mod recipes;
mod removal;
mod rules;
mod worktrees;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

pub use attached::attached_folder;
use berth_model::{
    BotId, Field, Network, NewProject, Problem, Project, ProjectId, ProjectSource, ProjectState,
    Recipe, RestartCause, Topic,
    review::{FilePath, Place},
    validate,
};
use berth_review::Folder;
use berth_workspace::{Launch, PROJECTS};
pub use removal::require_shown;
use sqlx::FromRow;
use tokio_util::sync::DropGuard;

use crate::{
    Result,
    accounts::Accounts,
    addresses,
    announcements::{Affected, Announcer, Renewal},
    audit::Audit,
    bots::{Bots, ManagedBot, MemberBot},
    changes::Changes,
    database::{Database, Flag, Id, Json},
    intents::Intents,
    keyed_locks::KeyedLocks,
    network::NetworkAccess,
    settings::Settings,
    tasks::Tasks,
    tools::Tools,
    variables::Variables,
    workspaces::Workspaces,
};

/// The longest file name on Linux.
const NAME_BYTES: usize = 255;
/// A folder that is there already stays as it is. A worktree needs a commit to start from.
const MAKE_REPOSITORY: &str = r#"[ -d "$1" ] || { export GIT_CONFIG_GLOBAL=/dev/null; new=$(mktemp -d /workspace/.new-XXXXXXXX) &&
    chmod "$(umask -S)" "$new" && git init -q --initial-branch=main "$new" && git -C "$new" commit -q --allow-empty -m "Start the project" && mv -T "$new" "$1"; }"#;

owner! {
    Projects
    needs {
        settings: Arc<Settings>, database: Database, changes: Arc<Changes>, tasks: Tasks, announcer: Announcer, intents: Arc<Intents>,
        audit: Arc<Audit>, accounts: Arc<Accounts>, bots: Arc<Bots>, variables: Arc<Variables>, network: Arc<NetworkAccess>,
        workspaces: Arc<Workspaces>, tools: Arc<Tools>,
    }
    keeps {
        /// Removing an entry cancels its clone.
        clones: Mutex<HashMap<(BotId, ProjectId), DropGuard>>,
        /// Held while a worktree is made or taken back.
        worktrees: KeyedLocks<ProjectId>,
        /// Held while folders of removed projects are deleted.
        removals: KeyedLocks<BotId>,
    }
}

#[derive(FromRow)]
struct ProjectRow {
    id: Id<ProjectId>,
    name: String,
    source: Json<ProjectSource>,
    state: Json<ProjectState>,
    trusted: Flag,
    asks_every_push: Flag,
    recipe: Json<Option<Recipe>>,
    incomplete: Option<String>,
}

impl Projects {
    pub async fn of_bot(&self, bot: BotId) -> Result<Vec<Project>> {
        let query = "SELECT id, name, source, state, trusted, asks_every_push, COALESCE(recipe, 'null') AS recipe, incomplete
                     FROM projects WHERE bot_id = $1 ORDER BY folded_name";
        let project = |row: ProjectRow| Project {
            id: row.id.0,
            name: row.name,
            source: row.source.0,
            state: row.state.0,
            trusted: row.trusted.0,
            asks_every_push: row.asks_every_push.0,
            recipe: row.recipe.0,
            incomplete: row.incomplete,
            repository_outside: None,
        };
        self.database.map(sql!(query, bot), project).await
    }

    pub async fn get(&self, bot: BotId, id: ProjectId) -> Result<Project> {
        let project = self.of_bot(bot).await?.into_iter().find(|it| it.id == id);
        project.ok_or(Problem::NotFound)
    }

    pub async fn list(&self, bot: &MemberBot) -> Result<Vec<Project>> {
        let mut projects = self.of_bot(bot.id).await?;
        for project in &mut projects {
            project.repository_outside = attached::repository_outside(project).await;
        }
        Ok(projects)
    }

    /// A launch, so far without a command, that starts in the project or its worktree.
    pub async fn launch_at(&self, bot: BotId, place: &Place) -> Result<Launch> {
        let project = self.get(bot, place.project).await?;
        if let Some(worktree) = &place.worktree {
            let below = worktree
                .strip_prefix(PROJECTS)
                .and_then(|it| it.strip_prefix('/'));
            let below = below.and_then(|below| FilePath::new(below).ok());
            below.ok_or(Problem::Malformed(Field::Folder))?;
        }
        Ok(Launch {
            directory: (place.worktree.clone()).unwrap_or_else(|| project.directory()),
            attached: attached_folder(&project).into_iter().collect(),
            ..Launch::new(bot)
        })
    }

    pub async fn folder(&self, bot: BotId, place: &Place) -> Result<Folder<'_>> {
        let launch = self.launch_at(bot, place).await?;
        let tools = equipment::tool_path(&self.get(bot, place.project).await?, &launch.directory);
        Ok(self.folder_of(launch).await?.with_tools(tools))
    }

    pub async fn folder_of(&self, launch: Launch) -> Result<Folder<'_>> {
        let launch = self.workspaces.with_limits(launch).await?;
        Ok(Folder::new(self.workspaces.backend().await?, launch))
    }

    pub async fn add(self: &Arc<Self>, bot: &ManagedBot, new: NewProject) -> Result<Project> {
        self.workspaces.backend().await?;
        // One of them may be about to delete a folder of this name.
        self.finish_removals(bot.id).await?;
        let mut state = ProjectState::Ready;
        let (source, origin) = match new.source {
            ProjectSource::Empty => (ProjectSource::Empty, String::new()),
            ProjectSource::Git { .. } if bot.settings.network == Network::None => {
                return Err(Problem::NetworkOff);
            }
            ProjectSource::Git { url } => {
                let address = addresses::clean_git_url(&url)?;
                let url = address.to_string();
                state = clone::progress("");
                (ProjectSource::Git { url }, address.path().to_owned())
            }
            ProjectSource::Host { folder } => {
                bot.login().require_admin()?;
                let folder = self.attachable(&folder).await?;
                let origin = folder.clone();
                (ProjectSource::Host { folder }, origin)
            }
        };
        let name = match new.name.trim() {
            "" => (origin.rsplit('/').next().unwrap_or_default()).trim_end_matches(".git"),
            name => name,
        };
        let project = Project {
            id: ProjectId::random(),
            name: folder_name(name)?,
            source,
            state,
            trusted: false,
            asks_every_push: false,
            recipe: None,
            incomplete: None,
            repository_outside: None,
        };

        if project.source == ProjectSource::Empty {
            let make = ["sh", "-c", MAKE_REPOSITORY, "sh", &project.directory()];
            self.workspaces.run(bot.id, &make).await?;
        }
        let Project { id, name, .. } = &project;
        let folded = name.to_lowercase();
        let source = Json(&project.source);
        let state = Json(&project.state);
        let insert = "INSERT INTO projects (id, bot_id, name, folded_name, source, state, trusted) VALUES ($1, $2, $3, $4, $5, $6, 0)";
        let insert = sql!(insert, id, bot.id, name, folded, source, state);
        self.database.run(insert.claiming_name()).await?;
        self.begin_clone(bot, &project).await?;
        self.changes.announce(Topic::Projects(bot.id));
        Ok(project)
    }

    pub async fn trust(&self, bot: &ManagedBot, project: ProjectId, trusted: bool) -> Result<()> {
        let update = "UPDATE projects SET trusted = $3 WHERE bot_id = $1 AND id = $2";
        let update = sql!(update, bot.id, project, trusted);
        self.database.run_on_row(update).await?;
        self.changes.announce(Topic::Projects(bot.id));
        let renewal = match trusted {
            true => Renewal::NextTurn,
            false => Renewal::Now(RestartCause::TrustWithdrawn),
        };
        self.announcer
            .setup_changed(bot.id, Affected::Project(project), renewal)
            .await
    }

    pub async fn ask_for_every_push(
        &self,
        bot: &ManagedBot,
        project: ProjectId,
        asks: bool,
    ) -> Result<()> {
        let update = "UPDATE projects SET asks_every_push = $3 WHERE bot_id = $1 AND id = $2";
        self.database
            .run_on_row(sql!(update, bot.id, project, asks))
            .await?;
        self.changes.announce(Topic::Projects(bot.id));
        Ok(())
    }

    /// Takes up what the last server has left unfinished.
    pub async fn resume(self: &Arc<Self>) -> Result<()> {
        self.resume_clones().await?;
        self.intents.resume::<commits::Committing>(self).await?;
        self.intents.resume::<worktrees::NewWorktree>(self).await?;
        self.intents.resume::<removal::RemovedProject>(self).await
    }
}

fn folder_name(text: &str) -> Result<String> {
    let name = validate::name(text)?;
    if name.starts_with('.') || name.contains('/') || name.len() > NAME_BYTES {
        return Err(Problem::Malformed(Field::Name));
    }
    Ok(name)
}
