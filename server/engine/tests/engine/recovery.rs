use std::time::Duration;

use berth_engine::Engine;
use berth_model::*;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn an_interrupted_turn_goes_on_once() {
    let mut world = World::new().await;
    let [once, twice] = ["once", "twice"]
        .map(|hold| json!([{"read": "missing"}, {"hold": hold}, {"say": "Finished."}]));
    let (once, twice) = (
        world.chat(Access::Ask, once).await,
        world.chat(Access::Ask, twice).await,
    );
    tokio::join!(world.reached("once"), world.reached("twice"));
    world.engine.shut_down().await;
    world.release("once").await;
    world.start().await;
    assert_eq!(
        outline(&world.settled(once).await.feed),
        [
            "user",
            "Read Failed",
            "Interrupted",
            "Finished.",
            "Completed"
        ]
    );

    world.restart().await;
    let page = world.settled(twice).await;
    assert_eq!(
        (page.state.last_stop, page.state.agent_live),
        (Some(StopReason::Interrupted), false)
    );
}

#[tokio::test]
async fn an_approval_outlives_its_process_and_grants_that_action_alone() {
    let mut world = World::new().await;
    let chat = world
        .chat(
            Access::Ask,
            json!([{"repeat": 2, "step": {"run": "echo x >> count"}}]),
        )
        .await;
    let approval = world.approval(chat).await;
    world.restart().await;
    world.restart().await;
    assert_eq!(world.approval(chat).await, approval);

    world
        .admin
        .answer(chat, approval.id, Answer::AllowOnce)
        .await
        .unwrap();
    assert_ne!(world.approval(chat).await.id, approval.id);
    assert_eq!(world.read("count").as_deref(), Some("x\n"));
}

#[tokio::test]
async fn an_idle_agent_is_ended_while_an_approval_waits() {
    let mut world = World::new().await;
    world.settings.agent_idle_limit = Duration::from_millis(50);
    world.restart().await;
    let chat = world
        .chat(Access::Ask, json!([{"run": "echo x >> count"}]))
        .await;
    let page = world
        .until(chat, |page| {
            !page.state.agent_live && !page.state.approvals.is_empty()
        })
        .await;
    world
        .admin
        .answer(chat, page.state.approvals[0].id, Answer::AllowOnce)
        .await
        .unwrap();
    assert_eq!(
        world.settled(chat).await.state.last_stop,
        Some(StopReason::Completed)
    );
    assert_eq!(world.read("count").as_deref(), Some("x\n"));
}

#[tokio::test]
async fn a_wrong_or_missing_key_stops_the_start_and_changes_nothing() {
    let mut world = World::new().await;
    world.engine.shut_down().await;
    let path = world.settings.data_dir.join("secret.key");
    let key = std::fs::read_to_string(&path).unwrap();
    let refusal = async || {
        format!(
            "{:#}",
            Engine::start(world.settings.clone()).await.err().unwrap()
        )
    };

    std::fs::remove_file(&path).unwrap();
    assert!(refusal().await.contains("secret.key is missing"));
    assert!(!path.exists());
    std::fs::write(&path, format!("{}=", "A".repeat(43))).unwrap();
    assert!(refusal().await.contains("is not the key of this database"));

    std::fs::write(&path, key.replace('\n', "\r\n")).unwrap();
    world.start().await;
    assert!(world.admin.connected_models().await.unwrap()[0].has_api_key);
}

#[tokio::test]
async fn a_lost_database_is_logged_under_the_reference_that_the_person_sees() {
    let world = World::new().await;
    world.engine.shut_down().await;
    let Err(Problem::Internal { reference }) = world.admin.bots().await else {
        panic!("the closed database gave no internal error");
    };
    world.errors.expect(&reference);
}
