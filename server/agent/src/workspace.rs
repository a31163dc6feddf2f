//! The one container that all tools of a chat act in. It starts with the first of them, and again
//! if a command has brought it down.

mod job;
mod resident;

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Mutex},
};

use berth_workspace::HOME;
pub use job::Job;
use resident::Resident;
use uuid::Uuid;

use crate::{
    Config, Host,
    session::{Tasks, locked},
};

const OUTPUTS: &str = "/tmp/berth-output";
/// `/tmp` is memory, so only the newest outputs that were cut stay there.
const KEPT_OUTPUTS: usize = 16;
const OUTPUT_BYTES: usize = 8 << 20;

pub struct Workspace {
    host: Arc<dyn Host>,
    directory: String,
    life: Tasks,
    resident: tokio::sync::Mutex<Option<Arc<Resident>>>,
    kept: Mutex<VecDeque<String>>,
    /// Held from the last look at a file until it is written, since subagents edit side by side.
    pub writing: tokio::sync::Mutex<()>,
}

pub enum Fault {
    Missing,
    Refused(String),
    /// The container did not start, or has ended.
    Down(String),
}

impl Workspace {
    pub fn new(config: &Config, life: Tasks) -> Self {
        Self {
            host: config.host.clone(),
            directory: config.directory.clone(),
            life,
            resident: tokio::sync::Mutex::default(),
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

    pub async fn read(&self, path: &str, offset: u64, count: usize) -> Result<Vec<u8>, Fault> {
        self.call(&["read", path, &offset.to_string(), &count.to_string()])
            .await
    }

    /// `line` and `column` count from 1, and the column in bytes.
    pub async fn read_at_line(
        &self,
        path: &str,
        line: u64,
        column: u64,
        count: usize,
    ) -> Result<Vec<u8>, Fault> {
        if (line, column) == (1, 1) {
            return self.read(path, 0, count).await;
        }
        let [line, column, count] = [line, column, count as u64].map(|number| number.to_string());
        self.call(&["lines", path, &line, &column, &count]).await
    }

    /// Where `path` leads once links are followed, which need not be UTF-8.
    pub async fn resolve(&self, path: &str) -> Result<Vec<u8>, Fault> {
        let mut resolved = self.call(&["resolve", path]).await?;
        resolved.pop();
        Ok(resolved)
    }

    pub async fn write(&self, resolved: &[u8], bytes: &[u8]) -> Result<(), Fault> {
        let size = bytes.len().to_string();
        let words = [b"write", resolved, size.as_bytes()];
        self.resident().await?.call(&words, bytes).await.map(drop)
    }

    /// Starts `bash -c script` in the project.
    pub async fn run(&self, script: &str, arguments: &[&str]) -> Result<Job, Fault> {
        let resident = self.resident().await?;
        let id = Uuid::new_v4().simple().to_string()[..8].to_owned();
        let (path, cap) = (format!("{OUTPUTS}/{id}"), OUTPUT_BYTES.to_string());
        let exit = resident.expect_exit(&id);
        let mut words = vec!["run", &id, &path, &cap, &self.directory];
        words.extend(["bash", "-c", "--", script, "bash"]);
        words.extend(arguments);
        let started = call(&resident, &words).await;
        started.inspect_err(|_| resident.forget(&id))?;
        Ok(Job {
            resident,
            id,
            path,
            exit,
        })
    }

    /// Saves a long text for the model to read in parts, and returns its path.
    pub async fn save_output(&self, text: &str) -> Result<String, Fault> {
        let path = format!("{OUTPUTS}/{}", &Uuid::new_v4().simple().to_string()[..8]);
        let text = crate::text::head(text, OUTPUT_BYTES);
        self.write(path.as_bytes(), text.as_bytes()).await?;
        self.keep_output(&path).await;
        Ok(path)
    }

    pub async fn keep_output(&self, path: &str) {
        let oldest = {
            let mut kept = locked(&self.kept);
            kept.push_back(path.into());
            (kept.len() > KEPT_OUTPUTS).then(|| kept.pop_front())
        };
        if let Some(oldest) = oldest.flatten() {
            let _ = self.call(&["remove", &oldest]).await;
        }
    }

    /// Kills everything that commands have started.
    pub async fn kill_all(&self) {
        let resident = self.resident.lock().await.clone();
        if let Some(resident) = resident {
            job::kill(&resident, ".*", resident.exits()).await;
        }
    }

    pub async fn end(&self) {
        if let Some(resident) = self.resident.lock().await.take() {
            resident.end().await;
        }
    }

    async fn call(&self, words: &[&str]) -> Result<Vec<u8>, Fault> {
        call(&*self.resident().await?, words).await
    }

    async fn resident(&self) -> Result<Arc<Resident>, Fault> {
        let mut slot = self.resident.lock().await;
        if let Some(resident) = slot.as_ref().filter(|resident| resident.is_alive()) {
            return Ok(resident.clone());
        }
        let resident = Resident::start(&*self.host, &self.life).await?;
        Ok(slot.insert(Arc::new(resident)).clone())
    }
}

async fn call(resident: &Resident, words: &[&str]) -> Result<Vec<u8>, Fault> {
    let words: Vec<_> = words.iter().map(|word| word.as_bytes()).collect();
    resident.call(&words, &[]).await
}

impl Fault {
    fn ended() -> Self {
        Self::Down(
            "The container ended, or has no bash. The next call starts a new one, with an empty \
             /tmp and no background commands."
                .into(),
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Missing => "There is no such file.",
            Self::Refused(why) | Self::Down(why) => why,
        })
    }
}
