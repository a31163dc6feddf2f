//! Git tokens. The gateway adds one to git's own requests to its host, and to nothing else.

use std::sync::Arc;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_gateway::Route;
use berth_model::{AuditAction, BotId, Field, Network, Problem, Topic, review::GitToken, validate};
use url::Url;

use super::git_requests::{Pushing, Token};
use crate::{Caller, Engine, Result, chats::Renewal, failure::internal, network};

const PLACEHOLDER: &str = "berth-placeholder-for-the-git-token";
/// GitHub, GitLab and Gitea take any name with a token.
const DEFAULT_USER: &str = "x-access-token";

impl Caller {
    pub async fn git_tokens(&self, bot: BotId) -> Result<Vec<GitToken>> {
        self.manage(bot).await?;
        let rows = self
            .engine
            .database
            .all(sql!(
                "SELECT origin, user_name FROM git_tokens WHERE bot_id = $1 ORDER BY origin",
                bot
            ))
            .await?;
        Ok(rows
            .into_iter()
            .map(|(host, user)| GitToken {
                host,
                user,
                token: String::new(),
            })
            .collect())
    }

    /// `host` may be any address on it. It replaces the host's earlier token.
    pub async fn save_git_token(&self, bot: BotId, token: GitToken) -> Result<()> {
        self.manage(bot).await?;
        let url =
            network::clean_git_url(&token.host).map_err(|_| Problem::Malformed(Field::Host))?;
        if network::is_plainly_private(&url) && !self.user.admin {
            return Err(Problem::PrivateAddress);
        }
        let (origin, user) = (
            url.origin().ascii_serialization(),
            validate::unwrapped(&token.user, Field::Name)?,
        );
        if user.contains(|each: char| each == ':' || each.is_control()) {
            return Err(Problem::Malformed(Field::Name));
        }
        let secret =
            validate::secret(&token.token, Field::Token)?.ok_or(Problem::Empty(Field::Token))?;
        let sealed = self
            .engine
            .vault
            .seal(&place(bot, &origin), &secret)
            .map_err(internal)?;
        let save = "INSERT INTO git_tokens (bot_id, origin, user_name, private, sealed_token) VALUES ($1, $2, $3, $4, $5)
                    ON CONFLICT (bot_id, origin) DO UPDATE SET user_name = $3, private = $4, sealed_token = $5";
        self.engine
            .database
            .run(sql!(save, bot, origin, user, self.user.admin, sealed))
            .await?;
        self.audit(Some(bot), AuditAction::CredentialSaved, &origin)
            .await;
        self.engine.git_tokens_changed(bot, Renewal::NextTurn).await
    }

    pub async fn remove_git_token(&self, bot: BotId, host: String) -> Result<()> {
        self.manage(bot).await?;
        if self
            .engine
            .database
            .run(sql!(
                "DELETE FROM git_tokens WHERE bot_id = $1 AND origin = $2",
                bot,
                host
            ))
            .await?
            == 0
        {
            return Ok(());
        }
        self.audit(Some(bot), AuditAction::CredentialRemoved, &host)
            .await;
        self.engine.terminals.close(bot);
        self.engine.git_tokens_changed(bot, Renewal::Now).await
    }
}

impl Engine {
    async fn git_tokens_changed(&self, bot: BotId, renewal: Renewal) -> Result<()> {
        self.actors
            .renew(&self.chats_of(bot, None).await?, None, renewal);
        self.changes.announce(Topic::Projects(bot));
        Ok(())
    }

    /// Adds a route for each token, and returns the variable that has git send the placeholder.
    pub(crate) async fn route_git(
        &self,
        bot: BotId,
        pushing: &Pushing,
        routes: &mut Vec<Route>,
    ) -> Result<Option<(String, String)>> {
        let query = sql!(
            "SELECT origin, user_name, private, sealed_token FROM git_tokens WHERE bot_id = $1",
            bot
        );
        let rows: Vec<(String, String, i64, String)> = self.database.all(query).await?;
        if rows.is_empty() || self.bot_settings(bot).await?.network == Network::None {
            return Ok(None);
        }
        let mut settings = Vec::new();
        for (origin, user, private, sealed) in rows {
            let token: String = self
                .vault
                .unseal(&place(bot, &origin), &sealed)
                .map_err(internal)?;
            let basic = BASE64_STANDARD.encode(format!(
                "{}:{token}",
                if user.is_empty() { DEFAULT_USER } else { &user }
            ));
            let upstream = Url::parse(&origin).map_err(internal)?;
            routes.push(Route {
                name: format!("git-{}", routes.len()),
                intercept: upstream.host_str().map(str::to_owned),
                upstream,
                private: private != 0,
                placeholder: PLACEHOLDER.into(),
                credential: Arc::new(Token {
                    basic: basic.into(),
                    pushing: pushing.clone(),
                }),
            });
            settings.push(format!(
                "'http.{}/.extraHeader'='Authorization: Basic {PLACEHOLDER}'",
                origin.replace('\'', "%27")
            ));
        }
        Ok(Some(("GIT_CONFIG_PARAMETERS".into(), settings.join(" "))))
    }
}

fn place(bot: BotId, origin: &str) -> String {
    format!("git_tokens/{bot}/{origin}")
}
