//! A bot's sign-in to an MCP server: made in a person's browser, and kept fresh by Berth alone.

use std::sync::Arc;

use berth_model::{
    AuditAction, BotId, Field, McpServerId, McpSignIn, McpTransport, Problem, Timestamp, Topic,
    UserId, limits, validate,
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    McpServers, SavedServer,
    oauth::{Authorization, Grant, OauthNetwork, discover, parameter},
    query::without_query,
};
use crate::{
    Result,
    accounts::{SIGN_ON_SECONDS, random_token},
    bots::ManagedBot,
    now,
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SignIn {
    #[default]
    SignedOut,
    SignedIn(Box<Grant>),
    Expired,
}

/// Waits for the browser to come back.
pub struct PendingSignIn {
    state: String,
    bot: BotId,
    user: UserId,
    target: SignInTarget,
    expires_at: Timestamp,
    authorization: Authorization,
}

/// What a sign-in is good for. Once an edit changes any of this, its tokens are not used.
#[derive(Clone, PartialEq)]
pub struct SignInTarget {
    server: McpServerId,
    address: String,
    client_id: String,
}

impl SignIn {
    pub fn shown(&self) -> McpSignIn {
        match self {
            Self::SignedOut => McpSignIn::SignedOut,
            Self::SignedIn(_) => McpSignIn::SignedIn,
            Self::Expired => McpSignIn::Expired,
        }
    }

    pub fn grant(&self) -> Option<&Grant> {
        match self {
            Self::SignedIn(grant) => Some(grant),
            Self::SignedOut | Self::Expired => None,
        }
    }
}

impl SavedServer {
    /// `None` unless it uses OAuth.
    pub fn sign_in_target(&self) -> Option<SignInTarget> {
        let McpTransport::Http { url, oauth, .. } = &self.server.transport else {
            return None;
        };
        Some(SignInTarget {
            server: self.server.id,
            address: without_query(url).to_owned(),
            client_id: oauth.as_ref()?.client_id.clone(),
        })
    }

    pub fn lacks_sign_in(&self) -> bool {
        self.sign_in_target().is_some() && self.sign_in.grant().is_none()
    }

    /// An HTTP server's address and secret.
    fn http(&self) -> Option<(Url, Option<String>)> {
        match &self.server.transport {
            McpTransport::Http { url, secret, .. } => Some((url.parse().ok()?, secret.clone())),
            McpTransport::Stdio { .. } => None,
        }
    }
}

impl McpServers {
    /// Returns where the browser is to go. `callback` is where it comes back, as it knows Berth's address.
    pub async fn begin_sign_in(
        &self,
        bot: &ManagedBot,
        id: McpServerId,
        callback: &str,
    ) -> Result<String> {
        let saved = self.find(bot.id, id).await?.ok_or(Problem::NotFound)?;
        let (target, (url, secret)) =
            (saved.sign_in_target().zip(saved.http())).ok_or(Problem::NotFound)?;
        validate::within(callback, limits::VALUE_CHARS, Field::Request)?;
        let callback = Url::parse(callback).or(Err(Problem::Malformed(Field::Request)))?;
        let network = self.oauth_network(bot.id, &saved).await?;
        let discovered = discover(&network, &url).await.map_err(sign_in_failed)?;
        let entered = (!target.client_id.is_empty()).then(|| (target.client_id.clone(), secret));
        if entered.is_none() && !discovered.registers_clients() {
            return Err(Problem::McpNeedsClientId);
        }
        // The callback has one address for all bots, and finds the bot's page by this.
        let state = format!("{}.{}", bot.id, random_token()?);
        let begun = Authorization::begin(&network, discovered, entered, callback, state.clone());
        let (address, authorization) = begun.await.map_err(sign_in_failed)?;

        let mut pending = self.pending.lock().unwrap();
        pending.retain(|it| it.expires_at > now() && it.target.server != id);
        pending.push(PendingSignIn {
            state,
            bot: bot.id,
            user: bot.user().id,
            target,
            expires_at: now() + SIGN_ON_SECONDS * 1000,
            authorization,
        });
        Ok(address.into())
    }

    /// `answer` is the query that the browser came back with.
    pub async fn finish_sign_in(&self, bot: &ManagedBot, answer: &str) -> Result<()> {
        let state = parameter(answer, "state").unwrap_or_default();
        let is_answered = |it: &mut PendingSignIn| {
            it.state == state
                && it.bot == bot.id
                && it.user == bot.user().id
                && it.expires_at > now()
        };
        let pending = self
            .pending
            .lock()
            .unwrap()
            .extract_if(.., is_answered)
            .next();
        let PendingSignIn {
            target,
            authorization,
            ..
        } = pending.ok_or(Problem::McpSignInStale)?;
        let saved = self
            .find_target(bot.id, &target)
            .await?
            .ok_or(Problem::McpSignInStale)?;
        let network = self.oauth_network(bot.id, &saved).await?;
        let grant = authorization
            .redeem(&network, answer)
            .await
            .map_err(sign_in_failed)?;

        let _editing = self.editing.lock().await;
        let mut saved = self
            .find_target(bot.id, &target)
            .await?
            .ok_or(Problem::McpSignInStale)?;
        saved.sign_in = SignIn::SignedIn(grant.into());
        self.store(bot.id, &saved).await?;
        self.changed(bot, AuditAction::CredentialSaved, &saved.server)
            .await
    }

    pub async fn sign_out(&self, bot: &ManagedBot, id: McpServerId) -> Result<()> {
        let _editing = self.editing.lock().await;
        let before = self.find(bot.id, id).await?.ok_or(Problem::NotFound)?;
        let saved = SavedServer {
            sign_in: SignIn::SignedOut,
            ..before.clone()
        };
        self.store(bot.id, &saved).await?;
        self.revoke(bot.id, &before).await?;
        self.changed(bot, AuditAction::CredentialRemoved, &saved.server)
            .await
    }

    /// Whether a server that has no credential of any kind offers a sign-in.
    pub async fn offers_sign_in(&self, bot: BotId, saved: &SavedServer) -> Result<bool> {
        let (None, Some((url, None))) = (saved.sign_in_target(), saved.http()) else {
            return Ok(false);
        };
        let network = self.oauth_network(bot, saved).await?;
        Ok(discover(&network, &url).await.is_ok())
    }

    /// The access token as it is stored now.
    pub async fn access_token(&self, bot: BotId, target: &SignInTarget) -> Result<Option<String>> {
        let saved = self.find_target(bot, target).await?;
        Ok(saved.and_then(|saved| Some(saved.sign_in.grant()?.access_token.clone())))
    }

    /// A working access token: not `rejected`, and not about to expire. `None` once the
    /// sign-in is gone for good; an error while it cannot be refreshed.
    pub async fn fresh_token(
        self: &Arc<Self>,
        bot: BotId,
        target: &SignInTarget,
        rejected: Option<String>,
    ) -> Result<Option<String>> {
        let (servers, target) = (self.clone(), target.clone());
        // Dropped between the answer and the commit, a refresh would lose the sign-in.
        let refresh = self.tasks.finish(async move {
            let _refreshing = servers.refreshing.lock(target.server).await;
            let Some(saved) = servers.find_target(bot, &target).await? else {
                return Ok(None);
            };
            let is_stale = |grant: &&Grant| match &rejected {
                Some(rejected) => grant.access_token == *rejected,
                None => grant.is_due(),
            };
            if let Some(stale) = saved.sign_in.grant().filter(is_stale) {
                let network = servers.oauth_network(bot, &saved).await?;
                let fresh = stale.refreshed(&network).await.map_err(sign_in_failed)?;
                servers.replace_grant(bot, &target, stale, fresh).await?;
            }
            servers.access_token(bot, &target).await
        });
        refresh.await
    }

    async fn replace_grant(
        &self,
        bot: BotId,
        target: &SignInTarget,
        stale: &Grant,
        fresh: Option<Grant>,
    ) -> Result<()> {
        let _editing = self.editing.lock().await;
        // Not over a sign-out or a new sign-in.
        let is_same = |grant: &Grant| grant.access_token == stale.access_token;
        let saved = self.find_target(bot, target).await?;
        let Some(mut saved) = saved.filter(|it| it.sign_in.grant().is_some_and(is_same)) else {
            return Ok(());
        };
        saved.sign_in = fresh.map_or(SignIn::Expired, |fresh| SignIn::SignedIn(fresh.into()));
        self.store(bot, &saved).await?;
        if saved.lacks_sign_in() {
            self.changes.announce(Topic::Agents(bot));
        }
        Ok(())
    }

    /// Berth has forgotten the tokens either way.
    pub(super) async fn revoke(&self, bot: BotId, saved: &SavedServer) -> Result<()> {
        if let Some(grant) = saved.sign_in.grant().cloned() {
            let network = self.oauth_network(bot, saved).await?;
            self.tasks.spawn(async move {
                if let Err(error) = grant.revoke(&network).await {
                    tracing::warn!("an MCP sign-in could not be revoked: {error:#}");
                }
            });
        }
        Ok(())
    }

    async fn find_target(&self, bot: BotId, target: &SignInTarget) -> Result<Option<SavedServer>> {
        let saved = self.find(bot, target.server).await?;
        Ok(saved.filter(|saved| saved.sign_in_target().as_ref() == Some(target)))
    }

    async fn oauth_network(&self, bot: BotId, saved: &SavedServer) -> Result<OauthNetwork> {
        let origin = saved.http().map(|(url, _)| url.origin());
        Ok(OauthNetwork {
            gateway: self.gateway.clone(),
            vouched: origin.filter(|_| saved.private),
            settings: self.bots.settings(bot).await?,
        })
    }
}

fn sign_in_failed(error: anyhow::Error) -> Problem {
    let detail = format!("{error:#}");
    Problem::McpSignInFailed { detail }
}
