//! Where the suggestions for `/` and `@` come from.

use berth_model::{AgentId, Command};
use futures::future::try_join;
use leptos::prelude::*;

use crate::{
    api::{self, ApiError},
    chat::context::ChatContext,
    i18n::t_string,
    ui::Icon,
    wording::{I18n, tr},
};

#[derive(Clone, PartialEq)]
pub struct Suggestion {
    pub icon: Icon,
    pub text: String,
    pub help: String,
}

pub async fn list_commands(context: ChatContext) -> Result<Vec<Command>, ApiError> {
    let agent = context.agent_id.get_untracked();
    let Some((agent, project)) = agent.zip(context.project_id.get_untracked()) else {
        return Ok(Vec::new());
    };
    let fill_catalog = context.fill_catalog();
    let list = || api::commands(context.bot, agent.clone(), project);
    match (list().await, fill_catalog) {
        (Ok(known), Some(fill_catalog)) if known.is_empty() => {
            fill_catalog.await?;
            list().await
        }
        (known, _) => known,
    }
}

pub fn own_commands(i18n: I18n) -> [Command; 5] {
    let command = |name: &str, description: &str| Command {
        name: name.to_owned(),
        description: description.to_owned(),
    };
    [
        command("new chat", t_string!(i18n, chat.suggest.new_chat)),
        command("new discuss", t_string!(i18n, chat.suggest.new_discuss)),
        command("clear", t_string!(i18n, chat.suggest.clear)),
        command("model", t_string!(i18n, chat.suggest.model)),
        command("plan", t_string!(i18n, chat.suggest.plan)),
    ]
}

pub async fn list_mentions(
    context: ChatContext,
    query: String,
) -> Result<Vec<Suggestion>, ApiError> {
    let Some(project) = context.project_id.get_untracked() else {
        return Ok(Vec::new());
    };
    let people = people(context, query.to_lowercase());
    let (mut found, paths) = try_join(people, api::find_files(context.bot, project, query)).await?;
    found.extend(paths.into_iter().map(file));
    Ok(found)
}

/// The agent and the members whose names hold `query`, in a discussion.
async fn people(context: ChatContext, query: String) -> Result<Vec<Suggestion>, ApiError> {
    if !untrack(|| context.is_discussion()) {
        return Ok(Vec::new());
    }
    let help = tr!(chat.suggest.ask_agent).get_untracked();
    let mut all = vec![mention(Icon::Bot, AgentId::BUILT_IN, help)];
    for member in api::members(context.bot).await? {
        all.push(mention(Icon::UserRound, &member.name, String::new()));
    }
    all.retain(|it| it.text["@".len()..].to_lowercase().contains(&query));
    Ok(all)
}

fn mention(icon: Icon, name: &str, help: String) -> Suggestion {
    let text = format!("@{name}");
    Suggestion { icon, text, help }
}

/// Those that begin with the query come first.
pub fn fitting_commands(mut commands: Vec<Command>, query: &str) -> Vec<Suggestion> {
    let query = query.to_lowercase();
    let position = |command: &Command| command.name.to_lowercase().find(&query);
    commands.retain(|command| position(command).is_some());
    commands.sort_by_key(|it| (position(it), !it.name.eq_ignore_ascii_case(&query)));
    let suggest = |command: Command| Suggestion {
        icon: Icon::Zap,
        text: format!("/{}", command.name),
        help: command.description,
    };
    commands.into_iter().map(suggest).collect()
}

fn file(path: String) -> Suggestion {
    match path.contains(char::is_whitespace) {
        true => mention(Icon::File, &format!("\"{path}\""), String::new()),
        false => mention(Icon::File, &path, String::new()),
    }
}
