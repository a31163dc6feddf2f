//! A person's skills as a folder to mount. It is made from the database, and so needs no backup.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_model::{
    Skill, SkillFile, SkillKind, UserId,
    skills::{FOLDER, SKILL_FILE},
};
use berth_workspace::Mount;

use super::{Skills, front_matter};
use crate::{Result, database::Json, digest, failure::internal};

impl Skills {
    /// Each state has a folder of its own, since running agents still hold the earlier ones.
    pub async fn mount(&self, user: UserId) -> Result<Mount> {
        let _editing = self.editing.lock(user).await;
        let query = sql!(
            "SELECT version FROM skills WHERE user_id = $1 ORDER BY version",
            user
        );
        let versions: Vec<String> = self.database.column(query).await?;
        let host = self.folders().join(digest::of(&(user, versions)));
        if !host.exists() {
            let query = sql!("SELECT skill, files FROM skills WHERE user_id = $1", user);
            let unwrap = |(Json(skill), Json(files))| (skill, files);
            let skills = self.database.map(query, unwrap).await?;
            let folder = host.clone();
            let writing = tokio::task::spawn_blocking(move || write_all(&folder, &skills));
            writing.await.map_err(internal)?.map_err(internal)?;
        }
        Ok(Mount {
            host,
            inside: FOLDER.into(),
        })
    }

    /// For the server's start, when no container holds one.
    pub async fn clear_folders(&self) {
        let _ = tokio::fs::remove_dir_all(self.folders()).await;
    }

    fn folders(&self) -> PathBuf {
        self.settings.data_dir.join("skills")
    }
}

fn write_all(folder: &Path, skills: &[(Skill, Vec<SkillFile>)]) -> anyhow::Result<()> {
    let draft = folder.with_extension("draft");
    let _ = fs::remove_dir_all(&draft);
    fs::create_dir_all(&draft)?;
    // Commands are not here: `/name` is expanded before an agent sees it.
    for (skill, files) in skills {
        let name = &skill.name;
        let markdown = front_matter::markdown(skill);
        if skill.kind == SkillKind::Subagent {
            write(
                &draft.join(format!("agents/{name}.md")),
                markdown.as_bytes(),
            )?;
            write(
                &draft.join(format!("agents/{name}.toml")),
                front_matter::toml(skill).as_bytes(),
            )?;
        } else if skill.kind == SkillKind::Skill {
            let own = draft.join("skills").join(name);
            for file in files {
                write(
                    &own.join(&file.path),
                    &BASE64_STANDARD.decode(&file.base64)?,
                )?;
            }
            write(&own.join(SKILL_FILE), markdown.as_bytes())?;
        }
    }
    // The sandbox may be another user. An upload has no modes, so every file may be run.
    for entry in walkdir::WalkDir::new(&draft) {
        fs::set_permissions(entry?.path(), Permissions::from_mode(0o755))?;
    }
    Ok(fs::rename(draft, folder)?)
}

fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(file.parent().unwrap_or(file))?;
    fs::write(file, bytes)
}
