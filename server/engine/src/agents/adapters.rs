//! Which version of an agent's npm package runs: looked up once for each bot and server start.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use berth_adapters::{Installed, Store};
use berth_model::{
    AdapterState, AgentId, BotId, Fallback, FallbackCause, Field, Problem, Program, Topic, validate,
};
use tokio::sync::watch;

use super::{Setup, VENDORS};
use crate::{Caller, Engine, Result, chats::Renewal, database::Id, failure::internal};

const KEPT_UNUSED: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub struct Adapters {
    store: Store,
    slots: Mutex<HashMap<(BotId, AgentId), Arc<Slot>>>,
}

struct Slot {
    wish: Wish,
    progress: watch::Sender<(AdapterState, Option<Installed>)>,
}

#[derive(Clone, PartialEq)]
struct Wish {
    package: String,
    pinned: Option<String>,
}

impl Setup {
    fn wish(&self) -> Option<Wish> {
        let (package, version) = match self.stored.custom.as_ref().map(|custom| &custom.program) {
            None if self.id.is_built_in() => return None,
            None => (self.profile().package.to_owned(), None),
            Some(Program::Npm(spec)) => berth_adapters::parse_spec(spec)?,
            Some(Program::Command(_)) => return None,
        };
        Some(Wish {
            package,
            pinned: self.stored.pinned_version.clone().or(version),
        })
    }

    pub(super) fn baseline(&self) -> Option<&str> {
        match self.stored.custom {
            Some(_) => self.stored.last_working_version.as_deref(),
            None => Some(self.profile().baseline),
        }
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
    pub fn new(folder: PathBuf) -> Self {
        Self {
            store: Store::new(folder),
            slots: Mutex::default(),
        }
    }

    fn slot(&self, setup: &Setup) -> Option<Arc<Slot>> {
        let slot = self
            .slots
            .lock()
            .unwrap()
            .get(&(setup.bot, setup.id.clone()))
            .cloned()?;
        (slot.wish == setup.wish()?).then_some(slot)
    }

    pub(super) fn state(&self, setup: &Setup) -> Option<AdapterState> {
        Some(self.slot(setup)?.progress.borrow().0.clone())
    }

    pub fn forget_bot(&self, bot: BotId) {
        self.slots
            .lock()
            .unwrap()
            .retain(|(owner, _), _| *owner != bot);
    }
}

impl Caller {
    pub async fn pin_adapter(&self, bot: BotId, agent: AgentId, version: String) -> Result<()> {
        self.manage(bot).await?;
        let version = match validate::value(&version, Field::Version)?
            .trim_start_matches(['v', 'V', '@', '='])
        {
            "" => None,
            version => Some(
                semver::Version::parse(version)
                    .map_err(|_| Problem::Malformed(Field::Version))?
                    .to_string(),
            ),
        };
        let pin = |setup: &mut Setup| {
            setup.stored.pinned_version = version;
            Ok(())
        };
        self.engine.edit_setup(bot, &agent, pin).await?;
        self.engine
            .begin_resolving(&self.engine.setup(bot, &agent).await?);
        self.engine
            .renew_agent(bot, &agent, Renewal::NextTurn)
            .await
    }
}

impl Engine {
    /// Starts the lookup and the install, unless they have been done or are under way.
    pub(super) fn begin_resolving(&self, setup: &Setup) {
        self.resolving(setup);
    }

    fn resolving(&self, setup: &Setup) -> Option<Arc<Slot>> {
        let (wish, key) = (setup.wish()?, (setup.bot, setup.id.clone()));
        let mut slots = self.adapters.slots.lock().unwrap();
        let holds = |slot: &&Arc<Slot>| {
            slot.wish == wish && !matches!(slot.progress.borrow().0, AdapterState::Failed { .. })
        };
        if let Some(slot) = slots.get(&key).filter(holds) {
            return Some(slot.clone());
        }
        let slot = Arc::new(Slot {
            wish,
            progress: watch::Sender::new((AdapterState::LookingUp, None)),
        });
        slots.insert(key, slot.clone());
        self.changes.announce(Topic::Agents(setup.bot));
        let (engine, setup, resolved) = (self.clone(), setup.clone(), slot.clone());
        self.spawn(async move {
            let (state, installed) = match engine.resolve(&setup, &resolved).await {
                Ok((state, installed)) => (state, Some(installed)),
                Err(detail) => (AdapterState::Failed { detail }, None),
            };
            resolved.progress.send_replace((state, installed));
            engine.changes.announce(Topic::Agents(setup.bot));
        });
        Some(slot)
    }

    /// The package to run, or `None` for an agent that is a command.
    pub(crate) async fn adapter(
        &self,
        setup: &Setup,
        installing: impl Fn(u32),
    ) -> Result<Option<Installed>, String> {
        let Some(slot) = self.resolving(setup) else {
            return Ok(None);
        };
        let mut progress = slot.progress.subscribe();
        loop {
            match &*progress.borrow_and_update() {
                (_, Some(installed)) => return Ok(Some(installed.clone())),
                (AdapterState::Failed { detail }, _) => return Err(detail.clone()),
                (AdapterState::Installing { fetched, .. }, _) => installing(*fetched),
                _ => {}
            }
            progress
                .changed()
                .await
                .map_err(|error| error.to_string())?;
        }
    }

    async fn resolve(
        &self,
        setup: &Setup,
        slot: &Arc<Slot>,
    ) -> Result<(AdapterState, Installed), String> {
        let wanted = match &slot.wish.pinned {
            Some(version) => Ok(version.clone()),
            None => self.adapters.store.latest(&slot.wish.package).await,
        };
        let fallback = match wanted {
            Err(failure) => Fallback {
                cause: FallbackCause::Lookup,
                wanted: None,
                detail: failure.to_string(),
            },
            Ok(version) => match self.install(setup.bot, slot, &version).await {
                Ok(installed) if slot.wish.pinned.is_some() => {
                    return Ok((AdapterState::Pinned { version }, installed));
                }
                Ok(installed) => return Ok((AdapterState::Latest { version }, installed)),
                Err(detail) => Fallback {
                    cause: FallbackCause::Install,
                    wanted: Some(version),
                    detail,
                },
            },
        };
        match setup
            .baseline()
            .filter(|baseline| Some(*baseline) != fallback.wanted.as_deref())
        {
            Some(baseline) => {
                let installed = self.install(setup.bot, slot, baseline).await?;
                Ok((
                    AdapterState::Baseline {
                        version: baseline.to_owned(),
                        fallback,
                    },
                    installed,
                ))
            }
            None => Err(fallback.detail),
        }
    }

    async fn install(
        &self,
        bot: BotId,
        slot: &Arc<Slot>,
        version: &str,
    ) -> Result<Installed, String> {
        if let Some(installed) = self.adapters.store.installed(&slot.wish.package, version) {
            return Ok(installed);
        }
        let (engine, shown, shown_version) = (self.clone(), slot.clone(), version.to_owned());
        let show = move |fetched| {
            shown.progress.send_replace((
                AdapterState::Installing {
                    version: shown_version.clone(),
                    fetched,
                },
                None,
            ));
            engine.changes.announce(Topic::Agents(bot));
        };
        show(0);
        let installing =
            self.adapters
                .store
                .install(&slot.wish.package, version, move |progress| {
                    show(progress.fetched)
                });
        installing.await.map_err(|failure| failure.to_string())
    }

    /// The baseline to try after `failed` did not start, if that was not the baseline itself.
    pub(super) async fn baseline_instead_of(
        &self,
        setup: &Setup,
        failed: &Installed,
    ) -> Option<Installed> {
        let baseline = setup
            .baseline()
            .filter(|baseline| *baseline != failed.version)?;
        self.adapters
            .store
            .install(&failed.package, baseline, |_| ())
            .await
            .ok()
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
        if let Some(slot) = self.adapters.slot(setup) {
            let fallback = Fallback {
                cause: FallbackCause::Launch,
                wanted: Some(failed.version.clone()),
                detail,
            };
            slot.progress.send_replace((
                AdapterState::Baseline {
                    version: baseline.version.clone(),
                    fallback,
                },
                Some(baseline),
            ));
            self.changes.announce(Topic::Agents(setup.bot));
        }
    }

    /// Whatever is at hand without waiting: the version in use, or the baseline.
    pub(crate) fn installed_adapter(&self, setup: &Setup) -> Option<Installed> {
        let in_use = self
            .adapters
            .slot(setup)
            .and_then(|slot| slot.progress.borrow().1.clone());
        in_use.or_else(|| {
            self.adapters
                .store
                .installed(&setup.wish()?.package, setup.baseline()?)
        })
    }

    pub(crate) async fn prune_adapters(&self) -> Result<()> {
        let mut keep = Vec::from(
            VENDORS.map(|profile| (profile.package.to_owned(), profile.baseline.to_owned())),
        );
        for (Id(bot),) in self.database.all(sql!("SELECT id FROM bots")).await? {
            for setup in self.setups(bot).await? {
                if let Some(Wish { package, pinned }) = setup.wish() {
                    keep.extend(
                        [pinned, setup.stored.last_working_version]
                            .into_iter()
                            .flatten()
                            .map(|version| (package.clone(), version)),
                    );
                }
            }
        }
        self.adapters
            .store
            .prune(KEPT_UNUSED, &keep)
            .await
            .map_err(internal)
    }
}
