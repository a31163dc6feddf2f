//! Finds out what an agent's push would do to the remote. It trusts nothing that the agent can forge:
//! the default branch comes from the remote, and commits count only if they match their ids.

use std::collections::HashMap;

use berth_model::{Loss, RefUpdate};
use berth_workspace::{Location, PROJECTS};

use crate::{
    Folder, Result,
    output::{number, objects, text},
    runner::{Invocation, Rights, Runner, scratch_path},
};

/// The push may come from any repository of the workspace, or from a submodule of one.
const FIND_OBJECTS: &str = r#"for folder in "$1"/*/.git/objects "$1"/*/.git/modules/*/objects "$1"/*/.git/modules/*/*/objects "$1"/*/*/.git/objects; do
    [ ! -d "$folder" ] || printf '%s\n' "$folder"; done"#;

struct Scratch<'a> {
    runner: &'a Runner,
    path: String,
}

impl Folder<'_> {
    /// Fills in `is_default` and `loss`. What a failure leaves stays [`Loss::Unknown`].
    pub async fn check_push(&self, url: &str, updates: &mut [RefUpdate]) -> Result<()> {
        let runner = self.start(Rights::Network).await?;
        let is_sha256 = updates.iter().any(|it| it.old.len() == 64);
        let scratch = Scratch::new(&runner, is_sha256).await?;
        let borrowed = runner
            .command("sh -c")
            .args([FIND_OBJECTS, "sh", PROJECTS])
            .output()
            .await?;
        let alternates = Location::anywhere(format!("{}/objects/info/alternates", scratch.path));
        runner.write(alternates, None, &borrowed).await?;
        let listed = scratch
            .git("git ls-remote --symref --")
            .args([url, "HEAD", "refs/heads/*"])
            .line()
            .await?;
        let listed = Vec::from_iter(listed.lines().filter_map(|line| line.split_once('\t')));
        let default = listed
            .iter()
            .filter(|it| it.1 == "HEAD")
            .find_map(|it| it.0.strip_prefix("ref: "));
        for update in updates {
            let RefUpdate {
                name,
                old,
                new,
                deletes,
                ..
            } = &*update;
            let is_default = default.map_or(
                ["refs/heads/main", "refs/heads/master"].contains(&&**name),
                |it| it == name,
            );
            let is_new = old.bytes().all(|digit| digit == b'0');
            let loss = if is_new || (!deletes && scratch.descends(new, old).await?) {
                Loss::None
            } else {
                let others = listed
                    .iter()
                    .filter(|it| it.1 != name && it.1 != "HEAD")
                    .map(|it| it.0);
                let kept = if *deletes {
                    Vec::from_iter(others)
                } else {
                    vec![&**new]
                };
                scratch.lost(url, update, &kept).await.unwrap_or_default()
            };
            (update.is_default, update.loss) = (is_default, loss);
        }
        Ok(())
    }
}

impl<'a> Scratch<'a> {
    async fn new(runner: &'a Runner, is_sha256: bool) -> Result<Self> {
        let path = scratch_path();
        let init = runner
            .command("git init -q --bare --template= --object-format")
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        init.args([if is_sha256 { "sha256" } else { "sha1" }, &path])
            .run()
            .await?;
        Ok(Self { runner, path })
    }

    fn git(&self, words: &'static str) -> Invocation<'a> {
        self.runner
            .command(words)
            .online()
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_DIR", &self.path)
    }

    /// Git believes the name of an object's file, so the commits are copied, which hashes them anew.
    async fn descends(&self, new: &str, old: &str) -> Result<bool> {
        let between = self
            .git("git rev-list --ancestry-path")
            .arg(format!("{old}..{new}"));
        let Some(ids) = between
            .line_if_any()
            .await?
            .filter(|it| !it.is_empty())
            .map(|it| it + "\n")
        else {
            return Ok(old == new);
        };
        let pack = self
            .git("git pack-objects -q --stdout")
            .input(ids.as_bytes())
            .output()
            .await?;
        let copy = Self::new(self.runner, old.len() == 64).await?;
        copy.git("git index-pack --stdin")
            .input(&pack)
            .run()
            .await?;
        let printed = copy
            .git("git cat-file --batch")
            .input(ids.as_bytes())
            .output()
            .await?;
        let mut commits =
            HashMap::<_, _>::from_iter(ids.lines().zip(objects(&printed).unwrap_or_default()));
        let mut pending = vec![new.to_owned()];
        while let Some(id) = pending.pop() {
            if id == old {
                return Ok(true);
            }
            let commit = text(commits.remove(&*id).unwrap_or_default());
            let parents = commit
                .lines()
                .skip(1)
                .map_while(|line| line.strip_prefix("parent "));
            pending.extend(parents.map(str::to_owned));
        }
        Ok(false)
    }

    async fn lost(&self, url: &str, update: &RefUpdate, kept: &[&str]) -> Result<Loss> {
        // The workspace may never have seen them.
        if !self
            .git("git cat-file -e")
            .arg(&update.old)
            .succeeds()
            .await?
        {
            self.git("git fetch -q --no-tags --")
                .args([url, &update.name])
                .run()
                .await?;
        }
        if !update.deletes {
            self.git("git cat-file -e").arg(&update.new).run().await?;
        }
        let range = String::from_iter(kept.iter().map(|id| format!("^{id}\n"))) + &update.old;
        let list = |words| {
            self.git(words)
                .args(["--ignore-missing", "--stdin"])
                .input(range.as_bytes())
        };
        let newest = list("git rev-list -n20 --no-commit-header")
            .arg("--format=%h %<(100,trunc)%s%n%<(50,trunc)%an")
            .line()
            .await?;
        let newest = Vec::from_iter(newest.lines().map(str::trim_end));
        Ok(Loss::Commits {
            newest: newest.chunks(2).map(|it| it.join(" — ")).collect(),
            count: number(&list("git rev-list --count").output().await?)?,
        })
    }
}
