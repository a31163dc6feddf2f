//! Hosts and addresses as people paste them, in the one form that is stored.

use berth_model::{Field, Problem, limits, validate};
use url::{Host, Url};

use crate::Result;

/// Each entry may be a whole URL, or several hosts apart by commas, spaces or line ends.
pub fn clean_hosts(entries: &[String]) -> Result<Vec<String>> {
    let mut hosts = Vec::new();
    for word in entries
        .iter()
        .flat_map(|entry| entry.split(|each: char| each.is_whitespace() || ",;".contains(each)))
    {
        let word = validate::value(word, Field::Host)?;
        if word.is_empty() {
            continue;
        }
        let host = clean_host(word).ok_or(Problem::Malformed(Field::Host))?;
        if !hosts.contains(&host) {
            hosts.push(host);
        }
        check_list_length(hosts.len(), Field::Host)?;
    }
    Ok(hosts)
}

pub fn check_list_length(length: usize, field: Field) -> Result<()> {
    let limit = limits::LIST_ITEMS;
    (length <= limit)
        .then_some(())
        .ok_or(Problem::TooLong { field, limit })
}

fn clean_host(word: &str) -> Option<String> {
    let word = without_scheme(word).unwrap_or(word);
    let (wildcard, rest) = word
        .strip_prefix("*.")
        .map_or(("", word), |rest| ("*.", rest));
    // A scheme with no default port keeps the port as it was typed.
    let url = Url::parse(&format!("host://{rest}")).ok()?;
    let host = berth_gateway::parse_host(url.host_str()?)?.to_string();
    let port = url.port().map(|port| format!(":{port}"));
    let plain = host
        .chars()
        .all(|each| each.is_ascii_alphanumeric() || "-._[]:".contains(each));
    plain.then(|| format!("{wildcard}{host}{}", port.unwrap_or_default()))
}

/// `None` if it has none. An address further on, as in `?next=https://…`, does not count.
fn without_scheme(text: &str) -> Option<&str> {
    let (scheme, rest) = text.split_once("://")?;
    (!scheme.contains(['/', '?', '#'])).then_some(rest)
}

/// How a host is listed when a person allows a connection to it.
pub fn listing(host: &str, port: u16) -> Option<String> {
    let listing = match port {
        80 | 443 => host.to_owned(),
        _ => format!("{host}:{port}"),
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
    let mut path = url.path().trim_end_matches('/');
    while let Some(root) = ENDPOINTS.iter().find_map(|end| path.strip_suffix(end)) {
        path = root.trim_end_matches('/');
    }
    let is_version = |part: &&str| {
        part.strip_prefix(['v', 'V'])
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    let path = match &Vec::from_iter(path.split('/'))[..] {
        [root @ .., last] if is_version(last) => {
            format!("{}/{}", root.join("/"), last.to_lowercase())
        }
        // Anthropic's clients add /v1 themselves, so services give such an address without it.
        [.., "anthropic"] => format!("{path}/v1"),
        // DeepInfra's is /v1/openai, and Google's /v1beta/openai.
        [.., version, _] if is_version(version) => path.to_owned(),
        // Cloudflare and Vertex put an account between the two.
        [root @ .., "openai" | "openapi" | "compat"] if root.iter().any(is_version) => {
            path.to_owned()
        }
        _ => format!("{path}/v1"),
    };
    url.set_path(&path);
    url
}

/// An address that paths are added to, so it has no query and no slash at its end.
pub fn clean_url(text: &str, field: Field) -> Result<Option<Url>> {
    let Some(mut url) = clean_endpoint(text, field)? else {
        return Ok(None);
    };
    if url.query().is_some() {
        return Err(Problem::Malformed(field));
    }
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    Ok(Some(url))
}

/// An HTTP address as pasted. Without a scheme it is HTTPS, or HTTP for this machine.
pub fn clean_endpoint(text: &str, field: Field) -> Result<Option<Url>> {
    let text = validate::unwrapped(text, field)?;
    let text = match text {
        text if text.is_empty() => return Ok(None),
        text if without_scheme(&text).is_some() => text,
        text if is_this_machine(&text) => format!("http://{text}"),
        text => format!("https://{text}"),
    };
    let url = Url::parse(&text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or(Problem::Malformed(field))?;
    if url.password().is_some() || !url.username().is_empty() {
        return Err(Problem::UrlHasCredentials);
    }
    url.set_fragment(None);
    Ok(Some(url))
}

fn is_this_machine(address: &str) -> bool {
    Url::parse(&format!("http://{address}")).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        _ => url.host_str() == Some("localhost"),
    })
}

/// Also takes a whole `git clone` line, and an SSH address.
pub fn clean_git_url(text: &str) -> Result<Url> {
    let mut text = validate::value(text, Field::GitUrl)?;
    if let Some(arguments) = text.strip_prefix("git clone ") {
        let mut words = arguments.split(' ');
        let address = words.find(|word| word.contains("://") || word.contains("git@"));
        text = validate::value(address.unwrap_or(arguments), Field::GitUrl)?;
    }
    let text = berth_review::without_ssh(text).unwrap_or_else(|| text.to_owned());
    // Bitbucket and Azure put the user's name into the address that they offer.
    let text = match Url::parse(&text) {
        Ok(mut url) if url.password().is_none() && is_user_name(url.username()) => {
            let _ = url.set_username("");
            url.into()
        }
        _ => text,
    };
    if text.starts_with(['/', '-', '.']) {
        return Err(Problem::Malformed(Field::GitUrl));
    }
    clean_url(&text, Field::GitUrl)?.ok_or(Problem::Empty(Field::GitUrl))
}

/// Tokens are 20 characters or more, with digits among them.
fn is_user_name(name: &str) -> bool {
    !name.is_empty()
        && (name.len() < 20 || !name.contains(|it: char| it.is_ascii_digit() || it == '_'))
}

#[cfg(test)]
mod tests;

pub fn same_origin(saved: Option<&str>, url: Option<&Url>) -> bool {
    let saved = saved.and_then(|saved| Url::parse(saved).ok());
    saved.as_ref().map(Url::origin) == url.map(Url::origin)
}

/// The secret that was typed or else the saved one, which never moves to another origin.
pub fn kept_secret(
    typed: Option<String>,
    saved: Option<(&str, &String)>,
    url: &Url,
) -> Result<Option<String>> {
    match (typed, saved) {
        (Some(typed), _) => validate::secret(&typed, Field::ApiKey),
        (None, Some((saved_url, secret))) if same_origin(Some(saved_url), Some(url)) => {
            Ok(Some(secret.clone()))
        }
        (None, Some(_)) => Err(Problem::SecretNeededForNewAddress),
        (None, None) => Ok(None),
    }
}
