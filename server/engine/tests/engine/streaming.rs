//! Many chats at once, as their viewers see them.

use berth_model::*;
use futures::{StreamExt, future::join_all, stream};
use serde_json::json;

use crate::harness::*;

const CHATS: usize = 6;
const WORDS: usize = 300;

/// All that a page which watches from the start is sent, until the turn ends.
async fn viewed(world: &World, chat: ChatId) -> Vec<Logged> {
    let watch = stream::iter([ClientFrame::Watch { chat, after: 0 }]);
    let mut frames = world.admin.watch(watch.chain(stream::pending()));
    let mut seen: Vec<Logged> = Vec::new();
    while !seen
        .iter()
        .any(|it| matches!(it.event, Event::TurnEnded(_)))
    {
        if let ServerFrame::Events { events, .. } = frames.next().await.unwrap() {
            seen.extend(events);
        }
    }
    seen
}

#[tokio::test(flavor = "multi_thread")]
async fn chats_that_share_commits_lose_nothing_when_one_is_deleted() {
    let world = World::new().await;
    let steps = |count| json!([{"hold": "start"}, {"count": count}]);
    let mut chats = Vec::new();
    for _ in 0..CHATS {
        chats.push(world.chat(Access::Ask, steps(WORDS)).await);
    }
    let doomed = world.chat(Access::Ask, steps(100 * WORDS)).await;
    let deleting = async {
        world.release("start").await;
        world
            .until(doomed, |page| page.feed.entries.len() > 1)
            .await;
        world.admin.delete_chat(doomed).await.unwrap();
    };
    let viewers = join_all(chats.iter().map(|chat| viewed(&world, *chat)));
    let (seen, ()) = tokio::join!(viewers, deleting);

    let counted = Vec::from_iter((1..=WORDS).map(|number| number.to_string())).join(" ");
    for (chat, events) in chats.into_iter().zip(seen) {
        assert!(events.iter().zip(1..).all(|(it, seq)| it.seq == seq));
        let mut feed = Feed::default();
        events.iter().for_each(|logged| _ = feed.apply(logged));
        assert_eq!(outline(&feed), ["user", &counted, "Completed"]);
        assert_eq!(outline(&world.settled(chat).await.feed), outline(&feed));
    }
}

#[tokio::test]
async fn a_page_hears_of_a_bot_once_its_user_is_a_member() {
    let world = World::new().await;
    let guest = world.user("guest").await;
    let chat = world.chat(Access::Ask, json!([{"say": "Hello."}])).await;
    world.settled(chat).await;
    let mut frames = guest.watch(stream::pending());
    frames.next().await;
    // Changes are told in order, so this one comes after the chat's.
    let mut hears_of_renaming = async |name: &str| {
        world.admin.rename_chat(chat, name.into()).await.unwrap();
        world
            .admin
            .remember_effort(AgentId::BUILT_IN.into(), name.into(), "low".into())
            .await
            .unwrap();
        let mut told = Vec::new();
        while told.last() != Some(&ServerFrame::Changed(Topic::Preferences)) {
            told.push(frames.next().await.unwrap());
        }
        told.contains(&ServerFrame::Changed(Topic::Chats(world.bot)))
    };
    assert!(!hears_of_renaming("Before").await);
    world
        .admin
        .add_member(world.bot, "guest".into())
        .await
        .unwrap();
    assert!(hears_of_renaming("During").await);
}
