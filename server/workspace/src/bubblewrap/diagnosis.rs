//! Finds out whether this host can run sandboxes, by running one.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use berth_model::BotId;
use tokio::process::Command;

use super::layout::Layout;
use super::node::Node;
use super::{Host, sandbox};
use crate::{Check, HostFault, Launch, Mount};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const SYSTEM_BWRAP: &str = "/usr/bin/bwrap";
const NESTED_BWRAP: &str = "/opt/probe/bwrap";
const RUN_TOOLS: &str = "{ node --version; npm --version; } >/dev/null; git --version";

/// Checks all that agents need from the host. What cannot be tried for an earlier fault is left out.
pub async fn diagnose() -> Vec<Check> {
    let (bwrap, node) = tokio::join!(find_bwrap(), Node::find());
    let check = |name, result| Check { name, result };
    let mut checks = vec![
        check("bubblewrap", bwrap.clone().map(|(_, version)| version)),
        check("node", node.clone().map(|node| node.version)),
        check("npm", version_on_host("npm").await),
        check("git", version_on_host("git").await),
    ];
    let (Ok(bwrap), Ok(node)) = (bwrap, node) else {
        return checks;
    };
    let trial = async {
        let host = assemble(bwrap, node)?;
        let git = probe(&host, &["sh", "-ec", RUN_TOOLS]).await?;
        checks.push(check("sandbox", Ok(format!("runs node, npm and {git}"))));
        let nested = match probe_nesting(&host).await {
            Ok(()) => "works".into(),
            Err(fault) => format!("none, so Codex asks before every command ({fault})"),
        };
        checks.push(check("nested sandbox", Ok(nested)));
        Ok(())
    };
    if let Err(fault) = trial.await {
        checks.push(check("sandbox", Err(fault)));
    }
    checks
}

pub async fn probe_nesting(host: &Host) -> Result<(), HostFault> {
    let nested = format!(
        "{NESTED_BWRAP} --unshare-user --unshare-pid --unshare-net --ro-bind / / --proc /proc true"
    );
    probe(host, &nested.split(' ').collect::<Vec<_>>())
        .await
        .map(drop)
}

pub async fn find_host() -> Result<Host, HostFault> {
    let (bwrap, node) = tokio::join!(find_bwrap(), Node::find());
    assemble(bwrap?, node?)
}

fn assemble((bwrap, version): (PathBuf, String), node: Node) -> Result<Host, HostFault> {
    let limits_tmpfs =
        semver::Version::parse(&version).is_ok_and(|found| (found.major, found.minor) >= (0, 7));
    let guest = sandbox::guest_file().context("cannot load the guest program");
    Ok(Host {
        bwrap,
        limits_tmpfs,
        node,
        guest: guest.map_err(HostFault::other)?,
    })
}

/// The system's own comes first, since AppArmor's permission is tied to its path.
async fn find_bwrap() -> Result<(PathBuf, String), HostFault> {
    let program = which::which(SYSTEM_BWRAP).or_else(|_| which::which("bwrap"));
    let program = program.map_err(|_| HostFault::NoBubblewrap)?;
    let version = output_of(&program, &["--version"]).await?;
    let number = version.trim_start_matches("bubblewrap ");
    Ok((program, number.to_owned()))
}

async fn version_on_host(program: &'static str) -> Result<String, HostFault> {
    let found = which::which(program).map_err(|_| HostFault::NoProgram { program })?;
    output_of(&found, &["--version"]).await
}

pub async fn output_of(program: &Path, arguments: &[&str]) -> Result<String, HostFault> {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_remove("NODE_OPTIONS")
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let cause = match tokio::time::timeout(TIME_LIMIT, command.output()).await {
        Ok(Ok(output)) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        Ok(Ok(output)) => format!(
            "{}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr).trim()
        ),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "it did not answer".to_owned(),
    };
    let detail = format!("cannot run {}: {cause}", program.display());
    Err(HostFault::Other { detail })
}

/// Runs a command in a sandbox that belongs to no bot, and returns the little that it prints.
pub async fn probe(host: &Host, command: &[&str]) -> Result<String, HostFault> {
    let launch = Launch {
        command: command.iter().map(|&word| word.to_owned()).collect(),
        directory: "/".into(),
        env: vec![("HOME".into(), "/tmp".into())],
        mounts: vec![Mount {
            host: host.bwrap.clone(),
            inside: NESTED_BWRAP.into(),
        }],
        // Nothing connects to it, but the port inside is opened as for a real gateway.
        gateway: Some(PathBuf::new()),
        ..Launch::new(BotId::random())
    };
    let attempt = async {
        let container = sandbox::start(host, Layout::system(host, &launch, None)?, &launch).await?;
        let output = container.finish().await.context("in the sandbox")?;
        anyhow::Ok(String::from_utf8_lossy(&output).trim().to_owned())
    };
    match tokio::time::timeout(TIME_LIMIT, attempt).await {
        Ok(outcome) => outcome.map_err(|error| explain(format!("{error:#}"))),
        Err(_) => Err(HostFault::other("a trial sandbox did not finish")),
    }
}

fn explain(detail: String) -> HostFault {
    let refused = [
        "namespace",
        "uid map",
        "Operation not permitted",
        "RTM_NEWADDR",
    ];
    let restriction =
        std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if !refused.iter().any(|sign| detail.contains(sign)) {
        HostFault::Other { detail }
    } else if restriction.is_ok_and(|setting| setting.trim() == "1") {
        HostFault::AppArmor
    } else {
        HostFault::NoUserNamespaces { detail }
    }
}
