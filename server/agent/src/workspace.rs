//! The one container that all tools of a chat act in. It starts with the first of them, and again
//! if it has ended.

mod job;

use std::{
    collections::VecDeque,
    ffi::{OsStr, OsString},
    sync::{Arc, Mutex},
    time::Duration,
};

use berth_workspace::{
    Command, Existing, Failure, Guest, HOME, Location, Position, Process, Stdio, WriteOptions,
};
pub use job::Job;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{Config, Host, session::locked};

const OUTPUTS: &str = "/tmp/berth-output";
/// `/tmp` is memory, so only the newest outputs that were cut stay there.
const KEPT_OUTPUTS: usize = 16;
const OUTPUT_BYTES: usize = 8 << 20;
const KILL_PATIENCE: Duration = Duration::from_secs(10);
/// Nobody sits at a terminal.
const ENV: [(&str, &str); 5] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
];

pub struct Workspace {
    host: Arc<dyn Host>,
    directory: String,
    container: tokio::sync::Mutex<Option<Process>>,
    kept: Mutex<VecDeque<String>>,
    /// Held from the last look at a file until it is written, since subagents edit side by side.
    pub writing: tokio::sync::Mutex<()>,
}

#[derive(derive_more::Display)]
pub enum Fault {
    #[display("There is no such file.")]
    Missing,
    Refused(String),
    /// The container did not start, or has ended.
    Down(String),
}

impl Workspace {
    pub fn new(config: &Config) -> Self {
        Self {
            host: config.host.clone(),
            directory: config.directory.clone(),
            container: tokio::sync::Mutex::default(),
            kept: Mutex::default(),
            writing: tokio::sync::Mutex::default(),
        }
    }

    /// With no `.` or `..` left, so that the path shown for approval is the one that is used.
    pub fn absolute(&self, path: &str) -> String {
        let (base, path) = match path.strip_prefix("~/") {
            Some(rest) => (HOME, rest),
            None if path.starts_with('/') => ("", path),
            None => (self.directory.as_str(), path),
        };
        let mut parts = Vec::new();
        for part in base.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        format!("/{}", parts.join("/"))
    }

    /// Relative inside the project, otherwise absolute.
    pub fn short(&self, path: &str) -> String {
        let path = self.absolute(path);
        match path.strip_prefix(self.directory.trim_end_matches('/')) {
            Some("") => ".".into(),
            Some(rest) if rest.starts_with('/') => rest[1..].into(),
            _ => path,
        }
    }

    pub async fn read(&self, path: &str, start: Position, count: usize) -> Result<Vec<u8>, Fault> {
        let guest = self.guest().await?;
        let read = guest.read_file(Location::anywhere(path), start, count as u64);
        Ok(read.await?.1)
    }

    /// Reads one byte more than `limit`, which tells whether the file goes on.
    pub async fn read_start(&self, path: &str, limit: usize) -> Result<Vec<u8>, Fault> {
        self.read(path, Position::Byte(0), limit + 1).await
    }

    /// Where `path` leads once links are followed.
    pub async fn resolve(&self, path: &str) -> Result<OsString, Fault> {
        let guest = self.guest().await?;
        Ok(guest.resolve(Location::anywhere(path)).await?)
    }

    pub async fn write(&self, path: &OsStr, bytes: &[u8]) -> Result<(), Fault> {
        let options = WriteOptions {
            existing: Existing::Edit,
            create_folders: true,
            mode: None,
        };
        let guest = self.guest().await?;
        Ok(guest
            .write_file(Location::anywhere(path), options, bytes)
            .await?)
    }

    /// Starts `bash -c script` in the project. `path` replaces `PATH`.
    pub async fn run(
        &self,
        script: &str,
        arguments: &[&str],
        path: Option<&str>,
    ) -> Result<Job, Fault> {
        let env = Vec::from_iter(path.map(|path| ("PATH".into(), path.into())));
        let guest = self.guest().await?;
        let path = output_path();
        let words = ["bash", "-c", "--", script, "bash"];
        let command = Command {
            words: words.iter().chain(arguments).map(Into::into).collect(),
            env,
            stdio: Stdio::File {
                path: path.clone(),
                limit: OUTPUT_BYTES as u64,
            },
            ..Command::default()
        };
        Ok(Job {
            handle: guest.spawn(command).await?.handle,
            guest,
            path,
        })
    }

    /// Saves a long text for the model to read in parts, and returns its path.
    pub async fn save_output(&self, text: &str) -> Result<String, Fault> {
        let path = output_path();
        let text = crate::text::head(text, OUTPUT_BYTES);
        self.write(path.as_ref(), text.as_bytes()).await?;
        self.keep_output(&path).await;
        Ok(path)
    }

    pub async fn keep_output(&self, path: &str) {
        let oldest = {
            let mut kept = locked(&self.kept);
            kept.push_back(path.into());
            (kept.len() > KEPT_OUTPUTS).then(|| kept.pop_front())
        };
        if let Some(oldest) = oldest.flatten()
            && let Ok(guest) = self.guest().await
        {
            let _ = guest.remove(Location::anywhere(oldest)).await;
        }
    }

    /// Kills everything that commands have started. If the guest does not, the container goes.
    pub async fn kill_all(&self) {
        if let Some(container) = &*self.container.lock().await
            && !matches!(
                timeout(KILL_PATIENCE, container.guest().kill_all()).await,
                Ok(Ok(()))
            )
        {
            container.end().await;
        }
    }

    pub async fn end(&self) {
        if let Some(container) = self.container.lock().await.take() {
            container.end().await;
        }
    }

    async fn guest(&self) -> Result<Guest, Fault> {
        let mut slot = self.container.lock().await;
        if let Some(container) = slot.as_ref().filter(|it| it.guest().is_open()) {
            return Ok(container.guest().clone());
        }
        let env = ENV.map(|(name, value)| (name.into(), value.into()));
        let started = self.host.start(Vec::new(), env.into()).await;
        let container = started.map_err(|error| Fault::Down(format!("{error:#}")))?;
        Ok(slot.insert(container.process).guest().clone())
    }
}

fn output_path() -> String {
    format!("{OUTPUTS}/{}", &Uuid::new_v4().simple().to_string()[..8])
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotFound => Self::Missing,
            Failure::Lost(_) => Self::Down(
                "The container ended. The next call starts a new one, with an empty /tmp and no \
                 background commands."
                    .into(),
            ),
            refusal => Self::Refused(refusal.to_string()),
        }
    }
}
