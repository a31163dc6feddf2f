//! Sign-in through an OpenID Connect provider. A person is known by issuer and subject alone, since
//! many providers let anyone choose a name or an email address.

mod provider;

use std::net::IpAddr;

use berth_model::{AuditAction, Problem, Topic, UserId, validate};
use provider::{Challenge, Identity};
pub use provider::{Provider, SignOnSettings};
use serde::{Deserialize, Serialize};

use super::{issue_token, new_user, random_token};
use crate::{
    Caller, Engine, Result,
    database::{Durability, Id},
    now,
};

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
    /// Whoever is signed in to this browser now.
    pub caller: Option<Caller>,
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

impl Engine {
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
        links: Option<&Caller>,
    ) -> Result<SignOnStart, SignOnRefusal> {
        let (address, challenge) = self.provider()?.challenge().await?;
        let ticket = Ticket {
            challenge,
            next,
            links: links.map(|caller| caller.user.id),
            expires_at: now() + SIGN_ON_SECONDS * 1000,
        };
        let ticket = self.vault.seal(TICKET, &ticket)?;
        Ok(SignOnStart { address, ticket })
    }

    pub async fn finish_sign_on(&self, back: SignOnReturn) -> Result<SignedOn, SignOnRefusal> {
        let provider = self.provider()?;
        let peer = back.peer;
        let subject = format!("{peer} ({})", provider.settings.name);
        let outcome = self.admit(provider, back, &subject).await;
        // Anyone can fail as often as they like, which must not flood the audit log.
        if let Err(refusal) = &outcome
            && self.throttle.attempt(&subject, peer).is_ok()
        {
            let user = match refusal {
                SignOnRefusal::Disabled(user) => Some(*user),
                SignOnRefusal::Failed(_) | SignOnRefusal::Unknown(_) => None,
            };
            self.audit(user, None, AuditAction::SignInFailed, &subject)
                .await;
        }
        outcome
    }

    fn provider(&self) -> Result<&Provider> {
        self.sign_on.get().ok_or(Problem::NotFound)
    }

    async fn admit(
        &self,
        provider: &Provider,
        back: SignOnReturn,
        audited_as: &str,
    ) -> Result<SignedOn, SignOnRefusal> {
        let ticket = self.vault.unseal::<Ticket>(TICKET, &back.ticket).ok();
        let Some(Ticket {
            challenge,
            next,
            links,
            ..
        }) = ticket.filter(|ticket| ticket.expires_at > now())
        else {
            return Err(anyhow::anyhow!(
                "this browser has not begun a sign-in lately at the address of --public-url"
            )
            .into());
        };
        let identity = provider.redeem(challenge, &back.state, back.code).await?;
        let query = "SELECT users.id, disabled FROM identities JOIN users ON users.id = user_id
                     WHERE issuer = $1 AND subject = $2";
        let known: Option<(Id<UserId>, i64)> = self
            .database
            .optional(sql!(query, identity.issuer, identity.subject))
            .await?;

        if let Some(user) = links {
            let caller = back.caller.filter(|caller| caller.user.id == user);
            let caller = caller.ok_or(Problem::SignedOut)?;
            if known.is_some_and(|(Id(other), _)| other != user) {
                return Err(anyhow::anyhow!("the identity is linked to another user").into());
            }
            self.link(user, &identity).await?;
            let name = &provider.settings.name;
            caller.audit(None, AuditAction::CredentialSaved, name).await;
            return Ok(SignedOn { next, login: None });
        }

        let user = match known {
            Some((Id(user), 0)) => user,
            Some((Id(user), _)) => return Err(SignOnRefusal::Disabled(user)),
            // The first user is the administrator, whom only the setup link makes.
            None if provider.settings.admits_new_users && !self.needs_setup().await? => {
                let user = self.create_user_for(&identity).await?;
                self.audit(Some(user), None, AuditAction::UserJoined, audited_as)
                    .await;
                self.changes.announce(Topic::People);
                user
            }
            None => return Err(SignOnRefusal::Unknown(identity.subject)),
        };
        self.audit(Some(user), None, AuditAction::SignedIn, audited_as)
            .await;
        let login = Some(issue_token(&self.database, user, None).await?);
        Ok(SignedOn { next, login })
    }

    /// Replaces the user's earlier identity.
    async fn link(&self, user: UserId, identity: &Identity) -> Result<()> {
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        transaction
            .run(sql!("DELETE FROM identities WHERE user_id = $1", user))
            .await?;
        transaction
            .run(sql!(LINK, identity.issuer, identity.subject, user))
            .await?;
        transaction.commit().await
    }

    async fn create_user_for(&self, identity: &Identity) -> Result<UserId> {
        let preferred = identity.names.iter().find_map(|name| {
            let start: String = name.chars().take(48).collect();
            Some(validate::name(&start).ok()?.to_string())
        });
        let preferred = preferred.unwrap_or_else(|| "user".to_owned());
        let mut name = preferred.clone();
        let mut number = 1;
        let taken = "SELECT id FROM users WHERE folded_name = $1";
        while self
            .database
            .exists(sql!(taken, name.to_lowercase()))
            .await?
        {
            number += 1;
            name = format!("{preferred} {number}");
        }
        // The password is random and never shown, so this user signs in through the provider.
        let (user, insert) = new_user(&name, &random_token()?, false).await?;
        let mut transaction = self.database.begin(Durability::Flushed).await?;
        transaction.run(insert).await?;
        transaction
            .run(sql!(LINK, identity.issuer, identity.subject, user))
            .await?;
        transaction.commit().await?;
        Ok(user)
    }
}
