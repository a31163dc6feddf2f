//! Git tokens. The gateway adds one to git's own requests to its host, and to nothing else.

use std::sync::Arc;

use async_trait::async_trait;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use berth_gateway::{Credential, Preview, Route};
use berth_model::{BotId, Deed, Field, Network, Problem, Topic, pasted, review::GitToken};
use secrecy::SecretString;
use url::Url;

use crate::{
    Caller, Engine, Result,
    chats::{Inbox, Renewal},
    failure::internal,
    network,
};

const PLACEHOLDER: &str = "berth-placeholder-for-the-git-token";
/// GitHub, GitLab and Gitea take any name with a token.
const DEFAULT_USER: &str = "x-access-token";
const LISTED_REFS: usize = 50;

#[derive(Clone)]
pub enum Pushing {
    Refused,
    /// The user asked for this push.
    Allowed,
    AskIn(Inbox),
}

struct Token {
    basic: SecretString,
    pushing: Pushing,
}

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
        let url = crate::projects::clean_git_url(&token.host)
            .map_err(|_| Problem::Malformed(Field::Host))?;
        if network::is_plainly_private(&url) && !self.user.admin {
            return Err(Problem::PrivateAddress);
        }
        let (origin, user) = (
            url.origin().ascii_serialization(),
            pasted::unwrapped(&token.user, Field::Name)?,
        );
        if user.contains(|each: char| each == ':' || each.is_control()) {
            return Err(Problem::Malformed(Field::Name));
        }
        let secret =
            pasted::secret(&token.token, Field::Token)?.ok_or(Problem::Empty(Field::Token))?;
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
        self.audit(Some(bot), Deed::CredentialSaved, &origin).await;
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
        self.audit(Some(bot), Deed::CredentialRemoved, &host).await;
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

#[async_trait]
impl Credential for Token {
    async fn secret(&self) -> Option<SecretString> {
        Some(self.basic.clone())
    }

    async fn renew(&self, _: &SecretString) -> Option<SecretString> {
        None
    }

    fn answered(&self, _: berth_gateway::Answer) {}

    fn covers(&self, path: &str) -> bool {
        [
            "/info/refs",
            "/git-upload-pack",
            "/git-receive-pack",
            "/info/lfs/objects/batch",
        ]
        .iter()
        .any(|end| path.ends_with(end))
    }

    fn streams(&self) -> bool {
        true
    }

    /// The same host serves its API, where a path may end in anything, so the whole request has to be git's.
    async fn permit(&self, request: Preview<'_>) -> Result<(), &'static str> {
        let media_type = request
            .headers
            .get("content-type")
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        let (repository, service) = request.url.path().rsplit_once('/').unwrap_or_default();
        match (
            request.method.as_str(),
            service,
            request.url.query(),
            media_type,
        ) {
            ("GET", "refs", Some("service=git-upload-pack" | "service=git-receive-pack"), _)
            | ("POST", "git-upload-pack", None, "application/x-git-upload-pack-request") => Ok(()),
            ("POST", "batch", None, _)
                if media_type.starts_with("application/vnd.git-lfs+json")
                    && is_lfs_download(request.body_start) =>
            {
                Ok(())
            }
            // Before a large push, git tries its login with an empty list of updates.
            ("POST", "git-receive-pack", None, _)
                if request.is_whole && request.body_start == b"0000" =>
            {
                Ok(())
            }
            ("POST", "git-receive-pack", None, "application/x-git-receive-pack-request") => {
                let is_plain = !request.headers.contains_key("content-encoding");
                let updates = updates(request.body_start).filter(|_| is_plain);
                let repository =
                    format!("{}{repository}", request.url.origin().ascii_serialization());
                match (&self.pushing, updates) {
                    (Pushing::Allowed, _) => Ok(()),
                    (Pushing::Refused, _) => {
                        Err("This token pushes from a chat or from the review pane only.")
                    }
                    (Pushing::AskIn(_), None) => Err(
                        "Berth cannot show this push for approval. Push at most 50 refs at a time.",
                    ),
                    (Pushing::AskIn(chat), Some(updates)) => chat
                        .ask_about_push(repository, updates)
                        .await
                        .then_some(())
                        .ok_or("The push was not approved."),
                }
            }
            _ => Err("The git token is for git's own fetches and pushes only."),
        }
    }
}

fn is_lfs_download(body: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    #[allow(dead_code, reason = "they are listed so that no other field passes")]
    struct Batch {
        operation: String,
        objects: serde::de::IgnoredAny,
        transfers: Option<serde::de::IgnoredAny>,
        r#ref: Option<serde::de::IgnoredAny>,
        hash_algo: Option<serde::de::IgnoredAny>,
    }
    serde_json::from_slice::<Batch>(body).is_ok_and(|batch| batch.operation == "download")
}

/// The refs that a push changes, from the packet lines that open it (gitprotocol-pack).
/// `None` unless all of them were understood.
fn updates(mut body: &[u8]) -> Option<Vec<berth_model::RefUpdate>> {
    let mut updates = Vec::new();
    loop {
        let length = usize::from_str_radix(str::from_utf8(body.get(..4)?).ok()?, 16).ok()?;
        if length == 0 {
            return (updates.len() <= LISTED_REFS).then_some(updates);
        }
        let line = String::from_utf8_lossy(body.get(4..length)?);
        match line
            .split('\0')
            .next()?
            .trim_end()
            .splitn(3, ' ')
            .collect::<Vec<_>>()[..]
        {
            ["shallow", _] => {}
            [_, new, name] => updates.push(berth_model::RefUpdate {
                name: name.to_owned(),
                deletes: new.bytes().all(|digit| digit == b'0'),
            }),
            _ => return None,
        }
        body = &body[length..];
    }
}
