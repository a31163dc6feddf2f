//! Where the suggestions for `/` and `@` come from.

use berth_model::{AgentId, Command};
use futures::future::try_join;
use leptos::prelude::*;

use crate::{
    api::{self, ApiError},
    chat::context::ChatContext,
    i18n::t_string,
    ui::Icon,
    wording::I18n,
};

#[derive(Clone, PartialEq)]
pub struct Suggestion {
    pub icon: Icon,
    pub text: String,
    pub help: String,
}

pub fn list_commands(context: ChatContext) -> impl Future<Output = Result<Vec<Command>, ApiError>> {
    let agent = context.agent_id.get();
    let project = context.project_id.get();
    let is_ready = context.agent.get().is_some_and(|agent| agent.is_ready());
    let refresh =
        (is_ready && context.catalog.read().models.is_empty()).then(|| context.refresh_catalog());
    async move {
        let (Some(agent), Some(project)) = (agent, project) else {
            return Ok(Vec::new());
        };
        let list = || api::commands(context.bot, agent.clone(), project);
        match (list().await, refresh) {
            (Ok(known), Some(refresh)) if known.is_empty() => {
                refresh.await?;
                list().await
            }
            (known, _) => known,
        }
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

pub fn list_mentions(
    context: ChatContext,
    i18n: I18n,
    query: String,
) -> impl Future<Output = Result<Vec<Suggestion>, ApiError>> {
    let people = people(context, i18n, query.to_lowercase());
    let project = context.project_id.get();
    async move {
        let Some(project) = project else {
            return Ok(Vec::new());
        };
        let (people, paths) =
            try_join(people, api::find_files(context.bot, project, query)).await?;
        Ok(people
            .into_iter()
            .chain(paths.into_iter().map(file))
            .collect())
    }
}

/// The agent and the members whose names hold `query`, in a discussion.
fn people(
    context: ChatContext,
    i18n: I18n,
    query: String,
) -> impl Future<Output = Result<Vec<Suggestion>, ApiError>> {
    let is_discussion = context.is_discussion();
    let agent = (
        Icon::Bot,
        AgentId::BUILT_IN.to_owned(),
        t_string!(i18n, chat.suggest.ask_agent),
    );
    async move {
        if !is_discussion {
            return Ok(Vec::new());
        }
        let members = api::members(context.bot).await?.into_iter();
        let all = [agent]
            .into_iter()
            .chain(members.map(|it| (Icon::UserRound, it.name, "")));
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
    let position = |command: &Command| command.name.to_lowercase().find(&query);
    commands.retain(|command| position(command).is_some());
    commands.sort_by_key(|command| {
        (
            position(command),
            !command.name.eq_ignore_ascii_case(&query),
        )
    });
    let suggest = |command: Command| Suggestion {
        icon: Icon::Zap,
        text: format!("/{}", command.name),
        help: command.description,
    };
    commands.into_iter().map(suggest).collect()
}

fn file(path: String) -> Suggestion {
    Suggestion {
        icon: Icon::File,
        text: match path.contains(char::is_whitespace) {
            true => format!("@\"{path}\""),
            false => format!("@{path}"),
        },
        help: String::new(),
    }
}
