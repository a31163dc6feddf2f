//! Looks at a project's paths from inside the workspace, where its symbolic links mean something.

use berth_model::{Access, ChatSummary, Field, ProjectId, limits, validate};

use super::Projects;
use crate::{Result, bots::MemberBot, workspaces::with_command};

const MATCHES: usize = 20;

/// Ignored files stay out in a repository. Its settings must not start a file monitor.
const LIST_FILES: &str = r#"
git -c core.fsmonitor=false ls-files -z --cached --others --exclude-standard 2>/dev/null ||
find . \( -name .git -o -name node_modules \) -prune -o -type f -printf '%P\0'
"#;

impl Projects {
    pub async fn find_files(
        &self,
        bot: &MemberBot,
        project: ProjectId,
        query: &str,
    ) -> Result<Vec<String>> {
        validate::within(query, limits::VALUE_CHARS, Field::Name)?;
        let launch = self.launch_at(bot.id, &project.into()).await?;
        let listing = with_command(launch, &["sh", "-c", LIST_FILES]);
        let listing = self.workspaces.read(listing).await?;
        let query = query.trim().to_lowercase();
        let mut matches: Vec<_> = listing
            .split_terminator('\0')
            .filter_map(|path| Some((rank(path, &query)?, path.len(), path)))
            .collect();
        matches.sort_unstable();
        let best = matches.into_iter().take(MATCHES);
        Ok(best.map(|(_, _, path)| path.to_owned()).collect())
    }

    /// Whether all of `paths` are the project's own files, once symbolic links are followed.
    pub async fn are_ordinary_paths(&self, chat: &ChatSummary, paths: &[String]) -> Result<bool> {
        if paths.is_empty() || !paths.iter().all(|path| Access::is_ordinary_path(path)) {
            return Ok(false);
        }
        let resolve = ["realpath", "-m", "--zero", "--relative-base=.", "--"];
        let mut launch = with_command(self.launch_at(chat.bot, &chat.place()).await?, &resolve);
        launch.command.extend_from_slice(paths);
        let resolved = self.workspaces.read(launch).await?;
        let resolved = resolved.split_terminator('\0');
        let ordinary = resolved.filter(|path| Access::is_ordinary_path(path));
        Ok(ordinary.count() == paths.len())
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
