use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use crate::folder::Folder;
use crate::npm::Npm;
use crate::spec::{is_name, is_version};
use crate::{Failure, Installed, Limits, install};

#[derive(Clone)]
pub struct Store {
    folder: Folder,
    npm: Npm,
    lookups: Jobs<String>,
    installs: Jobs<Installed>,
}

impl Store {
    pub fn new(dir: PathBuf) -> Self {
        Self {
            folder: Folder::new(dir),
            npm: Npm::default(),
            lookups: Jobs::new(),
            installs: Jobs::new(),
        }
    }

    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.npm.limits = limits;
        self
    }

    /// Overrides one of the host's npm settings, such as `registry`.
    pub fn with_npm_setting(mut self, name: &str, value: &str) -> Self {
        self.npm.settings.push(format!("--{name}={value}"));
        self
    }

    /// The version that the registry tags as `latest`. Concurrent calls share one lookup.
    pub async fn latest(&self, package: &str) -> Result<String, Failure> {
        check(is_name(package), package, "a package name")?;
        let npm = self.npm.clone();
        let name = package.to_owned();
        let lookup = |_| async move { npm.latest(&name).await };
        self.lookups.join(package.to_owned(), lookup, |_| {}).await
    }

    pub fn installed(&self, package: &str, version: &str) -> Option<Installed> {
        (is_name(package) && is_version(version)).then(|| self.folder.open(package, version))?
    }

    /// Concurrent calls share one install, which goes on even if all of them are dropped.
    pub async fn install(
        &self,
        package: &str,
        version: &str,
        progress: impl Fn(u32) + Send + Sync + 'static,
    ) -> Result<Installed, Failure> {
        check(is_name(package), package, "a package name")?;
        check(is_version(version), version, "an exact version")?;
        if let Some(installed) = self.installed(package, version) {
            return Ok(installed);
        }
        let key = format!("{package}@{version}");
        let folder = self.folder.clone();
        let npm = self.npm.clone();
        let package = package.to_owned();
        let version = version.to_owned();
        let job = |state: watch::Sender<State<Installed>>| async move {
            let report = |progress| drop(state.send_replace(State::Running(progress)));
            install::install(&folder, &npm, &package, &version, &report).await
        };
        self.installs.join(key, job, progress).await
    }

    /// Deletes the leftovers of killed installs, and every version that is not in `keep`, that no
    /// [`Installed`] of any process holds, and that none has held for `unused_for`.
    pub async fn prune(
        &self,
        unused_for: Duration,
        keep: &[(String, String)],
    ) -> anyhow::Result<()> {
        let folder = self.folder.clone();
        let keep = keep.to_vec();
        Ok(tokio::task::spawn_blocking(move || folder.prune(unused_for, &keep)).await??)
    }
}

fn check(valid: bool, text: &str, expected: &str) -> Result<(), Failure> {
    valid
        .then_some(())
        .ok_or_else(|| Failure::invalid(format!("{text:?} is not {expected}")))
}

/// Work in flight, by key, for later callers to join.
#[derive(Clone)]
struct Jobs<T>(Arc<Mutex<HashMap<String, watch::Receiver<State<T>>>>>);

#[derive(Clone)]
enum State<T> {
    /// With the number of packages so far.
    Running(u32),
    Done(Result<T, Failure>),
}

impl<T: Clone + Send + Sync + 'static> Jobs<T> {
    fn new() -> Self {
        Self(Arc::default())
    }

    async fn join<Job>(
        &self,
        key: String,
        start: impl FnOnce(watch::Sender<State<T>>) -> Job,
        progress: impl Fn(u32),
    ) -> Result<T, Failure>
    where
        Job: Future<Output = Result<T, Failure>> + Send + 'static,
    {
        let mut updates = {
            let mut jobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            // A job whose task was cut short must not answer later callers.
            jobs.retain(|_, updates| updates.has_changed().is_ok());
            let running = jobs.entry(key.clone()).or_insert_with(|| {
                let (state, updates) = watch::channel(State::Running(0));
                let job = start(state.clone());
                let jobs = self.0.clone();
                tokio::spawn(async move {
                    let outcome = job.await;
                    jobs.lock()
                        .unwrap_or_else(PoisonError::into_inner)
                        .remove(&key);
                    state.send_replace(State::Done(outcome));
                });
                updates
            });
            running.clone()
        };
        loop {
            let state = updates.borrow_and_update().clone();
            match state {
                State::Running(so_far) => progress(so_far),
                State::Done(outcome) => return outcome,
            }
            updates
                .changed()
                .await
                .map_err(|_| Failure::npm("npm was interrupted"))?;
        }
    }
}
