use std::convert::Infallible;
use std::sync::Mutex;

use axum::body::Body;
use futures::StreamExt;

use crate::harness::*;

#[tokio::test]
async fn an_echoed_secret_is_removed_from_headers_and_body() {
    let upstream = Upstream::answering(|_| {
        let body = format!("{SECRET}{SECRET} sk-real\\/0123456789 sk-real%2F0123456789 sk-real");
        ([("x-echo", format!("<{SECRET}>"))], body)
    })
    .await;
    let workspace = Workspace::with_route(upstream.route(&Key::new())).await;

    let output = workspace
        .curl(&["-i", "http://127.0.0.1:3128/model/a"])
        .await;
    assert!(output.contains("x-echo: <stand-in>\r\n"), "{output}");
    assert!(
        output.ends_with("\r\n\r\nstand-instand-in stand-in stand-in sk-real"),
        "{output}"
    );
}

#[tokio::test]
async fn events_pass_at_once_and_a_secret_split_anywhere_is_removed() {
    let (events, receiver) = futures::channel::mpsc::unbounded::<String>();
    let receiver = Mutex::new(Some(receiver));
    let upstream = Upstream::answering(move |_| {
        Body::from_stream(
            receiver
                .lock()
                .unwrap()
                .take()
                .unwrap()
                .map(Ok::<_, Infallible>),
        )
    })
    .await;
    let workspace = Workspace::with_route(upstream.route(&Key::new())).await;
    // HTTP/1.0 keeps chunk framing out of the comparison.
    let mut stream = send(&workspace.endpoint, "GET /model/events HTTP/1.0\r\n\r\n").await;
    read_until(&mut stream, "\r\n\r\n").await;

    for split in 0..SECRET.len() {
        let (start, end) = SECRET.split_at(split);
        events.unbounded_send(format!("data: sk-{start}")).unwrap();
        assert_eq!(read_until(&mut stream, "data: ").await, "data: ");
        events.unbounded_send(format!("{end}\n\n")).unwrap();
        assert_eq!(read_until(&mut stream, "\n\n").await, "sk-stand-in\n\n");
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_searched_is_withheld() {
    let upstream = Upstream::answering(|_| ([("content-encoding", "gzip")], "opaque")).await;
    let workspace = Workspace::with_route(upstream.route(&Key::new())).await;

    let (status, response) = workspace.raw("GET /model/a", &[BEARER]).await;
    assert_eq!(status, 502);
    assert!(!response.contains("opaque"));
}

#[tokio::test]
async fn a_dummy_key_does_not_corrupt_answers() {
    let upstream = Upstream::answering(|_| "run the test").await;
    let workspace = Workspace::with_route(upstream.route(&Key::of("test"))).await;

    assert_eq!(
        workspace.curl(&["http://127.0.0.1:3128/model/a"]).await,
        "run the test"
    );
}
