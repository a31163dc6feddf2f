//! Decides which hosts a container of a bot may reach.

mod addresses;

use std::sync::Arc;

pub use addresses::{api_root, clean_git_url, clean_hosts, clean_url, is_plainly_private, listing};
use async_trait::async_trait;
use berth_gateway::{Admission, Policy, ProxyEndpoint, Route};
use berth_model::{AuditAction, BotId, Network};
use berth_workspace::Launch;

use crate::{Engine, Result, chats::Inbox, failure::internal, review::Pushing};

const TRUST_BUNDLE: &str = "/run/berth/certificates.pem";
const TRUST_VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
];

pub struct NetworkPolicy {
    pub engine: Engine,
    pub bot: BotId,
    /// Reachable whatever the setting: an agent that holds its own login needs its vendor.
    pub vendor_hosts: Vec<&'static str>,
    /// The chat in which to ask about an unlisted host.
    pub chat: Option<Inbox>,
    pub pushing: Pushing,
}

impl NetworkPolicy {
    pub fn new(engine: &Engine, bot: BotId) -> Self {
        Self {
            engine: engine.clone(),
            bot,
            vendor_hosts: Vec::new(),
            chat: None,
            pushing: Pushing::Refused,
        }
    }

    pub fn asking_in(self, chat: Option<Inbox>) -> Self {
        Self {
            pushing: chat.clone().map_or(Pushing::Refused, Pushing::AskIn),
            chat,
            ..self
        }
    }

    /// Gives the launch a way out through the gateway, for as long as the door is kept.
    pub async fn open(self, mut routes: Vec<Route>, launch: &mut Launch) -> Result<ProxyEndpoint> {
        launch.env.extend(
            self.engine
                .route_git(self.bot, &self.pushing, &mut routes)
                .await?,
        );
        let gateway = self.engine.gateway.clone();
        let door = gateway.open(routes, Arc::new(self)).map_err(internal)?;
        launch.gateway = Some(door.folder().to_owned());
        launch
            .files
            .push((TRUST_BUNDLE.into(), gateway.trust_bundle()));
        launch
            .env
            .extend(TRUST_VARIABLES.map(|variable| (variable.into(), TRUST_BUNDLE.into())));
        Ok(door)
    }
}

#[async_trait]
impl Policy for NetworkPolicy {
    async fn admit(&self, host: &str, port: u16) -> Admission {
        let Ok(settings) = self.engine.bot_settings(self.bot).await else {
            return Admission::Refused;
        };
        let is_vendor = port == 443 && self.vendor_hosts.contains(&host);
        let admitted = match settings.network {
            Network::None => is_vendor,
            _ if settings.lists_as_private(host, port) => return Admission::Private,
            Network::Public => true,
            Network::Listed if is_vendor || settings.lists(host, port) => true,
            Network::Listed => match &self.chat {
                Some(chat) => chat.ask_about_host(host, port).await,
                None => false,
            },
        };
        // A person's answer is recorded where it is given.
        if !admitted && (settings.network != Network::Listed || self.chat.is_none()) {
            self.engine
                .audit_once(
                    self.bot,
                    AuditAction::HostRefused,
                    &format!("{host}:{port}"),
                )
                .await;
        }
        if admitted {
            Admission::Public
        } else {
            Admission::Refused
        }
    }
}
