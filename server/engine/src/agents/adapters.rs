//! Which version of an agent's npm package runs: looked up once for each bot and server start.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use berth_acp::Runtime;
use berth_adapters::{Installed, Store};
use berth_model::{AdapterState, AgentId, BotId, Fallback, FallbackCause, Program, Topic};
use tokio::sync::watch;

use super::Setup;
use crate::{Result, changes::Changes, failure::internal, tasks::Tasks};

const KEPT_UNUSED: Duration = Duration::from_secs(7 * 24 * 60 * 60);

owner! {
    Adapters
    needs { store: Arc<Store>, changes: Arc<Changes>, tasks: Tasks }
    keeps { lookups: Mutex<HashMap<(BotId, AgentId), Arc<Lookup>>> }
}

pub(super) struct Lookup {
    bot: BotId,
    wanted: Wanted,
    progress: watch::Sender<(AdapterState, Option<Installed>)>,
}

#[derive(PartialEq)]
struct Wanted {
    package: String,
    pinned: Option<String>,
}

impl Setup {
    /// `None` for an agent that is no npm package.
    fn wanted(&self) -> Option<Wanted> {
        let (package, version) = match &self.profile().runtime {
            Runtime::InServer => return None,
            Runtime::Vendor(vendor) => (vendor.package.to_owned(), None),
            Runtime::Custom => match &self.stored.custom.as_ref()?.program {
                Program::Npm(spec) => berth_adapters::parse_spec(spec)?,
                Program::Command(_) => return None,
            },
        };
        let pinned = self.stored.pinned_version.clone().or(version);
        Some(Wanted { package, pinned })
    }

    /// The last version that worked, or else the one that Berth was tested with.
    fn baseline(&self, instead_of: Option<&str>) -> Option<&str> {
        let vendors = self.profile().vendor().map(|vendor| vendor.baseline);
        let others = [self.stored.last_working_version.as_deref(), vendors];
        others
            .into_iter()
            .flatten()
            .find(|it| Some(*it) != instead_of)
    }
}

/// Where a package is mounted in a container.
pub fn package_folder(installed: &Installed) -> String {
    format!(
        "/opt/berth/packages/{}@{}",
        installed.package.replace('/', "+"),
        installed.version
    )
}

impl Adapters {
    fn lookup(&self, setup: &Setup) -> Option<Arc<Lookup>> {
        let lookups = self.lookups.lock().unwrap();
        let lookup = lookups.get(&(setup.bot, setup.id.clone()))?;
        (lookup.wanted == setup.wanted()?).then(|| lookup.clone())
    }

    pub(super) fn state(&self, setup: &Setup) -> Option<AdapterState> {
        Some(self.lookup(setup)?.progress.borrow().0.clone())
    }

    pub(super) fn forget_bot(&self, deleted: BotId) {
        (self.lookups.lock().unwrap()).retain(|(bot, _), _| *bot != deleted);
    }

    /// Starts the lookup and the install, unless they have been done or are under way.
    pub(super) fn prepare(self: &Arc<Self>, setup: &Setup) -> Option<Arc<Lookup>> {
        let wanted = setup.wanted()?;
        let key = (setup.bot, setup.id.clone());
        let mut lookups = self.lookups.lock().unwrap();
        if let Some(lookup) = lookups.get(&key).filter(|it| it.wanted == wanted)
            && !matches!(lookup.progress.borrow().0, AdapterState::Failed { .. })
        {
            return Some(lookup.clone());
        }
        let progress = watch::Sender::new((AdapterState::LookingUp, None));
        let lookup = Arc::new(Lookup {
            bot: setup.bot,
            wanted,
            progress,
        });
        lookups.insert(key, lookup.clone());
        self.changes.announce(Topic::Agents(setup.bot));
        self.tasks
            .spawn(self.clone().look_up(setup.clone(), lookup.clone()));
        Some(lookup)
    }

    async fn look_up(self: Arc<Self>, setup: Setup, lookup: Arc<Lookup>) {
        match self.resolve(&setup, &lookup).await {
            Ok((state, installed)) => self.show(&lookup, state, Some(installed)),
            Err(detail) => self.show(&lookup, AdapterState::Failed { detail }, None),
        }
    }

    fn show(&self, lookup: &Lookup, state: AdapterState, package: Option<Installed>) {
        lookup.progress.send_replace((state, package));
        self.changes.announce(Topic::Agents(lookup.bot));
    }

    /// The package to run, or `None` for an agent that is a command.
    pub async fn package(
        self: &Arc<Self>,
        setup: &Setup,
        installing: impl Fn(u32),
    ) -> Result<Option<Installed>, String> {
        let Some(lookup) = self.prepare(setup) else {
            return Ok(None);
        };
        let mut progress = lookup.progress.subscribe();
        loop {
            match &*progress.borrow_and_update() {
                (_, Some(installed)) => return Ok(Some(installed.clone())),
                (AdapterState::Failed { detail }, _) => return Err(detail.clone()),
                (AdapterState::Installing { fetched, .. }, _) => installing(*fetched),
                _ => {}
            }
            (progress.changed().await).map_err(|error| error.to_string())?;
        }
    }

    async fn resolve(
        self: &Arc<Self>,
        setup: &Setup,
        lookup: &Arc<Lookup>,
    ) -> Result<(AdapterState, Installed), String> {
        let Wanted { package, pinned } = &lookup.wanted;
        let wanted = match pinned {
            Some(version) => Ok(version.clone()),
            None => self.store.latest(package).await,
        };
        let fallback = match wanted {
            Err(failure) => Fallback {
                cause: FallbackCause::Lookup,
                wanted: None,
                detail: failure.to_string(),
            },
            Ok(version) => match self.install(lookup, &version).await {
                Ok(it) if pinned.is_some() => return Ok((AdapterState::Pinned { version }, it)),
                Ok(it) => return Ok((AdapterState::Latest { version }, it)),
                Err(detail) => Fallback {
                    cause: FallbackCause::Install,
                    wanted: Some(version),
                    detail,
                },
            },
        };
        let Some(version) = setup.baseline(fallback.wanted.as_deref()) else {
            return Err(fallback.detail);
        };
        let installed = self.install(lookup, version).await?;
        let version = version.to_owned();
        Ok((AdapterState::Baseline { version, fallback }, installed))
    }

    async fn install(
        self: &Arc<Self>,
        lookup: &Arc<Lookup>,
        version: &str,
    ) -> Result<Installed, String> {
        let package = &lookup.wanted.package;
        if let Some(installed) = self.store.installed(package, version) {
            return Ok(installed);
        }
        let adapters = self.clone();
        let lookup = lookup.clone();
        let shown_version = version.to_owned();
        let show = move |fetched| {
            let version = shown_version.clone();
            let state = AdapterState::Installing { version, fetched };
            adapters.show(&lookup, state, None);
        };
        show(0);
        let installing = self.store.install(package, version, show);
        installing.await.map_err(|failure| failure.to_string())
    }

    /// The baseline to try after `failed` did not start, if that was not the baseline itself.
    pub(super) async fn baseline_instead_of(
        &self,
        setup: &Setup,
        failed: &Installed,
    ) -> Option<Installed> {
        let baseline = setup.baseline(Some(&failed.version))?;
        (self.store.install(&failed.package, baseline, |_| ()).await).ok()
    }

    /// Keeps to `baseline` until the next server start.
    pub(super) fn fall_back(
        &self,
        setup: &Setup,
        baseline: Installed,
        failed: &Installed,
        detail: String,
    ) {
        tracing::warn!(
            package = failed.package,
            version = failed.version,
            "the adapter did not start; using the baseline"
        );
        if let Some(lookup) = self.lookup(setup) {
            let fallback = Fallback {
                cause: FallbackCause::Launch,
                wanted: Some(failed.version.clone()),
                detail,
            };
            let version = baseline.version.clone();
            let state = AdapterState::Baseline { version, fallback };
            self.show(&lookup, state, Some(baseline));
        }
    }

    /// Whatever is at hand without waiting: the version in use, or the baseline.
    pub fn installed(&self, setup: &Setup) -> Option<Installed> {
        let in_use = (self.lookup(setup)).and_then(|it| it.progress.borrow().1.clone());
        in_use.or_else(|| (self.store).installed(&setup.wanted()?.package, setup.baseline(None)?))
    }

    /// Keeps the vendors' baselines, and what `setups` pin or would fall back to.
    pub(super) async fn prune(&self, setups: &[Setup]) -> Result<()> {
        let baselines = berth_acp::vendors().map(|it| (it.package.into(), it.baseline.into()));
        let mut keep: Vec<(String, String)> = baselines.collect();
        for setup in setups {
            if let Some(Wanted { package, pinned }) = setup.wanted() {
                let versions = [pinned, setup.stored.last_working_version.clone()];
                let versions = versions.into_iter().flatten();
                keep.extend(versions.map(|it| (package.clone(), it)));
            }
        }
        self.store.prune(KEPT_UNUSED, &keep).await.map_err(internal)
    }
}
