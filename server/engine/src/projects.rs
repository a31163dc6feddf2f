//! The folders in a workspace. Everything that touches their files runs inside it.

mod clone;
mod paths;

use berth_model::{
    BotId, Field, Network, NewProject, Problem, Project, ProjectId, ProjectSource, ProjectState,
    Topic, validate,
};
use berth_workspace::{AttachFault, Launch, Mount};
pub use clone::Clones;

use crate::{
    Caller, Engine, Result,
    chats::Renewal,
    database::{Id, Json},
    failure::internal,
    network,
};

/// The longest file name on Linux.
const NAME_BYTES: usize = 255;

impl Caller {
    pub async fn projects(&self, bot: BotId) -> Result<Vec<Project>> {
        self.visit(bot).await?;
        self.engine.projects_of(bot).await
    }

    pub async fn add_project(&self, bot: BotId, project: NewProject) -> Result<Project> {
        let settings = self.manage(bot).await?.settings;
        self.engine.backend().await?;
        let (source, state, origin) = match project.source {
            ProjectSource::Empty => (ProjectSource::Empty, ProjectState::Ready, String::new()),
            ProjectSource::Git { .. } if settings.network == Network::None => {
                return Err(Problem::NetworkOff);
            }
            ProjectSource::Git { url } => {
                let url = network::clean_git_url(&url)?;
                (
                    ProjectSource::Git {
                        url: url.to_string(),
                    },
                    ProjectState::Cloning {
                        progress: String::new(),
                    },
                    url.path().to_owned(),
                )
            }
            ProjectSource::Host { folder } => {
                self.require_admin()?;
                let folder = self.engine.attachable(&folder).await?;
                (
                    ProjectSource::Host {
                        folder: folder.clone(),
                    },
                    ProjectState::Ready,
                    folder,
                )
            }
        };
        let suggested = origin
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .trim_end_matches(".git");
        let name = folder_name(if project.name.trim().is_empty() {
            suggested
        } else {
            &project.name
        })?;
        let project = Project {
            id: ProjectId::random(),
            name,
            source,
            state,
            trusted: false,
        };

        if project.source == ProjectSource::Empty {
            self.engine
                .run_checked(bot, &["mkdir", "-p", "--", &project.directory()])
                .await?;
        }
        let insert = "INSERT INTO projects (id, bot_id, name, folded_name, source, state, trusted) VALUES ($1, $2, $3, $4, $5, $6, 0)";
        let folded = project.name.to_lowercase();
        self.engine
            .database
            .run(
                sql!(
                    insert,
                    project.id,
                    bot,
                    project.name,
                    folded,
                    Json(&project.source),
                    Json(&project.state)
                )
                .claiming_name(),
            )
            .await?;
        self.begin_clone(bot, &project).await?;
        self.engine.changes.announce(Topic::Projects(bot));
        Ok(project)
    }

    pub async fn trust_project(&self, bot: BotId, project: ProjectId, trusted: bool) -> Result<()> {
        self.manage(bot).await?;
        self.engine.project(bot, project).await?;
        self.engine
            .database
            .run(sql!(
                "UPDATE projects SET trusted = $2 WHERE id = $1",
                project,
                trusted
            ))
            .await?;
        let renewal = if trusted {
            Renewal::NextTurn
        } else {
            Renewal::Now
        };
        self.engine.actors.renew(
            &self.engine.chats_of(bot, Some(project)).await?,
            None,
            renewal,
        );
        self.engine.changes.announce(Topic::Projects(bot));
        Ok(())
    }

    pub async fn remove_project(&self, bot: BotId, project: ProjectId) -> Result<()> {
        self.manage(bot).await?;
        let project = self.engine.project(bot, project).await?;
        self.engine
            .finish(self.engine.clone().remove_project(bot, project))
            .await
    }
}

impl Engine {
    pub(crate) async fn projects_of(&self, bot: BotId) -> Result<Vec<Project>> {
        let query = "SELECT id, name, source, state, trusted FROM projects WHERE bot_id = $1 ORDER BY folded_name";
        let rows: Vec<(Id<ProjectId>, _, _, _, i64)> = self.database.all(sql!(query, bot)).await?;
        let project = |(Id(id), name, Json(source), Json(state), trusted)| Project {
            id,
            name,
            source,
            state,
            trusted: trusted != 0,
        };
        Ok(rows.into_iter().map(project).collect())
    }

    pub(crate) async fn project(&self, bot: BotId, id: ProjectId) -> Result<Project> {
        self.projects_of(bot)
            .await?
            .into_iter()
            .find(|project| project.id == id)
            .ok_or(Problem::NotFound)
    }

    async fn attachable(&self, folder: &str) -> Result<String> {
        let folder = validate::value(folder, Field::Folder)?;
        let path = match (folder.strip_prefix("~/"), std::env::home_dir()) {
            _ if folder.is_empty() => return Err(Problem::Empty(Field::Folder)),
            (Some(rest), Some(home)) => home.join(rest),
            _ if folder.starts_with('/') => folder.into(),
            _ => return Err(Problem::Malformed(Field::Folder)),
        };
        let path = tokio::fs::canonicalize(path)
            .await
            .map_err(|_| Problem::FolderMissing)?;
        let packages = self
            .settings
            .packages_dir
            .canonicalize()
            .unwrap_or_else(|_| self.settings.packages_dir.clone());
        if [&self.settings.data_dir, &packages]
            .iter()
            .any(|own| own.starts_with(&path) || path.starts_with(own))
        {
            return Err(Problem::FolderForbidden);
        }
        self.backend()
            .await?
            .check_attachable(&path)
            .await
            .map_err(|fault| match fault {
                AttachFault::Missing | AttachFault::NotAFolder => Problem::FolderMissing,
                AttachFault::HoldsServerData => Problem::FolderForbidden,
                AttachFault::OwnedByRoot => Problem::FolderOwnedByRoot,
                AttachFault::Unwritable => Problem::FolderUnwritable,
            })?;
        path.into_os_string()
            .into_string()
            .map_err(|_| Problem::Malformed(Field::Folder))
    }

    async fn remove_project(self, bot: BotId, project: Project) -> Result<()> {
        self.backend().await?;
        let chats = self.chats_of(bot, Some(project.id)).await?;
        self.clones.cancel(project.id);
        let folders = self
            .database
            .all::<(Id<berth_model::ChatId>, Option<String>)>(sql!(
                "SELECT id, worktree FROM chats WHERE project_id = $1",
                project.id
            ))
            .await?;
        let worktrees = self
            .folder(bot, &project.id.into())
            .await?
            .worktrees()
            .await
            .unwrap_or_default();
        self.database
            .run(sql!("DELETE FROM projects WHERE id = $1", project.id))
            .await?;
        self.database
            .run(sql!(
                "DELETE FROM commands WHERE project_id = $1",
                project.id
            ))
            .await?;
        self.changes.announce(Topic::Projects(bot));
        self.discard_chats(bot, &chats).await?;
        for (Id(chat), worktree) in folders {
            let _ = self
                .forget_snapshots(bot, chat, worktree.unwrap_or_else(|| project.directory()))
                .await;
        }
        match (&project.source, &project.state) {
            (ProjectSource::Host { .. }, _) => self.terminals.close(bot),
            (_, ProjectState::Ready) => {
                let remove = r#"[ -L "$1" ] || chmod -Rf u+rwX -- "$1"; rm -rf -- "$1""#;
                // Only worktrees that Berth made: the repository may name any folder as one.
                let is_ours = |directory: &String| {
                    directory
                        .rsplit('/')
                        .next()
                        .and_then(|id| id.parse().ok())
                        .is_some_and(|id| *directory == berth_review::worktree_directory(id))
                };
                for directory in worktrees
                    .into_iter()
                    .map(|worktree| worktree.directory)
                    .filter(is_ours)
                    .chain([project.directory()])
                {
                    self.run_checked(bot, &["sh", "-c", remove, "sh", &directory])
                        .await?;
                }
            }
            // The clone never arrived, so a folder of that name is something else.
            _ => {
                self.run_checked(bot, &["rm", "-rf", "--", &clone::staging_folder(&project)])
                    .await?
            }
        }
        Ok(())
    }

    async fn run_checked(&self, bot: BotId, command: &[&str]) -> Result<()> {
        let output = self.run_inside(launch(bot, command)).await?;
        match output.code {
            Some(0) => Ok(()),
            _ => Err(internal(anyhow::anyhow!(
                "{command:?} failed: {}",
                String::from_utf8_lossy(&output.stderr)
            ))),
        }
    }
}

fn folder_name(text: &str) -> Result<String> {
    let name = validate::name(text)?;
    if name.starts_with('.') || name.contains('/') || name.len() > NAME_BYTES {
        return Err(Problem::Malformed(Field::Name));
    }
    Ok(name)
}

pub fn launch(bot: BotId, command: &[&str]) -> Launch {
    Launch {
        command: command.iter().map(|&word| word.to_owned()).collect(),
        ..Launch::new(bot)
    }
}

/// A command that starts in the project.
pub fn launch_in(bot: BotId, project: &Project, command: &[&str]) -> Launch {
    Launch {
        directory: project.directory(),
        attached: attached_folder(project).into_iter().collect(),
        ..launch(bot, command)
    }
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
