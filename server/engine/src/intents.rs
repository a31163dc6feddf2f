//! Makes work outside the database all or nothing. Its intent is stored first, and removed once the
//! work is finished or undone. A start takes up those that are left.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use berth_model::Problem;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Result,
    database::{Database, Json, Statement},
    tasks::Tasks,
};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

owner! {
    Intents
    needs { database: Database, tasks: Tasks }
}

pub trait Intent: Serialize + DeserializeOwned + Send + Sync + Unpin + 'static {
    const KIND: &str;

    fn id(&self) -> String;

    fn begin(&self) -> Statement {
        let save = "INSERT INTO intents (kind, id, intent) VALUES ($1, $2, $3) ON CONFLICT (kind, id) DO UPDATE SET intent = $3";
        sql!(save, Self::KIND, self.id(), Json(self))
    }

    fn end(&self) -> Statement {
        sql!(
            "DELETE FROM intents WHERE kind = $1 AND id = $2",
            Self::KIND,
            self.id()
        )
    }
}

#[async_trait]
pub trait Settle<I: Intent>: Send + Sync + 'static {
    /// Finishes or undoes the work, however far it or an earlier call has come.
    async fn settle(&self, intent: &I) -> Result<()>;
}

/// Wipes what has been deleted from the database's own files.
#[derive(Serialize, Deserialize)]
pub struct Scrub;

impl Intent for Scrub {
    const KIND: &str = "scrub";

    fn id(&self) -> String {
        String::new()
    }
}

#[async_trait]
impl Settle<Scrub> for Intents {
    async fn settle(&self, _: &Scrub) -> Result<()> {
        self.database.scrub().await
    }
}

impl Intents {
    pub async fn open<I: Intent>(&self) -> Result<Vec<I>> {
        self.database
            .json_column(sql!("SELECT intent FROM intents WHERE kind = $1", I::KIND))
            .await
    }

    /// Returns how the first try went. After a failure it keeps trying.
    pub async fn finish<I: Intent>(
        self: &Arc<Self>,
        owner: &Arc<impl Settle<I>>,
        intent: I,
    ) -> Result<()> {
        let outcome = self.try_once(&**owner, &intent).await;
        if outcome.is_err() {
            self.keep_trying(owner.clone(), intent, FIRST_PAUSE);
        }
        outcome
    }

    /// A backup that is being read can hold it up, which the deletion need not wait for.
    pub async fn scrub(self: &Arc<Self>) {
        let _ = self.finish(self, Scrub).await;
    }

    /// Takes up what the last server has left.
    pub async fn resume<I: Intent>(self: &Arc<Self>, owner: &Arc<impl Settle<I>>) -> Result<()> {
        for intent in self.open::<I>().await? {
            self.keep_trying(owner.clone(), intent, Duration::ZERO);
        }
        Ok(())
    }

    pub async fn try_once<I: Intent>(&self, owner: &impl Settle<I>, intent: &I) -> Result<()> {
        match owner.settle(intent).await {
            // Its bot or its project has gone meanwhile.
            Ok(()) | Err(Problem::NotFound) => self.end(intent).await,
            failed => failed,
        }
    }

    pub async fn begin(&self, intent: &impl Intent) -> Result<()> {
        self.database.run(intent.begin()).await.map(drop)
    }

    pub async fn end(&self, intent: &impl Intent) -> Result<()> {
        self.database.run(intent.end()).await.map(drop)
    }

    /// For work that something else may have settled meanwhile.
    pub async fn is_open<I: Intent>(&self, intent: &I) -> Result<bool> {
        self.database
            .exists(sql!(
                "SELECT id FROM intents WHERE kind = $1 AND id = $2",
                I::KIND,
                intent.id()
            ))
            .await
    }

    fn keep_trying<I: Intent>(
        self: &Arc<Self>,
        owner: Arc<impl Settle<I>>,
        intent: I,
        mut pause: Duration,
    ) {
        let intents = self.clone();
        self.tasks.spawn(async move {
            loop {
                tokio::time::sleep(pause).await;
                let Err(problem) = intents.try_once(&*owner, &intent).await else {
                    return;
                };
                tracing::warn!(kind = I::KIND, %problem, "unfinished work will be tried again");
                pause = (pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            }
        });
    }
}
