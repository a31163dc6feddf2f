//! Random paths on a route.

use berth_seeded::samples;
use percent_encoding::percent_decode;

use crate::harness::*;

#[tokio::test]
async fn no_reading_of_a_forwarded_path_leaves_the_route() {
    let upstream = Upstream::ok().await;
    let workspace = Workspace::with_route(upstream.route(&Key::new())).await;
    let rests = "(a|a|/|/|\\.|\\.|;|\\\\|%|%25|%2e|%2E|2e|%2f|2f|%5c|%09|%00|%3f|@){0,7}";
    for rest in samples(300, rests) {
        let (status, _) = workspace
            .raw(&format!("GET /model/{rest}"), &[BEARER])
            .await;
        assert!(matches!(status, 200 | 403), "{status} for {rest}");
        assert!(status == 200 || rest.contains(['.', '%', '\\']), "{rest}");
    }
    for path in upstream.paths() {
        let mut reading = path.clone().into_bytes();
        for _ in 0..6 {
            let text = String::from_utf8_lossy(&reading);
            let url = url::Url::parse(&format!("http://host{text}")).unwrap();
            assert!(url.path().starts_with("/v1/"), "{path}");
            reading = percent_decode(&reading).collect();
        }
    }
}
