use std::time::Duration;

use berth_adapters::{Failure, Limits, parse_spec};
use berth_seeded::cases;
use proptest::prelude::*;
use serde_json::json;

use crate::registry::*;

#[test]
fn specs_are_names_with_exact_versions() {
    let parsed =
        |name: &str, version: Option<&str>| Some((name.to_owned(), version.map(str::to_owned)));
    assert_eq!(
        parse_spec(" @scope/name@1.2.3\r\n"),
        parsed("@scope/name", Some("1.2.3"))
    );
    assert_eq!(parse_spec("@scope/name"), parsed("@scope/name", None));
    assert_eq!(parse_spec("name@latest"), parsed("name", None));
    assert_eq!(
        parse_spec("name@v2.0.0-rc.1"),
        parsed("name", Some("2.0.0-rc.1"))
    );
    let refused = "|@|@scope|name@|name@^1.0.0|name@1|-g|--registry=x|../name|/name|user/repository|name.tgz|\
        name@1.0.0-a.tgz|https://host.test/name|git@host.test:name|name@file:.|name@npm:other@1.0.0|two names|@a/../b";
    for text in refused.split('|') {
        assert_eq!(parse_spec(text), None, "{text}");
    }
}

proptest! {
    #![proptest_config(cases(2000))]

    /// A spec becomes an argument of npm and a folder's name.
    #[test]
    fn an_accepted_spec_is_no_option_path_or_address(
        text in "(@|/|a|a|@a/|\\.|-|:|\\+|#| |я|\\.tgz|latest|@v?1\\.0\\.0){0,6}",
    ) {
        let Some((name, version)) = parse_spec(&text) else { return Ok(()) };
        let spec = format!("{name}@{}", version.as_deref().unwrap_or("latest"));
        prop_assert!(!spec.starts_with(['-', '.', '/']) && !spec.contains([':', '#', ' ']) && !spec.contains("/."));
        prop_assert_eq!(spec.matches('/').count(), usize::from(name.starts_with('@')));
        prop_assert_eq!(parse_spec(&spec), Some((name, version)));
    }
}

#[tokio::test]
async fn concurrent_lookups_share_one_request() {
    let registry = Registry::new().await;
    registry.publish("@scope/agent", json!({}));
    let store = registry.store();
    let found = tokio::join!(store.latest("@scope/agent"), store.latest("@scope/agent"));
    assert_eq!(found, (Ok("1.0.0".into()), Ok("1.0.0".into())));
    assert_eq!(registry.count("/@scope/agent"), 1);
}

#[tokio::test]
async fn a_failed_lookup_says_why_and_is_not_remembered() {
    let registry = Registry::new().await;
    let store = registry.store();
    assert!(
        matches!(store.latest("agent").await, Err(Failure::Npm { detail }) if detail.contains("404"))
    );
    assert!(matches!(
        store.latest("--help").await,
        Err(Failure::Invalid { .. })
    ));
    registry.publish("agent", json!({}));
    assert_eq!(store.latest("agent").await, Ok("1.0.0".into()));
}

#[tokio::test]
async fn a_hanging_lookup_times_out() {
    let registry = Registry::new().await;
    registry.set_fault("/agent", Fault::Hanging);
    let store = registry.store().with_limits(Limits {
        lookup: Duration::from_secs(1),
        ..PATIENT
    });
    assert_eq!(store.latest("agent").await, Err(Failure::TimedOut));
}
