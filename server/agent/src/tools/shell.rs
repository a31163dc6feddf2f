//! Commands, in the foreground and in the background.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde::Deserialize;
use tokio::time::{Instant, timeout};

use super::{Caller, Done, Outcome};
use crate::{
    client::ShownCall,
    inbox::Item,
    message::Input,
    session::{Session, locked},
    text,
    workspace::{Fault, Job, Workspace},
};

const DEFAULT_SECONDS: u64 = 120;
const MOST_SECONDS: u64 = 3_600;
const MOST_BACKGROUND: usize = 16;
/// Linux takes no longer argument.
const COMMAND_BYTES: usize = 128 * 1024 - 1;
/// How much of a command's output the user gets as it comes, and how much of the rest at its end.
const STREAMED_BYTES: u64 = 1 << 20;
const PIECE_BYTES: usize = 64 << 10;
/// The output is looked at less often while it is quiet.
const SHORTEST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

#[derive(Deserialize)]
pub struct Shell {
    pub command: String,
    timeout_seconds: Option<u64>,
    #[serde(default)]
    background: bool,
}

#[derive(Deserialize)]
pub struct CheckJob {
    pub id: usize,
    #[serde(default)]
    wait_seconds: u64,
    #[serde(default)]
    pub stop: bool,
}

/// A job's id is its position, from 1.
#[derive(Default)]
pub struct BackgroundJobs(Mutex<Vec<Arc<Background>>>);

struct Background {
    job: Job,
    /// How much output the model has had. `None` once it knows of the end.
    told: tokio::sync::Mutex<Option<u64>>,
}

impl Shell {
    pub async fn run(self, caller: Caller<'_>, shown: &ShownCall) -> Outcome {
        let session = caller.session;
        if self.command.trim().is_empty() {
            return Err("The command is empty.".into());
        }
        if self.command.len() > COMMAND_BYTES {
            return Err("The command is above 128 KiB. Write it to a file and run that.".into());
        }
        if self.background && session.jobs.running() >= MOST_BACKGROUND {
            return Err("Too many background commands are running. Stop one first.".into());
        }
        caller.get_approval(shown).await?;
        let job = session.workspace.run(&self.command, &[], None).await?;
        let seconds = self.timeout_seconds.filter(|seconds| *seconds > 0);
        if self.background {
            return Ok(self.leave_running(caller, job, seconds));
        }
        let seconds = seconds.unwrap_or(DEFAULT_SECONDS).min(MOST_SECONDS);
        let in_time = stream(&job, shown, Duration::from_secs(seconds)).await?;
        let code = job.exited().await?;
        let mut text =
            last_output(&session.workspace, &job, 0, caller.model.result_bytes()).await?;
        if !in_time {
            let note = format!("\n[Killed at its time limit of {seconds} s.]");
            shown.output(&note);
            text += &note;
        } else if code != 0 {
            text += &format!("\n[Exit code {code}]");
        }
        shown.exit_code(code);
        Ok(Done {
            failed: code != 0,
            ..Done::shown(text)
        })
    }

    fn leave_running(self, caller: Caller<'_>, job: Job, seconds: Option<u64>) -> Done {
        let background = Arc::new(Background {
            job,
            told: Some(0).into(),
        });
        let id = {
            let mut jobs = locked(&caller.session.jobs.0);
            jobs.push(background.clone());
            jobs.len()
        };
        let session = caller.session.clone();
        let room = caller.model.result_bytes();
        caller.session.work().spawn(async move {
            let limit = seconds.map_or(Duration::MAX, Duration::from_secs);
            if timeout(limit, background.job.exited()).await.is_err() {
                background.job.kill().await;
            }
            let mut told = background.told.lock().await;
            if told.is_some() {
                let news = background.news(&session, &mut told, room).await;
                let news = news.unwrap_or_else(|fault| fault.to_string());
                let command = text::first_line(&self.command, 200);
                let notice =
                    format!("Background job {id} has ended: {command}\nIts output:\n{news}");
                session.inbox.post(Item::Message(Input::notice(&notice)));
            }
        });
        Done::text(format!("Running in the background as job {id}."))
    }
}

impl CheckJob {
    pub async fn run(self, caller: Caller<'_>) -> Outcome {
        let jobs = &caller.session.jobs.0;
        let background = locked(jobs).get(self.id.wrapping_sub(1)).cloned();
        let background = background.ok_or("There is no such job. A restart ends them all.")?;
        // Holding this keeps the end from being announced a second time.
        let mut told = background.told.lock().await;
        if self.stop {
            background.job.kill().await;
        }
        let wait = Duration::from_secs(self.wait_seconds.min(MOST_SECONDS));
        let _ = timeout(wait, background.job.exited()).await;
        let news = background.news(caller.session, &mut told, caller.model.result_bytes());
        Ok(Done::text(news.await?.trim_start_matches('\n')))
    }
}

impl Background {
    /// The output that the model has not had, and the job's state.
    async fn news(
        &self,
        session: &Session,
        told: &mut Option<u64>,
        room: usize,
    ) -> Result<String, Fault> {
        if let Some(offset) = told.as_mut().filter(|_| self.job.is_running()) {
            let excerpt = self.job.excerpt(*offset, room).await?;
            *offset = excerpt.end;
            return Ok(format!("{}\n[Still running]", excerpt.text));
        }
        let text = match told.take() {
            Some(offset) => last_output(&session.workspace, &self.job, offset, room).await?,
            None => String::new(),
        };
        Ok(format!("{text}\n[Exit code {}]", self.job.exited().await?))
    }
}

impl BackgroundJobs {
    pub fn running(&self) -> usize {
        let jobs = locked(&self.0);
        jobs.iter().filter(|entry| entry.job.is_running()).count()
    }
}

/// Shows the output until the job has ended, and returns whether it did so within `limit`.
async fn stream(job: &Job, shown: &ShownCall, limit: Duration) -> Result<bool, Fault> {
    let deadline = Instant::now() + limit;
    let mut offset = 0;
    let mut pause = SHORTEST_PAUSE;
    let mut in_time = true;
    loop {
        if in_time && Instant::now() >= deadline && job.is_running() {
            in_time = false;
            job.kill().await;
        }
        let ended = timeout(pause, job.exited()).await.is_ok();
        pause = (pause * 2).min(LONGEST_PAUSE);
        while offset < STREAMED_BYTES {
            let bytes = job.read(offset, PIECE_BYTES).await?;
            let is_last = bytes.len() < PIECE_BYTES;
            let whole = if ended && is_last {
                &bytes
            } else {
                whole_characters(&bytes)
            };
            shown.output(&String::from_utf8_lossy(whole));
            offset += whole.len() as u64;
            if !whole.is_empty() {
                pause = SHORTEST_PAUSE;
            }
            if is_last {
                break;
            }
        }
        if ended {
            if offset >= STREAMED_BYTES {
                shown.output(&job.excerpt(offset, PIECE_BYTES).await?.text);
            }
            return Ok(in_time);
        }
    }
}

/// Without the start of a character whose rest is yet to come.
fn whole_characters(bytes: &[u8]) -> &[u8] {
    let open = bytes
        .utf8_chunks()
        .last()
        .map_or(0, |chunk| chunk.invalid().len());
    &bytes[..bytes.len() - open]
}

/// The output of a job that has ended. Its file stays only if the model needs it for the rest.
pub async fn last_output(
    workspace: &Workspace,
    job: &Job,
    offset: u64,
    room: usize,
) -> Result<String, Fault> {
    let excerpt = job.excerpt(offset, room).await?;
    if excerpt.is_cut || offset > 0 {
        workspace.keep_output(&job.path).await;
    } else {
        job.discard_output().await;
    }
    Ok(excerpt.text)
}
