//! Where the suggestions for `/` and `@` come from.

use berth_model::{AgentId, Command, Problem};
use leptos::prelude::*;

use crate::{
    api::{self, ApiError},
    chat::task::Task,
    i18n::t_string,
    wording::I18n,
};

#[derive(Clone)]
pub struct Suggestion {
    pub icon: &'static str,
    pub text: String,
    pub help: String,
}

pub fn list_commands(task: Task) -> impl Future<Output = Result<Vec<Command>, Problem>> {
    let (agent, project) = (task.agent_id.get(), task.project_id.get());
    let is_ready = task.agent.get().is_some_and(|agent| agent.is_ready());
    let refresh =
        (is_ready && task.catalog.read().models.is_empty()).then(|| task.refresh_catalog());
    async move {
        let (Some(agent), Some(project)) = (agent, project) else {
            return Ok(Vec::new());
        };
        let list = || api::commands(task.bot, agent.clone(), project);
        let commands = match (list().await, refresh) {
            (Ok(known), Some(refresh)) if known.is_empty() => {
                refresh.await.map_err(|error| error.0)?;
                list().await
            }
            (known, _) => known,
        };
        commands.map_err(|error| error.0)
    }
}

pub fn own_commands(i18n: I18n) -> [Command; 2] {
    let command = |name: &str, description: &str| Command {
        name: name.to_owned(),
        description: description.to_owned(),
    };
    [
        command("new chat", t_string!(i18n, chat.suggest.new_chat)),
        command("new discuss", t_string!(i18n, chat.suggest.new_discuss)),
    ]
}

/// The agent and the members whose names hold `query`, in a discussion.
pub fn people(
    task: Task,
    i18n: I18n,
    query: String,
) -> impl Future<Output = Result<Vec<Suggestion>, ApiError>> {
    let is_discussion = task.is_discussion();
    let agent = (
        "bot",
        AgentId::BUILT_IN.to_owned(),
        t_string!(i18n, chat.suggest.ask_agent),
    );
    async move {
        if !is_discussion {
            return Ok(Vec::new());
        }
        let members = api::members(task.bot).await?.into_iter();
        let all = [agent]
            .into_iter()
            .chain(members.map(|it| ("user-round", it.name, "")));
        let fitting = all.filter(|(_, name, _)| name.to_lowercase().contains(&query));
        let suggest = |(icon, name, help): (_, String, &str)| Suggestion {
            icon,
            text: format!("@{name}"),
            help: help.to_owned(),
        };
        Ok(fitting.map(suggest).collect())
    }
}

/// Those that begin with the query come first.
pub fn fitting_commands(mut commands: Vec<Command>, query: &str) -> Vec<Suggestion> {
    let query = query.to_lowercase();
    let place = |command: &Command| command.name.to_lowercase().find(&query);
    commands.retain(|command| place(command).is_some());
    commands.sort_by_key(|command| (place(command), !command.name.eq_ignore_ascii_case(&query)));
    let suggest = |command: Command| Suggestion {
        icon: "zap",
        text: format!("/{}", command.name),
        help: command.description,
    };
    commands.into_iter().map(suggest).collect()
}

pub fn file(path: String) -> Suggestion {
    Suggestion {
        icon: "file",
        text: match path.contains(char::is_whitespace) {
            true => format!("@\"{path}\""),
            false => format!("@{path}"),
        },
        help: String::new(),
    }
}
