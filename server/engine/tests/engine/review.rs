use berth_model::{review::*, *};
use serde_json::json;

use crate::harness::*;

async fn changes(world: &World, chat: ChatId, count: usize) -> Vec<TurnChanges> {
    world
        .wait(Some(chat), async || {
            Some(world.admin.turn_changes(chat, 0).await.unwrap())
                .filter(|turns| turns.len() == count)
        })
        .await
}

async fn rewind(world: &World, chat: ChatId, scope: RewindScope) {
    let files = world.admin.preview_rewind(chat, scope).await.unwrap();
    world.admin.rewind(chat, scope, files).await.unwrap();
}

#[tokio::test]
async fn a_rewind_keeps_other_edits_tells_the_agent_and_can_be_undone() {
    let world = World::new().await;
    let chat = world
        .chat(Access::NoApprovals, json!([{"run": "seq 3 > made"}]))
        .await;
    let turn = changes(&world, chat, 1).await.remove(0);
    assert_eq!((turn.count, turn.added, turn.shared), (1, 3, false));
    std::fs::write(world.file("by-hand"), "kept").unwrap();

    rewind(&world, chat, RewindScope::From(turn.turn)).await;
    assert_eq!(
        (world.read("made"), world.read("by-hand")),
        (None, Some("kept".into()))
    );
    world.admin.send(chat, draft("And now?")).await.unwrap();
    world.settled(chat).await;
    assert!(world.last_request().await.contains("- made"));

    rewind(
        &world,
        chat,
        RewindScope::Only(changes(&world, chat, 2).await[1].turn),
    )
    .await;
    assert_eq!(world.read("made").as_deref(), Some("1\n2\n3\n"));
}

#[tokio::test]
async fn changes_made_while_another_chat_worked_are_unattributed() {
    let world = World::new().await;
    let first = world
        .chat(
            Access::NoApprovals,
            json!([{"run": "touch first"}, {"hold": "both"}]),
        )
        .await;
    world.reached("both").await;
    let second = world
        .chat(Access::NoApprovals, json!([{"run": "touch second"}]))
        .await;
    changes(&world, second, 1).await;
    world.release("both").await;
    assert!(changes(&world, first, 1).await[0].shared);

    let preview = world
        .admin
        .preview_rewind(first, RewindScope::From(0))
        .await
        .unwrap();
    assert_eq!(
        preview.iter().map(|file| file.reversal).collect::<Vec<_>>(),
        [
            Reversal::Clean,
            Reversal::Unattributed {
                overlapping: false,
                doubt: Doubt::OtherChat
            }
        ]
    );
}

#[tokio::test]
async fn a_removed_worktree_leaves_no_snapshots_behind() {
    let world = World::new().await;
    let first =
        "git init -q; git -c user.name=a -c user.email=a@b commit -q --allow-empty -m first";
    let chat = world
        .chat(
            Access::NoApprovals,
            json!([{"run": format!("{first}; touch a")}]),
        )
        .await;
    changes(&world, chat, 1).await;
    let stores = || {
        let private = world
            .settings
            .data_dir
            .join(format!("bots/{}/private", world.bot));
        let entries = std::fs::read_dir(private.join("snapshots")).unwrap();
        entries
            .flatten()
            .filter(|entry| entry.path().is_dir())
            .count()
    };
    let chat = NewChat {
        worktree_branch: Some("side".into()),
        ..world.new_chat(Access::NoApprovals)
    };
    world
        .admin
        .start_chat(chat.clone(), script(json!([{"run": "touch b"}])))
        .await
        .unwrap();
    changes(&world, chat.id, 1).await;
    assert_eq!(stores(), 2);

    let directory = berth_review::worktree_directory(chat.id);
    world
        .admin
        .remove_worktree(world.bot, world.project, directory, true, None)
        .await
        .unwrap();
    assert_eq!(stores(), 1);
}
