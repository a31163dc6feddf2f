//! One client connection, from its first request to the end of any tunnel, in one task.

use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use http::header::UPGRADE;
use http::{Method, Request, Response, Uri};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioIo, TokioTimer};
use reqwest::Body;
use tokio::io::{AsyncRead, AsyncWrite, Interest};
use tokio::net::{TcpStream, UnixStream};
use tokio::sync::{Mutex, Semaphore, watch};
use tokio_rustls::TlsAcceptor;
use url::Host;

use crate::address::{Origin, Reach, parse_host};
use crate::endpoint::PROXY_PORT;
use crate::policy::{Admission, Policy};
use crate::refusal::Refusal;
use crate::route::Routes;
use crate::upstream::Upstream;
use crate::{headers, routed};

const HEADER_LIMIT: usize = 64 << 10;
/// Longer than clients keep an idle connection, so that they close first and lose no request.
const IDLE_TIME: Duration = Duration::from_secs(300);
const TUNNEL_BUFFER: usize = 64 << 10;
const KEPT_REFUSALS: usize = 20;

/// What the connections of one endpoint share.
pub struct Rules {
    pub routes: Routes,
    pub policy: Arc<dyn Policy>,
    pub upstream: Upstream,
    pub body_budget: Semaphore,
    pub refusals: watch::Sender<Vec<Refusal>>,
}

struct Connection {
    rules: Arc<Rules>,
    /// A second handle on the client's socket, to notice when the client leaves.
    socket: OwnedFd,
    /// Set by a CONNECT that was accepted.
    tunnel: Mutex<Option<(OnUpgrade, Tunnel)>>,
}

enum Tunnel {
    Untouched(TcpStream),
    /// The gateway answers the requests inside.
    Served(Origin, Option<TlsAcceptor>),
}

pub async fn serve(stream: UnixStream, rules: Arc<Rules>) {
    if let Err(error) = converse(stream, rules).await {
        tracing::debug!("a gateway connection ended early: {error:#}");
    }
}

async fn converse(stream: UnixStream, rules: Arc<Rules>) -> anyhow::Result<()> {
    let socket = stream.as_fd().try_clone_to_owned()?;
    let connection = Connection {
        rules,
        socket,
        tunnel: Mutex::default(),
    };
    connection.serve_http(stream, None).await?;

    let Some((upgrade, tunnel)) = connection.tunnel.lock().await.take() else {
        return Ok(());
    };
    let mut client = TokioIo::new(upgrade.await?);
    match tunnel {
        Tunnel::Untouched(mut remote) => {
            drop(connection);
            let size = TUNNEL_BUFFER;
            tokio::io::copy_bidirectional_with_sizes(&mut client, &mut remote, size, size).await?;
        }
        Tunnel::Served(origin, None) => connection.serve_http(client, Some(&origin)).await?,
        Tunnel::Served(origin, Some(acceptor)) => {
            let client = tokio::time::timeout(IDLE_TIME, acceptor.accept(client))
                .await?
                .with_context(|| format!("TLS handshake as {}", origin.host))?;
            connection.serve_http(client, Some(&origin)).await?;
        }
    }
    Ok(())
}

impl Connection {
    /// Inside a tunnel, its origin counts, whatever a request's URL or `Host` says.
    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        inside: Option<&Origin>,
    ) -> hyper::Result<()> {
        let service = service_fn(|request| async move {
            let outcome = self.answer(request, inside).await;
            let outcome = outcome.inspect_err(|refusal| self.note(refusal));
            Ok::<_, Infallible>(outcome.unwrap_or_else(Refusal::into_response))
        });
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_TIME)
            .max_buf_size(HEADER_LIMIT)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades()
            .await
    }

    /// Few programs show the body of a proxy's refusal, so the endpoint's owner gets it too.
    fn note(&self, refusal: &Refusal) {
        use Refusal::*;

        if let NotAdmitted(_) | NotPublic(_) | NotPermitted(_) | Unreachable { .. } = refusal {
            self.rules.refusals.send_if_modified(|all| {
                let is_new = all.len() < KEPT_REFUSALS && !all.contains(refusal);
                all.extend(is_new.then(|| refusal.clone()));
                is_new
            });
        }
    }

    async fn answer(
        &self,
        request: Request<Incoming>,
        inside: Option<&Origin>,
    ) -> Result<Response<Body>, Refusal> {
        let method = request.method();
        if method == Method::CONNECT && inside.is_none() {
            return self.connect(request).await;
        }
        // TRACE and its twin TRACK make a server echo the request.
        let refused = ["CONNECT", "TRACE", "TRACK"];
        if refused
            .iter()
            .any(|name| method.as_str().eq_ignore_ascii_case(name))
        {
            return Err(Refusal::Method);
        }
        let upgrade = request.headers().get(UPGRADE);
        if upgrade.is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            // On this answer Codex falls back to HTTP.
            return Err(Refusal::Upgrade);
        }

        let uri = request.uri().clone();
        let origin = match inside {
            Some(origin) => Some(origin.clone()),
            None => origin_of(&uri)?,
        };
        let rules = &*self.rules;
        let (route, rest) = match origin.filter(|origin| !is_gateway(origin)) {
            None => rules.routes.named(uri.path()).ok_or(Refusal::NoRoute)?,
            Some(origin) => match rules.routes.intercepting(&origin, &uri, request.headers()) {
                Some(found) => found,
                None => return self.relay(request, &origin).await,
            },
        };
        routed::forward(route, rest, request, rules, self.client_left()).await
    }

    async fn connect(&self, request: Request<Incoming>) -> Result<Response<Body>, Refusal> {
        let uri = request.uri();
        let host = uri.host().and_then(parse_host).ok_or(Refusal::Malformed)?;
        let port = uri.port_u16().ok_or(Refusal::Malformed)?;
        let [secure, plain] = [true, false].map(|tls| Origin::new(tls, host.clone(), Some(port)));

        let routes = &self.rules.routes;
        let tunnel = if let Some(acceptor) = routes.acceptor(&secure) {
            Tunnel::Served(secure, Some(acceptor.clone()))
        } else if is_gateway(&plain) || routes.acceptor(&plain).is_some() {
            // Some clients tunnel plain HTTP too.
            Tunnel::Served(plain, None)
        } else {
            let reach = self.admit(&host, port).await?;
            let remote = self.rules.upstream.dial(&secure, reach).await?;
            self.rules.policy.reached(&host.to_string(), port).await;
            Tunnel::Untouched(remote)
        };
        *self.tunnel.lock().await = Some((hyper::upgrade::on(request), tunnel));
        Ok(Response::new(Body::default()))
    }

    /// Passes a request on as it is, streaming both bodies.
    async fn relay(
        &self,
        request: Request<Incoming>,
        origin: &Origin,
    ) -> Result<Response<Body>, Refusal> {
        let (mut head, body) = request.into_parts();
        let path = head
            .uri
            .path_and_query()
            .map_or("/".into(), ToString::to_string);
        let url = origin.url(&path).ok_or(Refusal::Malformed)?;
        let reach = self.admit(&origin.host, origin.port).await?;

        headers::remove_per_hop(&mut head.headers);
        let mut request = reqwest::Request::new(head.method, url);
        *request.headers_mut() = head.headers;
        *request.body_mut() = Some(Body::wrap(body));
        let mut response = Response::from(self.rules.upstream.send(request, reach).await?);
        (self
            .rules
            .policy
            .reached(&origin.host.to_string(), origin.port))
        .await;
        headers::remove_per_hop(response.headers_mut());
        Ok(response)
    }

    async fn admit(&self, host: &Host, port: u16) -> Result<Reach, Refusal> {
        let host = host.to_string();
        let admission = tokio::select! {
            admission = self.rules.policy.admit(&host, port) => admission,
            Ok(()) = self.client_left() => Admission::Refused,
        };
        match admission {
            Admission::Refused => Err(Refusal::NotAdmitted(format!("{host}:{port}"))),
            Admission::Public => Ok(Reach::Public),
            Admission::Private => Ok(Reach::Anywhere),
        }
    }

    /// hyper misses a hang-up while a request's body lies unread.
    async fn client_left(&self) -> io::Result<()> {
        let socket = UnixStream::from_std(self.socket.try_clone()?.into())?;
        while !socket.ready(Interest::READABLE).await?.is_read_closed() {
            // Leaves the bytes to hyper, and waits for the next event.
            let _ = socket.try_io(Interest::READABLE, || {
                Err::<(), _>(io::ErrorKind::WouldBlock.into())
            });
        }
        Ok(())
    }
}

/// `None` for a request in origin form.
fn origin_of(uri: &Uri) -> Result<Option<Origin>, Refusal> {
    let tls = match uri.scheme_str() {
        None => return Ok(None),
        Some("http") => false,
        Some("https") => true,
        Some(_) => return Err(Refusal::Malformed),
    };
    let host = uri.host().and_then(parse_host).ok_or(Refusal::Malformed)?;
    Ok(Some(Origin::new(tls, host, uri.port_u16())))
}

fn is_gateway(origin: &Origin) -> bool {
    origin.port == PROXY_PORT
        && matches!(origin.host.to_string().as_str(), "127.0.0.1" | "localhost")
}
