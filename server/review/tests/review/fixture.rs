use std::time::Duration;

use berth_model::{BotId, ChatId, review::*};
use berth_review::{Circumstances, ClosedSpan, Folder, OpenSpan, Result};
use berth_workspace::{Bubblewrap, Launch, Private, run};
use tempfile::TempDir;

pub const REPOSITORY: &str =
    "git init -qb main; seq 20 >a; echo b >b; git add .; git commit -qm first";
/// Everything that a repository can make git run leaves `~/ran` behind.
pub const TRAPS: &str = r#"
printf '#!/bin/sh\necho "$0" >>~/ran\ncat\n' >~/trap; chmod +x ~/trap
for hook in pre-push post-merge post-index-change reference-transaction pre-merge-commit post-checkout; do cp ~/trap .git/hooks/$hook; done
for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv diff.external merge.x.driver credential.helper core.askPass gpg.program core.alternateRefsCommand; do
    git config $key ~/trap; git config --global $key ~/trap
done
git config commit.gpgSign true; git config push.gpgSign true; git config filter.x.required true
"#;

pub struct Project {
    pub backend: Bubblewrap,
    bot: BotId,
    pub chat: ChatId,
    pub dir: TempDir,
}

impl Project {
    pub async fn new(setup: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let backend = Bubblewrap::new(dir.path().join("data/bots")).await.unwrap();
        let project = Self {
            backend,
            bot: BotId::random(),
            chat: ChatId::random(),
            dir,
        };
        project.sh(setup).await;
        project
    }

    pub fn launch(&self) -> Launch {
        Launch {
            directory: "/workspace/p".into(),
            ..Launch::new(self.bot)
        }
    }

    pub fn folder(&self) -> Folder<'_> {
        Folder::new(&self.backend, self.launch())
    }

    pub async fn sh(&self, script: &str) -> String {
        self.sh_in(self.launch(), script).await
    }

    pub async fn sh_in_snapshots(&self, script: &str) -> String {
        let launch = Launch {
            private: Some(Private::Snapshots),
            ..self.launch()
        };
        self.sh_in(launch, &format!("cd /var/berth/snapshots; {script}"))
            .await
    }

    pub async fn sh_in(&self, launch: Launch, script: &str) -> String {
        let script = format!("mkdir -p p; cd p\n{script}");
        let command = ["bash", "--norc", "-ec", &script].map(String::from).into();
        let launch = Launch {
            command,
            directory: String::new(),
            ..launch
        };
        let output = run(&self.backend, launch, Duration::from_secs(120), 1 << 20)
            .await
            .unwrap();
        assert_eq!(
            output.code,
            Some(0),
            "{script}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub async fn turn(&self, script: &str) -> (TurnSnapshots, Vec<String>) {
        let before = self.folder().record(self.chat).await.unwrap();
        self.sh(script).await;
        let (turn, changes) = self.folder().finish_turn(self.chat, before).await.unwrap();
        (turn, described(&changes))
    }

    /// Every name, type, mode and byte below a folder.
    pub async fn fingerprint(&self, folder: &str) -> String {
        self.sh(&format!("cd {folder}; find . -printf '%p %y %m %l\\n' | sort; find . -type f -exec sha1sum {{}} + | sort")).await
    }

    pub async fn assert_nothing_ran(&self) {
        assert_eq!(self.sh("cat ~/ran 2>/dev/null || true").await, "");
    }
}

/// The steps that the engine takes one after the other.
pub trait Whole {
    async fn record(&self, chat: ChatId) -> Result<SnapshotId>;
    async fn close(&self, chat: ChatId, before: SnapshotId) -> Result<(SnapshotId, ClosedSpan)>;
    async fn finish_turn(
        &self,
        chat: ChatId,
        before: SnapshotId,
    ) -> Result<(TurnSnapshots, Vec<Change>)>;
    async fn rewind(
        &self,
        chat: ChatId,
        turns: &[Span],
        chosen: &[RewindFile],
    ) -> Result<TurnSnapshots>;
    async fn commit_whole(
        &self,
        paths: &[FilePath],
        message: &str,
        identity: &Identity,
    ) -> Result<String>;
}

impl Whole for Folder<'_> {
    async fn record(&self, chat: ChatId) -> Result<SnapshotId> {
        Ok(self.snapshot(&[chat], Vec::new()).await?.0)
    }

    async fn close(&self, chat: ChatId, before: SnapshotId) -> Result<(SnapshotId, ClosedSpan)> {
        let span = OpenSpan {
            chat,
            before,
            circumstances: Circumstances::default(),
            earlier: Vec::new(),
        };
        let (after, mut closed) = self.snapshot(&[chat], vec![span]).await?;
        Ok((after, closed.remove(0)?))
    }

    async fn finish_turn(
        &self,
        chat: ChatId,
        before: SnapshotId,
    ) -> Result<(TurnSnapshots, Vec<Change>)> {
        let (after, closed) = self.close(chat, before.clone()).await?;
        Ok((TurnSnapshots { before, after }, closed.changes))
    }

    async fn rewind(
        &self,
        chat: ChatId,
        turns: &[Span],
        chosen: &[RewindFile],
    ) -> Result<TurnSnapshots> {
        let prepared = self.prepare_rewind(chat, turns, chosen).await?;
        self.restore(&prepared, false).await.map(|()| prepared)
    }

    async fn commit_whole(
        &self,
        paths: &[FilePath],
        message: &str,
        identity: &Identity,
    ) -> Result<String> {
        let base = self.current_commit().await?;
        let commit = self.commit(paths, &[], message, identity).await?;
        self.finish_commit(base.as_deref(), paths)
            .await
            .map(|()| commit)
    }
}

pub fn described(changes: &[Change]) -> Vec<String> {
    let describe = |change: &Change| {
        let extent = match change.extent {
            Extent::Lines { added, removed } => format!("+{added} -{removed}"),
            other => format!("{other:?}"),
        };
        match &change.status {
            ChangeStatus::Renamed { from } => format!("{from} > {} {extent}", change.path),
            status => format!("{status:?} {} {extent}", change.path),
        }
    };
    changes.iter().map(describe).collect()
}

pub fn path(name: &str) -> FilePath {
    FilePath::new(name).unwrap()
}

pub fn identity() -> Identity {
    Identity {
        name: " Тест ".into(),
        email: "test@example.invalid\n".into(),
    }
}
