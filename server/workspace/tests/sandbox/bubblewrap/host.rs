use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use berth_workspace::{Bubblewrap, HostFault, diagnose, run};

use crate::fixture::*;

#[tokio::test]
async fn this_host_passes_every_check() {
    let checks = diagnose().await;
    assert_eq!(checks.last().unwrap().result, Ok("works".into()));
    let checks: Vec<_> = checks
        .into_iter()
        .map(|check| (check.name, check.result.err()))
        .collect();
    let names = [
        "bubblewrap",
        "node",
        "npm",
        "git",
        "sandbox",
        "nested sandbox",
    ];
    assert_eq!(checks, names.map(|name| (name, None)));
}

/// Runs again in a child process with a `PATH` of its own.
#[tokio::test]
async fn a_missing_or_old_node_is_named() {
    let dir = tempfile::tempdir().unwrap();
    if let Ok(expected) = std::env::var("EXPECTED_FAULT") {
        let fault = Bubblewrap::new(dir.path().into()).await.err().unwrap();
        return assert_eq!(fault.to_string(), expected);
    }
    let expect = |fault: HostFault| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .arg("a_missing_or_old_node_is_named")
            .env("PATH", dir.path());
        assert_tests_pass(child.env("EXPECTED_FAULT", fault.to_string()));
    };
    expect(HostFault::NoNode);
    let node = dir.path().join("node");
    fs::write(
        &node,
        r#"#!/bin/sh
echo '{"version": "20.1.0", "program": "/usr/bin/node", "libraries": []}'"#,
    )
    .unwrap();
    fs::set_permissions(node, PermissionsExt::from_mode(0o755)).unwrap();
    expect(HostFault::OldNode {
        found: "20.1.0".into(),
    });
}

/// Runs again in a child process that has a `/usr/share` of its own.
#[tokio::test]
async fn data_under_usr_is_hidden() {
    if std::env::var_os("OWN_USR_SHARE").is_some() {
        let backend = Bubblewrap::new("/usr/share/berth/bots".into())
            .await
            .unwrap();
        fs::write("/usr/share/berth/database", "private").unwrap();
        let output = run(&backend, script("find /usr/share"), PATIENCE, 4096)
            .await
            .unwrap();
        return assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            "/usr/share\n/usr/share/berth\n"
        );
    }
    let mut child = Command::new(if is_root() { "unshare" } else { "bwrap" });
    if is_root() {
        child.args([
            "--mount",
            "sh",
            "-ec",
            r#"mount -t tmpfs own /usr/share; exec "$@""#,
            "sh",
        ]);
    } else {
        child.args(["--dev-bind", "/", "/", "--tmpfs", "/usr/share"]);
    }
    child
        .arg(std::env::current_exe().unwrap())
        .arg("data_under_usr_is_hidden");
    assert_tests_pass(child.env("OWN_USR_SHARE", "1"));
}

/// Root's home is closed to others, so Node and the tests are bound elsewhere, in a mount namespace.
/// A Node from conda would still look there for its OpenSSL settings.
#[test]
fn every_scenario_also_holds_for_an_ordinary_user() {
    if !is_root() {
        // The other tests of this run are those scenarios.
        return;
    }
    let node = Command::new("node")
        .args(["-p", "process.execPath"])
        .output()
        .unwrap()
        .stdout;
    let node = PathBuf::from(String::from_utf8(node).unwrap().trim());
    let setup = format!(
        r#"exec 3<"$1" 4<"$2"; mount -t tmpfs own /tmp; mkdir /tmp/node; cat <&4 >/tmp/tests; chmod 755 /tmp/tests
        mount --no-canonicalize --rbind /proc/self/fd/3 /tmp/node; cd /
        exec setpriv --reuid {ORDINARY_USER} --regid {ORDINARY_USER} --clear-groups \
            env -i HOME=/tmp CARGO_MARK=1 OPENSSL_CONF=/dev/null \
            PATH=/tmp/node/bin:/usr/bin:/bin /tmp/tests"#
    );
    let prefix = node.parent().and_then(Path::parent).unwrap();
    let mut child = Command::new("unshare");
    child
        .args(["--mount", "sh", "-ec", &setup, "sh"])
        .arg(prefix);
    assert_tests_pass(child.arg(std::env::current_exe().unwrap()));
}
