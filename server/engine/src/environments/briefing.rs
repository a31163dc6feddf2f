//! The few lines that tell every agent where it is.

use berth_model::{BotId, EnvironmentState, Network, Project, Recipe, review::Place};

use super::Environments;
use crate::{Result, variables::SavedVariable};

impl Environments {
    pub async fn briefing(
        &self,
        bot: BotId,
        project: &Project,
        place: &Place,
        variables: &[SavedVariable],
    ) -> Result<String> {
        let recipe = project.recipe.clone().unwrap_or_default();
        let mut lines = vec![
            "You work in a Linux container as an ordinary user: there is no root, sudo or apt."
                .to_owned(),
            match recipe.tools.is_empty() {
                true => "The project has no tools of its own installed, only the system's.".into(),
                false => format!(
                    "The project's tools are on PATH: {}.",
                    recipe.tools.join(", ")
                ),
            },
        ];
        if !recipe.check.is_empty() {
            lines.push(format!("Check your work with `{}`.", recipe.check));
        }
        let run = match recipe.has_work() {
            true => self.run_of(place, 0).await?,
            false => None,
        };
        if recipe.has_work() && run.is_none_or(|run| run.state != EnvironmentState::Ready) {
            lines.push("The set-up has not finished in this folder, so tools or dependencies may be missing.".into());
        }
        lines.push(format!(
            "To propose other tools or another set-up, write {} with `tools = [\"name@version\"]` (mise's names), \
             `setup = \"a bash script\"` and `check = \"a command\"`, and ask the user to approve it above the message field.",
            Recipe::FILE
        ));
        lines.push(match self.bots.settings(bot).await?.network {
            Network::None => "There is no network.",
            Network::Public => "The network is HTTP and HTTPS through the proxy in HTTPS_PROXY, to any public host.",
            Network::Listed => {
                "The network is HTTP and HTTPS through the proxy in HTTPS_PROXY. A connection to a new host waits for \
                 the user's approval. A 403 from the proxy is a refusal: tell the user, and do not work around it."
            }
        }.into());
        for SavedVariable { variable, .. } in
            variables.iter().filter(|it| !it.variable.host.is_empty())
        {
            lines.push(format!(
                "${} works as the credential for {}, in a header. A request other than GET waits for the user's approval.",
                variable.name, variable.host
            ));
        }
        Ok(format!("# Your workspace\n\n- {}", lines.join("\n- ")))
    }
}
