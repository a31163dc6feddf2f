//! Gives a container its way out through the gateway, and decides which hosts it may reach.

mod git_bodies;
mod git_lfs;
mod git_requests;
mod git_tokens;
mod host_secrets;
mod kept_hosts;

use std::sync::Arc;

use async_trait::async_trait;
use berth_gateway::{Admission, Gateway, Policy, ProxyEndpoint, Route};
use berth_model::{BotId, Network, Subject};
use berth_workspace::{JAVA_PROXY, Launch};
use futures::future::BoxFuture;
pub use kept_hosts::KeptHosts;

use crate::{
    Result, addresses, announcements::Announcer, audit::Audit, bots::Bots, changes::Changes,
    database::Database, failure::internal, variables::SavedVariable, vault::Vault,
};

/// Berth's own programs in a container that has a gateway.
pub const PROGRAMS: &str = "/opt/berth/bin";
const JAVA_TRUST_STORE: &str = "/run/berth/certificates.jks";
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
#[derive(Clone, Default)]
pub struct Allowance {
    pub routes: Vec<Route>,
    /// Reachable whatever the setting: an agent that holds its own login needs its vendor.
    pub vendor_hosts: Vec<&'static str>,
    pub kept_hosts: KeptHosts,
    /// Those that are tied to a host get a route.
    pub variables: Vec<SavedVariable>,
    pub approver: Approver,
}

/// Who can let a push, a change with a secret, or a connection to an unlisted host through.
#[derive(Clone, Default)]
pub enum Approver {
    #[default]
    Nobody,
    /// The container runs a push that the user asked for. Only that is put to it.
    PushRequested(Ask),
    /// Asks in a chat. Dropping the future withdraws the request.
    Chat(Ask),
}

type Ask = Arc<dyn Fn(Subject) -> BoxFuture<'static, bool> + Send + Sync>;

struct NetworkPolicy {
    network: Arc<NetworkAccess>,
    bot: BotId,
    vendor_hosts: Vec<&'static str>,
    kept_hosts: KeptHosts,
    approver: Approver,
}

impl NetworkAccess {
    /// The launch has its way out for as long as the endpoint is kept.
    pub async fn open(
        self: &Arc<Self>,
        launch: &mut Launch,
        mut allowance: Allowance,
    ) -> Result<ProxyEndpoint> {
        let settings = self.bots.settings(launch.bot).await?;
        let mut known_hosts = self.kept_hosts(launch.bot, allowance.kept_hosts).await?;
        known_hosts.extend(settings.hosts);
        let mut git_settings = Vec::new();
        if settings.network != Network::None {
            git_settings = self.route_git(launch.bot, &mut allowance).await?;
            let secrets = host_secrets::routes(&allowance.variables, &allowance.approver)?;
            allowance.routes.extend(secrets);
        }
        git_settings.extend(git_tokens::ssh_rewrites(&known_hosts));
        let policy = Arc::new(NetworkPolicy {
            network: self.clone(),
            bot: launch.bot,
            vendor_hosts: allowance.vendor_hosts,
            kept_hosts: allowance.kept_hosts,
            approver: allowance.approver,
        });
        let endpoint = (self.gateway.open(allowance.routes, policy)).map_err(internal)?;
        let trust_variables = TRUST_VARIABLES.map(|name| (name.into(), TRUST_BUNDLE.into()));
        launch.gateway = Some(endpoint.folder().to_owned());
        let ssh_helper = include_bytes!("network/git-remote-berth-ssh.sh");
        launch.files.extend([
            (TRUST_BUNDLE.into(), self.gateway.trust_bundle()),
            (JAVA_TRUST_STORE.into(), self.gateway.java_trust_store()),
            (
                format!("{PROGRAMS}/git-remote-berth-ssh"),
                ssh_helper[..].into(),
            ),
        ]);
        launch.path.insert(0, PROGRAMS.into());
        let own = launch
            .env
            .iter()
            .rfind(|(name, _)| name == "JAVA_TOOL_OPTIONS");
        let own = own.map_or("", |(_, options)| options);
        let java = format!("{JAVA_PROXY} -Djavax.net.ssl.trustStore={JAVA_TRUST_STORE} {own}");
        launch.env.extend(trust_variables);
        launch.env.extend([
            ("GIT_CONFIG_PARAMETERS".into(), git_settings.join(" ")),
            ("JAVA_TOOL_OPTIONS".into(), java.trim_end().into()),
        ]);
        Ok(endpoint)
    }
}

#[async_trait]
impl Policy for NetworkPolicy {
    async fn reached(&self, host: &str, port: u16) {
        if let KeptHosts::Open(Some(project)) = self.kept_hosts {
            let _ = self.network.keep_host(self.bot, project, host, port).await;
        }
    }

    async fn admit(&self, host: &str, port: u16) -> Admission {
        let NetworkAccess { bots, audit, .. } = &*self.network;
        let Ok(settings) = bots.settings(self.bot).await else {
            return Admission::Refused;
        };
        let is_vendor = port == 443 && self.vendor_hosts.contains(&host);
        if let (KeptHosts::Open(_), Network::Listed | Network::Public) =
            (self.kept_hosts, settings.network)
        {
            return match settings.lists_as_private(host, port) {
                true => Admission::Private,
                false => Admission::Public,
            };
        }
        let kept = self.network.kept_hosts(self.bot, self.kept_hosts).await;
        let is_kept =
            addresses::listing(host, port).is_some_and(|it| kept.unwrap_or_default().contains(&it));
        match (settings.network, &self.approver) {
            (Network::None, _) if is_vendor => return Admission::Public,
            (Network::None, _) => {}
            _ if settings.lists_as_private(host, port) => return Admission::Private,
            (Network::Public, _) => return Admission::Public,
            _ if is_vendor || is_kept || settings.lists(host, port) => return Admission::Public,
            // A person's answer is audited where it is given.
            (Network::Listed, Approver::Chat(ask)) => {
                let host = host.to_owned();
                return match ask(Subject::Host { host, port }).await {
                    true => Admission::Public,
                    false => Admission::Refused,
                };
            }
            (Network::Listed, Approver::Nobody | Approver::PushRequested(_)) => {}
        }
        if let Ok(bot) = bots.name(self.bot).await {
            audit
                .record_refused_host(&bot, &format!("{host}:{port}"))
                .await;
        }
        Admission::Refused
    }
}
