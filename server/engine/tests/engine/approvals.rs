use berth_model::*;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn the_first_answer_wins() {
    let world = World::new().await;
    let chat = world
        .chat(Access::Ask, json!([{"write": "a.txt", "content": "a"}]))
        .await;
    let approval = world.approval(chat).await;
    assert_eq!(world.read("a.txt"), None);
    assert_eq!(
        world.admin.needs_you().await.unwrap()[0].approvals,
        std::slice::from_ref(&approval)
    );

    world
        .admin
        .answer(chat, approval.id, Answer::AllowOnce)
        .await
        .unwrap();
    assert_eq!(
        world
            .admin
            .answer(
                chat,
                approval.id,
                Answer::Deny {
                    comment: String::new()
                }
            )
            .await,
        Err(Problem::AlreadyAnswered)
    );
    world.settled(chat).await;
    assert_eq!(world.read("a.txt").as_deref(), Some("a"));
    let approvals = world
        .admin
        .audit_log(Some(AuditArea::Approvals), None)
        .await
        .unwrap();
    assert_eq!(
        approvals
            .iter()
            .map(|record| record.action)
            .collect::<Vec<_>>(),
        [AuditAction::Approved]
    );
}

#[tokio::test]
async fn a_saved_rule_holds_until_it_is_removed() {
    let world = World::new().await;
    let steps = json!([{"run": "echo x >> count"}]);
    let chat = world.chat(Access::Ask, steps.clone()).await;
    world
        .admin
        .answer(chat, world.approval(chat).await.id, Answer::AllowAlways)
        .await
        .unwrap();
    world.settled(chat).await;
    world
        .settled(world.chat(Access::Ask, steps.clone()).await)
        .await;
    assert_eq!(world.read("count").as_deref(), Some("x\nx\n"));

    let rule = world.admin.rules(world.bot).await.unwrap().remove(0);
    assert_eq!(rule.rule, Rule::Pattern("echo *".into()));
    world.admin.remove_rule(world.bot, rule.id).await.unwrap();
    world.approval(world.chat(Access::Ask, steps).await).await;
}

#[tokio::test]
async fn auto_edits_asks_when_a_link_leads_out_of_the_project() {
    let world = World::new().await;
    std::os::unix::fs::symlink("/home/agent", world.file("out")).unwrap();
    let chat = world
        .chat(
            Access::AutoEdits,
            json!([{"write": "a.txt", "content": "a"}, {"write": "out/.bashrc", "content": "b"}]),
        )
        .await;
    let Subject::Action(action) = world.approval(chat).await.subject else {
        panic!()
    };
    assert_eq!(
        (world.read("a.txt").as_deref(), action.ordinary_edit),
        (Some("a"), false)
    );
}

#[tokio::test]
async fn a_new_mode_settles_what_is_pending() {
    let world = World::new().await;
    for (access, name, written) in [
        (Access::NoApprovals, "a", true),
        (Access::ReadOnly, "b", false),
        (Access::Plan, "c", false),
    ] {
        let chat = world
            .chat(Access::Ask, json!([{"write": name, "content": "x"}]))
            .await;
        world.approval(chat).await;
        world.admin.set_access(chat, access).await.unwrap();
        let page = world.settled(chat).await;
        assert_eq!(
            (page.state.choices.access, world.file(name).exists()),
            (access, written)
        );
    }
}

#[tokio::test]
async fn a_denial_carries_its_comment_to_the_model_within_the_turn() {
    let world = World::new().await;
    let chat = world
        .chat(Access::Ask, json!([{"run": "touch a"}, {"hold": "never"}]))
        .await;
    world
        .admin
        .answer(
            chat,
            world.approval(chat).await.id,
            Answer::Deny {
                comment: "Use make instead".into(),
            },
        )
        .await
        .unwrap();
    assert_eq!(
        outline(&world.settled(chat).await.feed),
        [
            "user",
            "Execute Denied",
            "This is the scripted model.",
            "Completed"
        ]
    );
    assert!(world.last_request().await.contains("Use make instead"));
}
