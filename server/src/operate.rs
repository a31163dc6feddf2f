//! `berth backup` and `berth restore`.

use std::path::PathBuf;

use anyhow::Result;
use berth_engine::backup::{self, BackupOrder, RestoreOrder};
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

pub async fn backup(options: Backup) -> Result<()> {
    start_logging(LogFormat::Text);
    let order = BackupOrder {
        file: options.file,
        data_dir: options.data.path()?,
        database_url: options.data.database_url,
        with_key: options.with_key,
        with_workspaces: !options.without_workspaces,
    };
    let contents = backup::write(&order, &interruption()?).await?;
    println!("Wrote {}: {contents}.", order.file.display());
    if order.with_key {
        println!("It holds the secret key, so guard it like the credentials themselves.");
    } else {
        println!(
            "It cannot be restored without the secret key. Keep a copy of {} in another place.",
            order.data_dir.join("secret.key").display()
        );
    }
    Ok(())
}

pub async fn restore(options: Restore) -> Result<()> {
    start_logging(LogFormat::Text);
    let order = RestoreOrder {
        file: options.file,
        data_dir: options.data.path()?,
        database_url: options.data.database_url,
        key_file: options.key_file,
        backend: options.workspaces.choice(),
    };
    let contents = backup::restore(&order, &interruption()?).await?;
    println!("Restored into {}: {contents}.", order.data_dir.display());
    Ok(())
}

/// Lets a command that is interrupted take back what it has written.
fn interruption() -> Result<CancellationToken> {
    let (signalled, token) = (signalled()?, CancellationToken::new());
    let guard = token.clone().drop_guard();
    tokio::spawn(async move {
        signalled.await;
        drop(guard);
    });
    Ok(token)
}
