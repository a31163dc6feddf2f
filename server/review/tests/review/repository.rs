use berth_model::review::{ReviewProblem::*, *};
use berth_review::Folder;
use berth_workspace::Launch;

use crate::fixture::*;

#[tokio::test]
async fn a_commit_takes_the_chosen_files_only() {
    let project = Project::new("git init -qb main; echo 1 | tee a b staged").await;
    let (folder, identity) = (project.folder(), identity());
    assert_eq!(folder.changes(&Scope::Uncommitted).await.unwrap().len(), 3);
    folder
        .commit_whole(&[path("a"), path("b")], "first", &identity)
        .await
        .unwrap();
    project
        .sh(r"git add staged; rm a; echo 2 | tee b ':(glob)*' ./$'-\n\xff'")
        .await;
    let chosen = [
        path("a"),
        path(":(glob)*"),
        FilePath::new(b"-\n\xff".as_slice()).unwrap(),
    ];
    let id = folder
        .commit_whole(&chosen, "#1 $(x)\r\n", &identity)
        .await
        .unwrap();
    assert_eq!(
        project
            .sh("git log -1 --format='%H %an %ce %s'; git status -s")
            .await,
        format!("{id} Тест test@example.invalid #1 $(x)\n M b\nA  staged\n")
    );
    assert_eq!(
        folder.commit_whole(&chosen, "again", &identity).await,
        Err(NothingToCommit)
    );
    assert_eq!(
        folder.commit_whole(&[], "nothing", &identity).await,
        Err(NothingToCommit)
    );
    assert_eq!(
        folder.commit_whole(&chosen, " ", &identity).await,
        Err(EmptyMessage)
    );
    project.sh(r"printf '#!/bin/sh\necho lint; exit 1' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit").await;
    assert_eq!(
        folder.commit_whole(&[path("b")], "third", &identity).await,
        Err(CommitRefused {
            detail: "lint".into()
        })
    );
    assert_eq!(project.sh("git status -s").await, " M b\nA  staged\n");
}

#[tokio::test]
async fn switching_branches_loses_nothing() {
    let project = Project::new(REPOSITORY).await;
    let folder = project.folder();
    folder.create_branch(" тема/x ").await.unwrap();
    assert_eq!(folder.create_branch("main").await, Err(BranchExists));
    assert_eq!(folder.create_branch("-f").await, Err(BadBranchName));
    assert_eq!(folder.switch_branch("none").await, Err(NoSuchBranch));
    let branch = |name: &str, current| Branch {
        name: name.into(),
        current,
        remote_only: false,
    };
    assert_eq!(
        folder.branches().await.unwrap(),
        [branch("main", false), branch("тема/x", true)]
    );
    project
        .sh("echo 2 >b; git commit -qam second; echo 3 >b")
        .await;
    assert!(matches!(
        folder.switch_branch("main").await,
        Err(LocalChangesInTheWay { .. })
    ));
    project.sh("git stash -q").await;
    folder.switch_branch("main").await.unwrap();
    assert_eq!(
        folder.status().await.unwrap().head,
        Head::Branch("main".into())
    );
    project
        .sh("git switch -qd; git commit -q --allow-empty -m adrift; touch new")
        .await;
    assert!(matches!(
        folder.switch_branch("main").await,
        Err(WouldLoseWork(_))
    ));
    let unpushed = |branch: &str, commits| Unpushed {
        branch: branch.into(),
        commits,
    };
    let work = UnsavedWork {
        directory: "/workspace/p".into(),
        no_repository: false,
        ignored: Vec::new(),
        uncommitted: vec![path("new")],
        unpushed: vec![unpushed("main", 1), unpushed("тема/x", 2)],
        detached_commits: 1,
        stashes: 1,
    };
    assert_eq!(folder.unsaved_work().await.unwrap(), [work]);
}

#[tokio::test]
async fn a_worktree_goes_only_when_clean_or_forced() {
    let project = Project::new(&format!(
        "{REPOSITORY}; git update-ref refs/remotes/origin/main HEAD"
    ))
    .await;
    let folder = project.folder();
    let worktree = folder
        .add_worktree(project.chat, "side", None)
        .await
        .unwrap();
    let directory = worktree.directory.clone();
    assert_eq!(folder.worktrees().await.unwrap(), [worktree]);
    assert_eq!(folder.switch_branch("side").await, Err(BranchInUse));
    assert_eq!(folder.unsaved_work().await.unwrap(), []);
    let inside = Folder::new(
        &project.backend,
        Launch {
            directory: directory.clone(),
            ..project.launch()
        },
    );
    let before = inside.record(project.chat).await.unwrap();
    project.sh(&format!("echo 2 >{directory}/b")).await;
    let (_, changes) = inside.finish_turn(project.chat, before).await.unwrap();
    assert_eq!(described(&changes), ["Modified b +1 -1"]);
    assert_eq!(
        described(&inside.changes(&Scope::Uncommitted).await.unwrap()),
        described(&changes)
    );
    let work = vec![UnsavedWork {
        directory: directory.clone(),
        uncommitted: vec![path("b")],
        ..UnsavedWork::default()
    }];
    assert_eq!(folder.unsaved_work().await.unwrap(), work);
    assert_eq!(folder.unsaved_in_worktree(&directory).await, Ok(work));
    inside
        .commit_whole(&[path("b")], "kept", &identity())
        .await
        .unwrap();
    folder.remove_worktree(&directory).await.unwrap();
    assert_eq!(project.sh("git show side:b; ls ../.worktrees").await, "2\n");

    folder
        .add_worktree(project.chat, "again", None)
        .await
        .unwrap();
    project.sh(&format!("touch {directory}/new")).await;
    folder.remove_worktree(&directory).await.unwrap();
    assert_eq!(
        folder.unsaved_in_worktree("/workspace/p").await,
        Err(NotFound)
    );
}

#[tokio::test]
async fn a_plain_folder_and_the_repositories_in_it_are_unsaved() {
    let project = Project::new(&format!("mkdir inner; cd inner; {REPOSITORY}")).await;
    let work = project.folder().unsaved_work().await.unwrap();
    let summary: Vec<_> = work
        .iter()
        .map(|work| {
            (
                work.directory.as_str(),
                work.no_repository,
                work.unpushed.len(),
            )
        })
        .collect();
    assert_eq!(
        summary,
        [("/workspace/p", true, 0), ("/workspace/p/inner", false, 1)]
    );
    assert_eq!(project.folder().status().await, Err(NoRepository));
}
