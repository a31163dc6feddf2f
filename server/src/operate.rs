use anyhow::{Result, bail};
use clap::Args;

#[derive(Args)]
pub struct Backup {}
#[derive(Args)]
pub struct Restore {}

pub async fn backup(_: Backup) -> Result<()> {
    bail!("not built")
}

pub async fn restore(_: Restore) -> Result<()> {
    bail!("not built")
}
