//! A ChatGPT sign-in: by device code, and kept fresh by Berth alone.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use berth_acp::Subscription;
use berth_chatgpt::{Failure, Issuer, Tokens};
use berth_model::{AuditAction, BotId, DeviceLogin, Problem, SetupMode, Topic};
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Adapters, Setup, Setups};
use crate::{
    Result,
    announcements::{Affected, Announcer, Renewal},
    audit::Audit,
    bots::ManagedBot,
    changes::Changes,
    tasks::Tasks,
};

owner! {
    ChatGpt
    needs {
        issuer: Arc<Issuer>, changes: Arc<Changes>, tasks: Tasks, announcer: Announcer, audit: Arc<Audit>,
        setups: Arc<Setups>, adapters: Arc<Adapters>,
    }
    keeps {
        /// Removing an entry ends its polling.
        device_logins: Mutex<HashMap<BotId, (DeviceLogin, DropGuard)>>,
        /// A refresh token works once, so one refresh runs at a time and the next sees its result.
        refreshing: tokio::sync::Mutex<()>,
    }
}

impl ChatGpt {
    pub(super) fn device_login(&self, setup: &Setup) -> Option<DeviceLogin> {
        let logins = self.device_logins.lock().unwrap();
        let (login, _) = logins.get(&setup.bot).filter(|_| signs_in(setup))?;
        Some(login.clone())
    }

    pub(super) fn end_device_login(&self, bot: BotId) {
        self.device_logins.lock().unwrap().remove(&bot);
        self.changes.announce(Topic::Agents(bot));
    }

    pub async fn cancel_device_login(&self, bot: &ManagedBot) -> Result<()> {
        self.end_device_login(bot.id);
        Ok(())
    }

    pub async fn begin_device_login(self: &Arc<Self>, bot: &ManagedBot) -> Result<()> {
        let code = self.issuer.begin().await.map_err(|failure| match failure {
            Failure::NotEnabled => Problem::DeviceLoginOff,
            failure => unreachable_issuer(&failure),
        })?;
        let waiting = DeviceLogin::Waiting {
            url: code.url.clone(),
            user_code: code.user_code.clone(),
            expires_at: code.expires_at,
        };
        let cancelled = CancellationToken::new();
        let entry = (waiting, cancelled.clone().drop_guard());
        self.device_logins.lock().unwrap().insert(bot.id, entry);
        self.changes.announce(Topic::Agents(bot.id));

        let chatgpt = self.clone();
        let bot = bot.clone();
        let failed = |detail: String| DeviceLogin::Failed { detail };
        self.tasks.spawn(async move {
            let ending = match (cancelled.run_until_cancelled(chatgpt.issuer.wait(&code))).await {
                None => return,
                Some(Ok(tokens)) => {
                    (chatgpt.sign_in(&bot, tokens).await.err()).map(|it| failed(it.to_string()))
                }
                Some(Err(Failure::Denied)) => Some(DeviceLogin::Denied),
                Some(Err(Failure::Expired)) => Some(DeviceLogin::Expired),
                Some(Err(failure)) => Some(failed(failure.to_string())),
            };
            let mut logins = chatgpt.device_logins.lock().unwrap();
            if !cancelled.is_cancelled() {
                logins.remove(&bot.id);
                logins.extend(ending.map(|ending| (bot.id, (ending, cancelled.drop_guard()))));
            }
            chatgpt.changes.announce(Topic::Agents(bot.id));
        });
        Ok(())
    }

    async fn sign_in(&self, bot: &ManagedBot, tokens: Tokens) -> Result<()> {
        let sign_in = |setups: Vec<Setup>| {
            let mut setup = setups.into_iter().find(signs_in).ok_or(Problem::NotFound)?;
            setup.secrets.chatgpt = Some(tokens);
            setup.stored.mode = SetupMode::Oauth;
            setup.stored.enabled = true;
            setup.credential_changed(SetupMode::Oauth);
            Ok(setup)
        };
        let setup = self.setups.save(bot.id, sign_in).await?;
        self.audit
            .record(bot.actor(), AuditAction::CredentialSaved, setup.id.as_str())
            .await;
        self.adapters.prepare(&setup);
        self.announcer
            .setup_changed(bot.id, Affected::Agent(setup.id), Renewal::NextTurn)
            .await
    }

    /// Berth has forgotten them either way.
    pub(super) fn revoke(&self, tokens: Tokens) {
        let issuer = self.issuer.clone();
        self.tasks.spawn(async move {
            if let Err(failure) = issuer.revoke(&tokens).await {
                tracing::warn!(%failure, "a ChatGPT sign-in could not be revoked");
            }
        });
    }

    /// The agent's tokens as they are stored now.
    pub(super) async fn tokens(&self, of: &Setup) -> Result<Option<Tokens>> {
        Ok(self.setups.get(of.bot, &of.id).await?.secrets.chatgpt)
    }

    /// A working access token: not `rejected`, and not about to expire. `None` once the
    /// sign-in is gone for good; an error while it cannot be refreshed.
    pub(super) async fn fresh_token(
        self: &Arc<Self>,
        setup: &Setup,
        rejected: Option<SecretString>,
    ) -> Result<Option<SecretString>> {
        let is_stale = move |tokens: &Tokens| match &rejected {
            Some(rejected) => has_access_token(tokens, rejected),
            None => tokens.expires_soon(),
        };
        match self.tokens(setup).await? {
            Some(tokens) if is_stale(&tokens) => {}
            tokens => return Ok(tokens.map(|tokens| tokens.access_token())),
        }
        let chatgpt = self.clone();
        let setup = setup.clone();
        // Dropped between the issuer's answer and the commit, a refresh would lose the sign-in.
        let refresh = self.tasks.finish(async move {
            let _refreshing = chatgpt.refreshing.lock().await;
            match chatgpt.tokens(&setup).await? {
                Some(tokens) if is_stale(&tokens) => chatgpt.refresh(&setup, &tokens).await,
                tokens => Ok(tokens.map(|tokens| tokens.access_token())),
            }
        });
        refresh.await
    }

    async fn refresh(&self, setup: &Setup, stale: &Tokens) -> Result<Option<SecretString>> {
        let fresh = match self.issuer.refresh(stale).await {
            Ok(fresh) => fresh,
            Err(Failure::Revoked) => return Ok(None),
            Err(failure) => return Err(unreachable_issuer(&failure)),
        };
        let token = fresh.access_token();
        let keep = |setup: &mut Setup| {
            // Not over a sign-out or a new sign-in.
            let saved = setup.secrets.chatgpt.as_mut();
            if let Some(saved) = saved.filter(|it| has_access_token(it, &stale.access_token())) {
                *saved = fresh;
            }
            Ok(())
        };
        self.setups.edit(setup.bot, &setup.id, keep).await?;
        Ok(Some(token))
    }
}

fn signs_in(setup: &Setup) -> bool {
    setup.subscription() == Some(Subscription::ChatGpt)
}

fn has_access_token(tokens: &Tokens, token: &SecretString) -> bool {
    tokens.access_token().expose_secret() == token.expose_secret()
}

fn unreachable_issuer(failure: &Failure) -> Problem {
    let detail = failure.to_string();
    Problem::IssuerUnreachable { detail }
}
