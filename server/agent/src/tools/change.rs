//! The tools that change a file. What is written is exactly what was approved.

use std::ffi::OsString;

use serde::Deserialize;

use super::{Caller, Done, Failed, Outcome, replace};
use crate::{
    client::ShownCall,
    workspace::{Fault, Workspace},
};

const FILE_BYTES: usize = 4 << 20;
const TOO_LARGE: &str = "Files above 4 MiB can only be changed with a command.";

#[derive(Deserialize)]
pub struct Write {
    #[serde(alias = "file_path")]
    pub path: String,
    content: String,
}

#[derive(Deserialize)]
pub struct Edit {
    #[serde(alias = "file_path")]
    pub path: String,
    #[serde(alias = "old_string")]
    old_text: String,
    #[serde(alias = "new_string")]
    new_text: String,
    #[serde(default)]
    replace_all: bool,
}

#[derive(PartialEq)]
struct Snapshot {
    path: String,
    /// The path with its links followed.
    resolved: OsString,
    bytes: Option<Vec<u8>>,
}

impl Write {
    pub async fn run(self, caller: Caller<'_>, shown: &mut ShownCall) -> Outcome {
        let before = Snapshot::take(&caller.session.workspace, &self.path).await?;
        let (bytes, verb) = match &before.bytes {
            Some(old) => (replace::whole(old, &self.content), "Replaced"),
            None => (self.content.into_bytes(), "Created"),
        };
        before.change_to(&bytes, caller, shown).await?;
        Ok(Done::shown(format!("{verb} {}.", self.path)))
    }
}

impl Edit {
    pub async fn run(self, caller: Caller<'_>, shown: &mut ShownCall) -> Outcome {
        let before = Snapshot::take(&caller.session.workspace, &self.path).await?;
        let old = before.bytes.as_ref().ok_or(Fault::Missing)?;
        let edited = replace::part(old, &self.old_text, &self.new_text, self.replace_all)?;
        before.change_to(&edited.bytes, caller, shown).await?;
        Ok(Done::shown(format!(
            "Edited {} at {}.",
            self.path, edited.places
        )))
    }
}

impl Snapshot {
    async fn take(workspace: &Workspace, path: &str) -> Result<Self, Failed> {
        let path = workspace.absolute(path);
        let bytes = match workspace.read_start(&path, FILE_BYTES).await {
            Ok(bytes) if bytes.len() > FILE_BYTES => return Err(TOO_LARGE.into()),
            Ok(bytes) => Some(bytes),
            Err(Fault::Missing) => None,
            Err(fault) => return Err(fault.into()),
        };
        Ok(Self {
            resolved: workspace.resolve(&path).await?,
            path,
            bytes,
        })
    }

    async fn change_to(
        &self,
        bytes: &[u8],
        caller: Caller<'_>,
        shown: &mut ShownCall,
    ) -> Result<(), Failed> {
        if bytes.len() > FILE_BYTES {
            return Err(TOO_LARGE.into());
        }
        shown.show_diff(&self.path, self.bytes.as_deref(), bytes);
        caller.get_approval(shown).await?;
        let workspace = &caller.session.workspace;
        let _writing = workspace.writing.lock().await;
        if Self::take(workspace, &self.path).await? != *self {
            return Err(
                "The file changed while this waited for approval, so nothing was \
                written. Read it again."
                    .into(),
            );
        }
        Ok(workspace.write(&self.resolved, bytes).await?)
    }
}
