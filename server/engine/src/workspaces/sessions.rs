//! Keeps what agents store of a conversation in that chat's own folder, and out of the shared home.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use berth_chat::ResumeState;
use berth_model::{BotId, ChatId};
use berth_workspace::{Command, Guest, Launch, Private};
use serde::{Deserialize, Serialize};

use super::{Workspaces, succeeded, with_command};
use crate::{
    Result,
    failure::internal,
    intents::{Intent, Settle},
};

/// In the session folder: a self-managed login, while its agent cannot write to the home.
pub const LOGIN_COPY: &str = "/var/berth/session/.login";
const COLLECT: &str = include_str!("collect_sessions.sh");
const UPGRADE: &str = include_str!("upgrade_home.sh");
/// A refresh token works once, so a login that was refreshed must replace the one in the home.
const RETURN_LOGIN: &str = r#"cd "$1" 2>/dev/null || exit 0
for file in .claude/.credentials.json .codex/auth.json; do
    [ ! -f "$HOME/$file" ] || [ ! -s "$file" ] || [ -L "$file" ] || cp -pu "$file" "$HOME/$file"
done
[ -z "$2" ] || rm -rf "$1""#;
/// If the source is at work and the copy is torn, the fork fails and the transcript is used.
const COPY: &str = r#"[ -d "$1" ] || exit 0
mkdir -p "$2" && cp -a --reflink=auto "$1/." "$2" 2>/dev/null
rm -rf "$2/.login""#;
const CHATS_AT_A_TIME: usize = 500;
const UPGRADE_TIME: Duration = Duration::from_secs(3600);

/// The schema's migration has stored one for each bot, and an [`OldSession`] for each chat.
#[derive(Serialize, Deserialize)]
struct UpgradeHome {
    bot: BotId,
}

#[derive(Serialize, Deserialize)]
struct OldSession {
    bot: BotId,
    chat: ChatId,
    resume: ResumeState,
}

impl Intent for UpgradeHome {
    const KIND: &str = "upgrade_home";

    fn id(&self) -> String {
        self.bot.to_string()
    }
}

impl Intent for OldSession {
    const KIND: &str = "old_session";

    fn id(&self) -> String {
        self.chat.to_string()
    }
}

#[async_trait]
impl Settle<UpgradeHome> for Workspaces {
    async fn settle(&self, intent: &UpgradeHome) -> Result<()> {
        self.upgrade(intent.bot).await
    }
}

#[async_trait]
impl Settle<OldSession> for Workspaces {
    async fn settle(&self, intent: &OldSession) -> Result<()> {
        self.upgrade(intent.bot).await
    }
}

impl Workspaces {
    /// Call it before anything is launched.
    pub async fn begin_upgrades(self: &Arc<Self>) -> Result<()> {
        let bots = self.intents.open::<UpgradeHome>().await?;
        self.outdated
            .lock()
            .unwrap()
            .extend(bots.iter().map(|it| it.bot));
        self.intents.resume::<UpgradeHome>(self).await?;
        self.intents.resume::<OldSession>(self).await
    }

    pub(super) async fn upgrade(&self, bot: BotId) -> Result<()> {
        let is_due = || self.outdated.lock().unwrap().contains(&bot);
        if !is_due() {
            return Ok(());
        }
        let _upgrading = self.upgrades.lock(bot).await;
        if !is_due() {
            return Ok(());
        }
        // A bot that is gone must not get a folder again.
        self.bots.name(bot).await?;
        let old = self
            .intents
            .open::<OldSession>()
            .await?
            .into_iter()
            .filter(|it| it.bot == bot);
        let pair = |it: OldSession| {
            Some([
                format!("{}/sessions/{}", Private::ALL, it.chat),
                it.resume.session?,
            ])
        };
        let pairs = Vec::from_iter(old.filter_map(pair).flatten());
        let steps = pairs
            .chunks(2 * CHATS_AT_A_TIME)
            .flat_map(|pairs| [(COLLECT, "move", pairs), (UPGRADE, "sessions", pairs)]);
        for (script, step, pairs) in Vec::from_iter(steps.chain([(UPGRADE, "rest", &[][..])])) {
            let mut launch = with_command(Launch::new(bot), &["sh", "-c", script, "sh", step]);
            launch.command.extend_from_slice(pairs);
            launch.private = Some(Private::All);
            let running = berth_workspace::run(self.backend().await?, launch, UPGRADE_TIME, 4096);
            succeeded(running.await.map_err(internal)?)?;
        }
        // Only then may agents write to the folders that the scripts trust.
        self.intents.end(&UpgradeHome { bot }).await?;
        self.outdated.lock().unwrap().remove(&bot);
        Ok(())
    }

    /// Completes once nothing of the chat's last process is being moved any more.
    pub async fn wait_for_session(&self, chat: ChatId) {
        self.sessions.lock(chat).await;
    }

    /// For an agent that is not known to keep its session where it is told to.
    pub fn collect_session(self: &Arc<Self>, bot: BotId, chat: ChatId, session: &str) {
        self.run_in_session(
            bot,
            chat,
            &["sh", "-c", COLLECT, "sh", "move", Private::SESSION, session],
        );
    }

    pub fn return_login(self: &Arc<Self>, bot: BotId, chat: ChatId, has_ended: bool) {
        self.run_in_session(
            bot,
            chat,
            &[
                "sh",
                "-c",
                RETURN_LOGIN,
                "sh",
                LOGIN_COPY,
                if has_ended { "last" } else { "" },
            ],
        );
    }

    fn run_in_session(self: &Arc<Self>, bot: BotId, chat: ChatId, words: &[&str]) {
        let launch = Launch {
            private: Some(Private::Session(chat)),
            ..with_command(Launch::new(bot), words)
        };
        let locking = self.sessions.lock(chat);
        let workspaces = self.clone();
        self.tasks.spawn_to_end(async move {
            let _moving = locking.await;
            let outcome = workspaces.output(launch).await;
            if let Ok(output) = outcome.as_ref().map(|it| it.stderr.as_slice()) && !output.is_empty() {
                tracing::warn!(%chat, "an agent's files stay where they are: {}", String::from_utf8_lossy(output));
            }
        });
    }

    /// For a fork, whose agent then forks the session itself.
    pub async fn copy_session(&self, bot: BotId, from: ChatId, to: ChatId) -> Result<()> {
        let _moving = self.sessions.lock(from).await;
        let [from, to] = [from, to].map(|chat| format!("{}/sessions/{chat}", Private::ALL));
        let mut launch = with_command(Launch::new(bot), &["sh", "-c", COPY, "sh", &from, &to]);
        launch.private = Some(Private::All);
        self.run_in(launch).await
    }

    pub async fn remove_session(&self, bot: BotId, chat: ChatId) -> Result<()> {
        self.upgrade(bot).await?;
        let _moving = self.sessions.lock(chat).await;
        self.bots.name(bot).await?;
        self.backend()
            .await?
            .remove_session(bot, chat)
            .await
            .map_err(internal)
    }
}

/// [`Workspaces::collect_session`] from within a container whose home ends with it.
pub async fn keep_session_of(guest: &Guest, session: &str) {
    let words = ["sh", "-c", COLLECT, "sh", "copy", Private::SESSION, session];
    if let Ok(child) = guest
        .spawn(Command {
            words: words.map(Into::into).into(),
            ..Command::default()
        })
        .await
    {
        let _ = child.handle.exited().await;
    }
}
