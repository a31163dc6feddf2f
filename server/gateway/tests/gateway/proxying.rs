use berth_gateway::Admission;
use http::StatusCode;

use crate::harness::*;

#[tokio::test]
async fn an_admitted_host_is_reached_without_any_credential() {
    let upstream = Upstream::ok().await;
    let workspace = Workspace::new(vec![upstream.route(&Key::new())], Admission::Private).await;
    let url = format!("http://localhost:{}/v1/a?b", upstream.address.port());

    assert_eq!(
        workspace.curl(&["-H", BEARER, "-d", "sent", &url]).await,
        "ok"
    );
    assert_eq!(
        workspace
            .curl(&["-H", BEARER, "-d", "sent", "--proxytunnel", &url])
            .await,
        "ok"
    );

    assert_eq!(upstream.paths(), ["/v1/a?b", "/v1/a?b"]);
    for request in upstream.seen() {
        assert_eq!(request.headers()["authorization"], "Bearer stand-in");
        assert_eq!(request.headers()["content-length"], "4");
        assert!(!request.headers().contains_key("proxy-connection"));
        assert_eq!(request.body(), "sent");
    }
}

#[tokio::test]
async fn the_policy_sees_one_spelling_of_each_host() {
    let workspace = Workspace::new(vec![], Admission::Refused).await;
    let port = Upstream::ok().await.address.port();
    for line in [
        "CONNECT Docs.INVALID.:443",
        "GET http://docs.invalid?q",
        &format!("GET https://0x7f.1:{port}/"),
        &format!("CONNECT [0::FFFF:127.0.0.1]:{port}"),
    ] {
        let (status, response) = workspace.raw(line, &[]).await;
        assert_eq!(status, 403, "{line}");
        assert!(
            response.ends_with("in the bot's network settings.\n"),
            "{response}"
        );
    }
    assert_eq!(
        workspace.asked(),
        [
            "docs.invalid:443",
            "docs.invalid:80",
            &format!("127.0.0.1:{port}"),
            &format!("[::ffff:7f00:1]:{port}")
        ]
    );
}

#[tokio::test]
async fn a_public_admission_does_not_reach_loopback() {
    let upstream = Upstream::ok().await;
    let workspace = Workspace::new(vec![upstream.route(&Key::new())], Admission::Public).await;
    // Leaves a kept-alive connection that must not be reused.
    workspace.raw("GET /model/a", &[]).await;

    for host in ["localhost", "127.0.0.1", "2130706433", "[::ffff:127.0.0.1]"] {
        let target = format!("{host}:{}", upstream.address.port());
        for line in [format!("CONNECT {target}"), format!("GET http://{target}/")] {
            let (status, response) = workspace.raw(&line, &[]).await;
            assert_eq!(status, 403, "{line}");
            assert!(response.contains("not public"), "{response}");
        }
    }
    assert_eq!(upstream.paths(), ["/v1/a"]);
}

#[tokio::test]
async fn git_clones_an_admitted_repository_and_explains_a_refusal() {
    let workspace = Workspace::new(vec![], Admission::Private).await;
    let prepare = "git init -q origin && cd origin && echo hello > file && git add file \
        && git -c user.name=test -c user.email=test@example.com commit -qm first \
        && git update-server-info";
    assert_eq!(workspace.run("sh", &["-c", prepare]).await, "");
    let root = workspace.home.path().join("origin/.git");
    let upstream = Upstream::answering(move |request| {
        std::fs::read(root.join(&request.uri().path()[1..])).map_err(|_| StatusCode::NOT_FOUND)
    })
    .await;
    let clone = [
        "clone",
        "-q",
        &format!("http://{}/", upstream.address),
        "copy",
    ];

    assert_eq!(workspace.run("git", &clone).await, "");
    assert_eq!(
        std::fs::read(workspace.home.path().join("copy/file")).unwrap(),
        b"hello\n"
    );
    assert!(workspace.asked().contains(&upstream.address.to_string()));

    let output = Workspace::new(vec![], Admission::Refused)
        .await
        .run("git", &clone)
        .await;
    assert!(
        output.contains("Berth did not allow a connection"),
        "{output}"
    );
}
