//! Requests to the server that `BERTH_URL` names.

use std::{env, fmt, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use berth_app::Route;
use berth_model::{Attachment, BotId, ChatId, Field, Problem, limits, validate};
use leptos::server_fn::ServerFn;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Upgraded, header, redirect};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{fs::File, signal::ctrl_c, time::sleep};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{handshake::client::generate_key, protocol::Role},
};
use url::{Host, Url};

const DEFAULT_URL: &str = "http://127.0.0.1:7420";
const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const RETRIES: usize = 60;
pub const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub type Socket = WebSocketStream<Upgraded>;

#[derive(Clone)]
pub struct Connection {
    /// Ends with a slash.
    root: Url,
    token: String,
    http: Client,
}

/// No answer came, or half of one, or a proxy's. Trying again may help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreachable(String);

impl Connection {
    pub fn from_environment() -> Result<Self> {
        let variable = |name| env::var(name).unwrap_or_default();
        let root = root(&variable("BERTH_URL")).context(
            "BERTH_URL must be the server's address, such as https://berth.example.com.",
        )?;
        let token = validate::secret(&variable("BERTH_TOKEN"), Field::Token)?.context(
            "Set BERTH_TOKEN to an API token. Make one in Settings, or with `berth token create USER`.",
        )?;
        let mut http = Client::builder()
            .http1_only()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_LIMIT);
        if is_loopback(&root) {
            http = http.no_proxy();
        }
        if root.scheme() == "http" {
            // Otherwise a host with no certificates installed could not even use plain HTTP.
            http = http.tls_certs_only([]);
        }
        let http = http.build()?;
        Ok(Self { root, token, http })
    }

    pub fn link(&self, page: Route) -> String {
        self.address(page)
    }

    fn address(&self, path: impl fmt::Display) -> String {
        format!("{}{path}", self.root.as_str().trim_end_matches('/'))
    }

    /// A refusal is an error that holds a [`Problem`].
    pub async fn call<Call>(&self, arguments: Call) -> Result<Call::Output>
    where
        Call: ServerFn<Output: DeserializeOwned> + Serialize,
    {
        let request = self.http.post(self.address(Call::PATH));
        self.read(self.send(request.json(&arguments)).await?).await
    }

    /// For a call that is harmless to repeat. The retries outlast a restart of the server.
    pub async fn call_with_retries(
        &self,
        arguments: impl ServerFn<Output = ()> + Serialize + Clone,
    ) -> Result<()> {
        let mut retries = 0..RETRIES;
        loop {
            match self.call(arguments.clone()).await {
                Err(error) if error.is::<Unreachable>() && retries.next().is_some() => {
                    tokio::select! {
                        () = sleep(RETRY_PAUSE) => {}
                        _ = ctrl_c() => return Err(error),
                    }
                }
                outcome => return outcome,
            }
        }
    }

    pub async fn upload(&self, bot: BotId, path: &Path) -> Result<Attachment> {
        let file = File::open(path).await?;
        let details = file.metadata().await?;
        ensure!(!details.is_dir(), "It is a folder.");
        if details.len() > limits::ATTACHMENT_BYTES {
            bail!(Problem::AttachmentTooLarge);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let address = self.address(format!("/bots/{bot}/attachments"));
        let address = Url::parse_with_params(&address, [("name", name)])?;
        self.read(self.send(self.http.post(address).body(file)).await?)
            .await
    }

    pub async fn export(&self, chat: ChatId, format: &str) -> Result<String> {
        let address = self.address(format!("/chats/{chat}/export?format={format}"));
        let response = self.send(self.http.get(address)).await?;
        response.text().await.map_err(|error| self.lost(error))
    }

    /// Upgrades an ordinary request, so that certificates, proxies and refusals work as for calls.
    pub async fn socket(&self, path: &str) -> Result<Socket> {
        let request = self
            .http
            .get(self.address(path))
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let response = self.send(request).await?;
        ensure!(
            response.status() == StatusCode::SWITCHING_PROTOCOLS,
            "{} did not open a WebSocket. A proxy must pass upgrades on.",
            self.root
        );
        let stream = response.upgrade().await.map_err(|error| self.lost(error))?;
        Ok(Socket::from_raw_socket(stream, Role::Client, None).await)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.bearer_auth(&self.token).send().await;
        let response = response.map_err(|error| self.lost(error))?;
        let status = response.status();
        if status.is_success() || status.is_informational() {
            return Ok(response);
        }
        let foreign = format!(
            "{} answered {status}. Check that BERTH_URL is the server's address.",
            self.root
        );
        Err(match response.json::<Problem>().await {
            Ok(problem) => problem.into(),
            Err(_) if status.is_server_error() => Unreachable(foreign).into(),
            Err(_) => anyhow!(foreign),
        })
    }

    async fn read<T: DeserializeOwned>(&self, response: Response) -> Result<T> {
        let body = response.bytes().await.map_err(|error| self.lost(error))?;
        serde_json::from_slice(&body)
            .with_context(|| format!("{} is not a Berth server of this version", self.root))
    }

    fn lost(&self, error: reqwest::Error) -> anyhow::Error {
        let cause = anyhow::Error::from(error).root_cause().to_string();
        let words = format!(
            "The server at {} cannot be reached: {cause}. Check that it runs, and BERTH_URL.",
            self.root
        );
        Unreachable(words).into()
    }
}

fn root(address: &str) -> Option<Url> {
    let address = match validate::value(address, Field::BaseUrl).ok()? {
        "" => DEFAULT_URL,
        address => address,
    };
    let mut root = Url::parse(address).ok()?;
    root.set_path(&format!("{}/", root.path().trim_end_matches('/')));
    root.set_query(None);
    root.set_fragment(None);
    // The token takes the header that these would go in.
    let is_plain = root.username().is_empty() && root.password().is_none();
    (is_plain && matches!(root.scheme(), "http" | "https")).then_some(root)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
