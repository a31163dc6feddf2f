use std::sync::Arc;

use berth_gateway::{BODY_LIMIT, Gateway, Route};
use http::StatusCode;

use crate::harness::*;

#[tokio::test]
async fn the_placeholder_is_replaced_in_credential_headers_only() {
    let (upstream, key) = (Upstream::ok().await, Key::new());
    let workspace = Workspace::with_route(upstream.route(&key)).await;
    let headers = [
        BEARER,
        "x-api-key: stand-in",
        "api-key: stand-in",
        "x-goog-api-key: not-stand-in",
        "x-note: stand-in",
        "host: elsewhere.invalid",
        "x-forwarded-host: elsewhere.invalid",
        "accept-encoding: gzip",
    ];
    workspace
        .raw("GET /model/models?key=stand-in", &headers)
        .await;

    let seen = upstream.seen();
    let mut headers: Vec<String> = seen[0]
        .headers()
        .iter()
        .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap()))
        .collect();
    headers.sort();
    assert_eq!(
        headers,
        [
            "accept-encoding: identity",
            "accept: */*",
            &format!("api-key: {SECRET}"),
            &format!("authorization: Bearer {SECRET}"),
            &format!("host: {}", upstream.address),
            &format!("x-api-key: {SECRET}"),
            "x-goog-api-key: not-stand-in",
            "x-note: stand-in",
        ]
    );
    assert_eq!(upstream.paths(), ["/v1/models?key=stand-in"]);
}

#[tokio::test]
async fn a_route_is_reached_in_every_form_over_one_upstream_connection() {
    let (upstream, key) = (Upstream::ok().await, Key::new());
    let workspace = Workspace::with_route(upstream.route(&key)).await;

    assert_eq!(workspace.raw("GET /model", &[BEARER]).await.0, 200);
    assert_eq!(
        workspace.curl(&["http://127.0.0.1:3128/model/a%2Fb"]).await,
        "ok"
    );
    assert_eq!(
        workspace
            .curl(&["--proxytunnel", "http://127.0.0.1:3128/model/v1.5/"])
            .await,
        "ok"
    );
    assert_eq!(workspace.raw("GET /models", &[BEARER]).await.0, 404);

    assert_eq!(upstream.paths(), ["/v1", "/v1/a%2Fb", "/v1/v1.5/"]);
    assert_eq!(upstream.peers(), [upstream.peers()[0]; 3]);
    assert!(workspace.asked().is_empty());
}

#[tokio::test]
async fn what_a_route_refuses_never_reaches_the_upstream() {
    let (upstream, key) = (Upstream::ok().await, Key::new());
    let workspace = Workspace::with_route(upstream.route(&key)).await;

    for rest in [
        "..",
        "../admin",
        "a/./b",
        "%2e%2E/admin",
        "..%2fadmin",
        "%252e%252e/admin",
        "..;x/admin",
        "a\\b",
        "a%5cb",
        "..%20/admin",
        "%25%092e./admin",
    ] {
        let (status, _) = workspace
            .raw(&format!("GET /model/{rest}"), &[BEARER])
            .await;
        assert_eq!(status, 403, "{rest}");
    }
    let too_long = format!("content-length: {}", BODY_LIMIT + 1);
    let huge_header = format!("x-padding: {}", "a".repeat(150_000));
    for (line, header, status) in [
        ("TRACE /model/a", "max-forwards: 0", 403),
        ("GET /model/responses", "upgrade: WebSocket", 426),
        ("POST /model/a", &too_long, 413),
        ("GET /model/a", &huge_header, 431),
    ] {
        assert_eq!(workspace.raw(line, &[BEARER, header]).await.0, status);
    }
    assert!(upstream.seen().is_empty());
}

#[tokio::test]
async fn a_rejected_request_is_sent_once_more_with_the_renewed_secret() {
    let upstream =
        Upstream::answering(
            |request| match request.headers()["authorization"].as_bytes() {
                b"Bearer renewed-secret" => (StatusCode::OK, format!("{SECRET} renewed-secret")),
                _ => (StatusCode::UNAUTHORIZED, String::new()),
            },
        )
        .await;
    let key = Arc::new(Key {
        secret: Some(SECRET),
        renewed: Some("renewed-secret"),
        ..Key::default()
    });
    let workspace = Workspace::with_route(upstream.route(&key)).await;
    let body: Vec<u8> = (0..=255).cycle().take(2 << 20).collect();
    std::fs::write(workspace.home.path().join("body"), &body).unwrap();

    let url = "http://127.0.0.1:3128/model/responses";
    let output = workspace
        .curl(&[
            "-H",
            BEARER,
            "-H",
            "content-encoding: zstd",
            "--data-binary",
            "@body",
            url,
        ])
        .await;

    assert_eq!(output, "stand-in stand-in");
    assert_eq!(upstream.seen().len(), 2);
    for request in upstream.seen() {
        assert!(request.body() == &body);
        assert_eq!(request.headers()["content-encoding"], "zstd");
    }
    assert_eq!(key.results(), [Ok(200)]);
}

#[tokio::test]
async fn only_a_rejection_of_the_credential_itself_is_reported() {
    let upstream = Upstream::answering(|_| StatusCode::UNAUTHORIZED).await;
    let key = Arc::new(Key {
        secret: Some(SECRET),
        renewed: Some("renewed-secret"),
        ..Key::default()
    });
    let workspace = Workspace::with_route(upstream.route(&key)).await;

    assert_eq!(workspace.raw("GET /model/bare", &[]).await.0, 401);
    assert_eq!(workspace.raw("GET /model/held", &[BEARER]).await.0, 401);

    assert_eq!(upstream.paths(), ["/v1/bare", "/v1/held", "/v1/held"]);
    assert_eq!(key.results(), [Ok(401)]);
}

#[tokio::test]
async fn a_rate_limit_is_reported_with_its_body() {
    let upstream = Upstream::answering(|_| (StatusCode::TOO_MANY_REQUESTS, "Slow down")).await;
    let key = Key::new();
    let workspace = Workspace::with_route(upstream.route(&key)).await;
    workspace
        .raw("POST /model/messages?beta=true", &[BEARER])
        .await;

    assert_eq!(key.results(), [Ok(429)]);
    assert_eq!(*key.tapped.lock().unwrap(), b"Slow down");
}

#[tokio::test]
async fn a_missing_or_unsendable_secret_is_answered_with_401() {
    let upstream = Upstream::ok().await;
    for key in [Arc::default(), Key::of("two\nlines")] {
        let workspace = Workspace::with_route(upstream.route(&key)).await;
        assert_eq!(workspace.raw("GET /model/a", &[BEARER]).await.0, 401);
        assert_eq!(key.results(), [Ok(401)]);
    }
    assert!(upstream.seen().is_empty());
}

#[tokio::test]
async fn a_network_error_is_reported_with_its_cause() {
    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (address, key) = (not_listening.local_addr().unwrap(), Key::new());
    let workspace = Workspace::with_route(route(&format!("http://{address}"), &key)).await;

    assert_eq!(workspace.raw("GET /model/a", &[BEARER]).await.0, 502);
    let cause = key.results().remove(0).unwrap_err();
    assert!(cause.contains("127.0.0.1: Connection refused"), "{cause}");
}

#[tokio::test]
async fn a_redirect_is_handed_back() {
    let upstream = Upstream::answering(|_| axum::response::Redirect::temporary("/elsewhere")).await;
    let workspace = Workspace::with_route(upstream.route(&Key::new())).await;

    assert_eq!(workspace.raw("GET /model/a", &[BEARER]).await.0, 307);
    assert_eq!(upstream.paths(), ["/v1/a"]);
}

#[tokio::test]
async fn a_private_upstream_needs_an_administrator() {
    let upstream = Upstream::ok().await;
    for host in ["127.0.0.1", "localhost"] {
        let url = format!("http://{host}:{}", upstream.address.port());
        let workspace = Workspace::with_route(Route {
            private: false,
            ..route(&url, &Key::new())
        })
        .await;
        assert_eq!(workspace.raw("GET /model/a", &[BEARER]).await.0, 403);

        // An address is refused at once, and a name when it is resolved.
        if let Some(client) = Gateway::new()
            .unwrap()
            .client(&url.parse().unwrap(), false)
            .await
        {
            let refusal = client.get(url).send().await.unwrap_err();
            assert!(format!("{refusal:?}").contains("NotPublic"), "{refusal:?}");
        }
    }
    assert!(upstream.seen().is_empty());
}

#[tokio::test]
async fn unusable_routes_are_refused_when_the_endpoint_opens() {
    let (gateway, key) = (Gateway::new().unwrap(), Key::new());
    let good = route("https://api.invalid", &key);
    for routes in [
        vec![good.clone(), good.clone()],
        vec![route("ftp://api.invalid", &key)],
        vec![route("https://name:word@api.invalid", &key)],
        vec![Route {
            placeholder: String::new(),
            ..good.clone()
        }],
        vec![Route {
            intercept: Some("two words".into()),
            ..good.clone()
        }],
    ] {
        assert!(gateway.open(routes, refusing()).is_err());
    }
}
