//! The files that an agent reads by itself: which of them are off, and which it would read wrongly.

use berth_acp::OwnFiles;
use berth_model::{
    AgentId, ChatSummary, FilesOff, Notice, Problem, ProjectState, SetupMode,
    review::{Place, ReviewProblem},
};
use berth_workspace::{HOME, Location, PROJECTS, Position};

use super::Chats;
use crate::{
    Result, agents::LiveAgent, bots::MemberBot, failure::empty_if_gone, workspaces::with_command,
};

const LISTED: usize = 20;
const OF_OTHER_AGENTS: OwnFiles = OwnFiles {
    in_project: &[
        ".claude/skills",
        ".claude/commands",
        ".claude/agents",
        ".agents/skills",
    ],
    nested: None,
    in_home: &[],
};
pub const LOOKED_AT_BYTES: u64 = 64 * 1024;
/// Prints those of the paths that hold a file, then the files that match the pattern, and on a line of their own
/// the settings that have allow rules.
const LOOK: &str = r#"
cd "$1" || exit; nested=$2; shift 2
for path; do [ -z "$(find "$path" -type f -size +0 -not -path '*/.system/*' -print -quit 2>/dev/null)" ] || printf '%s\0' "$path"; done
[ -z "$nested" ] || git -c core.fsmonitor=false ls-files -z -- "$nested" 2>/dev/null
printf '\n'
grep -lsZ '"allow"' .claude/settings.json .claude/settings.local.json
"#;

impl Chats {
    pub async fn files_off(
        &self,
        bot: &MemberBot,
        agent: AgentId,
        place: Place,
    ) -> Result<FilesOff> {
        empty_if_gone(self.find_files_off(bot, agent, place).await)
    }

    async fn find_files_off(
        &self,
        bot: &MemberBot,
        agent: AgentId,
        place: Place,
    ) -> Result<FilesOff> {
        let project = self.projects.get(bot.id, place.project).await?;
        let mut launch = self.projects.launch_at(bot.id, &place).await?;
        let is_there = project.state == ProjectState::Ready
            && launch.attached.iter().all(|it| it.host.is_dir());
        let own = berth_acp::profile(&agent).vendor().map(|it| &it.own_files);
        let own = own.or(agent.is_built_in().then_some(&OF_OTHER_AGENTS));
        let (Some(own), true, Ok(_)) = (own, is_there, self.workspaces.backend().await) else {
            return Ok(FilesOff::default());
        };
        let is_self_managed = !agent.is_built_in()
            && self.setups.get(bot.id, &agent).await?.stored.mode == SetupMode::SelfManaged;
        let in_home = own
            .in_home
            .iter()
            .filter(|(_, with_own_login)| !(is_self_managed && *with_own_login));
        let nested = own.nested.filter(|_| !project.trusted).unwrap_or_default();
        let directory = std::mem::take(&mut launch.directory);
        launch = with_command(launch, &["sh", "-c", LOOK, "sh", &directory, nested]);
        launch
            .command
            .extend(in_home.map(|(path, _)| format!("{HOME}/{path}")));
        launch.command.extend(
            own.in_project
                .iter()
                .filter(|_| !project.trusted || agent.is_built_in())
                .map(|&it| it.to_owned()),
        );

        let printed = self.workspaces.read(launch).await?;
        let (found, with_rules) = printed.rsplit_once('\n').unwrap_or_default();
        let mut off = FilesOff::default();
        for path in found.split_terminator('\0').take(LISTED) {
            match path.strip_prefix(HOME) {
                Some(rest) => off.in_home.push(format!("~{rest}")),
                None if agent.is_built_in() => off.unsupported.push(path.to_owned()),
                None => off.untrusted.push(path.to_owned()),
            }
        }
        let with_rules = with_rules
            .split_terminator('\0')
            .filter(|it| project.trusted && own.in_project.contains(it));
        off.allow_rules.extend(with_rules.map(str::to_owned));
        Ok(off)
    }

    /// Looks through the agent's own container, since a further one would slow its start. The
    /// built-in agent has none yet, and tells of such files itself.
    pub(super) async fn check_agent_files(
        &self,
        chat: &ChatSummary,
        directory: &str,
        live: &LiveAgent,
    ) -> Vec<Notice> {
        let Some(guest) = live.guest() else {
            return Vec::new();
        };
        let read = async |name: &str| {
            let file = Location {
                path: format!("{directory}/{name}").into(),
                within: PROJECTS.into(),
            };
            let read = guest
                .read_file(file, Position::Byte(0), LOOKED_AT_BYTES)
                .await;
            read.map(|(_, bytes)| bytes).unwrap_or_default()
        };
        let (agents, claude, attributes) =
            tokio::join!(read("AGENTS.md"), read("CLAUDE.md"), read(".gitattributes"));
        let garbled = [("AGENTS.md", agents), ("CLAUDE.md", claude)]
            .into_iter()
            .filter(|(_, bytes)| !is_utf8(bytes));
        let mut notices =
            Vec::from_iter(garbled.map(|(name, _)| Notice::NotUtf8 { name: name.into() }));
        if String::from_utf8_lossy(&attributes).contains("filter=lfs")
            && let Err(Problem::Review(ReviewProblem::NeedsLfs { detail })) =
                self.projects.provide_lfs(chat.bot, &chat.place()).await
        {
            notices.push(Notice::Warning {
                detail: format!("Git LFS could not be installed.\n{detail}"),
            });
        }
        notices
    }
}

/// `start` may end in the middle of a character. UTF-16 with no mark would pass but for its NULs.
pub fn is_utf8(start: &[u8]) -> bool {
    let is_whole = (start.len() as u64) < LOOKED_AT_BYTES;
    !start.contains(&0)
        && !str::from_utf8(start).is_err_and(|error| is_whole || error.error_len().is_some())
}
