//! Git's trees: building them and comparing them.

use std::collections::BTreeMap;

use berth_model::review::{Change, ChangeStatus, Extent, FilePath};

use crate::{
    Result,
    output::{fields, joined, number, path, records, text, unexpected},
    runner::{Runner, scratch_path},
};

/// A file's mode is this and its permissions.
pub const FILE: u32 = 0o100000;
pub const LINK: u32 = 0o120000;
pub const SUBMODULE: u32 = 0o160000;

#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub mode: u32,
    pub id: String,
}

pub struct Compared {
    pub change: Change,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Blob {
    pub fn parse(mode: &[u8], id: &[u8]) -> Result<Option<Self>> {
        let mode = u32::from_str_radix(text(mode).trim_start_matches(':'), 8)
            .map_err(|_| unexpected(mode))?;
        Ok((mode != 0).then(|| Self { mode, id: text(id) }))
    }
}

/// Whether the two differ at most in their permissions.
pub fn same_content(one: &Option<Blob>, other: &Option<Blob>) -> bool {
    let content = |blob: &Blob| (blob.mode == LINK, blob.id.clone());
    one.as_ref().map(content) == other.as_ref().map(content)
}

impl Compared {
    pub fn without_content(path: FilePath, existed: bool, exists: bool, extent: Extent) -> Self {
        let status = match (existed, exists) {
            (false, _) => ChangeStatus::Added,
            (true, true) => ChangeStatus::Modified,
            (true, false) => ChangeStatus::Deleted,
        };
        Self {
            change: Change {
                path,
                status,
                extent,
                version: None,
            },
            old: None,
            new: None,
        }
    }
}

impl Runner {
    pub async fn content(&self, blob: &Blob) -> Result<Vec<u8>> {
        let print = self.command("git cat-file blob").arg(&blob.id);
        print.output().await
    }

    /// The tree of those `files` that have a `blob`.
    pub async fn tree<T>(
        &self,
        files: &BTreeMap<FilePath, T>,
        blob: fn(&T) -> Option<&Blob>,
    ) -> Result<String> {
        let mut entries = Vec::new();
        for (path, file) in files {
            if let Some(Blob { mode, id }) = blob(file) {
                entries.extend(format!("{mode:o} {id}\t").bytes());
                entries.extend(joined([path]));
            }
        }
        let index = scratch_path();
        let in_index = |words| self.command(words).env("GIT_INDEX_FILE", &index);
        in_index("git update-index -z --index-info")
            .input(&entries)
            .run()
            .await?;
        in_index("git write-tree").line().await
    }

    /// Without `detailed`, renames are not looked for and lines are not counted.
    pub async fn compare(&self, old: &str, new: &str, detailed: bool) -> Result<Vec<Compared>> {
        let command = self.command("git diff-tree -r -z --raw --no-ext-diff --no-textconv");
        let command = match detailed {
            true => command.args(["-M", "--numstat"]),
            false => command.arg("--no-renames"),
        };
        Compared::parse(&command.args([old, new, "--"]).output().await?)
    }
}

impl Compared {
    /// What `git diff-tree -z --raw` prints, with or without `--numstat`.
    pub fn parse(output: &[u8]) -> Result<Vec<Self>> {
        let mut records = records(output);
        let mut files = Vec::<Compared>::new();
        let mut counted = 0;
        while let Some(record) = records.next() {
            let mut next_path = || path(records.next().ok_or_else(|| unexpected(record))?);
            if record.starts_with(b":") {
                let [old_mode, new_mode, old, new, letter] = fields(record, b' ')?;
                let status = match letter.first() {
                    Some(b'A') => ChangeStatus::Added,
                    Some(b'D') => ChangeStatus::Deleted,
                    Some(b'R') => ChangeStatus::Renamed { from: next_path()? },
                    _ => ChangeStatus::Modified,
                };
                files.push(Compared {
                    change: Change {
                        path: next_path()?,
                        status,
                        extent: Extent::Binary,
                        version: None,
                    },
                    old: Blob::parse(old_mode, old)?,
                    new: Blob::parse(new_mode, new)?,
                });
                continue;
            }
            // The counts follow in the same order. A rename's two names are records of their own.
            let [added, removed, name] = fields(record, b'\t')?;
            if name.is_empty() {
                records.nth(1);
            }
            let file = files.get_mut(counted).ok_or_else(|| unexpected(record))?;
            if added != b"-" {
                file.change.extent = Extent::Lines {
                    added: number(added)?,
                    removed: number(removed)?,
                };
            }
            counted += 1;
        }
        Ok(files)
    }
}
