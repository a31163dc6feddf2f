//! `berth backup` and `berth restore`.

use std::path::PathBuf;

use anyhow::Result;
use berth_engine::backup::{self, BackupOptions, RestoreOptions};
use clap::Args;
use tokio_util::sync::CancellationToken;

use crate::{
    options::{DataFolder, LogFormat, Workspaces},
    serve::{signalled, start_logging},
};

#[derive(Args)]
pub struct Backup {
    /// The archive to write. An earlier one is replaced once the new one is complete
    file: PathBuf,
    #[command(flatten)]
    data: DataFolder,
    /// Put the secret key in the archive. Whoever has the archive can then read every credential
    #[arg(long)]
    with_key: bool,
    /// Leave out the bots' projects and homes
    #[arg(long)]
    without_workspaces: bool,
}

#[derive(Args)]
pub struct Restore {
    /// An archive from `berth backup`
    file: PathBuf,
    #[command(flatten)]
    data: DataFolder,
    /// The secret.key of the installation, unless the archive holds it
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    #[command(flatten)]
    workspaces: Workspaces,
}

pub async fn backup(arguments: Backup) -> Result<()> {
    start_logging(LogFormat::Text);
    let options = BackupOptions {
        file: arguments.file,
        data_dir: arguments.data.path()?,
        database_url: arguments.data.database_url,
        with_key: arguments.with_key,
        with_workspaces: !arguments.without_workspaces,
    };
    let contents = backup::write(&options, &interruption()?).await?;
    println!("Wrote {}: {contents}.", options.file.display());
    if options.with_key {
        println!("It holds the secret key, so guard it like the credentials themselves.");
    } else {
        println!(
            "It cannot be restored without the secret key. Keep a copy of {} in another place.",
            options.data_dir.join("secret.key").display()
        );
    }
    Ok(())
}

pub async fn restore(arguments: Restore) -> Result<()> {
    start_logging(LogFormat::Text);
    let options = RestoreOptions {
        file: arguments.file,
        data_dir: arguments.data.path()?,
        database_url: arguments.data.database_url,
        key_file: arguments.key_file,
        backend: arguments.workspaces.choice(),
    };
    let contents = backup::restore(&options, &interruption()?).await?;
    println!("Restored into {}: {contents}.", options.data_dir.display());
    Ok(())
}

/// Lets a command that is interrupted roll back what it has written.
fn interruption() -> Result<CancellationToken> {
    let signalled = signalled()?;
    let token = CancellationToken::new();
    let guard = token.clone().drop_guard();
    tokio::spawn(async move {
        signalled.await;
        drop(guard);
    });
    Ok(token)
}
