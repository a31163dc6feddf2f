//! Runs the host's npm, within time limits.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout};
use walkdir::WalkDir;

use crate::Failure;
use crate::spec::is_version;

const COMMON: &str =
    "--global=false --workspaces=false --color=false --progress=false --update-notifier=false";
const LOOKUP: &str = "--json --prefer-online --fetch-retries=0 --loglevel=error";
/// With `false` for a shell and for git, nothing runs even where npm overlooks `--ignore-scripts`.
const INSTALL: &str = "install --ignore-scripts --script-shell=false --git=false \
    --include=optional --install-strategy=hoisted --package-lock --lockfile-version=3 --save \
    --bin-links --dry-run=false --json=false --audit=false --fund=false --loglevel=http \
    --fetch-retries=1 --fetch-retry-mintimeout=500 --fetch-retry-maxtimeout=500";

/// How often, within the stall limit, npm is checked for signs of life.
const CHECKS: u32 = 8;
/// An idle Node reads a few bytes now and then, to wake itself.
const IDLE_BYTES: u64 = 512;
const DETAIL_LINES: usize = 8;

/// Takes the number of packages fetched so far.
pub type Report<'a> = &'a (dyn Fn(u32) + Send + Sync);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub lookup: Duration,
    /// How long an install may go without receiving anything.
    pub stall: Duration,
    /// The limit for each step of an install, even one that makes progress.
    pub install: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            lookup: Duration::from_secs(10),
            stall: Duration::from_secs(20),
            install: Duration::from_secs(3600),
        }
    }
}

#[derive(Clone, Default)]
pub struct Npm {
    pub limits: Limits,
    pub settings: Vec<String>,
}

impl Npm {
    pub async fn latest(&self, package: &str) -> Result<String, Failure> {
        let spec = format!("{package}@latest");
        // npm runs in `/`, so that no project's `.npmrc` applies.
        let view = ["view", &spec, "version"].into_iter();
        let mut npm = self.start(Path::new("/"), view.chain(LOOKUP.split(' ')))?;
        let answer = timeout(self.limits.lookup, npm.finish(|_| {}))
            .await
            .map_err(|_| Failure::TimedOut)??;
        let answer: serde_json::Value = serde_json::from_slice(&answer).unwrap_or_default();
        let version = answer.get(0).unwrap_or(&answer).as_str();
        let version = version.filter(|version| is_version(version));
        version.map(str::to_owned).ok_or_else(|| {
            Failure::invalid(format!("the registry names no latest version of {package}"))
        })
    }

    /// Writes the lock file, and unpacks nothing.
    pub async fn resolve(&self, project: &Path) -> Result<(), Failure> {
        self.install(project, "--package-lock-only=true", &|_| {})
            .await
    }

    pub async fn fetch(&self, project: &Path, report: Report<'_>) -> Result<(), Failure> {
        self.install(project, "--package-lock-only=false", report)
            .await
    }

    async fn install(&self, project: &Path, step: &str, report: Report<'_>) -> Result<(), Failure> {
        let mut npm = self.start(project, INSTALL.split_whitespace().chain([step]))?;
        let stalled = stalled(npm.group, project, self.limits.stall);
        let mut archives = HashSet::new();
        let count = |line: &str| {
            if archive_in(line).is_some_and(|archive| archives.insert(archive.to_owned())) {
                report(archives.len() as u32);
            }
        };
        let failure = tokio::select! {
            outcome = npm.finish(count) => return outcome.map(drop),
            () = stalled => Failure::TimedOut,
            () = tokio::time::sleep(self.limits.install) => Failure::TimedOut,
        };
        // npm must have stopped writing before its folder is deleted.
        npm.kill_group();
        npm.child.wait().await?;
        Err(failure)
    }

    fn start<'a>(
        &self,
        directory: &Path,
        arguments: impl Iterator<Item = &'a str>,
    ) -> Result<Running, Failure> {
        let child = Command::new("npm")
            .args(arguments)
            .args(COMMON.split(' '))
            .args(&self.settings)
            .current_dir(directory)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()
            .map_err(|error| Failure::npm(format!("cannot start npm: {error}")))?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        let group = group.ok_or_else(|| Failure::npm("npm has no process id"))?;
        Ok(Running { child, group })
    }
}

/// Dropping it kills npm's whole process group.
struct Running {
    child: Child,
    group: Pid,
}

impl Running {
    /// Returns npm's output, and shows each line of its log to `observe`.
    async fn finish(&mut self, mut observe: impl FnMut(&str)) -> Result<Vec<u8>, Failure> {
        let (Some(mut stdout), Some(stderr)) = (self.child.stdout.take(), self.child.stderr.take())
        else {
            return Err(Failure::npm("npm's output is not connected"));
        };
        let mut output = Vec::new();
        let mut errors = Vec::new();
        let read_log = async {
            let mut lines = BufReader::new(stderr).split(b'\n');
            while let Some(line) = lines.next_segment().await? {
                let line = String::from_utf8_lossy(&line);
                observe(&line);
                let error = line
                    .strip_prefix("npm error")
                    .or_else(|| line.strip_prefix("npm ERR!"));
                let error = error
                    .map(str::trim)
                    .filter(|error| !error.is_empty() && !error.starts_with("A complete log"));
                if errors.len() < DETAIL_LINES {
                    errors.extend(error.map(str::to_owned));
                }
            }
            Ok(())
        };
        tokio::try_join!(stdout.read_to_end(&mut output), read_log)?;
        match self.child.wait().await? {
            status if status.success() => Ok(output),
            status if errors.is_empty() => Err(Failure::npm(format!("npm failed ({status})"))),
            _ => Err(Failure::npm(errors.join("\n"))),
        }
    }

    fn kill_group(&self) {
        // Once npm has been waited for, its process id may be reused.
        if self.child.id().is_some()
            && let Err(error) = rustix::process::kill_process_group(self.group, Signal::KILL)
        {
            tracing::warn!(%error, "cannot kill npm");
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill_group();
    }
}

/// The address in `npm http fetch GET 200 URL …` or `npm http cache NAME@URL …`, if it is a package's.
fn archive_in(line: &str) -> Option<&str> {
    let word = line
        .strip_prefix("npm http ")?
        .split(' ')
        .find(|word| word.ends_with(".tgz"))?;
    Some(&word[word.find("://")?..])
}

/// Returns once npm has neither read nor unpacked anything for `limit`. Its log is no guide, as it
/// is silent throughout a download.
async fn stalled(npm: Pid, project: &Path, limit: Duration) {
    let mut last_total = 0_u64;
    let mut last_change = Instant::now();
    while last_change.elapsed() < limit {
        tokio::time::sleep(limit / CHECKS).await;
        let project = project.to_owned();
        let total =
            tokio::task::spawn_blocking(move || bytes_read(npm).unwrap_or(0) + bytes_in(&project));
        let total = total.await.unwrap_or(last_total);
        if total.abs_diff(last_total) > IDLE_BYTES {
            (last_total, last_change) = (total, Instant::now());
        }
    }
}

fn bytes_read(process: Pid) -> Option<u64> {
    let counters = fs::read_to_string(format!("/proc/{}/io", process.as_raw_nonzero())).ok()?;
    counters
        .lines()
        .find_map(|line| line.strip_prefix("rchar: "))?
        .parse()
        .ok()
}

fn bytes_in(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    let sizes = entries.filter_map(|entry| Some(entry.metadata().ok()?.len()));
    sizes.sum()
}
