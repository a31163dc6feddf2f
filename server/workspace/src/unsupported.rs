//! What systems other than Linux get in place of the bubblewrap back end.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use berth_model::BotId;

use crate::{AttachFault, Backend, Check, Container, Description, HostFault, Launch};

pub enum Bubblewrap {}

impl Bubblewrap {
    pub async fn new(_bots_dir: PathBuf) -> Result<Self, HostFault> {
        Err(HostFault::NotLinux)
    }
}

#[async_trait]
impl Backend for Bubblewrap {
    async fn start(&self, _launch: Launch) -> anyhow::Result<Container> {
        match *self {}
    }

    async fn remove(&self, _bot: BotId) -> anyhow::Result<()> {
        match *self {}
    }

    async fn check_attachable(&self, _folder: &Path) -> Result<(), AttachFault> {
        match *self {}
    }

    fn describe(&self) -> Description {
        match *self {}
    }

    fn running(&self, _bot: BotId) -> usize {
        match *self {}
    }

    async fn end_all(&self, _bot: BotId) -> anyhow::Result<()> {
        match *self {}
    }
}

pub async fn diagnose() -> Vec<Check> {
    vec![Check {
        name: "sandbox",
        result: Err(HostFault::NotLinux),
    }]
}
