//! Looks at a project's paths from inside the workspace, where its symbolic links mean something.

use berth_model::{Access, BotId, Field, ProjectId, limits, review::Place, validate};
use berth_workspace::Launch;

use super::launch_in;
use crate::{Caller, Engine, Result};

const MATCHES: usize = 20;

/// Ignored files stay out in a repository. Its settings must not start a file monitor.
const LIST_FILES: &str = r#"
git -c core.fsmonitor=false ls-files -z --cached --others --exclude-standard 2>/dev/null ||
find . \( -name .git -o -name node_modules \) -prune -o -type f -printf '%P\0'
"#;

impl Caller {
    pub async fn find_files(
        &self,
        bot: BotId,
        project: ProjectId,
        query: String,
    ) -> Result<Vec<String>> {
        self.visit(bot).await?;
        validate::within(&query, limits::VALUE_CHARS, Field::Name)?;
        let project = self.engine.project(bot, project).await?;
        let listing = self
            .engine
            .look(launch_in(bot, &project, &["sh", "-c", LIST_FILES]))
            .await?;
        let query = query.trim().to_lowercase();
        let mut matches: Vec<_> = listing
            .split_terminator('\0')
            .filter_map(|path| Some((rank(path, &query)?, path.len(), path)))
            .collect();
        matches.sort_unstable();
        Ok(matches
            .into_iter()
            .take(MATCHES)
            .map(|(_, _, path)| path.to_owned())
            .collect())
    }
}

/// Lower is better: the name's start, the name, the path, then the letters in order.
fn rank(path: &str, query: &str) -> Option<usize> {
    let path = path.to_lowercase();
    let name = path.rsplit('/').next()?;
    let mut letters = path.chars();
    let scattered = query
        .chars()
        .all(|wanted| letters.any(|letter| letter == wanted));
    [
        name.starts_with(query),
        name.contains(query),
        path.contains(query),
        scattered,
    ]
    .iter()
    .position(|found| *found)
}

impl Engine {
    /// Whether all of `paths` are the project's own files, once symbolic links are followed.
    pub(crate) async fn are_ordinary_paths(
        &self,
        bot: BotId,
        place: &Place,
        paths: &[String],
    ) -> Result<bool> {
        if paths.is_empty() || !paths.iter().all(|path| Access::is_ordinary_path(path)) {
            return Ok(false);
        }
        let mut launch = self.launch_at(bot, place).await?;
        launch.command = [
            "realpath",
            "--canonicalize-missing",
            "--zero",
            "--relative-base=.",
            "--",
        ]
        .map(String::from)
        .into();
        launch.command.extend_from_slice(paths);
        let resolved = self.look(launch).await?;
        Ok(resolved
            .split_terminator('\0')
            .filter(|path| Access::is_ordinary_path(path))
            .count()
            == paths.len())
    }

    /// The output of a command that gets the workspace read-only.
    pub(crate) async fn look(&self, launch: Launch) -> Result<String> {
        let output = self
            .run_inside(Launch {
                read_only: true,
                ..launch
            })
            .await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
