//! Decides which hosts a container of a bot may reach.

use std::sync::Arc;

use async_trait::async_trait;
use berth_gateway::{Admission, Door, Policy, Route};
use berth_model::{BotId, Deed, Field, Network, Problem, limits, pasted};
use berth_workspace::Launch;
use url::{Host, Url};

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

pub struct Fence {
    pub engine: Engine,
    pub bot: BotId,
    /// Reachable whatever the setting: an agent that holds its own login needs its vendor.
    pub vendor_hosts: Vec<&'static str>,
    /// The chat in which to ask about an unlisted host.
    pub chat: Option<Inbox>,
    pub pushing: Pushing,
}

impl Fence {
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
    pub async fn open(self, mut routes: Vec<Route>, launch: &mut Launch) -> Result<Door> {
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
            .push((TRUST_BUNDLE.into(), gateway.trust_bundle().to_vec()));
        launch
            .env
            .extend(TRUST_VARIABLES.map(|variable| (variable.into(), TRUST_BUNDLE.into())));
        Ok(door)
    }
}

#[async_trait]
impl Policy for Fence {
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
                .audit_once(self.bot, Deed::HostRefused, &format!("{host}:{port}"))
                .await;
        }
        if admitted {
            Admission::Public
        } else {
            Admission::Refused
        }
    }
}

/// Each entry may be a whole URL, or several hosts apart by commas, spaces or line ends.
pub fn clean_hosts(entries: &[String]) -> Result<Vec<String>> {
    let mut hosts = Vec::new();
    for word in entries
        .iter()
        .flat_map(|entry| entry.split(|each: char| each.is_whitespace() || ",;".contains(each)))
    {
        let word = pasted::value(word, Field::Host)?;
        if word.is_empty() {
            continue;
        }
        let host = clean_host(word).ok_or(Problem::Malformed(Field::Host))?;
        if !hosts.contains(&host) {
            hosts.push(host);
        }
        if hosts.len() > limits::LIST_ITEMS {
            return Err(Problem::TooLong {
                field: Field::Host,
                limit: limits::LIST_ITEMS,
            });
        }
    }
    Ok(hosts)
}

fn clean_host(word: &str) -> Option<String> {
    let word = word.split_once("://").map_or(word, |(_, rest)| rest);
    let (wildcard, rest) = word
        .strip_prefix("*.")
        .map_or(("", word), |rest| ("*.", rest));
    let host = Url::parse(&format!("https://{rest}"))
        .ok()?
        .host_str()?
        .trim_end_matches('.')
        .to_owned();
    // A scheme with no default port keeps the port as it was typed.
    let port = Url::parse(&format!("host://{rest}"))
        .ok()?
        .port()
        .map(|port| format!(":{port}"));
    let plain = !host.is_empty()
        && host
            .chars()
            .all(|each| each.is_ascii_alphanumeric() || "-._[]:".contains(each));
    plain.then(|| format!("{wildcard}{host}{}", port.unwrap_or_default()))
}

/// How a host is listed when a person allows a connection to it.
pub fn listing(host: &str, port: u16) -> Option<String> {
    let host = if host.contains(':') && !host.starts_with('[') {
        format!("[{host}]")
    } else {
        host.to_owned()
    };
    let listing = if matches!(port, 80 | 443) {
        host
    } else {
        format!("{host}:{port}")
    };
    clean_host(&listing).filter(|listing| !listing.starts_with('*'))
}

/// Whether the address itself says that it is this machine or a private network.
pub fn is_plainly_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !berth_gateway::is_public(address.into()),
        Some(Host::Ipv6(address)) => !berth_gateway::is_public(address.into()),
        _ => url.host_str() == Some("localhost"),
    }
}

/// The address that an endpoint such as `/responses` is added to, however much of it was given.
pub fn api_root(mut url: Url) -> Url {
    const ENDPOINTS: [&str; 4] = ["/messages", "/responses", "/chat/completions", "/models"];
    let path = url.path().trim_end_matches('/');
    let path = ENDPOINTS
        .iter()
        .find_map(|endpoint| path.strip_suffix(endpoint))
        .unwrap_or(path);
    let is_version = |part: &str| {
        part.strip_prefix(['v', 'V'])
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    let path = match path.rsplit_once('/') {
        Some((root, last)) if is_version(last) => format!("{root}/{}", last.to_lowercase()),
        // Google's is /v1beta/openai.
        Some((root, "openai")) if root.ends_with("/v1beta") => path.to_owned(),
        _ => format!("{path}/v1"),
    };
    url.set_path(&path);
    url
}

/// An HTTP address as pasted. Without a scheme it is HTTPS, or HTTP for this machine.
pub fn clean_url(text: &str, field: Field) -> Result<Option<Url>> {
    let text = pasted::unwrapped(text, field)?;
    let is_local = text.to_lowercase().starts_with("localhost") || text.starts_with("127.");
    let text = match text {
        text if text.is_empty() => return Ok(None),
        text if text.contains("://") => text,
        text if is_local => format!("http://{text}"),
        text => format!("https://{text}"),
    };
    let url = Url::parse(&text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none());
    let mut url = url.ok_or(Problem::Malformed(field))?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err(Problem::UrlHasCredentials);
    }
    url.set_fragment(None);
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    Ok(Some(url))
}
