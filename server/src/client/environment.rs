//! `berth project setup` and `berth secret set`.

use std::io::{Write, stdout};

use anyhow::{Result, bail, ensure};
use berth_app::api;
use berth_model::{EnvironmentState, Field, Problem, Recipe, Variable, limits, review::Place};
use tokio::{signal::ctrl_c, time::sleep};

use super::{
    arguments::SetSecret,
    connection::{Connection, RETRY_PAUSE, Unreachable},
    keyboard::read_all,
    names,
    screen::{remark, stripped},
};

/// As much as the server keeps.
const LOG_BYTES: usize = 256 * 1024;
const RETRIES: usize = 60;

/// Approves a new proposal, or else runs the approved recipe again.
pub async fn set_up(server: &Connection, bot: &str, project: &str) -> Result<()> {
    let bot = names::bot(server, bot).await?.id;
    let project = names::find(&server.call(api::projects::with(bot)).await?, project)?;
    let place = Place::from(project.id);
    let proposal = server.call(api::proposal::with(bot, place.clone())).await?;
    let approved = project.recipe.filter(|_| !proposal.is_new);
    let recipe = approved.unwrap_or_else(|| proposal.recipe.clone());
    for line in &proposal.unusable {
        remark(&format!("Not used: {line}"));
    }
    ensure!(
        recipe.has_work(),
        "The project names no tools and no set-up. Write {}, or edit its environment on the Projects tab.",
        Recipe::FILE
    );
    remark(&format!(
        "Tools: {}\nCheck: {}",
        recipe.tools.join(", "),
        recipe.check
    ));
    server
        .call(api::approve_environment::with(
            bot,
            place.clone(),
            proposal.recipe,
            recipe,
        ))
        .await?;

    let mut printed = (0, 0);
    let mut failures = 0..RETRIES;
    loop {
        let run = match server
            .call(api::environment_run::with(bot, place.clone(), LOG_BYTES))
            .await
        {
            // A server that restarts takes the set-up up again.
            Err(error) if error.is::<Unreachable>() && failures.next().is_some() => None,
            run => Some(run?.ok_or(Problem::NotFound)?),
        };
        if let Some(run) = run {
            let before = if printed.0 == run.started_at {
                printed.1
            } else {
                0
            };
            let start = run
                .log
                .len()
                .saturating_sub((run.log_bytes - before) as usize);
            stdout()
                .write_all(stripped(&run.log[run.log.floor_char_boundary(start)..]).as_bytes())?;
            printed = (run.started_at, run.log_bytes);
            match run.state {
                EnvironmentState::Running => {}
                EnvironmentState::Ready => return Ok(()),
                EnvironmentState::Failed => bail!("The set-up failed."),
                EnvironmentState::Cancelled => bail!("The set-up was cancelled."),
            }
        }
        tokio::select! {
            () = sleep(RETRY_PAUSE) => {}
            _ = ctrl_c() => server.call(api::cancel_environment_run::with(bot, place.clone())).await?,
        }
    }
}

pub async fn set_secret(server: &Connection, options: SetSecret) -> Result<()> {
    let bot = names::bot(server, &options.bot).await?;
    let project = match &options.project {
        Some(name) => Some(names::find(&server.call(api::projects::with(bot.id)).await?, name)?.id),
        None => None,
    };
    let value = read_all(Field::Value, limits::VALUE_CHARS)?;
    // The server would keep the stored one.
    ensure!(!value.trim().is_empty(), Problem::Empty(Field::Value));
    let saved = server.call(api::variables::with(bot.id)).await?;
    let saved = saved
        .into_iter()
        .find(|it| it.project == project && it.name == options.name.trim());
    let host = options.host.or(saved.map(|it| it.host)).unwrap_or_default();
    let reach = match host.trim() {
        "" => "With no --host, agents can read it.".to_owned(),
        host => format!("It stays at the gateway, which sends it only to {host}."),
    };
    let secret = Variable {
        project,
        name: options.name,
        value,
        secret: true,
        host,
    };
    server
        .call(api::save_variables::with(bot.id, vec![secret]))
        .await?;
    remark(&format!("Saved. {reach}"));
    Ok(())
}
