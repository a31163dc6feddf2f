use berth_model::review::*;

use crate::fixture::*;

/// `theirs` has a colleague's commit, which changes the end of `a` and adds `new`.
const COLLEAGUE: &str = "git switch -qc theirs; sed -i 's/^20$/colleague/' a; echo theirs >new; git add .; git commit -qm theirs; git switch -q main";
const EDIT: &str = "sed -i 's/^1$/agent/' a";

/// Plays a turn and rewinds it with the default ticks. Returns the preview.
async fn rewound(project: &Project, script: &str) -> Vec<String> {
    let folder = project.folder();
    let before = folder.record(project.chat).await.unwrap();
    project.sh(script).await;
    let spans = folder.close(project.chat, before).await.unwrap().1.spans;
    let mut files = folder.preview_rewind(&spans).await.unwrap();
    let preview = files
        .iter()
        .map(|it| format!("{} {:?}", it.path, it.reversal))
        .collect();
    files.retain(|it| it.reversal.is_chosen_by_default());
    folder.rewind(project.chat, &spans, &files).await.unwrap();
    preview
}

#[tokio::test]
async fn what_git_brings_in_is_not_the_agents() {
    let doubted = |name| format!("{name} Unattributed {{ overlapping: false, doubt: Git }}");
    let clean = || vec!["a Clean".to_owned()];
    for (script, preview, first_line) in [
        ("git pull -q --ff-only . theirs".to_owned(), vec![], "1"),
        ("git switch -q theirs".to_owned(), vec![], "1"),
        (format!("git merge -q theirs; {EDIT}"), clean(), "1"),
        (
            format!("{EDIT}; git commit -qam own; git merge -q --no-edit theirs"),
            clean(),
            "1",
        ),
        (
            format!("{EDIT}; git commit -qam own; git rebase -q theirs"),
            clean(),
            "1",
        ),
        (
            format!("{EDIT}; git stash -q; git switch -q theirs; git stash pop -q"),
            clean(),
            "1",
        ),
        (
            format!("git merge -q --no-commit --no-ff theirs; {EDIT}"),
            vec![doubted("a"), doubted("new")],
            "agent",
        ),
        (
            "git reset -q --hard theirs".to_owned(),
            vec![doubted("a"), doubted("new")],
            "1",
        ),
    ] {
        let project = Project::new(&format!("{REPOSITORY}; {COLLEAGUE}")).await;
        assert_eq!(rewound(&project, &script).await, preview, "{script}");
        assert_eq!(
            project.sh("sed -n '1p;$p' a; cat new").await,
            format!("{first_line}\ncolleague\ntheirs\n"),
            "{script}"
        );
    }
}

#[tokio::test]
async fn the_agents_own_commit_is_its_edit_and_a_persons_stash_is_not() {
    let project = Project::new(&format!("{REPOSITORY}; echo mine >>b; git stash -q")).await;
    let preview = rewound(
        &project,
        &format!("{EDIT}; git commit -qam own; git stash pop -q"),
    )
    .await;
    assert_eq!(
        preview,
        [
            "a Clean",
            "b Unattributed { overlapping: false, doubt: Git }"
        ]
    );
    assert_eq!(project.sh("head -1 a; cat b").await, "1\nb\nmine\n");
}

#[tokio::test]
async fn small_ignored_files_and_modes_come_back_even_if_the_folder_is_gone() {
    let setup = "printf '.env\\nsecrets/\\nnode_modules/\\n*.bin\\n' >.gitignore; mkdir secrets node_modules
        echo KEY=1 >.env; echo k >secrets/key; echo dep >node_modules/x; head -c 2000000 /dev/zero >big.bin
        chmod 600 .env; chmod 400 secrets/key; chmod 750 b";
    let project = Project::new(&format!("{REPOSITORY}; {setup}")).await;
    let look = "stat -c '%n %a' .env secrets/key a b; cat .env secrets/key";
    let before = project.sh(look).await;
    let first = project.folder().record(project.chat).await.unwrap();

    let preview = rewound(
        &project,
        "head -c 2000000 /dev/zero >.env; chmod 600 a; echo more >>node_modules/x",
    )
    .await;
    assert_eq!(preview, [".env Clean", "a Clean"]);
    assert_eq!(project.sh(look).await, before);

    assert_eq!(rewound(&project, "cd ..; rm -rf p ~/.local").await.len(), 5);
    assert_eq!(project.sh(look).await, before);
    assert_eq!(
        project.folder().rewind_notes(&first).await.unwrap(),
        RewindNotes {
            moved: None,
            repository_gone: true,
            uncovered: vec![path("big.bin"), path("node_modules")]
        }
    );
}

#[tokio::test]
async fn a_half_written_rewind_is_finished_without_overwriting_a_later_edit() {
    let project = Project::new("for name in a b c; do echo old >$name; done").await;
    let (snapshots, _) = project
        .turn("for name in a b c; do echo agent >$name; done")
        .await;
    let (folder, spans) = (
        project.folder(),
        [Span {
            snapshots,
            doubt: None,
        }],
    );
    let files = folder.preview_rewind(&spans).await.unwrap();
    let prepared = folder
        .prepare_rewind(project.chat, &spans, &files)
        .await
        .unwrap();
    project
        .sh("echo old >a; touch .berth-0123456789abcdef; echo person >c")
        .await;
    folder.restore(&prepared, true).await.unwrap();
    assert_eq!(
        project.sh("ls -A; cat a b c").await,
        "a\nb\nc\nold\nold\nperson\n"
    );
}

#[tokio::test]
async fn a_chats_changes_leave_out_edits_between_its_turns() {
    let project = Project::new(REPOSITORY).await;
    let (first, _) = project.turn(EDIT).await;
    project.sh("sed -i 's/^10$/person/' a").await;
    let (second, _) = project.turn("echo agent >>a").await;
    let changes = project
        .folder()
        .changes(&Scope::Turns(vec![first, second]))
        .await
        .unwrap();
    assert_eq!(described(&changes), ["Modified a +2 -1"]);
}
