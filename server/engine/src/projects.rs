//! The folders in a workspace. Everything that touches their files runs inside it.

mod clone;
mod files;
mod git;
mod paths;
mod rules;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use berth_model::{
    BotId, Field, Network, NewProject, Problem, Project, ProjectId, ProjectSource, ProjectState,
    RestartCause, Topic,
    review::{FilePath, Place},
    validate,
};
use berth_review::Folder;
use berth_workspace::{AttachFault, Launch, Mount, PROJECTS};
use sqlx::FromRow;
use tokio_util::sync::DropGuard;

use crate::{
    Result,
    accounts::Accounts,
    addresses,
    announcements::{Affected, Announcement, Announcer, Renewal},
    bots::{Bots, ManagedBot, MemberBot},
    changes::Changes,
    database::{Database, Flag, Id, Json},
    network::NetworkAccess,
    settings::Settings,
    tasks::Tasks,
    workspaces::Workspaces,
};

/// The longest file name on Linux.
const NAME_BYTES: usize = 255;
const REMOVE_FOLDER: &str = r#"[ -L "$1" ] || chmod -Rf u+rwX -- "$1"; rm -rf -- "$1""#;

owner! {
    Projects
    needs {
        settings: Arc<Settings>, database: Database, changes: Arc<Changes>, tasks: Tasks, announcer: Announcer,
        accounts: Arc<Accounts>, bots: Arc<Bots>, network: Arc<NetworkAccess>, workspaces: Arc<Workspaces>,
    }
    keeps {
        /// Removing an entry cancels its clone.
        clones: Mutex<HashMap<(BotId, ProjectId), DropGuard>>,
    }
}

#[derive(FromRow)]
struct ProjectRow {
    id: Id<ProjectId>,
    name: String,
    source: Json<ProjectSource>,
    state: Json<ProjectState>,
    trusted: Flag,
}

impl Projects {
    pub async fn of_bot(&self, bot: BotId) -> Result<Vec<Project>> {
        let query = "SELECT id, name, source, state, trusted FROM projects WHERE bot_id = $1 ORDER BY folded_name";
        let project = |row: ProjectRow| Project {
            id: row.id.0,
            name: row.name,
            source: row.source.0,
            state: row.state.0,
            trusted: row.trusted.0,
        };
        self.database.map(sql!(query, bot), project).await
    }

    pub async fn get(&self, bot: BotId, id: ProjectId) -> Result<Project> {
        let project = self.of_bot(bot).await?.into_iter().find(|it| it.id == id);
        project.ok_or(Problem::NotFound)
    }

    pub async fn list(&self, bot: &MemberBot) -> Result<Vec<Project>> {
        self.of_bot(bot.id).await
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
        self.folder_of(self.launch_at(bot, place).await?).await
    }

    pub async fn folder_of(&self, launch: Launch) -> Result<Folder<'_>> {
        let launch = self.workspaces.with_limits(launch).await?;
        Ok(Folder::new(self.workspaces.backend().await?, launch))
    }

    pub async fn add(self: &Arc<Self>, bot: &ManagedBot, new: NewProject) -> Result<Project> {
        self.workspaces.backend().await?;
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
        };

        if project.source == ProjectSource::Empty {
            let make = ["mkdir", "-p", "--", &project.directory()];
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

    pub async fn remove(&self, bot: &ManagedBot, id: ProjectId) -> Result<()> {
        let project = self.get(bot.id, id).await?;
        let worktrees = self.folder(bot.id, &id.into()).await?.worktrees().await;
        self.clones.lock().unwrap().remove(&(bot.id, id));
        let removing = Announcement::RemovingProject(bot.id, project.clone());
        self.announcer.announce(removing).await?;
        let delete = sql!("DELETE FROM projects WHERE id = $1", id);
        self.database.run(delete).await?;
        self.changes.announce(Topic::Projects(bot.id));
        self.changes.announce(Topic::Schedules(bot.id));
        let folders = match (&project.source, &project.state) {
            (ProjectSource::Host { .. }, _) => Vec::new(),
            (_, ProjectState::Ready) => (worktrees.into_iter().flatten())
                .map(|worktree| worktree.directory)
                .filter(|directory| is_own_worktree(directory))
                .chain([project.directory()])
                .collect(),
            // The clone never arrived, so a folder of that name is something else.
            _ => vec![clone::staging_folder(&project)],
        };
        for folder in folders {
            let remove = ["sh", "-c", REMOVE_FOLDER, "sh", &folder];
            self.workspaces.run(bot.id, &remove).await?;
        }
        Ok(())
    }

    async fn attachable(&self, folder: &str) -> Result<String> {
        let folder = validate::value(folder, Field::Folder)?;
        let path = match (folder.strip_prefix("~/"), std::env::home_dir()) {
            _ if folder.is_empty() => return Err(Problem::Empty(Field::Folder)),
            (Some(rest), Some(home)) => home.join(rest),
            _ if folder.starts_with('/') => folder.into(),
            _ => return Err(Problem::Malformed(Field::Folder)),
        };
        let path = (tokio::fs::canonicalize(path).await).or(Err(Problem::FolderMissing))?;
        let packages = &self.settings.packages_dir;
        let packages = packages.canonicalize().unwrap_or_else(|_| packages.clone());
        let own = [&self.settings.data_dir, &packages];
        if (own.iter()).any(|own| own.starts_with(&path) || path.starts_with(own)) {
            return Err(Problem::FolderForbidden);
        }
        let checked = self.workspaces.backend().await?.check_attachable(&path);
        checked.await.map_err(|fault| match fault {
            AttachFault::Missing | AttachFault::NotAFolder => Problem::FolderMissing,
            AttachFault::HoldsServerData => Problem::FolderForbidden,
            AttachFault::OwnedByRoot => Problem::FolderOwnedByRoot,
            AttachFault::Unwritable => Problem::FolderUnwritable,
        })?;
        (path.into_os_string().into_string()).or(Err(Problem::Malformed(Field::Folder)))
    }
}

/// Whether Berth made it. A repository may name any folder as its worktree.
fn is_own_worktree(directory: &str) -> bool {
    let chat = directory.rsplit('/').next().and_then(|id| id.parse().ok());
    chat.is_some_and(|chat| directory == berth_review::worktree_directory(chat))
}

fn folder_name(text: &str) -> Result<String> {
    let name = validate::name(text)?;
    if name.starts_with('.') || name.contains('/') || name.len() > NAME_BYTES {
        return Err(Problem::Malformed(Field::Name));
    }
    Ok(name)
}

pub fn attached_folder(project: &Project) -> Option<Mount> {
    match &project.source {
        ProjectSource::Host { folder } => Some(Mount {
            host: folder.into(),
            inside: project.directory(),
        }),
        ProjectSource::Empty | ProjectSource::Git { .. } => None,
    }
}
