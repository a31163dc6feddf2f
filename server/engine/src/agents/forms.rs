//! What the Agents tab changes of a setup.

use berth_acp::Subscription;
use berth_model::{
    AgentId, AuditAction, Field, Problem, RestartCause, SetupForm, SetupMode, limits, validate,
};

use super::{Agents, Setup, setups::Address};
use crate::{
    Result, addresses,
    announcements::{Affected, Renewal},
    bots::ManagedBot,
};

impl Agents {
    pub async fn enable(&self, bot: &ManagedBot, agent: AgentId, enabled: bool) -> Result<()> {
        let switch = |setup: &mut Setup| {
            setup.stored.enabled = enabled;
            Ok(())
        };
        let setup = self.setups.edit(bot.id, &agent, switch).await?;
        match enabled {
            true => self.prepare(&setup).await,
            false => self.renew(&setup, Renewal::SwitchedOff).await,
        }
    }

    pub async fn save_setup(
        &self,
        bot: &ManagedBot,
        agent: AgentId,
        form: SetupForm,
    ) -> Result<()> {
        let apply = |setup: &mut Setup| apply_form(setup, &form, bot.user().admin);
        let setup = self.setups.edit(bot.id, &agent, apply).await?;
        self.audit
            .record(bot.actor(), AuditAction::CredentialSaved, agent.as_str())
            .await;
        self.renew(&setup, Renewal::NextTurn).await?;
        self.prepare(&setup).await
    }

    pub async fn forget_credential(
        &self,
        bot: &ManagedBot,
        agent: AgentId,
        mode: SetupMode,
    ) -> Result<()> {
        let mut signed_in = None;
        let forget = |setup: &mut Setup| {
            match mode {
                SetupMode::ApiKey => setup.secrets.api_key = None,
                SetupMode::Oauth => {
                    setup.secrets.token = None;
                    signed_in = setup.secrets.chatgpt.take();
                }
                SetupMode::SelfManaged => return Err(Problem::Malformed(Field::Request)),
            }
            setup.credential_changed(mode);
            Ok(())
        };
        let setup = self.setups.edit(bot.id, &agent, forget).await?;
        if let Some(tokens) = signed_in {
            self.chatgpt.revoke(tokens);
        }
        self.audit
            .record(bot.actor(), AuditAction::CredentialRemoved, agent.as_str())
            .await;
        self.renew(&setup, Renewal::Now(RestartCause::CredentialRemoved))
            .await
    }

    pub async fn pin_adapter(&self, bot: &ManagedBot, agent: AgentId, version: &str) -> Result<()> {
        let version = validate::value(version, Field::Version)?;
        let version =
            Some(version.trim_start_matches(['v', 'V', '@', '='])).filter(|it| !it.is_empty());
        let version = version.map(semver::Version::parse).transpose();
        let version = version.or(Err(Problem::Malformed(Field::Version)))?;
        let pin = |setup: &mut Setup| {
            setup.stored.pinned_version = version.map(|version| version.to_string());
            Ok(())
        };
        let setup = self.setups.edit(bot.id, &agent, pin).await?;
        self.adapters.prepare(&setup);
        self.renew(&setup, Renewal::NextTurn).await
    }

    /// Gets an agent that was just switched on ready for its first message.
    async fn prepare(&self, setup: &Setup) -> Result<()> {
        self.adapters.prepare(setup);
        self.check_own_configuration(setup).await
    }

    /// Has the agent's running processes replaced, so that they follow its setup.
    pub(super) async fn renew(&self, setup: &Setup, renewal: Renewal) -> Result<()> {
        let agent = Affected::Agent(setup.id.clone());
        self.announcer
            .setup_changed(setup.bot, agent, renewal)
            .await
    }
}

pub fn apply_form(setup: &mut Setup, form: &SetupForm, by_admin: bool) -> Result<()> {
    let subscription = setup
        .subscription()
        .ok_or(Problem::Malformed(Field::Request))?;
    match (form.mode, subscription) {
        (SetupMode::ApiKey, _) => apply_api_key(setup, form, by_admin)?,
        (SetupMode::Oauth, Subscription::Token { prefix }) => {
            match validate::secret(&form.secret, Field::Token)? {
                None if setup.secrets.token.is_some() => {}
                None => return Err(Problem::Empty(Field::Token)),
                Some(token) if token.starts_with(prefix) => {
                    setup.secrets.token = Some(token);
                    setup.credential_changed(SetupMode::Oauth);
                }
                Some(key) if key.starts_with("sk-") => return Err(Problem::ApiKeyAsToken),
                Some(_) => return Err(Problem::Malformed(Field::Token)),
            }
        }
        (SetupMode::Oauth, Subscription::ChatGpt) | (SetupMode::SelfManaged, _) => {}
    }
    setup.stored.mode = form.mode;
    setup.stored.enabled = true;
    Ok(())
}

fn apply_api_key(setup: &mut Setup, form: &SetupForm, by_admin: bool) -> Result<()> {
    let url = addresses::clean_url(&form.base_url, Field::BaseUrl)?;
    let saved_url = setup.stored.base_url.as_ref().map(|it| it.url.as_str());
    let moved = url.as_ref().map(url::Url::as_str) != saved_url;
    let model = validate::value(&form.model, Field::Model)?;
    validate::within(model, limits::ID_CHARS, Field::Model)?;
    let model = (url.is_some() && !model.is_empty()).then(|| model.to_owned());
    match validate::secret(&form.secret, Field::ApiKey)? {
        Some(token) if is_subscription_token(&token) => return Err(Problem::TokenAsApiKey),
        // Without a base URL it would be sent to a service that must not see it.
        Some(key) if url.is_none() && is_for_another_service(&key, setup) => {
            return Err(Problem::Malformed(Field::ApiKey));
        }
        Some(key) => setup.secrets.api_key = Some(key),
        None if setup.secrets.api_key.is_none() => return Err(Problem::Empty(Field::ApiKey)),
        None if moved && !addresses::same_origin(saved_url, url.as_ref()) => {
            return Err(Problem::SecretNeededForNewAddress);
        }
        None if moved || model != setup.stored.model => {}
        None => return Ok(()),
    }
    setup.stored.model = model;
    let saved = setup.stored.base_url.as_ref();
    setup.stored.base_url = url.map(|url| Address::replacing(saved, url, by_admin));
    setup.credential_changed(SetupMode::ApiKey);
    Ok(())
}

fn is_subscription_token(secret: &str) -> bool {
    berth_acp::vendors().any(|vendor| match vendor.subscription {
        Subscription::Token { prefix } => secret.starts_with(prefix),
        Subscription::ChatGpt => false,
    })
}

fn is_for_another_service(key: &str, setup: &Setup) -> bool {
    let own = setup.profile().vendor().map(|vendor| vendor.service);
    let mut others = berth_acp::vendors().filter(|vendor| Some(vendor.service) != own);
    others.any(|vendor| vendor.key_prefix.is_some_and(|it| key.starts_with(it)))
}
