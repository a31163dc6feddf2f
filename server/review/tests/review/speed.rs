use std::time::Instant;

use crate::fixture::*;

#[tokio::test]
#[ignore = "a benchmark: cargo test --workspace --test review speed -- --ignored --nocapture"]
async fn what_snapshots_add_to_a_turn_in_10_000_files() {
    let project = Project::new(
        "git init -q; for d in {1..400}; do mkdir d$d; for f in {1..25}; do printf \"$d $f %s\\n\" {1..100} >d$d/f$f; done; done
        git add .; git -c gc.auto=0 commit -qm first; sleep 1",
    ).await;
    let (folder, start) = (project.folder(), Instant::now());
    folder.record(project.chat).await.unwrap();
    println!("first snapshot: {:?}", start.elapsed());
    let (mut turns, mut containers) = (Vec::new(), Vec::new());
    for round in 0..21 {
        let start = Instant::now();
        let before = folder.record(project.chat).await.unwrap();
        let first = start.elapsed();
        project
            .sh(&format!("echo {round} | tee -a d1/f1 d2/f2 new{round}"))
            .await;
        containers.push(start.elapsed() - first);
        let start = Instant::now();
        assert_eq!(
            folder
                .finish_turn(project.chat, before)
                .await
                .unwrap()
                .1
                .len(),
            3
        );
        turns.push((first + start.elapsed(), first));
    }
    turns.sort();
    containers.sort();
    println!(
        "a turn (in all, before it): best {:?}, median {:?}",
        turns[0], turns[10]
    );
    println!(
        "a bare container: best {:?}, median {:?}",
        containers[0], containers[10]
    );
}
