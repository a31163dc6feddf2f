//! An endpoint, a relay like the one in a container, and an upstream, all on loopback.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use axum::extract::{ConnectInfo, Request};
use axum::response::{IntoResponse, Response};
use berth_gateway::{Admission, Answer, Credential, Gateway, Policy, ProxyEndpoint, Route, Tap};
use bytes::Bytes;
use secrecy::SecretString;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, UnixStream};
use tokio::process::Command;

pub const SECRET: &str = "sk-real/0123456789";
pub const PLACEHOLDER: &str = "stand-in";
pub const BEARER: &str = "authorization: Bearer stand-in";

pub type Seen = http::Request<Bytes>;

pub struct Upstream {
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Upstream {
    pub async fn answering<R: IntoResponse>(
        answer: impl Fn(&Seen) -> R + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let upstream = Self {
            address: listener.local_addr().unwrap(),
            seen: Arc::default(),
        };
        let (seen, answer) = (upstream.seen.clone(), Arc::new(answer));
        let app = axum::Router::new().fallback(move |request: Request| async move {
            let (head, body) = request.into_parts();
            let request =
                Seen::from_parts(head, axum::body::to_bytes(body, usize::MAX).await.unwrap());
            let response: Response = answer(&request).into_response();
            seen.lock().unwrap().push(request);
            response
        });
        let app = app.into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, app).into_future());
        upstream
    }

    pub async fn ok() -> Self {
        Self::answering(|_| "ok").await
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn paths(&self) -> Vec<String> {
        self.seen()
            .iter()
            .map(|request| request.uri().to_string())
            .collect()
    }

    pub fn peers(&self) -> Vec<SocketAddr> {
        let peer = |request: &Seen| {
            request
                .extensions()
                .get::<ConnectInfo<SocketAddr>>()
                .unwrap()
                .0
        };
        self.seen().iter().map(peer).collect()
    }

    pub fn route(&self, key: &Arc<Key>) -> Route {
        route(&format!("http://{}/v1/", self.address), key)
    }
}

pub fn route(upstream: &str, key: &Arc<Key>) -> Route {
    Route {
        name: "model".into(),
        upstream: upstream.parse().unwrap(),
        intercept: None,
        private: true,
        placeholder: PLACEHOLDER.into(),
        credential: key.clone(),
    }
}

#[derive(Default)]
pub struct Key {
    pub secret: Option<&'static str>,
    pub renewed: Option<&'static str>,
    pub answers: Mutex<Vec<Result<u16, String>>>,
    /// The bodies of all answers.
    pub tapped: Arc<Mutex<Vec<u8>>>,
}

impl Key {
    pub fn new() -> Arc<Self> {
        Self::of(SECRET)
    }

    pub fn of(secret: &'static str) -> Arc<Self> {
        Arc::new(Self {
            secret: Some(secret),
            ..Self::default()
        })
    }

    pub fn results(&self) -> Vec<Result<u16, String>> {
        self.answers.lock().unwrap().clone()
    }
}

#[async_trait]
impl Credential for Key {
    async fn secret(&self) -> Option<SecretString> {
        self.secret.map(Into::into)
    }

    async fn renew(&self, _: &SecretString) -> Option<SecretString> {
        self.renewed.map(Into::into)
    }

    fn answered(&self, answer: Answer<'_>) -> Option<Tap> {
        let result = answer
            .result
            .map(|(status, _)| status)
            .map_err(ToString::to_string);
        self.answers.lock().unwrap().push(result);
        let tapped = self.tapped.clone();
        Some(Box::new(move |piece| tapped.lock().unwrap().extend(piece)))
    }
}

struct Fixed(Admission, Mutex<Vec<String>>);

#[async_trait]
impl Policy for Fixed {
    async fn admit(&self, host: &str, port: u16) -> Admission {
        self.1.lock().unwrap().push(format!("{host}:{port}"));
        self.0
    }
}

pub fn refusing() -> Arc<dyn Policy> {
    Arc::new(Fixed(Admission::Refused, Mutex::default()))
}

pub struct Workspace {
    pub endpoint: ProxyEndpoint,
    /// The relay's URL.
    pub proxy: String,
    pub home: tempfile::TempDir,
    policy: Arc<Fixed>,
}

impl Workspace {
    pub async fn with_route(route: Route) -> Self {
        Self::new(vec![route], Admission::Refused).await
    }

    pub async fn new(routes: Vec<Route>, admission: Admission) -> Self {
        let gateway = Gateway::new().unwrap();
        let policy = Arc::new(Fixed(admission, Mutex::default()));
        let endpoint = gateway.open(routes, policy.clone()).unwrap();
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join("trust.pem"), gateway.trust_bundle()).unwrap();

        let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = format!("http://{}", relay.local_addr().unwrap());
        let path = socket(&endpoint);
        tokio::spawn(async move {
            while let Ok((mut client, _)) = relay.accept().await {
                let mut endpoint = UnixStream::connect(&path).await.unwrap();
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut endpoint).await
                });
            }
        });
        Self {
            endpoint,
            proxy,
            home,
            policy,
        }
    }

    pub fn asked(&self) -> Vec<String> {
        self.policy.1.lock().unwrap().clone()
    }

    /// Standard output, then standard error.
    pub async fn run(&self, program: &str, arguments: &[&str]) -> String {
        let trust = self.home.path().join("trust.pem");
        let output = Command::new(program)
            .args(arguments)
            .current_dir(self.home.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.home.path())
            .envs([("http_proxy", &self.proxy), ("https_proxy", &self.proxy)])
            .envs([("CURL_CA_BUNDLE", &trust), ("GIT_SSL_CAINFO", &trust)])
            .output()
            .await
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub async fn curl(&self, arguments: &[&str]) -> String {
        self.run("curl", &[&["-sS"], arguments].concat()).await
    }

    /// Sends a request exactly as written, and gives the status and the whole response.
    pub async fn raw(&self, line: &str, headers: &[&str]) -> (u16, String) {
        let headers: String = headers
            .iter()
            .map(|header| format!("{header}\r\n"))
            .collect();
        let request = format!("{line} HTTP/1.1\r\n{headers}connection: close\r\n\r\n");
        let mut response = Vec::new();
        // A refusal that leaves the request unread ends with a reset.
        let _ = send(&self.endpoint, &request)
            .await
            .read_to_end(&mut response)
            .await;
        let response = String::from_utf8(response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }
}

pub fn socket(endpoint: &ProxyEndpoint) -> PathBuf {
    endpoint.folder().join("proxy.sock")
}

pub async fn send(endpoint: &ProxyEndpoint, request: &str) -> UnixStream {
    let mut stream = UnixStream::connect(socket(endpoint)).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

pub async fn read_until(stream: &mut UnixStream, ending: &str) -> String {
    let mut read = Vec::new();
    while !read.ends_with(ending.as_bytes()) {
        read.push(stream.read_u8().await.unwrap());
    }
    String::from_utf8(read).unwrap()
}
