//! Folders of the host as projects.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use berth_model::{BotId, Field, Problem, Project, ProjectSource, validate};
use berth_workspace::{AttachFault, Mount};

use super::Projects;
use crate::Result;

impl Projects {
    /// Those that exist.
    pub async fn attached_folders(&self, bot: BotId) -> Result<Vec<Mount>> {
        let projects = self.of_bot(bot).await?;
        Ok(projects
            .iter()
            .filter_map(attached_folder)
            .filter(|folder| folder.host.is_dir())
            .collect())
    }

    pub(super) async fn attachable(&self, folder: &str) -> Result<String> {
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

pub fn attached_folder(project: &Project) -> Option<Mount> {
    match &project.source {
        ProjectSource::Host { folder } => Some(Mount {
            host: folder.into(),
            inside: project.directory(),
        }),
        ProjectSource::Empty | ProjectSource::Git { .. } => None,
    }
}

/// The repository that the folder is a part or a linked worktree of. A container sees only the folder.
pub async fn repository_outside(project: &Project) -> Option<String> {
    let folder = attached_folder(project)?.host;
    tokio::task::spawn_blocking(move || find_repository(&folder))
        .await
        .ok()?
}

fn find_repository(folder: &Path) -> Option<String> {
    let own = folder.join(".git");
    let repository = match fs::symlink_metadata(&own) {
        Ok(found) if found.is_file() => {
            let mut pointer = String::new();
            File::open(own)
                .ok()?
                .take(4096)
                .read_to_string(&mut pointer)
                .ok()?;
            let target = folder.join(pointer.strip_prefix("gitdir: ")?.trim_end());
            let main = target
                .ancestors()
                .find(|it| it.ends_with(".git"))?
                .parent()?;
            main.canonicalize().ok()?
        }
        Ok(_) => return None,
        Err(_) => (folder.ancestors().find(|it| it.join(".git").exists())?).to_owned(),
    };
    (repository != folder).then(|| repository.display().to_string())
}
