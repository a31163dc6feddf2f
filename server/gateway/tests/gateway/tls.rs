use std::sync::Arc;

use berth_gateway::{Admission, Gateway, Route};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::net::{TcpListener, TcpStream};

use crate::harness::*;

async fn intercepting(upstream: &Upstream) -> Workspace {
    let route = upstream.route(&Key::new());
    Workspace::with_route(Route {
        intercept: Some("API.invalid".into()),
        ..route
    })
    .await
}

#[tokio::test]
async fn an_intercepted_host_gets_the_credential() {
    let upstream = Upstream::ok().await;
    let workspace = intercepting(&upstream).await;

    let urls = [
        "https://api.invalid/v1/a",
        "https://api.invalid/v1/b",
        "http://api.invalid/v1/c",
    ];
    let options = ["-H", BEARER, "-H", "host: elsewhere.invalid"];
    assert_eq!(
        workspace.curl(&[&options[..], &urls].concat()).await,
        "okokok"
    );

    assert_eq!(upstream.paths(), ["/v1/a", "/v1/b", "/v1/c"]);
    for request in upstream.seen() {
        assert_eq!(
            request.headers()["authorization"],
            format!("Bearer {SECRET}")
        );
    }
    assert!(workspace.asked().is_empty());
}

/// Codex uses rustls, which is stricter about certificates than curl.
#[tokio::test]
async fn rustls_accepts_an_intercepted_host() {
    let workspace = intercepting(&Upstream::ok().await).await;
    let bundle = std::fs::read(workspace.home.path().join("trust.pem")).unwrap();
    let authority = reqwest::Certificate::from_pem_bundle(&bundle)
        .unwrap()
        .remove(0);
    let client = reqwest::Client::builder()
        .proxy(reqwest::Proxy::all(&workspace.proxy).unwrap())
        .tls_certs_only([authority])
        .build()
        .unwrap();

    let response = client.get("https://api.invalid/v1/a").send().await.unwrap();
    assert_eq!(response.text().await.unwrap(), "ok");
}

#[tokio::test]
async fn its_other_paths_and_ports_are_up_to_the_policy() {
    let upstream = Upstream::ok().await;
    let workspace = intercepting(&upstream).await;

    for url in [
        "https://api.invalid/v10",
        "https://api.invalid:8443/v1/a",
        "https://api.invalid/v1/../admin",
    ] {
        let output = workspace
            .curl(&["--fail", "--path-as-is", "-H", BEARER, url])
            .await;
        assert!(output.contains("403"), "{output}");
    }
    assert_eq!(workspace.asked(), ["api.invalid:443", "api.invalid:8443"]);
    assert!(upstream.seen().is_empty());
}

#[tokio::test]
async fn an_admitted_other_path_goes_without_the_credential() {
    let upstream = Upstream::ok().await;
    let route = Route {
        intercept: Some("127.0.0.1".into()),
        ..upstream.route(&Key::new())
    };
    let workspace = Workspace::new(vec![route], Admission::Private).await;

    for path in ["v1/a", "other"] {
        workspace
            .curl(&["-H", BEARER, &format!("http://{}/{path}", upstream.address)])
            .await;
    }
    let seen = upstream.seen();
    assert_eq!(
        seen[0].headers()["authorization"],
        format!("Bearer {SECRET}")
    );
    assert_eq!(seen[1].headers()["authorization"], "Bearer stand-in");
}

/// Puts TLS in front of an upstream, and gives its URL and certificate.
async fn secure(upstream: &Upstream) -> (String, String) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let provider = rustls::crypto::CryptoProvider::get_default()
        .unwrap()
        .clone();
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key.into())
        .unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "https://localhost:{}/",
        listener.local_addr().unwrap().port()
    );
    let address = upstream.address;
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            if let Ok(mut client) = acceptor.accept(client).await {
                let mut plain = TcpStream::connect(address).await.unwrap();
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut plain).await
                });
            }
        }
    });
    (url, identity.cert.pem())
}

#[tokio::test]
async fn a_tunnel_keeps_the_hosts_own_certificate() {
    let workspace = Workspace::new(vec![], Admission::Private).await;
    let (url, certificate) = secure(&Upstream::ok().await).await;
    std::fs::write(workspace.home.path().join("own.pem"), certificate).unwrap();

    assert_eq!(workspace.curl(&["--cacert", "own.pem", &url]).await, "ok");
}

/// Runs itself again as a child, since the environment is shared by all tests.
#[tokio::test]
async fn upstream_tls_follows_the_hosts_trust() {
    let gateway = Gateway::new().unwrap();
    let fetch = async |url: &str| {
        let client = gateway.client(&url.parse().unwrap(), true).await.unwrap();
        client.get(url).send().await?.text().await
    };
    if let Ok(url) = std::env::var("TRUSTED_URL") {
        assert_eq!(fetch(&url).await.unwrap(), "ok");
        let bundle = gateway.trust_bundle();
        let bundle = std::str::from_utf8(&bundle).unwrap();
        let root = std::fs::read_to_string(std::env::var("SSL_CERT_FILE").unwrap()).unwrap();
        return assert!(bundle.ends_with(&root));
    }

    let upstream = Upstream::ok().await;
    let (url, certificate) = secure(&upstream).await;
    let refusal = format!("{:?}", fetch(&url).await.unwrap_err());
    assert!(refusal.contains("Certificate"), "{refusal}");

    let trust = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&trust, certificate).unwrap();
    let child = tokio::process::Command::new(std::env::current_exe().unwrap())
        .arg("upstream_tls_follows_the_hosts_trust")
        .env_clear()
        .env("TRUSTED_URL", url)
        .env("SSL_CERT_FILE", trust.path())
        .output()
        .await
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    assert_eq!(upstream.paths(), ["/"]);
}
