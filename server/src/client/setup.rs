//! Makes bots, projects, agent setups and models.

use std::io::{Write, stdout};

use anyhow::{Result, bail};
use berth_app::{BotTab, Route, api};
use berth_model::{
    AgentId, ConnectedModel, ModelId, NewProject, Problem, ProjectSource, ProjectState, Protocol,
    SetupForm, SetupMode,
};
use tokio::time::sleep;

use super::{
    arguments::{AddModel, AddProject, SetAgent},
    connection::{Connection, RETRY_PAUSE},
    keyboard::read_api_key,
    names,
    screen::remark,
    wording,
};

/// Too small only summarises early, while too large overflows.
const ASSUMED_CONTEXT_SIZE: u64 = 32_768;

pub async fn create_bot(server: &Connection, name: &str) -> Result<()> {
    let bot = server.call(api::create_bot::with(name.into())).await?;
    Ok(writeln!(stdout(), "{}", bot.id)?)
}

pub async fn list_bots(server: &Connection) -> Result<()> {
    for bot in server.call(api::bots::with()).await? {
        writeln!(stdout(), "{}\t{}", bot.id, bot.name)?;
    }
    Ok(())
}

pub async fn add_project(server: &Connection, options: AddProject) -> Result<()> {
    let bot = names::bot(server, &options.bot).await?.id;
    let project = NewProject {
        name: options.name,
        source: options
            .git
            .map_or(ProjectSource::Empty, |url| ProjectSource::Git { url }),
    };
    let mut project = server.call(api::add_project::with(bot, project)).await?;
    loop {
        match project.state {
            ProjectState::Ready => return Ok(writeln!(stdout(), "{}", project.id)?),
            ProjectState::Failed { detail } => {
                let link = server.link(Route::Bot(bot, BotTab::Projects));
                bail!("Cloning failed. Try again or remove the project at {link}\n{detail}");
            }
            ProjectState::Cloning { .. } => sleep(RETRY_PAUSE).await,
        }
        let projects = server.call(api::projects::with(bot)).await?;
        project = names::find(&projects, &project.id.to_string())?;
    }
}

pub async fn set_agent(server: &Connection, options: SetAgent) -> Result<()> {
    let bot = names::bot(server, &options.bot).await?;
    let agent = options.agent.to_lowercase();
    let form = SetupForm {
        mode: SetupMode::ApiKey,
        secret: read_api_key()?,
        base_url: options.base_url.unwrap_or_default(),
        model: options.model.unwrap_or_default(),
    };
    let arguments = api::save_agent_setup::with(bot.id, AgentId(agent.clone()), form);
    server.call(arguments).await?;
    remark(&format!("Set up {agent} for {}.", bot.name));
    Ok(())
}

pub async fn add_model(server: &Connection, options: AddModel) -> Result<()> {
    let protocol = match options.protocol {
        Some(name) => serde_json::from_value(name.replace('-', "_").into())?,
        None => Protocol::usual_at(&options.base_url),
    };
    let mut model = ConnectedModel {
        id: ModelId::random(),
        name: options.name,
        base_url: options.base_url,
        protocol,
        api_key: options.api_key_stdin.then(read_api_key).transpose()?,
        has_api_key: false,
        model: options.model,
        context_size: ASSUMED_CONTEXT_SIZE,
        takes_images: options.images,
        efforts: options.reasoning_levels,
        default_effort: options.default_reasoning,
        multiplier: options.multiplier,
        editable: true,
    };
    let size = match options.context_size {
        Some(size) => Some(size),
        None => listed_context_size(server, &model).await?,
    };
    model.context_size = size.unwrap_or(ASSUMED_CONTEXT_SIZE);
    let id = model.id;
    server
        .call(api::save_connected_model::with(model, None))
        .await?;
    if size.is_none() {
        remark(&format!(
            "The service gave no context size, so {ASSUMED_CONTEXT_SIZE} tokens are assumed. Change that in Settings → Models."
        ));
    }
    Ok(writeln!(stdout(), "{id}")?)
}

async fn listed_context_size(server: &Connection, model: &ConnectedModel) -> Result<Option<u64>> {
    let listing = server.call(api::list_service_models::with(model.clone()));
    match listing.await {
        Ok(listed) => {
            let same = listed.into_iter().find(|it| it.id == model.model.trim());
            Ok(same.and_then(|it| it.context_size))
        }
        // Not every service lists its models, and this one may not be running yet.
        Err(error) => match error.downcast_ref() {
            Some(Problem::AgentFailed(stop)) => {
                remark(&format!(
                    "The service did not list its models. {}",
                    wording::stop(stop)
                ));
                Ok(None)
            }
            _ => Err(error),
        },
    }
}
