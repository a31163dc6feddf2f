use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::installs::install;
use crate::registry::*;

#[tokio::test]
async fn only_what_is_old_unheld_and_unlisted_is_pruned() {
    let registry = Registry::new().await;
    registry.publish("@scope/agent", json!({}));
    let (store, other_server) = (registry.store(), registry.store());
    let held = install(&other_server, "@scope/agent").await.unwrap();
    let dir = held.dir.clone();
    let killed_install = registry.store_dir().join(".work/killed@1.0.0/files");
    fs::create_dir_all(killed_install).unwrap();

    store.prune(Duration::ZERO, &[]).await.unwrap();
    assert_eq!(registry.leftovers(), 0);
    drop(held);
    store.prune(Duration::from_secs(3600), &[]).await.unwrap();
    store
        .prune(Duration::ZERO, &[("@scope/agent".into(), "1.0.0".into())])
        .await
        .unwrap();
    assert!(dir.exists());

    store.prune(Duration::ZERO, &[]).await.unwrap();
    assert!(!dir.exists() && store.installed("@scope/agent", "1.0.0").is_none());
    assert_eq!(registry.leftovers(), 0);
}
