//! A person's instructions, skills, slash commands and subagents, and which files of a folder they are.

use serde::{Deserialize, Serialize};

/// Where an agent finds those of its chat's owner.
pub const FOLDER: &str = "/opt/berth/skills";
pub const SKILL_FILE: &str = "SKILL.md";
pub const HOMES: [&str; 3] = [".claude", ".codex", ".agents"];

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SkillKind {
    Instructions,
    #[default]
    Skill,
    Command,
    Subagent,
}

/// It holds no hook, permission or mode: all else of a file's front matter is dropped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skill {
    pub kind: SkillKind,
    pub name: String,
    pub description: String,
    pub text: String,
    /// Only a person calls it, with `/name`.
    pub manual: bool,
    /// The only tools of a subagent, by Claude Code's names. Empty for all.
    pub tools: String,
    /// How many files lie beside a skill's text.
    pub files: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkillFile {
    /// With `/` between its parts. In an import it begins with the chosen folder's own name.
    pub path: String,
    pub base64: String,
}

/// What a file of an import belongs to.
#[derive(Debug, PartialEq)]
pub struct Part<'a> {
    pub kind: SkillKind,
    /// The folder of a skill, or else the file itself.
    pub root: &'a str,
    /// As its path gives it.
    pub name: String,
}

/// `None` for all that an import leaves alone. The chosen folder is one skill, a folder of skills, an
/// agent's home, or holds such a home. `is_file` says whether the import has a file of that path.
pub fn part_of<'a>(path: &'a str, is_file: impl Fn(&str) -> bool) -> Option<Part<'a>> {
    let parts = Vec::from_iter(path.split('/'));
    let home = 1 + usize::from(parts.get(1).is_some_and(|it| HOMES.contains(it)));
    let inner = parts.get(home..).filter(|inner| !inner.is_empty())?;
    if parts[0] == ".." || inner.iter().any(|name| is_left_out(name)) {
        return None;
    }
    let root_of = |depth: usize| &path[..parts[..depth].join("/").len()];
    // A folder of skills may sort them into groups.
    let deepest = match inner[0] {
        "skills" => home + 3,
        _ => 2,
    };
    let mut depths = 1..=deepest.min(parts.len() - 1);
    if let Some(depth) = depths.find(|it| is_file(&format!("{}/{SKILL_FILE}", root_of(*it)))) {
        let is_own = depth > 1 || home == 1;
        return is_own.then(|| Part {
            kind: SkillKind::Skill,
            root: root_of(depth),
            name: parts[depth - 1].to_owned(),
        });
    }
    let (stem, ending) = inner.last()?.rsplit_once('.')?;
    let (kind, below) = match (inner, &*ending.to_ascii_lowercase()) {
        (["CLAUDE.md" | "AGENTS.md"], _) => (SkillKind::Instructions, &[][..]),
        (["rules", below @ .., _], "md") => (SkillKind::Instructions, below),
        (["commands" | "prompts", below @ .., _], "md") => (SkillKind::Command, below),
        (["agents", .., _], "md" | "toml") => (SkillKind::Subagent, &[][..]),
        _ => return None,
    };
    let name = [below, &[stem]].concat().join("-");
    let root = path;
    (stem != "README").then_some(Part { kind, root, name })
}

/// Credentials, hooks and settings, and what is bulky or an agent's own.
pub fn is_left_out(name: &str) -> bool {
    const NAMES: [&str; 8] = [
        "",
        "auth.json",
        "hooks",
        "hooks.json",
        "node_modules",
        "__pycache__",
        "settings.json",
        "settings.local.json",
    ];
    const STARTS: [&str; 6] = [
        ".",
        "credentials.",
        "id_ecdsa",
        "id_ed25519",
        "id_rsa",
        "secrets.",
    ];
    const ENDINGS: [&str; 5] = [".env", ".key", ".p12", ".pem", ".pfx"];
    let name = name.to_ascii_lowercase();
    let is_prose = name.ends_with(".md") && !name.starts_with('.');
    NAMES.contains(&&*name)
        || name.contains(['\\', '\0'])
        || (!is_prose && STARTS.iter().any(|start| name.starts_with(start)))
        || ENDINGS.iter().any(|ending| name.ends_with(ending))
}
