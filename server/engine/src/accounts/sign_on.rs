//! Sign-in through an OpenID Connect provider. A person is known by issuer and subject alone, since
//! many providers let anyone choose a name or an email address.

mod provider;

use std::net::IpAddr;

use anyhow::Context;
use berth_model::{AuditAction, Problem, Topic, UserId, validate};
use provider::{Challenge, Identity};
pub use provider::{Provider, SignOnSettings};
use serde::{Deserialize, Serialize};

use super::{Accounts, Login, find_user, new_user, random_token};
use crate::{Result, audit::Actor, now};

pub const SIGN_ON_SECONDS: i64 = 600;
const TICKET: &str = "sign_on";
const LINK: &str = "INSERT INTO identities (issuer, subject, user_id) VALUES ($1, $2, $3)";

#[derive(Debug, thiserror::Error)]
pub enum SignOnRefusal {
    #[error("{0:#}")]
    Failed(#[from] anyhow::Error),
    #[error("no user is linked to the subject {0}")]
    Unknown(String),
    #[error("the user is disabled")]
    Disabled(UserId),
}

impl From<Problem> for SignOnRefusal {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem.into())
    }
}

pub struct SignOnStart {
    /// The provider's sign-in page.
    pub address: String,
    /// The sealed [`Ticket`], which the browser keeps and presents when it returns.
    pub ticket: String,
}

pub struct SignOnReturn {
    pub ticket: String,
    pub state: String,
    pub code: String,
    pub peer: IpAddr,
}

pub struct SignedOn {
    pub next: String,
    /// A login token. `None` after linking an identity, since that user is signed in already.
    pub login: Option<String>,
}

/// A sign-in under way. It is sealed and kept by the browser, so that strangers cannot make the
/// server store anything.
#[derive(Serialize, Deserialize)]
struct Ticket {
    challenge: Challenge,
    next: String,
    links: Option<UserId>,
    expires_at: i64,
}

impl Accounts {
    pub fn offer_sign_on(&self, settings: SignOnSettings) -> anyhow::Result<()> {
        let provider = Provider::new(settings)?;
        self.sign_on.get_or_init(|| provider);
        Ok(())
    }

    /// What the login page calls the provider, if there is one.
    pub fn sign_on_name(&self) -> Option<String> {
        Some(self.sign_on.get()?.settings.name.clone())
    }

    /// With `links`, the identity that comes back is added to that user.
    pub async fn begin_sign_on(
        &self,
        next: String,
        links: Option<&Login>,
    ) -> Result<SignOnStart, SignOnRefusal> {
        let (address, challenge) = self.provider()?.challenge().await?;
        let ticket = Ticket {
            challenge,
            next,
            links: links.map(|login| login.user().id),
            expires_at: now() + SIGN_ON_SECONDS * 1000,
        };
        let ticket = self.vault.seal(TICKET, &ticket)?;
        Ok(SignOnStart { address, ticket })
    }

    /// `login` is whoever is signed in to this browser now.
    pub async fn finish_sign_on(
        &self,
        back: SignOnReturn,
        login: Option<&Login>,
    ) -> Result<SignedOn, SignOnRefusal> {
        let peer = back.peer;
        let subject = format!("{peer} ({})", self.provider()?.settings.name);
        let outcome = self.redeem_sign_on(back, login, &subject).await;
        // Anyone can fail as often as they like, which must not flood the audit log.
        if let Err(refusal) = &outcome
            && self.throttle.attempt(&subject, peer).is_ok()
        {
            let name = match refusal {
                SignOnRefusal::Disabled(user) => self.name(*user).await.ok(),
                SignOnRefusal::Failed(_) | SignOnRefusal::Unknown(_) => None,
            };
            let actor = Actor::user(name.as_deref());
            self.audit
                .record(actor, AuditAction::SignInFailed, &subject)
                .await;
        }
        outcome
    }

    fn provider(&self) -> Result<&Provider> {
        self.sign_on.get().ok_or(Problem::NotFound)
    }

    async fn redeem_sign_on(
        &self,
        back: SignOnReturn,
        login: Option<&Login>,
        audited_as: &str,
    ) -> Result<SignedOn, SignOnRefusal> {
        let provider = self.provider()?;
        let ticket = self.vault.try_unseal::<Ticket>(TICKET, &back.ticket).ok();
        let ticket = ticket.filter(|ticket| ticket.expires_at > now());
        let ticket = ticket.context(
            "this browser has not begun a sign-in lately at the address of --public-url",
        )?;
        let next = ticket.next;
        let identity = provider
            .redeem(ticket.challenge, &back.state, back.code)
            .await?;
        let query = "SELECT user_id FROM identities WHERE issuer = $1 AND subject = $2";
        let query = sql!(query, identity.issuer, identity.subject);
        let known: Option<UserId> = self.database.ids(query).await?.pop();

        if let Some(user) = ticket.links {
            let login = login.filter(|login| login.user().id == user);
            let login = login.ok_or(Problem::SignedOut)?;
            if known.is_some_and(|other| other != user) {
                return Err(anyhow::anyhow!("the identity is linked to another user").into());
            }
            // This replaces the user's earlier identity.
            let statements = [
                sql!("DELETE FROM identities WHERE user_id = $1", user),
                sql!(LINK, identity.issuer, identity.subject, user),
            ];
            self.database.run_all(statements).await?;
            let name = &provider.settings.name;
            self.audit
                .record(login.actor(), AuditAction::CredentialSaved, name)
                .await;
            return Ok(SignedOn { next, login: None });
        }

        let user = match known {
            Some(user) => match self.on_behalf_of(user).await {
                Err(Problem::NotFound) => return Err(SignOnRefusal::Disabled(user)),
                login => login?.user().id,
            },
            // The first user is the administrator, whom only the setup link makes.
            None if provider.settings.admits_new_users && !self.needs_setup().await? => {
                self.create_user_for(&identity, audited_as).await?
            }
            None => return Err(SignOnRefusal::Unknown(identity.subject)),
        };
        let login = Some(self.admit(user, AuditAction::SignedIn, audited_as).await?);
        Ok(SignedOn { next, login })
    }

    async fn create_user_for(&self, identity: &Identity, audited_as: &str) -> Result<UserId> {
        let preferred = identity.names.iter().find_map(|name| {
            let start: String = name.chars().take(48).collect();
            Some(validate::name(&start).ok()?.to_string())
        });
        let preferred = preferred.unwrap_or_else(|| "user".to_owned());
        let mut name = preferred.clone();
        let mut number = 1;
        while find_user(&self.database, &name).await?.is_some() {
            number += 1;
            name = format!("{preferred} {number}");
        }
        // The password is random and never shown, so this user signs in through the provider.
        let (user, insert) = new_user(&name, &random_token()?, false).await?;
        let link = sql!(LINK, identity.issuer, identity.subject, user);
        self.database.run_all([insert, link]).await?;
        self.audit
            .record(Actor::user(&*name), AuditAction::UserJoined, audited_as)
            .await;
        self.changes.announce(Topic::People);
        Ok(user)
    }
}
