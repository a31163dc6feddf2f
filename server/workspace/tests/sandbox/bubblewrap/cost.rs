use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::fixture::*;

const CONTAINERS: usize = 21;

fn field(process: &Path, file: &str, name: &str) -> Option<u64> {
    let text = fs::read_to_string(process.join(file)).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(name))?;
    value.trim_end_matches("kB").trim().parse().ok()
}

/// The processes in the marked ones' containers, and each container's bubblewrap.
fn in_containers(marker: &str) -> HashSet<PathBuf> {
    let namespace = |process: &PathBuf| fs::read_link(process.join("ns/pid")).ok();
    let own = namespace(&"/proc/self".into());
    let namespaces: HashSet<_> = processes_with(marker)
        .iter()
        .map(namespace)
        .filter(|it| *it != own)
        .collect();
    let mut found: HashSet<_> = processes_with("").into_iter().collect();
    found.retain(|process| namespaces.contains(&namespace(process)));
    let parents = found.iter().filter_map(|it| field(it, "status", "PPid:"));
    let parents = parents.map(|pid| PathBuf::from(format!("/proc/{pid}")));
    let is_bwrap = |it: &PathBuf| fs::read(it.join("comm")).is_ok_and(|name| name == b"bwrap\n");
    let bwraps: Vec<_> = parents.filter(is_bwrap).collect();
    found.extend(bwraps);
    found
}

#[tokio::test]
#[ignore = "a benchmark: cargo test --workspace --test sandbox cost -- --ignored --nocapture"]
async fn what_a_container_costs() {
    let server = Server::new().await;
    let marker = marker();
    let mut times = Vec::new();
    let mut containers = Vec::new();
    for _ in 0..CONTAINERS {
        let began = Instant::now();
        let launch = as_agent(script(&format!("echo up; exec sleep {marker}")));
        let mut container = server.start(launch).await;
        read_until(&mut container.stdout, "up\n").await;
        times.push(began.elapsed());
        containers.push(container);
    }
    times.sort();
    let processes = in_containers(&marker);
    let sum = |name| {
        processes
            .iter()
            .filter_map(|it| field(it, "smaps_rollup", name))
            .sum::<u64>()
    };
    println!(
        "to the first output: best {:?}, median {:?}; each has {} processes, {} KiB, of which {} KiB are no file's",
        times[0],
        times[CONTAINERS / 2],
        processes.len() / CONTAINERS,
        sum("Pss:") / CONTAINERS as u64,
        sum("Pss_Anon:") / CONTAINERS as u64,
    );
    server.backend.end_all(bot()).await;
}
