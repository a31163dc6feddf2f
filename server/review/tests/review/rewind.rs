use berth_model::review::*;

use crate::fixture::*;

fn alone(snapshots: TurnSnapshots) -> Span {
    Span {
        snapshots,
        doubt: None,
    }
}

async fn preview(project: &Project, turns: &[Span]) -> Vec<String> {
    let files = project.folder().preview_rewind(turns).await.unwrap();
    files
        .iter()
        .map(|file| format!("{} {:?}", file.path, file.reversal))
        .collect()
}

async fn rewind(project: &Project, turns: &[Span]) -> Span {
    let mut files = project.folder().preview_rewind(turns).await.unwrap();
    files.retain(|file| file.reversal.is_chosen_by_default());
    alone(
        project
            .folder()
            .rewind(project.chat, turns, &files)
            .await
            .unwrap(),
    )
}

#[tokio::test]
async fn a_rewind_and_its_undo_are_exact() {
    let project = Project::new(&format!(
        r#"{REPOSITORY}; git config --global core.autocrlf true
        echo '* text eol=lf ident filter=x working-tree-encoding=UTF-16' >.gitattributes
        for name in $'new\nline' -rf ':(glob)*' $'\xff' '$(x) "q' ' ' 'back\slash' git~1; do printf '$Id: 1$\r\n' >"./$name"; done
        mkdir folder linked; echo 1 | tee folder/in linked/in file script private; chmod 600 private; ln -s $'a\n' link; {TRAPS}"#
    )).await;
    let start = project.fingerprint(".").await;
    let (turn, _) = project.turn(
        r"echo x | tee -a ./$'new\nline' ./-rf './:(glob)*' ./$'\xff' './ ' 'back\slash' git~1 private; rm ./\$*
        rm -r folder file linked; echo 2 >folder; mkdir -p file/deep; echo 3 >file/deep/in; ln -s file/deep linked
        chmod +x script; ln -sfn b link",
    ).await;
    let end = project.fingerprint(".").await;
    let undo = rewind(&project, &[alone(turn)]).await;
    assert_eq!(project.fingerprint(".").await, start);
    rewind(&project, &[undo]).await;
    assert_eq!(project.fingerprint(".").await, end);
    project.assert_nothing_ran().await;
}

#[tokio::test]
async fn edits_by_others_are_kept_or_flagged() {
    let project = Project::new("seq 20 | tee merged overlap shared other").await;
    let (first, _) = project.turn("sed -i 1s/.*/agent/ merged overlap").await;
    project
        .sh("sed -i 10s/.*/hand/ merged other; sed -i 1s/.*/hand/ overlap")
        .await;
    let (second, _) = project.turn("sed -i 20s/.*/agent/ merged").await;
    let (third, _) = project.turn("echo who >shared").await;
    let turns = [
        alone(first),
        alone(second),
        Span {
            snapshots: third,
            doubt: Some(Doubt::OtherChat),
        },
    ];
    assert_eq!(
        preview(&project, &turns).await,
        [
            "merged Merged",
            "overlap Overlapping",
            "shared Unattributed { overlapping: false, doubt: OtherChat }"
        ]
    );
    rewind(&project, &turns).await;
    assert_eq!(
        project
            .sh("cmp merged other; head -qn1 overlap shared")
            .await,
        "hand\nwho\n"
    );

    let rest = project.folder().preview_rewind(&turns).await.unwrap();
    project.sh("echo later >>shared").await;
    let refusal = ReviewProblem::ChangedMeanwhile {
        paths: vec![path("shared")],
    };
    assert_eq!(
        project.folder().rewind(project.chat, &turns, &rest).await,
        Err(refusal)
    );
    let undo = project
        .folder()
        .rewind(project.chat, &turns, &rest[..1])
        .await
        .unwrap();
    assert_eq!(project.sh("head -n1 overlap").await, "1\n");
    rewind(&project, &[alone(undo)]).await;
    assert_eq!(project.sh("head -n1 overlap").await, "hand\n");
}

#[tokio::test]
async fn what_was_not_captured_is_never_touched() {
    let project = Project::new(r"git init -q; mkdir -p cache new; printf '.env\ncache/\n' >.gitignore; echo 1 | tee .env new/.env cache/x notes grows swapped; truncate -s 11M shrinks").await;
    let (turn, changes) = project.turn(r"printf 'notes\n*.o\n' >.gitignore; echo 2 >>notes; truncate -s 11M grows; echo 1 >shrinks; rm swapped; mkdir swapped; touch swapped/x.o").await;
    assert_eq!(
        changes,
        [
            "Modified .gitignore +2 -2",
            "Modified grows TooLarge",
            "Modified notes +1 -0",
            "Modified shrinks TooLarge",
            "Deleted swapped +0 -1"
        ]
    );
    let turns = [alone(turn)];
    assert_eq!(
        preview(&project, &turns).await,
        [
            ".gitignore Clean",
            "grows Uncaptured",
            "notes Clean",
            "shrinks Uncaptured",
            "swapped Blocked"
        ]
    );
    let all = project.folder().preview_rewind(&turns).await.unwrap();
    let refusal = ReviewProblem::CannotRewind {
        paths: ["grows", "shrinks", "swapped"].map(path).into(),
    };
    assert_eq!(
        project.folder().rewind(project.chat, &turns, &all).await,
        Err(refusal)
    );
    rewind(&project, &turns).await;
    assert_eq!(
        project
            .sh("stat -c %s .env new/.env cache/x notes grows shrinks swapped/x.o")
            .await,
        "2\n2\n2\n2\n11534336\n2\n0\n"
    );
}

#[tokio::test]
async fn a_rewind_never_writes_through_a_link() {
    let project = Project::new("mkdir folder ~/elsewhere; echo 1 >folder/file").await;
    let (turn, _) = project.turn("rm -r folder").await;
    project.sh("ln -s ~/elsewhere folder").await;
    assert_eq!(
        preview(&project, &[alone(turn)]).await,
        ["folder/file Blocked"]
    );
}
