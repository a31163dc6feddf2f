//! The life of one container or pod, from its creation to its removal.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, anyhow};
use berth_guest::Request;
use berth_model::BotId;
use tokio::io::AsyncWriteExt;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::runtime::{Runtime, Spec, Stopped, wrong_cpu};
use crate::Guest;
use crate::guest::{Connection, PROGRAM};

/// Long enough to pull an image, or for a cluster to add a node.
const START_LIMIT: Duration = Duration::from_secs(600);
const PING_INTERVAL: Duration = Duration::from_secs(10);
/// After this long, a container that the server cannot reach has ended itself.
const REMOVAL_LIMIT: Duration = Duration::from_secs(90);

/// All containers of a back end. Dropping it ends them.
pub struct Instances {
    pub runtime: Arc<dyn Runtime>,
    all: Mutex<Vec<(Option<BotId>, Terminator)>>,
}

/// A container whose guest is ready for a command. Dropping it removes the container.
pub struct Instance {
    pub connection: Arc<Connection>,
    pub terminator: Terminator,
    /// The variables that the container was started with.
    pub environment: BTreeMap<String, String>,
    _owner: DropGuard,
}

/// Ends one container and waits for its removal.
#[derive(Clone)]
pub struct Terminator {
    ending: CancellationToken,
    /// Set once it is gone, to whether it died for lack of memory.
    gone: watch::Receiver<Option<bool>>,
}

impl Terminator {
    /// Returns whether the container had died for lack of memory.
    pub async fn end(&self) -> bool {
        self.ending.cancel();
        let mut gone = self.gone.clone();
        gone.wait_for(Option::is_some)
            .await
            .is_ok_and(|gone| *gone == Some(true))
    }
}

impl Instances {
    pub fn new(runtime: Arc<dyn Runtime>) -> Self {
        Self {
            runtime,
            all: Mutex::default(),
        }
    }

    pub async fn start(&self, spec: &Spec) -> anyhow::Result<Instance> {
        let ending = CancellationToken::new();
        let (removed, gone) = watch::channel(None);
        let owner = ending.clone().drop_guard();
        let terminator = Terminator {
            ending: ending.clone(),
            gone,
        };
        {
            let mut all = self.all.lock().unwrap();
            all.retain(|(_, terminator)| terminator.gone.borrow().is_none());
            all.push((spec.bot, terminator.clone()));
        }
        let lifecycle = Lifecycle {
            runtime: self.runtime.clone(),
            name: format!("berth-{}", uuid::Uuid::new_v4().simple()),
            ending,
        };
        // A task of its own, so that the container is removed even if the caller gives up.
        let spec = spec.clone();
        let (opened, ready) = oneshot::channel();
        tokio::spawn(async move { removed.send_replace(Some(lifecycle.run(spec, opened).await)) });

        let (connection, environment) = ready.await??;
        Ok(Instance {
            connection,
            terminator,
            environment,
            _owner: owner,
        })
    }

    /// Also ends those that are idle or still starting.
    pub async fn end_all(&self, bot: Option<BotId>) {
        let all = self.all.lock().unwrap().clone();
        let of_bot = all.iter().filter(|(owner, _)| *owner == bot);
        futures::future::join_all(of_bot.map(|(_, terminator)| terminator.end())).await;
    }
}

impl Drop for Instances {
    fn drop(&mut self) {
        for (_, terminator) in self.all.lock().unwrap().iter() {
            terminator.ending.cancel();
        }
    }
}

/// The task that creates a container, keeps it alive and removes it.
struct Lifecycle {
    runtime: Arc<dyn Runtime>,
    name: String,
    ending: CancellationToken,
}

/// The connection to a guest that has answered, and its container's variables.
type Ready = (Arc<Connection>, BTreeMap<String, String>);

impl Lifecycle {
    /// Returns whether the container died for lack of memory.
    async fn run(self, spec: Spec, opened: oneshot::Sender<anyhow::Result<Ready>>) -> bool {
        if let Err(error) = self.unless_ended(self.runtime.prepare(&spec)).await {
            let _ = opened.send(Err(error));
            return false;
        }
        let mut out_of_memory = false;
        match self.open(&spec).await {
            Ok((connection, environment)) => {
                let _ = opened.send(Ok((connection.clone(), environment)));
                connection
                    .closed
                    .run_until_cancelled(keep_alive(&connection))
                    .await;
                if let Some(fault) = connection.fault.get() {
                    tracing::warn!(container = self.name, fault, "lost a container");
                    out_of_memory = self.why_stopped().await == Stopped::OutOfMemory;
                }
            }
            Err(error) => {
                // A pod may count as running for a moment before its first process fails.
                let error = match self.ending.run_until_cancelled(self.why_stopped()).await {
                    Some(Stopped::WrongCpu) => anyhow!(wrong_cpu()),
                    _ => error,
                };
                let _ = opened.send(Err(error));
            }
        }
        remove(&*self.runtime, &self.name).await;
        out_of_memory
    }

    async fn open(&self, spec: &Spec) -> anyhow::Result<Ready> {
        // Creation is never cancelled, or the container could appear after its removal.
        self.runtime.create(&self.name, spec).await?;
        let start = self.unless_ended(async {
            let mut pipes = self.runtime.execute(&self.name, guest_command()).await?;
            // If this fails, what the shell has printed says why.
            if pipes.input.write_all(PROGRAM).await.is_ok() {
                let _ = pipes.input.flush().await;
            }
            let connection = Connection::open(pipes, self.ending.child_token());
            let answer = Guest::new(&connection).ask(&Request::Environment).await;
            let environment = answer.context("the guest program did not start")?;
            Ok((connection, environment))
        });
        tokio::select! {
            started = start => started,
            () = self.until_wrong_cpu() => Err(anyhow!(wrong_cpu())),
        }
    }

    /// A command that is sent to a pod as its first process fails may never be answered.
    async fn until_wrong_cpu(&self) {
        loop {
            sleep(PING_INTERVAL).await;
            if let Ok(Some(Stopped::WrongCpu)) = self.runtime.why_stopped(&self.name).await {
                return;
            }
        }
    }

    async fn unless_ended<T>(
        &self,
        step: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<T> {
        let outcome = self
            .ending
            .run_until_cancelled(timeout(START_LIMIT, step))
            .await;
        outcome
            .context("the container was ended while it started")?
            .context("the container did not start in time")?
    }

    async fn why_stopped(&self) -> Stopped {
        let stopped = async {
            loop {
                match self.runtime.why_stopped(&self.name).await {
                    Ok(None) => sleep(Duration::from_millis(100)).await,
                    outcome => return outcome.ok().flatten(),
                }
            }
        };
        let stopped = timeout(Duration::from_secs(5), stopped).await;
        stopped.ok().flatten().unwrap_or(Stopped::Otherwise)
    }
}

/// Returns once the guest has stopped answering.
async fn keep_alive(connection: &Arc<Connection>) {
    let guest = Guest::new(connection);
    loop {
        sleep(PING_INTERVAL).await;
        if let Err(failure) = guest.ask::<()>(&Request::Ping).await {
            return connection.fail(failure.to_string());
        }
    }
}

pub async fn remove(runtime: &dyn Runtime, name: &str) {
    let mut last_error = None;
    let removal = async {
        while let Err(error) = runtime.remove(name).await {
            last_error = Some(format!("{error:#}"));
            sleep(Duration::from_millis(500)).await;
        }
    };
    if timeout(REMOVAL_LIMIT, removal).await.is_err() {
        tracing::error!(
            container = name,
            last_error,
            "cannot confirm the end of a container"
        );
    }
}

/// The guest comes first on stdin, so no image has to hold a matching copy.
/// The real stderr stays open, since containerd closes stdin when either output ends.
fn guest_command() -> Vec<String> {
    let script = format!(
        "exec 4>&2 2>&1; cd /; mkfifo /dev/shm/.lifeline 2>/dev/null; \
         head -c {} >/tmp/berth-guest && chmod +x /tmp/berth-guest || exit; \
         exec /tmp/berth-guest /dev/shm/.lifeline",
        PROGRAM.len(),
    );
    vec!["bash".into(), "-c".into(), script]
}
