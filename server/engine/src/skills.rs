//! A person's instructions, skills, slash commands and subagents, which follow them into every bot.

mod folder;
mod front_matter;
mod import;

use std::{collections::BTreeMap, sync::Arc};

use berth_model::{
    Command, Field, Problem, Skill, SkillFile, SkillKind, Topic, UserId, limits, validate,
};

use crate::{
    Result,
    accounts::Login,
    announcements::{Announcement, Announcer},
    changes::Changes,
    database::{Database, Json},
    keyed_locks::KeyedLocks,
    network::NetworkAccess,
    settings::Settings,
    workspaces::Workspaces,
};

const MOST_SKILLS: usize = 500;
/// Agents refuse a skill with a longer one.
const NAME_CHARS: usize = 64;
const DESCRIPTION_CHARS: usize = 1024;

owner! {
    Skills
    needs {
        settings: Arc<Settings>, database: Database, changes: Arc<Changes>, announcer: Announcer,
        network: Arc<NetworkAccess>, workspaces: Arc<Workspaces>,
    }
    keeps { editing: KeyedLocks<UserId> }
}

impl Skills {
    pub async fn of_user(&self, user: UserId) -> Result<Vec<Skill>> {
        let query = sql!(
            "SELECT skill FROM skills WHERE user_id = $1 ORDER BY name",
            user
        );
        let mut skills: Vec<Skill> = self.database.json_column(query).await?;
        skills.sort_by_key(|skill| skill.kind);
        Ok(skills)
    }

    pub async fn list(&self, login: &Login) -> Result<Vec<Skill>> {
        self.of_user(login.user().id).await
    }

    /// What `/` offers.
    pub async fn commands(&self, user: UserId) -> Result<Vec<Command>> {
        let skills = self.of_user(user).await?;
        let command = |it: &Skill| Command {
            name: it.name.clone(),
            description: it.description.clone(),
        };
        Ok(callable(&skills).into_values().map(command).collect())
    }

    /// The prompt for a message that begins with `/name`, if the user has that. So it works with every agent.
    pub async fn expand(&self, user: UserId, message: &str) -> Result<Option<String>> {
        let Some(call) = message.strip_prefix('/') else {
            return Ok(None);
        };
        let (name, arguments) = call.split_once(char::is_whitespace).unwrap_or((call, ""));
        let skills = self.of_user(user).await?;
        Ok(callable(&skills)
            .get(&*name.to_lowercase())
            .map(|skill| front_matter::prompt(skill, arguments.trim())))
    }

    /// A typed one. With `replaces`, it takes the place and the files of the one of that name and its own kind.
    pub async fn save(&self, login: &Login, skill: Skill, replaces: Option<String>) -> Result<()> {
        let user = login.user().id;
        let mut skill = clean(front_matter::apply(skill))?;
        let taken = self
            .of_user(user)
            .await?
            .into_iter()
            .any(|it| (it.kind, &it.name) == (skill.kind, &skill.name));
        if taken && replaces.as_ref() != Some(&skill.name) {
            return Err(Problem::NameTaken);
        }
        let query = "SELECT files FROM skills WHERE user_id = $1 AND kind = $2 AND name = $3";
        let mut files = self
            .database
            .json_column(sql!(query, user, skill.kind.to_string(), replaces))
            .await?;
        let files: Vec<SkillFile> = files.pop().unwrap_or_default();
        skill.files = files.len();
        let replaced = replaces.map(|name| (skill.kind, name));
        self.store(user, vec![(skill, files)], replaced).await
    }

    pub async fn remove(&self, login: &Login, kind: SkillKind, name: String) -> Result<()> {
        self.store(login.user().id, Vec::new(), Some((kind, name)))
            .await
    }

    /// All or nothing. Each new one replaces the one of its kind and name.
    async fn store(
        &self,
        user: UserId,
        new: Vec<(Skill, Vec<SkillFile>)>,
        removed: Option<(SkillKind, String)>,
    ) -> Result<()> {
        let editing = self.editing.lock(user).await;
        let query = sql!(
            "SELECT skill, CAST(LENGTH(files) AS BIGINT) FROM skills WHERE user_id = $1",
            user
        );
        let entry = |(Json(skill), size): (Json<Skill>, i64)| {
            ((skill.kind, skill.name.clone()), (skill, size as usize))
        };
        let mut all = BTreeMap::from_iter(self.database.map(query, entry).await?);
        let mut statements = Vec::new();
        if let Some(key) = removed {
            let delete = "DELETE FROM skills WHERE user_id = $1 AND kind = $2 AND name = $3";
            statements.push(sql!(delete, user, key.0.to_string(), key.1));
            all.remove(&key);
        }
        for (skill, files) in new {
            let save = "INSERT INTO skills (user_id, kind, name, skill, version, files) VALUES ($1, $2, $3, $4, $5, $6)
                        ON CONFLICT (user_id, kind, name) DO UPDATE SET skill = $4, version = $5, files = $6";
            let version = uuid::Uuid::new_v4().to_string();
            statements.push(sql!(
                save,
                user,
                skill.kind.to_string(),
                skill.name,
                Json(&skill),
                version,
                Json(&files)
            ));
            let size = files.iter().map(|file| file.base64.len()).sum();
            all.insert((skill.kind, skill.name.clone()), (skill, size));
        }
        let bytes: usize = all
            .values()
            .map(|(skill, base64)| skill.text.len() + base64 / 4 * 3)
            .sum();
        let files: usize = all.values().map(|(skill, _)| skill.files + 1).sum();
        if all.len() > MOST_SKILLS || bytes > limits::SKILLS_BYTES || files > limits::SKILLS_FILES {
            return Err(Problem::SkillsTooLarge);
        }
        let skills = Vec::from_iter(all.into_values().map(|(skill, _)| skill));
        validate::within(
            &instructions(&skills),
            limits::INSTRUCTIONS_CHARS,
            Field::Instructions,
        )?;
        self.database.run_all(statements).await?;
        drop(editing);
        self.changes.announce(Topic::Preferences);
        self.announcer
            .announce(Announcement::PersonChanged(user))
            .await
    }
}

/// All of them as one text, or an empty one.
pub fn instructions(skills: &[Skill]) -> String {
    let mut texts: Vec<&str> = Vec::new();
    // Many keep CLAUDE.md and AGENTS.md the same.
    for Skill { text, .. } in skills
        .iter()
        .filter(|it| it.kind == SkillKind::Instructions)
    {
        if !texts.contains(&text.as_str()) {
            texts.push(text);
        }
    }
    texts.join("\n\n")
}

/// By name. A skill wins over a command, as in Claude Code.
fn callable(skills: &[Skill]) -> BTreeMap<&str, &Skill> {
    let kinds = [SkillKind::Command, SkillKind::Skill].into_iter();
    let skills = kinds.flat_map(|kind| skills.iter().filter(move |it| it.kind == kind));
    skills.map(|skill| (&*skill.name, skill)).collect()
}

fn clean(mut skill: Skill) -> Result<Skill> {
    let name = validate::value(&skill.name, Field::Name)?.to_lowercase();
    let words = name
        .split(|it: char| !it.is_alphanumeric() && it != '_')
        .filter(|it| !it.is_empty());
    skill.name = Vec::from_iter(words).join("-");
    validate::within(&skill.name, NAME_CHARS, Field::Name)?;
    validate::within(&skill.text, limits::MESSAGE_CHARS, Field::Instructions)?;
    validate::within(&skill.tools, limits::VALUE_CHARS, Field::Instructions)?;
    if skill.name.is_empty() {
        return Err(Problem::Empty(Field::Name));
    } else if skill.text.is_empty() {
        return Err(Problem::Empty(Field::Instructions));
    } else if skill.text.contains('\0') {
        return Err(Problem::Malformed(Field::Instructions));
    }
    // An agent chooses by the description, and ignores what has none.
    let described = [&skill.description, &skill.text]
        .into_iter()
        .flat_map(|it| it.split("\n\n"))
        .find(|it| !it.trim().is_empty());
    let words = described
        .unwrap_or_default()
        .trim_start_matches('#')
        .split_whitespace();
    skill.description = Vec::from_iter(words)
        .join(" ")
        .chars()
        .take(DESCRIPTION_CHARS)
        .collect();
    skill.manual |= skill.kind == SkillKind::Command;
    Ok(skill)
}
