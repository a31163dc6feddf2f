//! Reads what a folder says of itself, from inside a read-only container.

use berth_detect::{FILE_BYTES, Files, NOTED, READ, may_be_package};
use berth_model::{BotId, Project, review::Place};
use berth_workspace::{Kind, Launch, Location, PROJECTS, Position};
use futures::future::join_all;

use super::Environments;
use crate::{Result, digest, failure::internal, tools, workspaces::with_command};

/// Of the top folder, and of `.devcontainer`.
const MOST_SUBFOLDERS: usize = 40;
const PACKAGE_ENTRIES: usize = 500;
/// A link is not followed, since it could lead to a file that never ends.
const FINGERPRINT: &str = r#"readlink "$1"; shift; for name; do set -- "$@" ./*/"$name"; done
    find "$@" -maxdepth 0 -type f -exec sha256sum -- {} + 2>/dev/null"#;

impl Environments {
    pub(super) async fn read_files(&self, bot: BotId, place: &Place) -> Result<Files> {
        let launch = self.projects.launch_at(bot, place).await?;
        // An attached folder may be gone, which its row and its chats tell.
        if launch.attached.iter().any(|folder| !folder.host.is_dir()) {
            return Ok(Files::new());
        }
        let directory = launch.directory.clone();
        let launch = Launch {
            read_only: true,
            directory: String::new(),
            ..launch
        };
        let container = self.workspaces.start(launch).await.map_err(internal)?;
        let guest = container.process.guest();
        let locate = |name: &str| Location {
            path: format!("{directory}/{name}").into(),
            within: PROJECTS.into(),
        };

        let listing = guest.list(locate(".devcontainer"), MOST_SUBFOLDERS).await;
        let folders = listing.into_iter().flat_map(|it| it.entries);
        let nested = folders.filter_map(|(name, _)| {
            Some(format!(
                ".devcontainer/{}/devcontainer.json",
                name.to_str()?
            ))
        });
        let top = guest.list(locate("."), MOST_SUBFOLDERS).await;
        let packages = (top.into_iter().flat_map(|it| it.entries))
            .filter(|(_, stat)| stat.kind == Kind::Folder)
            .filter_map(|(name, _)| name.into_string().ok().filter(|it| may_be_package(it)));
        let packages = join_all(packages.map(async |folder| {
            let listing = guest.list(locate(&folder), PACKAGE_ENTRIES).await;
            let names = listing.into_iter().flat_map(|it| it.entries);
            let known =
                names.filter_map(|(name, _)| READ.iter().chain(&NOTED).find(|it| name == ***it));
            Vec::from_iter(known.map(|name| format!("{folder}/{name}")))
        }));
        let own = READ.iter().chain(&NOTED).map(|&name| name.to_owned());
        let wanted = own
            .chain(nested)
            .chain(packages.await.concat())
            .map(|path| {
                let is_noted = NOTED.contains(&path.rsplit('/').next().unwrap_or_default());
                (path, if is_noted { 0 } else { FILE_BYTES + 1 })
            });
        let reading = wanted.map(async |(name, limit)| {
            let read = guest.read_file(locate(&name), Position::Byte(0), limit as u64);
            Some((name.clone(), read.await.ok()?.1))
        });
        Ok(join_all(reading).await.into_iter().flatten().collect())
    }

    /// Changes with the recipe, the installed tools, and the files that a set-up usually reads.
    pub(super) async fn fingerprint(
        &self,
        bot: BotId,
        project: &Project,
        place: &Place,
    ) -> Result<String> {
        let words = ["sh", "-c", FINGERPRINT, "sh", &tools::folder(project.id)];
        let mut launch = with_command(self.projects.launch_at(bot, place).await?, &words);
        launch
            .command
            .extend(READ.iter().chain(&NOTED).map(|&name| name.to_owned()));
        let files = self.workspaces.read(launch).await?;
        let recipe = project.recipe.as_ref();
        Ok(digest::of(&(
            recipe.map(|it| (&it.tools, &it.script, &it.variables)),
            files,
        )))
    }
}
