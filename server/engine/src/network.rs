//! Gives a container its way out through the gateway, and decides which hosts it may reach.

mod git_bodies;
mod git_requests;
mod git_tokens;

use std::sync::Arc;

use async_trait::async_trait;
use berth_gateway::{Admission, Gateway, Policy, ProxyEndpoint, Route};
use berth_model::{BotId, Network, Subject};
use berth_workspace::Launch;
use futures::future::BoxFuture;

use crate::{
    Result, announcements::Announcer, audit::Audit, bots::Bots, changes::Changes,
    database::Database, failure::internal, vault::Vault,
};

const TRUST_BUNDLE: &str = "/run/berth/certificates.pem";
const TRUST_VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
];

owner! {
    NetworkAccess
    needs { database: Database, vault: Arc<Vault>, changes: Arc<Changes>, announcer: Announcer, gateway: Gateway, audit: Arc<Audit>, bots: Arc<Bots> }
}

/// What a container gets beyond the bot's own network setting and git tokens.
#[derive(Default)]
pub struct Allowance {
    pub routes: Vec<Route>,
    /// Reachable whatever the setting: an agent that holds its own login needs its vendor.
    pub vendor_hosts: Vec<&'static str>,
    pub approver: Approver,
}

/// Who can let a push, or a connection to an unlisted host, through.
#[derive(Clone, Default)]
pub enum Approver {
    #[default]
    Nobody,
    /// The container runs a push that the user asked for.
    PushRequested,
    /// Asks in a chat. Dropping the future withdraws the request.
    Chat(Arc<dyn Fn(Subject) -> BoxFuture<'static, bool> + Send + Sync>),
}

struct NetworkPolicy {
    network: Arc<NetworkAccess>,
    bot: BotId,
    vendor_hosts: Vec<&'static str>,
    approver: Approver,
}

impl NetworkAccess {
    /// The launch has its way out for as long as the endpoint is kept.
    pub async fn open(
        self: &Arc<Self>,
        launch: &mut Launch,
        mut allowance: Allowance,
    ) -> Result<ProxyEndpoint> {
        let git_variable = self.route_git(launch.bot, &mut allowance).await?;
        let policy = Arc::new(NetworkPolicy {
            network: self.clone(),
            bot: launch.bot,
            vendor_hosts: allowance.vendor_hosts,
            approver: allowance.approver,
        });
        let endpoint = (self.gateway.open(allowance.routes, policy)).map_err(internal)?;
        let trust_variables = TRUST_VARIABLES.map(|name| (name.into(), TRUST_BUNDLE.into()));
        launch.gateway = Some(endpoint.folder().to_owned());
        (launch.files).push((TRUST_BUNDLE.into(), self.gateway.trust_bundle()));
        launch
            .env
            .extend(git_variable.into_iter().chain(trust_variables));
        Ok(endpoint)
    }
}

#[async_trait]
impl Policy for NetworkPolicy {
    async fn admit(&self, host: &str, port: u16) -> Admission {
        let NetworkAccess { bots, audit, .. } = &*self.network;
        let Ok(settings) = bots.settings(self.bot).await else {
            return Admission::Refused;
        };
        let is_vendor = port == 443 && self.vendor_hosts.contains(&host);
        match (settings.network, &self.approver) {
            (Network::None, _) if is_vendor => return Admission::Public,
            (Network::None, _) => {}
            _ if settings.lists_as_private(host, port) => return Admission::Private,
            (Network::Public, _) => return Admission::Public,
            _ if is_vendor || settings.lists(host, port) => return Admission::Public,
            // A person's answer is audited where it is given.
            (Network::Listed, Approver::Chat(ask)) => {
                let host = host.to_owned();
                return match ask(Subject::Host { host, port }).await {
                    true => Admission::Public,
                    false => Admission::Refused,
                };
            }
            (Network::Listed, Approver::Nobody | Approver::PushRequested) => {}
        }
        if let Ok(bot) = bots.name(self.bot).await {
            audit
                .record_refused_host(&bot, &format!("{host}:{port}"))
                .await;
        }
        Admission::Refused
    }
}
