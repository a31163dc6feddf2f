//! Where a sign-in's requests may go. The MCP server chooses these addresses, so nobody has vouched for them.

use anyhow::{Context, Result, ensure};
use berth_gateway::{Gateway, Refusal};
use berth_model::BotSettings;
use oauth2::{HttpRequest, HttpResponse};
use url::{Origin, Url};

use crate::{addresses, oauth_http};

pub struct OauthNetwork {
    pub gateway: Gateway,
    /// The MCP server's, if an administrator saved it.
    pub vouched: Option<Origin>,
    /// For its private hosts.
    pub settings: BotSettings,
}

impl OauthNetwork {
    pub fn checked(&self, address: &str) -> Result<Url> {
        let url = Url::parse(address).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.with_context(|| format!("{address:.200} is no HTTP address"))?;
        if !self.may_be_private(&url) {
            ensure!(!addresses::is_plainly_private(&url), not_public(&url));
            ensure!(
                url.scheme() == "https",
                "{} does not use HTTPS",
                url.authority()
            );
        }
        Ok(url)
    }

    pub async fn client(&self, address: &str) -> Result<reqwest::Client> {
        let url = self.checked(address)?;
        let client = self.gateway.client(&url, self.may_be_private(&url)).await;
        client.with_context(|| not_public(&url))
    }

    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let http = self.client(&request.uri().to_string()).await?;
        let response = oauth_http::send(http, request).await;
        response.with_context(|| format!("cannot reach {host}"))
    }

    fn may_be_private(&self, url: &Url) -> bool {
        let host = url.host_str().zip(url.port_or_known_default());
        self.vouched == Some(url.origin())
            || host.is_some_and(|(host, port)| self.settings.lists_as_private(host, port))
    }
}

fn not_public(url: &Url) -> Refusal {
    Refusal::NotPublic(url.authority().to_owned())
}
