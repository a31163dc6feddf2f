//! Takes skills from an uploaded folder, a git repository, or a bot's home.

use std::{collections::BTreeMap, io::Read, time::Duration};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_model::{
    Field, Problem, Skill, SkillFile, SkillKind, limits,
    skills::{Part, SKILL_FILE, part_of},
};
use berth_workspace::{HOME, Launch};

use super::{Skills, clean, front_matter};
use crate::{
    Result,
    accounts::Login,
    addresses,
    bots::ManagedBot,
    failure::internal,
    network::{Allowance, KeptHosts},
    workspaces::with_command,
};

const TIME_LIMIT: Duration = Duration::from_secs(300);
const ARCHIVE_BYTES: usize = 4 * limits::SKILLS_BYTES;
const PATH_BYTES: usize = 1000;
/// A repository's own CLAUDE.md is about that repository, and not the person's.
const PACK_REPOSITORY: &str = r#"
unset no_proxy NO_PROXY
export GIT_TERMINAL_PROMPT=0 GIT_CONFIG_GLOBAL=/dev/null
cd /tmp && git -c filter.lfs.process= -c filter.lfs.smudge= -c filter.lfs.required=false clone -q --depth 1 -- "$1" "$2" &&
    rm -rf -- "$2/.git" "$2/CLAUDE.md" "$2/AGENTS.md" && tar -c -- "$2"
"#;
const PACK_HOME: &str = r#"
cd "$1/.." && for folder in .claude .codex .agents; do
    for part in CLAUDE.md AGENTS.md rules skills commands prompts agents; do echo "agent/$folder/$part"; done
done | tar -c --ignore-failed-read --warning=none --files-from=-
"#;

type Files = BTreeMap<String, Vec<u8>>;

impl Skills {
    /// Each of the three returns what it took.
    pub async fn upload(&self, login: &Login, files: Vec<SkillFile>) -> Result<Vec<Skill>> {
        let decode = |file: SkillFile| Some((file.path, BASE64_STANDARD.decode(file.base64).ok()?));
        let files: Option<Files> = files.into_iter().map(decode).collect();
        self.import(login, files.ok_or(Problem::Malformed(Field::Request))?)
            .await
    }

    /// Clones in the bot's workspace, with its git tokens.
    pub async fn import_repository(&self, bot: &ManagedBot, url: &str) -> Result<Vec<Skill>> {
        let url = addresses::clean_git_url(url)?;
        let name = url
            .path()
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .trim_end_matches(".git");
        let name = if name.is_empty() { "repository" } else { name };
        let mut launch = with_command(
            Launch::new(bot.id),
            &["sh", "-c", PACK_REPOSITORY, "sh", url.as_str(), name],
        );
        let allowance = Allowance {
            kept_hosts: KeptHosts::Open(None),
            ..Allowance::default()
        };
        let endpoint = self.network.open(&mut launch, allowance).await?;
        let files = self
            .unpack(launch, |detail| endpoint.explain(detail))
            .await?;
        self.import(bot.login(), files).await
    }

    pub async fn import_home(&self, bot: &ManagedBot) -> Result<Vec<Skill>> {
        let launch = with_command(Launch::new(bot.id), &["sh", "-c", PACK_HOME, "sh", HOME]);
        self.import(bot.login(), self.unpack(launch, str::to_owned).await?)
            .await
    }

    /// Runs a command that prints an archive.
    async fn unpack(&self, launch: Launch, explain: impl Fn(&str) -> String) -> Result<Files> {
        let launch = Launch {
            read_only: true,
            ..self.workspaces.with_limits(launch).await?
        };
        let running = berth_workspace::run(
            self.workspaces.backend().await?,
            launch,
            TIME_LIMIT,
            ARCHIVE_BYTES,
        );
        let unreadable = |detail: &str| Problem::SkillsUnreadable {
            detail: explain(detail.trim()),
        };
        let output = running
            .await
            .map_err(|error| unreadable(&error.to_string()))?;
        if output.code != Some(0) {
            return Err(unreadable(&String::from_utf8_lossy(
                &output.stderr[..output.stderr.len().min(2000)],
            )));
        } else if output.stdout.len() == ARCHIVE_BYTES {
            return Err(Problem::SkillsTooLarge);
        }
        let mut files = Files::new();
        for entry in tar::Archive::new(&output.stdout[..])
            .entries()
            .map_err(internal)?
        {
            let mut entry = entry.map_err(internal)?;
            if entry.header().entry_type().is_file() {
                let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                entry
                    .read_to_end(files.entry(path).or_default())
                    .map_err(internal)?;
            }
        }
        Ok(files)
    }

    async fn import(&self, login: &Login, files: Files) -> Result<Vec<Skill>> {
        let found = gather(&files)?;
        let skills = Vec::from_iter(found.iter().map(|(skill, _)| skill.clone()));
        if skills.is_empty() {
            return Err(Problem::NoSkillsFound);
        }
        self.store(login.user().id, found, None).await?;
        Ok(skills)
    }
}

fn gather(files: &Files) -> Result<Vec<(Skill, Vec<SkillFile>)>> {
    let mut by_root: BTreeMap<&str, (Part, Vec<SkillFile>)> = BTreeMap::new();
    for (path, bytes) in files {
        let is_sound = path.len() <= PATH_BYTES && path.split('/').all(|name| name.len() <= 255);
        let Some(part) = part_of(path, |it| files.contains_key(it)).filter(|_| is_sound) else {
            continue;
        };
        let below = path[part.root.len()..].trim_start_matches('/');
        let (_, beside) = by_root.entry(part.root).or_insert((part, Vec::new()));
        // A further SKILL.md would be a skill whose front matter nobody has cleaned.
        let is_skill = below
            .split('/')
            .any(|name| name.eq_ignore_ascii_case(SKILL_FILE));
        let is_below_file = path
            .match_indices('/')
            .any(|(at, _)| files.contains_key(&path[..at]));
        if !below.is_empty() && !is_skill && !is_below_file {
            beside.push(SkillFile {
                path: below.to_owned(),
                base64: BASE64_STANDARD.encode(bytes),
            });
        }
    }
    let mut found = Vec::new();
    for (Part { kind, root, name }, beside) in by_root.into_values() {
        let path = match kind {
            SkillKind::Skill => format!("{root}/{SKILL_FILE}"),
            _ => root.to_owned(),
        };
        let unreadable = |cause: &str| Problem::SkillsUnreadable {
            detail: format!("{path}: {cause}"),
        };
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&files[&path]);
        if is_garbled || text.contains('\0') {
            return Err(unreadable("not UTF-8"));
        }
        let mut skill = Skill {
            kind,
            name,
            text: text.into(),
            files: beside.len(),
            ..Skill::default()
        };
        if path.ends_with(".toml") {
            let fields: toml::Table = skill
                .text
                .parse()
                .map_err(|it: toml::de::Error| unreadable(it.message()))?;
            let field = |name| {
                fields
                    .get(name)
                    .and_then(toml::Value::as_str)
                    .map(str::to_owned)
            };
            skill.name = field("name").unwrap_or(skill.name);
            skill.description = field("description").unwrap_or_default();
            skill.text = field("developer_instructions").unwrap_or_default();
        }
        match clean(front_matter::apply(skill)) {
            Ok(skill) => found.push((skill, beside)),
            Err(Problem::Empty(Field::Instructions)) => {}
            Err(Problem::TooLong { field, limit }) => {
                return Err(unreadable(&format!("{field:?} > {limit}")));
            }
            Err(_) => return Err(unreadable("no name")),
        }
    }
    Ok(found)
}
