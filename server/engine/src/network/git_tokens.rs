//! Git tokens. The gateway adds one to git's own requests to its host, and to nothing else.

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_gateway::Route;
use berth_model::{
    AuditAction, BotId, Field, Problem, RestartCause, Topic, review::GitToken, validate,
};
use sqlx::FromRow;
use url::Url;

use super::{Allowance, NetworkAccess, git_requests::Token};
use crate::{
    Result, addresses,
    announcements::{Affected, Renewal},
    bots::ManagedBot,
    database::Flag,
    failure::internal,
};

pub const PLACEHOLDER: &str = "berth-placeholder-for-the-git-token";
/// GitHub, GitLab and Gitea take any name with a token.
const DEFAULT_USER: &str = "x-access-token";

#[derive(FromRow)]
struct TokenRow {
    origin: String,
    user_name: String,
    private: Flag,
    sealed_token: String,
}

impl NetworkAccess {
    async fn token_rows(&self, bot: BotId) -> Result<Vec<TokenRow>> {
        let query = "SELECT origin, user_name, private, sealed_token FROM git_tokens WHERE bot_id = $1 ORDER BY origin";
        self.database.all(sql!(query, bot)).await
    }

    pub async fn git_tokens(&self, bot: &ManagedBot) -> Result<Vec<GitToken>> {
        let listed = |row: TokenRow| GitToken {
            host: row.origin,
            user: row.user_name,
            token: String::new(),
        };
        let rows = self.token_rows(bot.id).await?;
        Ok(rows.into_iter().map(listed).collect())
    }

    /// `host` may be any address on it. It replaces the host's earlier token.
    pub async fn save_git_token(&self, bot: &ManagedBot, token: GitToken) -> Result<()> {
        let is_admin = bot.user().admin;
        let url = addresses::clean_git_url(&token.host).or(Err(Problem::Malformed(Field::Host)))?;
        if addresses::is_plainly_private(&url) && !is_admin {
            return Err(Problem::PrivateAddress);
        }
        let origin = url.origin().ascii_serialization();
        let user = validate::unwrapped(&token.user, Field::Name)?;
        if user.contains(|each: char| each == ':' || each.is_control()) {
            return Err(Problem::Malformed(Field::Name));
        }
        let secret = validate::secret(&token.token, Field::Token)?;
        let secret = secret.ok_or(Problem::Empty(Field::Token))?;
        let sealed = self.vault.seal(&seal_context(bot.id, &origin), &secret)?;
        let save = "INSERT INTO git_tokens (bot_id, origin, user_name, private, sealed_token) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (bot_id, origin) DO UPDATE SET user_name = $3, private = $4, sealed_token = $5";
        let save = sql!(save, bot.id, origin, user, is_admin, sealed);
        self.database.run(save).await?;
        self.audit
            .record(bot.actor(), AuditAction::CredentialSaved, &origin)
            .await;
        self.git_tokens_changed(bot.id, Renewal::NextTurn).await
    }

    pub async fn remove_git_token(&self, bot: &ManagedBot, host: &str) -> Result<()> {
        let delete = "DELETE FROM git_tokens WHERE bot_id = $1 AND origin = $2";
        if self.database.run(sql!(delete, bot.id, host)).await? == 0 {
            return Ok(());
        }
        self.audit
            .record(bot.actor(), AuditAction::CredentialRemoved, host)
            .await;
        let renewal = Renewal::Now(RestartCause::CredentialRemoved);
        self.git_tokens_changed(bot.id, renewal).await
    }

    async fn git_tokens_changed(&self, bot: BotId, renewal: Renewal) -> Result<()> {
        self.changes.announce(Topic::Projects(bot));
        self.announcer
            .setup_changed(bot, Affected::Everything, renewal)
            .await
    }

    /// Adds a route for each token, and returns the settings that have git send the placeholder.
    pub(super) async fn route_git(
        &self,
        bot: BotId,
        allowance: &mut Allowance,
    ) -> Result<Vec<String>> {
        let mut settings = Vec::new();
        for row in self.token_rows(bot).await? {
            let context = seal_context(bot, &row.origin);
            let token: String = self.vault.unseal(&context, &row.sealed_token)?;
            let user = Some(&*row.user_name).filter(|user| !user.is_empty());
            let basic = BASE64_STANDARD.encode(format!("{}:{token}", user.unwrap_or(DEFAULT_USER)));
            let upstream = Url::parse(&row.origin).map_err(internal)?;
            let host = upstream.host_str().unwrap_or_default();
            for ssh in [format!("git@{host}:"), format!("ssh://git@{host}/")] {
                settings.push(git_setting(&format!("url.{}/.insteadOf", row.origin), &ssh));
            }
            allowance.routes.push(Route {
                name: format!("git-{}", allowance.routes.len()),
                intercept: upstream.host_str().map(str::to_owned),
                upstream,
                private: row.private.0,
                placeholder: PLACEHOLDER.into(),
                credential: Arc::new(Token {
                    basic: basic.into(),
                    approver: allowance.approver.clone(),
                    uploads: Default::default(),
                }),
            });
            let key = format!("http.{}/.extraHeader", row.origin);
            settings.push(git_setting(
                &key,
                &format!("Authorization: Basic {PLACEHOLDER}"),
            ));
        }
        Ok(settings)
    }
}

/// Has git reach SSH addresses over HTTPS. The longest match wins, and among equals the first. The
/// helper serves any host, but Git LFS does not understand it, so known hosts are rewritten outright.
pub fn ssh_rewrites(known_hosts: &[String]) -> Vec<String> {
    let plain = known_hosts
        .iter()
        .filter(|host| !host.contains(['*', ':']))
        .take(100);
    let known = plain.map(|host| {
        git_setting(
            &format!("url.https://{host}/.insteadOf"),
            &format!("git@{host}:"),
        )
    });
    let general = [
        git_setting("url.https://.insteadOf", "ssh://git@"),
        git_setting("url.berth-ssh::.insteadOf", "git@"),
        git_setting("protocol.berth-ssh.allow", "always"),
    ];
    known.chain(general).collect()
}

/// As `GIT_CONFIG_PARAMETERS` has it.
fn git_setting(key: &str, value: &str) -> String {
    let [key, value] = [key, value].map(|it| it.replace('\'', "%27"));
    format!("'{key}'='{value}'")
}

fn seal_context(bot: BotId, origin: &str) -> String {
    format!("git_tokens/{bot}/{origin}")
}
