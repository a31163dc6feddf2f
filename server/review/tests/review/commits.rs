use berth_model::{Loss, RefUpdate, review::*};
use berth_workspace::{Backend, Launch};
use tokio::io::AsyncReadExt;

use crate::fixture::*;

#[tokio::test]
async fn a_dead_lock_is_cleared_and_a_live_one_refuses_the_commit_whole() {
    let project = Project::new(&format!("{REPOSITORY}; echo agent >>a; echo page >>b")).await;
    project.sh("printf '#!/bin/sh\\necho in the hook; sleep 600\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit").await;
    let command = ["git", "commit", "-am", "slow"].map(String::from).into();
    let mut agent = project
        .backend
        .start(Launch {
            command,
            ..project.launch()
        })
        .await
        .unwrap();
    agent.stderr.read_u8().await.unwrap();
    project.sh("rm .git/hooks/pre-commit").await;

    let folder = project.folder();
    let commit = async || {
        folder
            .commit_whole(&[path("b")], "page", &identity())
            .await
            .map(drop)
    };
    assert_eq!(commit().await, Err(ReviewProblem::RepositoryBusy));
    agent.process.end().await;
    assert_eq!(commit().await, Ok(()));
    assert_eq!(
        project.sh("git log --format=%s; git status --short").await,
        "page\nfirst\n M a\n"
    );
}

#[tokio::test]
async fn a_file_that_changed_since_it_was_shown_is_not_committed() {
    let project = Project::new(&format!("{REPOSITORY}; echo seen >b")).await;
    let folder = project.folder();
    let shown = folder.changes(&Scope::Uncommitted).await.unwrap();
    project.sh("echo unseen >b").await;
    assert_eq!(
        folder
            .commit(&[path("b")], &shown, "message", &identity())
            .await,
        Err(ReviewProblem::ChangedMeanwhile {
            paths: vec![path("b")]
        })
    );
}

#[tokio::test]
async fn nothing_that_git_calls_uncommitted_is_left_out() {
    let setup = r"printf 'caf\xe9\n' >latin; git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
        git -c protocol.file.allow=always submodule -q add ../lib lib; git add .; git commit -qm more
        printf 'caf\xe8\n' >latin; touch lib/dirty; git init -q nested; touch nested/x; git rm -q --cached b";
    let project = Project::new(&format!("{REPOSITORY}; {setup}")).await;
    let folder = project.folder();
    assert_eq!(
        described(&folder.changes(&Scope::Uncommitted).await.unwrap()),
        [
            "Deleted b Untracked",
            "Modified latin +1 -1",
            "Modified lib Repository",
            "Added nested Repository"
        ]
    );
    let Diff::Text(diff) = folder
        .diff(&Scope::Uncommitted, &path("latin"))
        .await
        .unwrap()
    else {
        panic!()
    };
    assert_eq!(
        Vec::from_iter(diff.sections[0].lines.iter().map(|it| &it.text)),
        [r"caf\xe9", r"caf\xe8"]
    );
    folder
        .commit_whole(&[path("b")], "untrack", &identity())
        .await
        .unwrap();
    assert_eq!(project.sh("git ls-files b; cat b").await, "b\n");
}

#[tokio::test]
async fn a_push_whose_remote_cannot_be_read_stays_unchecked() {
    let project = Project::new(REPOSITORY).await;
    let mut updates = [RefUpdate {
        name: "refs/heads/side".into(),
        old: "0".repeat(40),
        new: "a".repeat(40),
        ..RefUpdate::default()
    }];
    assert!(
        project
            .folder()
            .check_push("http://127.0.0.1:1/site.git", &mut updates)
            .await
            .is_err()
    );
    assert_eq!(updates[0].loss, Loss::Unknown);
}
