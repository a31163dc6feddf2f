//! What a container gets in which people and agents work: tools on `PATH`, variables, and a git identity.
//!
//! Berth's own work gets none of it, since an agent can put programs into the user's folders.

use std::path::Path;

use berth_model::{Problem, Project, Recipe, UserId, Variable, review::Identity};
use berth_workspace::{GIT_CONFIG, HOME, Launch};

use super::Projects;
use crate::{
    Result,
    bots::ManagedBot,
    network::{Allowance, KeptHosts, PROGRAMS},
    tools,
    variables::SavedVariable,
};

/// Where installers put programs, below the home.
const USER_FOLDERS: [&str; 5] = [
    ".local/bin",
    ".cargo/bin",
    "go/bin",
    ".bun/bin",
    ".deno/bin",
];

impl Projects {
    /// For a launch in the project or one of its worktrees.
    pub async fn equip(
        &self,
        launch: &mut Launch,
        project: &Project,
        user: Option<UserId>,
    ) -> Result<Allowance> {
        let variables = self.variables.of_project(launch.bot, project.id).await?;
        launch.path = tool_path(project, &launch.directory);
        launch
            .env
            .extend(recipe_variables(project, &launch.directory));
        launch
            .env
            .extend(variables.iter().map(SavedVariable::in_workspace));
        self.add_files(launch, user).await?;
        Ok(Allowance {
            variables,
            kept_hosts: KeptHosts::Of(project.id),
            ..Allowance::default()
        })
    }

    /// For a launch that can enter every project. Its shell switches to a project's own tools and variables.
    pub async fn equip_for_all(&self, launch: &mut Launch, user: UserId) -> Result<Allowance> {
        let projects = self.of_bot(launch.bot).await?;
        let variables = self.variables.of_bot(launch.bot).await?;
        let set_up = projects.iter().filter(|it| it.recipe.is_some());
        launch.path = user_path()
            .chain(set_up.map(|it| tools::folder(it.id)))
            .collect();
        let of = |project| {
            let own = variables
                .iter()
                .filter(move |it| it.variable.project == project);
            own.map(SavedVariable::in_workspace)
        };
        launch.env.extend(of(None));
        let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let mut by_project = String::from("case $1 in\n");
        for project in &projects {
            // The shell puts its folder in the place of the dot.
            let of_recipe = recipe_variables(project, ".").into_iter();
            let unshadowed = of_recipe.filter(|(name, _)| of(None).all(|it| it.0 != *name));
            let settings = unshadowed.chain(of(Some(project.id)));
            let settings =
                settings.map(|(name, value)| format!("berth_set {name} {}; ", quote(&value)));
            by_project += &format!(
                "{}) {};;\n",
                quote(&project.name),
                String::from_iter(settings)
            );
        }
        launch
            .env
            .push(("BERTH_PROJECT_VARIABLES".into(), by_project + "esac"));
        self.add_files(launch, Some(user)).await?;
        Ok(Allowance {
            variables,
            kept_hosts: KeptHosts::OfAll,
            ..Allowance::default()
        })
    }

    async fn add_files(&self, launch: &mut Launch, user: Option<UserId>) -> Result<()> {
        let corepack = include_bytes!("corepack.sh");
        launch
            .files
            .push((format!("{PROGRAMS}/corepack"), corepack[..].into()));
        let Some(user) = user else {
            return Ok(());
        };
        // As the system's setting, so that a repository's own, or a test's, still wins.
        if let Some(Identity { name, email }) = self.accounts.git_identity_of(user).await? {
            let [name, email] =
                [name, email].map(|it| it.replace('\\', "\\\\").replace('"', "\\\""));
            let config =
                format!("{GIT_CONFIG}[user]\n\tname = \"{name}\"\n\temail = \"{email}\"\n");
            launch
                .files
                .push(("/etc/gitconfig".into(), config.as_bytes().into()));
        }
        Ok(())
    }

    pub async fn save_variables(&self, bot: &ManagedBot, variables: Vec<Variable>) -> Result<()> {
        let projects = self.of_bot(bot.id).await?;
        let mut named = variables.iter().filter_map(|it| it.project);
        if !named.all(|id| projects.iter().any(|it| it.id == id)) {
            return Err(Problem::NotFound);
        }
        self.variables.save(bot, variables).await
    }
}

/// The project's own first, then the user's. Before its owner's approval a project adds none.
pub fn tool_path(project: &Project, directory: &str) -> Vec<String> {
    let venv = venv(project, directory).unwrap_or_else(|| format!("{directory}/.venv"));
    let own = [format!("{venv}/bin"), tools::folder(project.id)];
    let own = own
        .into_iter()
        .filter(|it| project.recipe.is_some() && !it.contains(':'));
    own.chain(user_path()).collect()
}

fn recipe_variables(project: &Project, directory: &str) -> Vec<(String, String)> {
    let mut variables = project.recipe.clone().unwrap_or_default().variables;
    // uv has a variable of its own. The last of a name counts.
    for name in [Recipe::VENV, "UV_PROJECT_ENVIRONMENT"] {
        variables.extend(venv(project, directory).map(|path| (name.to_owned(), path)));
    }
    variables
}

fn venv(project: &Project, directory: &str) -> Option<String> {
    let (_, path) = project
        .recipe
        .as_ref()?
        .variables
        .iter()
        .rfind(|(name, _)| name == Recipe::VENV)?;
    Some(Path::new(directory).join(path).display().to_string())
}

fn user_path() -> impl Iterator<Item = String> {
    USER_FOLDERS.iter().map(|folder| format!("{HOME}/{folder}"))
}
