//! `berth skills`.

use std::{
    collections::BTreeMap,
    fs,
    io::{Write, stdout},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_app::api;
use berth_model::{
    Problem, Skill, SkillFile, limits,
    skills::{HOMES, SKILL_FILE, is_left_out, part_of},
};
use walkdir::WalkDir;

use super::{connection::Connection, screen::stripped};

const DEEPEST: usize = 12;
/// An agent's home has these beside its skills, and they can hold a million files.
const BULKY: [&str; 5] = ["projects", "sessions", "plugins", "file-history", "cache"];

pub async fn add(server: &Connection, folder: &Path) -> Result<()> {
    let files = read_wanted(folder).with_context(|| format!("Cannot read {}", folder.display()))?;
    print(&server.call(api::upload_skills::with(files)).await?)
}

pub async fn list(server: &Connection) -> Result<()> {
    print(&server.call(api::own_skills::with()).await?)
}

pub async fn remove(server: &Connection, name: &str) -> Result<()> {
    let wanted = name.trim().trim_start_matches('/').to_lowercase();
    let mut skills = server.call(api::own_skills::with()).await?;
    skills.retain(|it| it.name == wanted || format!("{}/{}", it.kind, it.name) == wanted);
    match &skills[..] {
        [skill] => {
            server
                .call(api::remove_skill::with(skill.kind, skill.name.clone()))
                .await
        }
        [] => bail!("You have nothing called “{name}”. See `berth skills list`."),
        [first, ..] => bail!(
            "More than one is called “{name}”. Add its kind, as in {}/{wanted}.",
            first.kind
        ),
    }
}

fn print(skills: &[Skill]) -> Result<()> {
    for Skill {
        kind,
        name,
        description,
        ..
    } in skills
    {
        writeln!(stdout(), "{kind}\t{name}\t{}", stripped(description))?;
    }
    Ok(())
}

/// Only these leave the machine: an agent's home also holds its login and its chats.
fn read_wanted(folder: &Path) -> Result<Vec<SkillFile>> {
    let folder = folder.canonicalize()?;
    ensure!(folder.is_dir(), "it is not a folder");
    let base = folder.parent().unwrap_or(&folder);
    let is_skill = folder.join(SKILL_FILE).exists();
    let walk = WalkDir::new(&folder)
        .follow_links(true)
        .max_depth(DEEPEST)
        .into_iter();
    let walk = walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        let is_home = HOMES.contains(&&*name);
        let is_bulky = !is_skill
            && entry.depth() <= 2
            && BULKY.contains(&&*name)
            && !entry.path().join(SKILL_FILE).exists();
        entry.depth() == 0 || (entry.depth() == 1 && is_home) || !(is_bulky || is_left_out(&name))
    });
    let mut all = BTreeMap::new();
    // A link that leads nowhere is no skill.
    for entry in walk.flatten().filter(|entry| entry.file_type().is_file()) {
        let path = entry
            .path()
            .strip_prefix(base)?
            .to_string_lossy()
            .into_owned();
        all.insert(path, entry.into_path());
    }

    let mut files = Vec::new();
    let mut bytes = 0;
    for (path, file) in &all {
        let Some(part) = part_of(path, |it| all.contains_key(it)) else {
            continue;
        };
        // A link within a skill could lead to a key. A skill or its text may well be a link.
        let real = file.canonicalize()?;
        let is_text = real
            .extension()
            .is_some_and(|it| it == "md" || it == "toml")
            && file.extension() == real.extension();
        if is_text || (part.root != path && real.starts_with(base.join(part.root).canonicalize()?))
        {
            bytes += fs::metadata(file)?.len();
            ensure!(
                bytes <= limits::SKILLS_BYTES as u64 && files.len() < limits::SKILLS_FILES,
                Problem::SkillsTooLarge
            );
            files.push(SkillFile {
                path: path.clone(),
                base64: BASE64_STANDARD.encode(fs::read(file)?),
            });
        }
    }
    Ok(files)
}
