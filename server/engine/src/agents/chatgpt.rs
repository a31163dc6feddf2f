//! Codex's ChatGPT sign-in: by device code, and kept fresh by Berth alone.

use std::{collections::HashMap, sync::Mutex};

use berth_chatgpt::{Failure, Issuer, Tokens};
use berth_model::{AgentId, AuditAction, BotId, DeviceLogin, Problem, SetupMode, Topic, UserId};
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use super::Setup;
use crate::{Caller, Engine, Result, chats::Renewal};

pub struct ChatGpt {
    issuer: Issuer,
    /// Removing an entry ends its polling.
    device_logins: Mutex<HashMap<BotId, (DeviceLogin, DropGuard)>>,
    /// A refresh token works once, so one refresh runs at a time and the next sees its result.
    refreshing: tokio::sync::Mutex<()>,
}

impl ChatGpt {
    pub fn new(issuer: Url) -> anyhow::Result<Self> {
        Ok(Self {
            issuer: Issuer::new(issuer)?,
            device_logins: Mutex::default(),
            refreshing: tokio::sync::Mutex::default(),
        })
    }

    pub(super) fn device_login(&self, bot: BotId) -> Option<DeviceLogin> {
        Some(self.device_logins.lock().unwrap().get(&bot)?.0.clone())
    }

    pub fn end_device_login(&self, bot: BotId) {
        self.device_logins.lock().unwrap().remove(&bot);
    }
}

impl Caller {
    pub async fn begin_device_login(&self, bot: BotId) -> Result<()> {
        self.manage(bot).await?;
        let (engine, user) = (self.engine.clone(), self.user.id);
        let code = engine
            .chatgpt
            .issuer
            .begin()
            .await
            .map_err(|failure| match failure {
                Failure::NotEnabled => Problem::DeviceLoginOff,
                failure => Problem::IssuerUnreachable {
                    detail: failure.to_string(),
                },
            })?;
        let waiting = DeviceLogin::Waiting {
            url: code.url.clone(),
            user_code: code.user_code.clone(),
            expires_at: code.expires_at,
        };
        let cancelled = CancellationToken::new();
        engine
            .chatgpt
            .device_logins
            .lock()
            .unwrap()
            .insert(bot, (waiting, cancelled.clone().drop_guard()));
        engine.changes.announce(Topic::Agents(bot));

        self.engine.spawn(async move {
            let ending = match cancelled
                .run_until_cancelled(engine.chatgpt.issuer.wait(&code))
                .await
            {
                None => return,
                Some(Ok(tokens)) => {
                    engine
                        .sign_in_codex(user, bot, tokens)
                        .await
                        .err()
                        .map(|problem| DeviceLogin::Failed {
                            detail: problem.to_string(),
                        })
                }
                Some(Err(Failure::Denied)) => Some(DeviceLogin::Denied),
                Some(Err(Failure::Expired)) => Some(DeviceLogin::Expired),
                Some(Err(failure)) => Some(DeviceLogin::Failed {
                    detail: failure.to_string(),
                }),
            };
            let mut logins = engine.chatgpt.device_logins.lock().unwrap();
            if !cancelled.is_cancelled() {
                logins.remove(&bot);
                logins.extend(ending.map(|ending| (bot, (ending, cancelled.drop_guard()))));
            }
            engine.changes.announce(Topic::Agents(bot));
        });
        Ok(())
    }

    pub async fn cancel_device_login(&self, bot: BotId) -> Result<()> {
        self.manage(bot).await?;
        self.engine.chatgpt.end_device_login(bot);
        self.engine.changes.announce(Topic::Agents(bot));
        Ok(())
    }
}

impl Engine {
    async fn sign_in_codex(&self, user: UserId, bot: BotId, tokens: Tokens) -> Result<()> {
        let codex = AgentId::from(AgentId::CODEX);
        let sign_in = |setup: &mut Setup| {
            (
                setup.secrets.chatgpt,
                setup.stored.mode,
                setup.stored.enabled,
            ) = (Some(tokens), SetupMode::Oauth, true);
            setup.credential_changed(SetupMode::Oauth);
            Ok(())
        };
        self.edit_setup(bot, &codex, sign_in).await?;
        self.audit(
            Some(user),
            Some(bot),
            AuditAction::CredentialSaved,
            codex.as_str(),
        )
        .await;
        self.renew_agent(bot, &codex, Renewal::NextTurn).await?;
        self.prepare_agent(bot, &codex).await
    }

    /// A working access token: not `rejected`, and not about to expire. `None` once the
    /// sign-in is gone for good; an error while it cannot be refreshed.
    pub(super) async fn chatgpt_token(
        &self,
        bot: BotId,
        rejected: Option<SecretString>,
    ) -> Result<Option<SecretString>> {
        let is_stale = move |tokens: &Tokens| match &rejected {
            Some(rejected) => rejected.expose_secret() == tokens.access_token().expose_secret(),
            None => tokens.expires_soon(),
        };
        let codex = AgentId::from(AgentId::CODEX);
        match self.setup(bot, &codex).await?.secrets.chatgpt {
            Some(tokens) if is_stale(&tokens) => {}
            tokens => return Ok(tokens.map(|tokens| tokens.access_token())),
        }

        // Dropped between the issuer's answer and the commit, it would lose the sign-in.
        let engine = self.clone();
        self.finish(async move {
            let _refreshing = engine.chatgpt.refreshing.lock().await;
            let used = engine.setup(bot, &codex).await?;
            let stale = match &used.secrets.chatgpt {
                Some(tokens) if is_stale(tokens) => tokens,
                tokens => return Ok(tokens.as_ref().map(Tokens::access_token)),
            };
            let fresh = match engine.chatgpt.issuer.refresh(stale).await {
                Ok(fresh) => fresh,
                Err(Failure::Revoked) => return Ok(None),
                Err(failure) => {
                    return Err(Problem::IssuerUnreachable {
                        detail: failure.to_string(),
                    });
                }
            };
            let token = fresh.access_token();
            let keep = |setup: &mut Setup| {
                // Not over a sign-out or a new sign-in.
                let same = |saved: &&mut Tokens| {
                    saved.access_token().expose_secret() == stale.access_token().expose_secret()
                };
                if let Some(saved) = setup.secrets.chatgpt.as_mut().filter(same) {
                    *saved = fresh;
                }
                Ok(())
            };
            engine.edit_setup(bot, &codex, keep).await?;
            Ok(Some(token))
        })
        .await
    }
}
