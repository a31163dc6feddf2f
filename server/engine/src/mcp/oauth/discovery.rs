//! From an MCP server's address to its authorization server (RFC 9728, RFC 8414).

use anyhow::{Context, Result, anyhow, ensure};
use http::{
    StatusCode,
    header::{ACCEPT, LOCATION, WWW_AUTHENTICATE},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use url::Url;

use super::OauthNetwork;
use crate::{
    mcp::query::without_query,
    oauth_http::{TIME_LIMIT, Unanswered},
};

pub const OFFLINE_ACCESS: &str = "offline_access";
const REDIRECTS: usize = 3;

pub struct Discovered {
    pub(super) server: AuthorizationServer,
    pub(super) resource: String,
    pub(super) scopes: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct AuthorizationServer {
    pub issuer: String,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
    code_challenge_methods_supported: Option<Vec<String>>,
    scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ProtectedResource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

impl Discovered {
    pub fn registers_clients(&self) -> bool {
        self.server.registration_endpoint.is_some()
    }
}

pub async fn discover(network: &OauthNetwork, url: &Url) -> Result<Discovered> {
    let challenge = challenge(network, url).await?;
    let addresses = match challenge_parameter(&challenge, "resource_metadata") {
        Some(address) => vec![address],
        None => resource_metadata_addresses(url),
    };
    // Under the first version of the specification, the server's own origin authorizes.
    let protected = first_document(network, addresses).await?;
    let protected = protected.unwrap_or_else(|| ProtectedResource {
        resource: without_query(url.as_str()).to_owned(),
        authorization_servers: vec![url.origin().ascii_serialization()],
        scopes_supported: None,
    });
    // Or a server could collect tokens that are meant for another.
    ensure!(
        covers(&protected.resource, url),
        "the server's metadata is for another address, {:.200}",
        protected.resource
    );

    let issuer = protected.authorization_servers.first();
    let issuer = issuer.context("the server names no authorization server")?;
    let addresses = server_metadata_addresses(&network.checked(issuer)?);
    let server: Option<AuthorizationServer> = first_document(network, addresses).await?;
    let server = server.with_context(|| format!("{issuer:.200} publishes no OAuth metadata"))?;
    ensure!(
        server.issuer.trim_end_matches('/') == issuer.trim_end_matches('/'),
        "the metadata of {issuer:.200} is that of {:.200}",
        server.issuer
    );
    ensure!(
        lists(&server.code_challenge_methods_supported, "S256"),
        "{issuer:.200} does not offer PKCE with S256"
    );

    let mut scopes = match challenge_parameter(&challenge, "scope") {
        Some(scopes) => scopes.split_whitespace().map(str::to_owned).collect(),
        None => protected.scopes_supported.unwrap_or_default(),
    };
    // Some servers give a refresh token only for this scope. Alone, it would replace their default ones.
    if !scopes.is_empty()
        && !scopes.iter().any(|scope| scope == OFFLINE_ACCESS)
        && lists(&server.scopes_supported, OFFLINE_ACCESS)
    {
        scopes.push(OFFLINE_ACCESS.into());
    }
    Ok(Discovered {
        server,
        resource: protected.resource,
        scopes,
    })
}

fn lists(list: &Option<Vec<String>>, item: &str) -> bool {
    list.iter().flatten().any(|it| it == item)
}

/// The `WWW-Authenticate` of a request with no token. Empty for a server that asks only later.
async fn challenge(network: &OauthNetwork, url: &Url) -> Result<String> {
    let client = json!({ "name": "Berth", "version": env!("CARGO_PKG_VERSION") });
    let params =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
    let request = (network.client(url.as_str()).await?.post(url.clone()))
        .header(ACCEPT, "application/json, text/event-stream")
        .json(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }));
    let response = request.timeout(TIME_LIMIT).send().await;
    let response = response.map_err(Unanswered::from);
    let response = response.with_context(|| format!("cannot reach {}", url.authority()))?;
    let headers = response.headers().get_all(WWW_AUTHENTICATE).iter();
    Ok(Vec::from_iter(headers.filter_map(|value| value.to_str().ok())).join(", "))
}

/// A value may be quoted, and may then hold commas and what looks like another parameter.
fn challenge_parameter(challenge: &str, wanted: &str) -> Option<String> {
    let mut rest = challenge;
    loop {
        let (before, after) = rest.split_once('=')?;
        let name = before.trim_end().rsplit([' ', ',']).next()?;
        let mut letters = after.trim_start().chars();
        let mut value = String::new();
        if letters.as_str().starts_with('"') {
            letters.next();
            while let Some(letter) = letters.next().filter(|letter| *letter != '"') {
                value.extend(if letter == '\\' {
                    letters.next()
                } else {
                    Some(letter)
                });
            }
        } else {
            value.extend(
                letters
                    .by_ref()
                    .take_while(|letter| !" ,".contains(*letter)),
            );
        }
        if name.eq_ignore_ascii_case(wanted) {
            return Some(value).filter(|value| !value.is_empty());
        }
        rest = letters.as_str();
    }
}

fn covers(resource: &str, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource).is_ok_and(|resource| {
        resource.origin() == url.origin() && folder(url).starts_with(&folder(&resource))
    })
}

fn resource_metadata_addresses(url: &Url) -> Vec<String> {
    let root = url.origin().ascii_serialization() + "/.well-known/oauth-protected-resource";
    let mut addresses = vec![format!("{root}{}", url.path().trim_end_matches('/')), root];
    addresses.dedup();
    addresses
}

fn server_metadata_addresses(issuer: &Url) -> Vec<String> {
    let origin = issuer.origin().ascii_serialization();
    let path = issuer.path().trim_end_matches('/');
    let mut addresses = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    addresses.dedup();
    addresses
}

/// A page that is no such document counts as absent, since some sites answer every path.
async fn first_document<T: DeserializeOwned>(
    network: &OauthNetwork,
    addresses: Vec<String>,
) -> Result<Option<T>> {
    let mut failure = None;
    for address in addresses {
        match fetch(network, &address)
            .await
            .map(|body| serde_json::from_slice(&body))
        {
            Ok(Ok(document)) => return Ok(Some(document)),
            Ok(Err(_)) => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    failure.map_or(Ok(None), Err)
}

/// Empty if there is nothing at the address.
async fn fetch(network: &OauthNetwork, address: &str) -> Result<Vec<u8>> {
    let mut url = network.checked(address)?;
    for _ in 0..=REDIRECTS {
        let request = http::Request::get(url.as_str()).header(ACCEPT, "application/json");
        let response = network.send(request.body(Vec::new())?).await?;
        match (response.status(), response.headers().get(LOCATION)) {
            (StatusCode::OK, _) => return Ok(response.into_body()),
            (status, Some(location)) if status.is_redirection() => {
                url = url.join(location.to_str()?)?
            }
            _ => return Ok(Vec::new()),
        }
    }
    Err(anyhow!("{address:.200} redirects too often"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_is_read_with_or_without_quotes() {
        let challenge = r#"Basic realm="a, scope=\"no\"", Bearer Scope = "read write",resource_metadata=https://a.example/m?x=1, error="""#;
        let read = |name| challenge_parameter(challenge, name);
        assert_eq!(read("scope").as_deref(), Some("read write"));
        assert_eq!(
            read("resource_metadata").as_deref(),
            Some("https://a.example/m?x=1")
        );
        assert_eq!((read("error"), read("x")), (None, None));
    }

    #[test]
    fn metadata_is_looked_for_in_the_order_of_the_specification() {
        let url = "https://a.example/team/?key=1".parse().unwrap();
        assert_eq!(
            [
                resource_metadata_addresses(&url),
                server_metadata_addresses(&url)
            ]
            .concat(),
            [
                "https://a.example/.well-known/oauth-protected-resource/team",
                "https://a.example/.well-known/oauth-protected-resource",
                "https://a.example/.well-known/oauth-authorization-server/team",
                "https://a.example/.well-known/openid-configuration/team",
                "https://a.example/team/.well-known/openid-configuration",
            ]
        );
    }

    #[test]
    fn a_resource_covers_only_what_lies_below_it() {
        let url = "https://a.example/team/mcp?key=1".parse().unwrap();
        let resources = [
            "https://a.example",
            "https://a.example/team/mcp/",
            "https://a.example/te",
            "https://b.example/team/mcp",
        ];
        assert_eq!(
            resources.map(|it| covers(it, &url)),
            [true, true, false, false]
        );
    }
}
