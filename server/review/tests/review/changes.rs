use berth_model::{ChatId, review::*};

use crate::fixture::*;

#[tokio::test]
async fn a_turn_lists_its_changes_and_leaves_the_repository_alone() {
    let project = Project::new(&format!("{REPOSITORY}; echo '*.log' >.gitignore; echo 1 >kept.log; git add -f kept.log; echo '* filter=x diff=x' >.gitattributes; {TRAPS}")).await;
    let repository = project.fingerprint(".git").await;
    let (turn, changes) = project.turn(r"mv a moved; echo c >b; echo 2 >>kept.log; echo x >new.log; printf '\0' >bin; truncate -s 11M huge; mkfifo pipe").await;
    assert_eq!(
        changes,
        [
            "Modified b +1 -1",
            "Added bin Binary",
            "Added huge TooLarge",
            "Modified kept.log +1 -0",
            "a > moved +0 -0"
        ]
    );
    let folder = project.folder();
    assert_eq!(
        folder.diff(&Scope::Turns(vec![turn]), &path("huge")).await,
        Ok(Diff::TooLarge)
    );
    assert_eq!(
        described(&folder.changes(&Scope::Uncommitted).await.unwrap()),
        [
            "Added .gitattributes +1 -0",
            "Added .gitignore +1 -0",
            "Modified b +1 -1",
            "Added bin Binary",
            "Added huge TooLarge",
            "Added kept.log +2 -0",
            "a > moved +0 -0"
        ]
    );
    assert!(
        matches!(folder.diff(&Scope::Uncommitted, &path("b")).await, Ok(Diff::Text(diff)) if diff.new == "c\n")
    );
    folder.unsaved_work().await.unwrap();
    assert_eq!(project.fingerprint(".git").await, repository);
    project.assert_nothing_ran().await;
}

#[tokio::test]
async fn nested_repositories_and_submodules_count_by_their_own_rules() {
    let nested = format!(
        "git init -qb main; mkdir sub; (cd sub; {REPOSITORY}); git add sub; mkdir -p x/inner; cd x/inner; git init -q; echo dist >.git/info/exclude; git init -q deep"
    );
    let project = Project::new(&nested).await;
    let (_, changes) = project
        .turn("echo c >sub/b; mkdir x/inner/dist; echo 1 | tee x/inner/{new,dist/made,deep/new}")
        .await;
    assert_eq!(
        changes,
        [
            "Modified sub/b +1 -1",
            "Added x/inner/deep/new +1 -0",
            "Added x/inner/new +1 -0"
        ]
    );
}

#[tokio::test]
async fn a_chat_shows_only_what_its_turns_changed() {
    let project =
        Project::new("echo 1 | tee a b; mkdir logs; echo '*.log' >.gitignore; touch logs/x.log")
            .await;
    let (first, _) = project
        .turn("echo 2 >>a; echo t >temporary; echo r >logs/readme")
        .await;
    project.sh("echo by hand >b").await;
    let (second, _) = project.turn("echo 3 >>a; rm temporary").await;
    let changes = project
        .folder()
        .changes(&Scope::Turns(vec![first, second]))
        .await
        .unwrap();
    assert_eq!(
        described(&changes),
        ["Modified a +2 -0", "Added logs/readme +1 -0"]
    );
    assert_eq!(
        project.folder().changes(&Scope::Uncommitted).await,
        Err(ReviewProblem::NoRepository)
    );
}

#[tokio::test]
async fn a_diff_has_numbers_words_and_split_rows() {
    let project = Project::new(r"printf 'same\nодин два три\n' >a").await;
    let (turn, _) = project.turn(r"printf 'same\nодин пять три\nend' >a").await;
    let Ok(Diff::Text(diff)) = project
        .folder()
        .diff(&Scope::Turns(vec![turn]), &path("a"))
        .await
    else {
        panic!("no text")
    };
    let lines = &diff.sections[0].lines;
    let numbers: Vec<_> = lines
        .iter()
        .map(|line| (line.old, line.new, line.missing_newline))
        .collect();
    assert_eq!(
        numbers,
        [
            (Some(1), Some(1), false),
            (Some(2), None, false),
            (None, Some(2), false),
            (None, Some(3), true)
        ]
    );
    assert_eq!(&lines[2].text[lines[2].words[0].clone()], "пять");
    assert_eq!(
        diff.sections[0].side_by_side()[1..],
        [(Some(&lines[1]), Some(&lines[2])), (None, Some(&lines[3]))]
    );
}

#[tokio::test]
async fn snapshots_outlast_rivals_kills_and_gc_and_go_with_their_chat() {
    let project = Project::new(&format!(
        "{REPOSITORY}; for n in $(seq 600); do echo $n >f$n; done"
    ))
    .await;
    let (folder, other) = (project.folder(), ChatId::random());
    let (one, two) = tokio::join!(folder.record(project.chat), folder.record(other));
    assert_eq!(one.unwrap(), two.unwrap());
    // What a killed git leaves behind.
    project
        .sh_in_snapshots("cd */; echo half >index.lock")
        .await;
    let (turn, changes) = project
        .turn("echo c >b; git gc -q --prune=now; rm -rf .git")
        .await;
    assert_eq!(changes, ["Modified b +1 -1"]);
    let scope = Scope::Turns(vec![turn]);
    folder.record(other).await.unwrap();
    folder.forget(other).await.unwrap();
    assert_eq!(described(&folder.changes(&scope).await.unwrap()), changes);
    folder.record(other).await.unwrap();
    folder.forget(project.chat).await.unwrap();
    assert_eq!(
        folder.changes(&scope).await,
        Err(ReviewProblem::SnapshotGone)
    );
    folder.forget(other).await.unwrap();
    assert_eq!(
        project.sh_in_snapshots("find -mindepth 1 -type d").await,
        ""
    );
}

#[test]
fn a_path_survives_json_and_stays_below_its_folder() {
    let odd = FilePath::new(b"a b/~\xff\n%?#".as_slice()).unwrap();
    let json = serde_json::to_string(&odd).unwrap();
    assert_eq!(json, r#""a~20b/~7E~FF~0A~25~3F~23""#);
    assert_eq!(serde_json::from_str::<FilePath>(&json).unwrap(), odd);
    for bad in ["/a", "a/../b", "~2E~2E", "a//b", "~00", "~", "~я"] {
        assert_eq!(
            bad.parse::<FilePath>(),
            Err(ReviewProblem::BadPath),
            "{bad}"
        );
    }
}

#[tokio::test]
async fn a_snapshot_that_is_killed_half_way_spoils_nothing() {
    let project = Project::new("for n in {1..3000}; do echo $n >f$n; done").await;
    let folder = project.folder();
    let writing = "until compgen -G '*/index*'; do sleep 0.01; done";
    tokio::select! {
        _ = project.sh_in_snapshots(writing) => {}
        _ = folder.record(project.chat) => {}
    }
    let (_, changes) = project.turn("echo more >>f1").await;
    assert_eq!(changes, ["Modified f1 +1 -0"]);
}

#[tokio::test]
async fn a_file_that_becomes_a_repository_is_followed() {
    let project = Project::new(REPOSITORY).await;
    let (_, changes) = project.turn("rm b; git init -q b; echo new >b/in").await;
    assert_eq!(changes, ["Deleted b +0 -1", "Added b/in +1 -0"]);
}

#[tokio::test]
async fn ignored_files_in_untracked_folders_stay_known() {
    for start in ["git init -q", "true"] {
        let setup = "mkdir -p new/deep venv; echo '*.key' >new/.gitignore; echo '*' >venv/.gitignore; touch new/deep/{a.key,b} venv/x";
        let project = Project::new(&format!("{start}; {setup}")).await;
        let (_, changes) = project.turn("rm new/.gitignore venv/.gitignore").await;
        assert_eq!(changes, ["Deleted new/.gitignore +0 -1"]);
    }
}

#[tokio::test]
async fn what_was_unreadable_is_not_taken_for_new() {
    let project =
        Project::new("git init -q; mkdir closed; touch closed/x shut; chmod 0 closed shut").await;
    let (_, changes) = project.turn("chmod 700 closed shut").await;
    assert_eq!(changes, ["Modified shut TooLarge"]);
}

#[tokio::test]
async fn a_file_in_a_folder_that_was_empty_is_new() {
    let project = Project::new("git init -q; mkdir -p empty/too").await;
    let (_, changes) = project.turn("echo 1 >empty/too/new").await;
    assert_eq!(changes, ["Added empty/too/new +1 -0"]);
}
