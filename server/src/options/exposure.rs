//! How the server is reached: its address, its proxies, single sign-on and metrics.

use std::net::IpAddr;

use anyhow::{Context, Result, ensure};
use berth_engine::SignOnSettings;
use clap::{Args, builder::BoolishValueParser};
use ipnet::IpNet;
use url::Url;

use super::web_url;

const SHORTEST_METRICS_TOKEN: usize = 16;

#[derive(Args, Clone)]
pub struct Exposure {
    /// The address at which people open Berth, such as https://example.com/berth
    #[arg(long, env = "BERTH_PUBLIC_URL", value_name = "URL", value_parser = web_url)]
    pub public_url: Option<Url>,
    /// Serve below this path [default: the path of --public-url]
    #[arg(long, env = "BERTH_BASE_PATH", value_name = "PATH", value_parser = base_path)]
    base_path: Option<String>,
    /// Addresses or networks whose X-Forwarded-* headers count, with commas between
    #[arg(long, env = "BERTH_TRUSTED_PROXIES", value_name = "LIST", value_parser = networks)]
    trusted_proxies: Vec<Networks>,
    /// Serve Prometheus metrics at /metrics to this bearer token
    #[arg(long, env = "BERTH_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true, value_parser = trimmed)]
    metrics_token: Option<String>,
    /// Offer sign-in through this OpenID Connect provider
    #[arg(long, env = "BERTH_OIDC_ISSUER", value_name = "URL", value_parser = issuer, requires_all = ["oidc_client_id", "public_url"])]
    oidc_issuer: Option<String>,
    /// Berth's id at the provider
    #[arg(long, env = "BERTH_OIDC_CLIENT_ID", value_name = "ID", value_parser = trimmed, requires = "oidc_issuer")]
    oidc_client_id: Option<String>,
    /// Its secret, unless it is a public client
    #[arg(long, env = "BERTH_OIDC_CLIENT_SECRET", value_name = "SECRET", hide_env_values = true, value_parser = trimmed, requires = "oidc_issuer")]
    oidc_client_secret: Option<String>,
    /// What the login page calls the provider [default: its host]
    #[arg(long, env = "BERTH_OIDC_NAME", value_name = "NAME", value_parser = trimmed, requires = "oidc_issuer")]
    oidc_name: Option<String>,
    /// Make an ordinary user of anyone whom the provider signs in
    #[arg(long, env = "BERTH_OIDC_ALLOW_NEW_USERS", value_parser = BoolishValueParser::new())]
    oidc_allow_new_users: bool,
}

#[derive(Clone)]
struct Networks(Vec<IpNet>);

impl Exposure {
    /// Empty, or with a slash at its start and none at its end.
    pub fn base(&self) -> Result<String> {
        let public = self.public_url.as_ref().map(Url::path);
        let public = base_path(public.unwrap_or_default()).context("--public-url")?;
        let base = self.base_path.clone().unwrap_or_else(|| public.clone());
        ensure!(
            public.is_empty() || public == base,
            "--base-path must be the path of --public-url, which is {public}"
        );
        Ok(base)
    }

    /// Where people open Berth, with no slash at the end.
    pub fn address(&self) -> Result<Option<String>> {
        let base = self.base()?;
        let whole = |url: &Url| format!("{}{base}", url.origin().ascii_serialization());
        Ok(self.public_url.as_ref().map(whole))
    }

    pub fn trusts(&self, address: IpAddr) -> bool {
        let mut networks = self.trusted_proxies.iter().flat_map(|list| &list.0);
        networks.any(|network| network.contains(&address.to_canonical()))
    }

    pub fn metrics_token(&self) -> Result<Option<&str>> {
        let token = self.metrics_token.as_deref();
        let token = token.filter(|token| !token.is_empty());
        ensure!(
            token.is_none_or(|token| token.len() >= SHORTEST_METRICS_TOKEN),
            "--metrics-token needs at least {SHORTEST_METRICS_TOKEN} characters"
        );
        Ok(token)
    }

    pub fn sign_on(&self) -> Result<Option<SignOnSettings>> {
        let (Some(issuer), Some(address)) = (self.oidc_issuer.clone(), self.address()?) else {
            return Ok(None);
        };
        let given = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        let host = web_url(&issuer)?.host_str().unwrap_or_default().to_owned();
        Ok(Some(SignOnSettings {
            issuer,
            client_id: given(&self.oidc_client_id).context("--oidc-client-id is empty")?,
            client_secret: given(&self.oidc_client_secret),
            name: given(&self.oidc_name).unwrap_or(host),
            callback: Url::parse(&format!("{address}/oidc/callback"))?,
            admits_new_users: self.oidc_allow_new_users,
        }))
    }
}

fn trimmed(text: &str) -> Result<String> {
    Ok(text.trim().to_owned())
}

/// Kept as it was written, since tokens name their issuer letter for letter.
fn issuer(text: &str) -> Result<String> {
    web_url(text)?;
    let text = text.trim();
    let without_document = text.strip_suffix("/.well-known/openid-configuration");
    Ok(without_document.unwrap_or(text).to_owned())
}

fn base_path(text: &str) -> Result<String> {
    let segments = text.trim().split('/').filter(|segment| !segment.is_empty());
    let checked = segments.map(|segment| {
        let is_plain = |each: char| each.is_ascii_alphanumeric() || "-._~".contains(each);
        ensure!(
            segment.chars().all(is_plain) && !matches!(segment, "." | ".."),
            "expected a path such as /berth, of letters, digits and -._~"
        );
        Ok(format!("/{segment}"))
    });
    checked.collect()
}

fn networks(text: &str) -> Result<Networks> {
    let items = text.split(|each: char| each == ',' || each.is_whitespace());
    let parsed = items.filter(|item| !item.is_empty()).map(|item| {
        let single = || Some(item.parse::<IpAddr>().ok()?.into());
        let network = item.parse().ok().or_else(single);
        network.with_context(|| format!("{item} is no address or network, such as 10.0.0.0/8"))
    });
    parsed.collect::<Result<_>>().map(Networks)
}
