//! The commands that need no running server.

use std::io::{BufRead, Read, Write, stdin, stdout};

use anyhow::{Context, Result, ensure};
use berth_engine::offline;
use berth_model::limits;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{
    arguments::Arguments,
    client::remark,
    options::{DataFolder, Workspaces},
};

pub async fn doctor(workspaces: Workspaces) -> Result<()> {
    let findings = offline::diagnose(&workspaces.choice()).await;
    for finding in &findings {
        let name = &finding.name;
        match &finding.result {
            Ok(found) => writeln!(stdout(), "ok      {name}: {found}")?,
            Err(fault) => {
                let remedy = fault.remedy();
                writeln!(stdout(), "FAILED  {name}: {fault}\n        {remedy}")?
            }
        }
    }
    let sound = findings.iter().all(|finding| finding.result.is_ok());
    ensure!(sound, "this host is not ready to run agents");
    Ok(())
}

pub async fn add_user(data: &DataFolder, name: &str, admin: bool) -> Result<()> {
    let mut line = String::new();
    let mut input = stdin().lock().take(limits::VALUE_CHARS as u64);
    input
        .read_line(&mut line)
        .context("could not read the password")?;
    let password = line.trim_end_matches(['\r', '\n']);
    let database = data.database_url.as_deref();
    offline::add_user(&data.path()?, database, name, password, admin).await?;
    remark(&format!("Added {name}."));
    Ok(())
}

pub async fn create_token(data: &DataFolder, user: &str) -> Result<()> {
    let token = offline::create_token(&data.path()?, data.database_url.as_deref(), user).await?;
    Ok(writeln!(stdout(), "{token}")?)
}

pub fn completions(shell: Shell) -> Result<()> {
    // `generate` panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "berth", &mut script);
    Ok(stdout().write_all(&script)?)
}
