use std::net::Ipv4Addr;

use berth_model::*;
use futures::{StreamExt, stream};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn sign_in_ignores_the_case_of_names_and_is_throttled() {
    let world = World::new().await;
    let sign_in = async |name, password| {
        world
            .engine
            .sign_in(name, password, Ipv4Addr::LOCALHOST.into())
            .await
            .map(drop)
    };
    assert_eq!(world.engine.setup_token().await, Ok(None));
    assert_eq!(sign_in(" ADMIN ", PASSWORD).await, Ok(()));
    for _ in 0..5 {
        assert_eq!(sign_in("admin", "wrong").await, Err(Problem::WrongPassword));
    }
    assert!(matches!(
        sign_in("admin", PASSWORD).await,
        Err(Problem::TooManyAttempts { .. })
    ));
}

#[tokio::test]
async fn links_work_once_and_a_reset_ends_the_old_password() {
    let world = World::new().await;
    let (engine, peer) = (&world.engine, Ipv4Addr::LOCALHOST.into());
    let link = world.admin.invite(false).await.unwrap();
    assert_eq!(
        engine.join(&link, "Admin", PASSWORD).await,
        Err(Problem::NameTaken)
    );
    let login = engine.join(&link, "member", PASSWORD).await.unwrap();
    assert_eq!(
        engine.join(&link, "other", PASSWORD).await,
        Err(Problem::LinkInvalid)
    );

    let id = engine.caller(&login).await.unwrap().user().id;
    let reset = world.admin.reset_password(id).await.unwrap();
    assert_eq!(
        world.admin.invitations().await.unwrap()[0]
            .resets
            .as_deref(),
        Some("member")
    );
    assert_eq!(engine.caller(&login).await.err(), Some(Problem::SignedOut));
    assert_eq!(
        engine.sign_in("member", PASSWORD, peer).await,
        Err(Problem::WrongPassword)
    );
    let member = engine
        .caller(&engine.join(&reset, "", "second password").await.unwrap())
        .await
        .unwrap();
    member
        .change_password("second password".into(), "third password".into())
        .await
        .unwrap();
    engine
        .sign_in("member", "third password", peer)
        .await
        .unwrap();

    world.admin.disable_user(id, true).await.unwrap();
    assert_eq!(
        engine.sign_in("member", "third password", peer).await,
        Err(Problem::WrongPassword)
    );
    assert_eq!(
        world
            .admin
            .people()
            .await
            .unwrap()
            .iter()
            .map(|person| person.disabled)
            .collect::<Vec<_>>(),
        [false, true]
    );
    let reset = world.admin.reset_password(id).await.unwrap();
    let joined = engine.join(&reset, "", "fourth password").await;
    assert_eq!(joined, Err(Problem::LinkInvalid));
}

#[tokio::test]
async fn a_revoked_token_stops_working() {
    let world = World::new().await;
    let token = world.admin.create_api_token("laptop".into()).await.unwrap();
    world.engine.caller(&token).await.unwrap();
    world
        .admin
        .revoke_api_token(world.admin.api_tokens().await.unwrap()[0].id)
        .await
        .unwrap();
    assert_eq!(
        world.engine.caller(&token).await.err(),
        Some(Problem::SignedOut)
    );
}

#[tokio::test]
async fn a_member_chats_in_private_until_they_are_removed() {
    let world = World::new().await;
    let member = world.user("member").await;
    assert_eq!(member.projects(world.bot).await, Err(Problem::NotFound));
    world
        .admin
        .add_member(world.bot, "member".into())
        .await
        .unwrap();
    assert_eq!(world.admin.members(world.bot).await.unwrap().len(), 2);
    assert_eq!(
        member.rename_bot(world.bot, "Mine".into()).await,
        Err(Problem::OwnerOnly)
    );

    let chat = world.new_chat(Access::Ask);
    member
        .start_chat(chat.clone(), script(json!([{"hold": "working"}])))
        .await
        .unwrap();
    assert_eq!(world.admin.chat_page(chat.id).await, Err(Problem::NotFound));
    assert_eq!(
        world.admin.search(world.bot, "working".into()).await,
        Ok(Vec::new())
    );

    let mut frames = member.watch(stream::pending());
    frames.next().await;
    world
        .admin
        .remove_member(world.bot, member.user().id)
        .await
        .unwrap();
    frames.count().await;
    assert_eq!(
        (member.chat_page(chat.id).await, member.bots().await),
        (Err(Problem::NotFound), Ok(Vec::new()))
    );
}
