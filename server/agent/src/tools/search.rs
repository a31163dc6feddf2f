use std::time::Duration;

use serde::Deserialize;
use tokio::time::timeout;

use super::{Caller, Done, Outcome, glob, shell};

const SCRIPT: &str = include_str!("search.sh");
/// These tools need no approval, so they run no program that an agent could have put on `PATH`.
const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const PATIENCE: Duration = Duration::from_secs(60);
/// Where the script stops.
const MOST_LINES: usize = 5_000;
const MOST_CONTEXT: u32 = 20;

#[derive(Deserialize)]
pub struct List {
    #[serde(default)]
    pub path: String,
    pub glob: Option<String>,
}

#[derive(Deserialize)]
pub struct Search {
    pub pattern: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    glob: String,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    context: u32,
}

impl List {
    pub async fn run(self, caller: Caller<'_>) -> Outcome {
        let glob = self.glob.unwrap_or_default();
        let action = if glob.is_empty() { "list" } else { "find" };
        run(caller, action, &self.path, &glob, &[]).await
    }
}

impl Search {
    pub async fn run(self, caller: Caller<'_>) -> Outcome {
        let context = format!("-C{}", self.context.min(MOST_CONTEXT));
        let mut options = vec!["-e", &self.pattern];
        options.extend(self.ignore_case.then_some("-i"));
        options.extend((self.context > 0).then_some(context.as_str()));
        run(caller, "search", &self.path, &self.glob, &options).await
    }
}

async fn run(
    caller: Caller<'_>,
    action: &str,
    path: &str,
    glob: &str,
    options: &[&str],
) -> Outcome {
    let workspace = &caller.session.workspace;
    let prefix = match workspace.short(path).as_str() {
        "." => String::new(),
        short => format!("{}/", short.trim_end_matches('/')),
    };
    let regex = if glob.is_empty() {
        String::new()
    } else {
        glob::to_regex(glob)
    };
    let path = workspace.absolute(path);
    let arguments = [&[action, &path, &prefix, glob, &regex], options].concat();
    let job = workspace.run(SCRIPT, &arguments, Some(SYSTEM_PATH)).await?;
    let Ok(code) = timeout(PATIENCE, job.exited()).await else {
        job.kill().await;
        job.discard_output().await;
        return Err("It took more than a minute. Narrow the path or the glob.".into());
    };
    let text = shell::last_output(workspace, &job, 0, caller.model.result_bytes()).await?;
    match code? {
        0 if text.is_empty() => Ok(Done::text("Nothing found.")),
        0 if text.len() > caller.model.result_bytes() || text.lines().count() == MOST_LINES => {
            Ok(Done::text(format!(
                "{text}[At most {MOST_LINES} lines are found. Narrow it down.]"
            )))
        }
        0 => Ok(Done::text(text)),
        _ => Err(text.trim_end().into()),
    }
}
