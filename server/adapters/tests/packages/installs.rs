use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use berth_adapters::{Failure, Installed, Limits, Store};
use serde_json::json;

use crate::registry::*;

const IMPATIENT: Limits = Limits {
    stall: Duration::from_secs(4),
    ..PATIENT
};

pub async fn install(store: &Store, package: &str) -> Result<Installed, Failure> {
    store.install(package, "1.0.0", |_| {}).await
}

#[tokio::test]
async fn callers_and_servers_share_one_install_that_runs_no_script() {
    let registry = Registry::new().await;
    let trace = registry.dir.path().join("ran");
    let scripts = json!({ "postinstall": format!("touch {}", trace.display()) });
    registry.publish("library", json!({ "bin": {}, "scripts": scripts }));
    registry.publish(
        "@scope/agent",
        json!({ "dependencies": { "library": "1" }, "scripts": scripts }),
    );
    let (store, other_server) = (
        registry.store().with_npm_setting("umask", "077"),
        registry.store(),
    );
    assert!(store.installed("@scope/agent", "1.0.0").is_none());

    let fetched = Arc::new([AtomicU32::new(0), AtomicU32::new(0)]);
    let watched = |caller: usize| {
        let fetched = fetched.clone();
        store.install("@scope/agent", "1.0.0", move |count| {
            fetched[caller].store(count, Ordering::SeqCst);
        })
    };
    let latecomer = async {
        registry.until("/@scope/agent").await;
        install(&other_server, "@scope/agent").await
    };
    let (first, second, third) = tokio::join!(watched(0), watched(1), latecomer);

    let installed = first.unwrap();
    assert_eq!(
        [&second.unwrap().dir, &third.unwrap().dir],
        [&installed.dir; 2]
    );
    assert_eq!(
        fetched.each_ref().map(|count| count.load(Ordering::SeqCst)),
        [2, 2]
    );
    assert_eq!(registry.count("/@scope/agent.tgz"), 1);
    assert_eq!(installed.bin, "node_modules/@scope/agent/main.js");
    assert_eq!(
        Command::new(installed.dir.join(&installed.bin))
            .output()
            .unwrap()
            .stdout,
        b"running\n"
    );
    let mode = |path: &str| fs::metadata(installed.dir.join(path)).unwrap().mode() & 0o777;
    assert_eq!(
        [mode(""), mode("node_modules/library/main.js")],
        [0o755, 0o644]
    );
    assert!(!trace.exists());
    assert_eq!(registry.leftovers(), 0);
}

#[tokio::test]
async fn an_install_goes_on_without_its_caller() {
    let registry = Registry::new().await;
    registry.publish("agent", json!({}));
    let store = registry.store();
    tokio::select! {
        _ = install(&store, "agent") => panic!("it finished before asking the registry"),
        () = registry.until("/agent") => {}
    }
    registry.until("/agent.tgz").await;
    install(&store, "agent").await.unwrap();
    assert_eq!(registry.count("/agent.tgz"), 1);
}

#[tokio::test]
async fn an_install_that_lacks_its_optional_program_is_not_kept() {
    let registry = Registry::new().await;
    registry.publish_files(
        "native",
        json!({ "bin": {} }),
        &[("bin/agent", PROGRAM.as_bytes())],
    );
    registry.publish("foreign", json!({ "bin": {}, "os": ["aix"] }));
    let optional =
        json!({ "native": "1.0.0", "foreign": "1.0.0", "unpublished-win32-x64": "1.0.0" });
    registry.publish_files(
        "agent",
        json!({ "optionalDependencies": optional }),
        &[("main.js", b"exit 1")],
    );
    let store = registry.store();
    for path in ["/native", "/native.tgz"] {
        registry.set_fault(path, Fault::Broken);
        let failure = install(&store, "agent").await.unwrap_err();
        assert!(
            failure.to_string().contains("could not fetch native"),
            "{failure}"
        );
        assert!(store.installed("agent", "1.0.0").is_none());
        registry.mend();
    }
    assert_eq!(
        install(&store, "agent").await.unwrap().bin,
        "node_modules/native/bin/agent"
    );
}

#[tokio::test]
async fn dependencies_from_git_or_a_folder_are_refused_unbuilt() {
    let registry = Registry::new().await;
    let (source, trace) = (
        registry.dir.path().join("source"),
        registry.dir.path().join("ran"),
    );
    let scripts = json!({ "prepare": format!("touch {}", trace.display()) });
    fs::create_dir(&source).unwrap();
    let manifest = json!({ "name": "library", "version": "1.0.0", "scripts": scripts });
    fs::write(source.join("package.json"), manifest.to_string()).unwrap();
    let commit = "git init -q && git add . && git -c user.name=test -c user.email=test@host.test commit -qm first";
    assert!(
        Command::new("sh")
            .args(["-c", commit])
            .current_dir(&source)
            .status()
            .unwrap()
            .success()
    );

    for (name, scheme) in [("from-git", "git+file://"), ("from-folder", "file:")] {
        registry.publish(
            name,
            json!({ "dependencies": { "library": format!("{scheme}{}", source.display()) } }),
        );
        let failure = install(&registry.store(), name).await.unwrap_err();
        assert!(failure.to_string().contains("git"), "{failure}");
        assert!(!trace.exists());
    }
}

#[tokio::test]
async fn unusable_requests_and_packages_are_explained() {
    let registry = Registry::new().await;
    registry.publish("library", json!({ "bin": {} }));
    let store = registry.store();
    for (version, reason) in [
        ("1.0.0", "has no program"),
        ("2.0.0", "No matching version"),
        ("../1", "exact version"),
    ] {
        let failure = store.install("library", version, |_| {}).await.unwrap_err();
        assert!(failure.to_string().contains(reason), "{failure}");
    }
    assert_eq!(registry.leftovers(), 0);
}

#[tokio::test]
async fn a_hanging_download_ends_npm_and_leaves_nothing() {
    let registry = Registry::new().await;
    registry.publish("agent", json!({}));
    registry.set_fault("/agent.tgz", Fault::Hanging);
    let store = registry.store().with_limits(IMPATIENT);
    assert_eq!(
        install(&store, "agent").await.unwrap_err(),
        Failure::TimedOut
    );
    registry.until("closed /agent.tgz").await;
    assert_eq!(registry.leftovers(), 0);
}

#[tokio::test]
async fn a_slow_download_outlasts_the_stall_limit() {
    let registry = Registry::new().await;
    registry.publish("agent", json!({}));
    registry.set_fault("/agent", Fault::Slow(IMPATIENT.stall * 3 / 2));
    let store = registry.store().with_limits(IMPATIENT);
    let mend = async {
        registry.until("/agent").await;
        registry.mend();
    };
    let (installed, ()) = tokio::join!(install(&store, "agent"), mend);
    assert_eq!(installed.unwrap().version, "1.0.0");
}
