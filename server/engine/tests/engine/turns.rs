use std::time::Duration;

use berth_model::*;
use futures::{StreamExt, stream};
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn a_repeated_send_is_one_message() {
    let world = World::new().await;
    let (chat, first) = (
        world.new_chat(Access::Ask),
        script(json!([{"say": "Hello."}])),
    );
    let send = || world.admin.start_chat(chat.clone(), first.clone());
    assert_eq!(tokio::join!(send(), send()), (Ok(()), Ok(())));
    world.settled(chat.id).await;
    send().await.unwrap();
    assert_eq!(
        outline(&world.settled(chat.id).await.feed),
        ["user", "Hello.", "Completed"]
    );
}

#[tokio::test]
async fn the_queue_goes_on_after_a_completed_turn_and_waits_after_stop() {
    let world = World::new().await;
    let chat = world
        .chat(Access::Ask, json!([{"hold": "first"}, {"say": "One."}]))
        .await;
    let (second, third) = (draft("to be edited"), script(json!([{"say": "Three."}])));
    for message in [&second, &third] {
        world.admin.send(chat, message.clone()).await.unwrap();
    }
    world
        .admin
        .edit_queued(chat, second.id, script(json!([{"hold": "second"}])).text)
        .await
        .unwrap();
    world.release("first").await;
    world.reached("second").await;
    world.admin.stop(chat).await.unwrap();

    let page = world.settled(chat).await;
    assert_eq!(
        outline(&page.feed),
        ["user", "One.", "Completed", "user", "ByUser"]
    );
    assert_eq!(
        page.state
            .queue
            .iter()
            .map(|queued| (queued.message.id, queued.held))
            .collect::<Vec<_>>(),
        [(third.id, true)]
    );
    assert_eq!(
        world.admin.remove_queued(chat, second.id).await,
        Err(Problem::NoLongerQueued)
    );
    world.admin.send_now(chat, third.id).await.unwrap();
    assert_eq!(
        outline(&world.settled(chat).await.feed)[5..],
        ["user", "Three.", "Completed"]
    );
}

#[tokio::test]
async fn a_viewer_gets_the_same_events_from_any_point_before_and_after_packing() {
    let world = World::new().await;
    let chat = world
        .chat(
            Access::NoApprovals,
            json!([{"count": 200}, {"run": "seq 100000"}, {"say": "Ёж ☃"}, {"hold": "end"}]),
        )
        .await;
    let read = async |after: Seq, last: Seq| {
        let mut frames = world
            .admin
            .watch(stream::iter([ClientFrame::Watch { chat, after }]).chain(stream::pending()));
        let mut seen: Vec<(Seq, Event)> = Vec::new();
        while seen.last().is_none_or(|(seq, _)| *seq < last) {
            if let Some(ServerFrame::Events { events, .. }) = frames.next().await {
                seen.extend(events.into_iter().map(|logged| (logged.seq, logged.event)));
            }
        }
        seen.retain(|(seq, _)| *seq <= last);
        seen
    };
    let last = world
        .until(chat, |page| {
            outline(&page.feed).contains(&"Ёж ☃".to_owned())
        })
        .await
        .seq;
    let loose = read(0, last).await;
    assert!(loose.iter().map(|(seq, _)| *seq).eq(1..=last));

    world.release("end").await;
    // The agent's words become searchable in the commit that packs them. No page shows whether a
    // turn is packed, so nothing announces it.
    let search = async || world.admin.search(world.bot, "199".into()).await.unwrap();
    let packed = async {
        while search().await.is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let packed = tokio::time::timeout(PATIENCE, packed).await;
    packed.expect("the turn was never packed");
    for after in [0, 1, last / 3, last - 1] {
        assert_eq!(read(after, last).await, loose[after as usize..]);
    }
}

#[tokio::test]
async fn older_turns_load_page_by_page() {
    let world = World::new().await;
    let chat = world.chat(Access::Ask, json!([{"say": "0"}])).await;
    for number in 1..23 {
        world
            .admin
            .send(chat, script(json!([{"say": number.to_string()}])))
            .await
            .unwrap();
    }
    let mut feed = world.settled(chat).await.feed;
    let mut lines = outline(&feed);
    assert_eq!(lines.len(), 30);
    while let Some(before) = feed.older_before {
        feed = world.admin.older_turns(chat, before).await.unwrap();
        lines.splice(..0, outline(&feed));
    }
    assert_eq!(
        lines,
        (0..23)
            .flat_map(|number| ["user".into(), number.to_string(), "Completed".into()])
            .collect::<Vec<String>>()
    );
}

#[tokio::test]
async fn a_message_that_the_provider_refuses_stays_sent_since_the_agent_has_it() {
    let world = World::new().await;
    let chat = world.chat(Access::Ask, json!([{"fail": 401}])).await;
    let page = world.settled(chat).await;
    assert_eq!(outline(&page.feed), ["user", "CredentialRejected"]);
    assert_eq!(page.state.queue, []);
    assert_eq!(page.summary.status, ChatStatus::Failed);
}

#[tokio::test]
async fn the_queue_waits_for_a_message_that_is_being_edited() {
    let world = World::new().await;
    let chat = world
        .chat(Access::Ask, json!([{"hold": "first"}, {"say": "One."}]))
        .await;
    let queued = draft("Old words");
    world.admin.send(chat, queued.clone()).await.unwrap();
    world
        .admin
        .set_editing(chat, queued.id, true)
        .await
        .unwrap();
    world.release("first").await;
    assert_eq!(
        outline(&world.settled(chat).await.feed),
        ["user", "One.", "Completed"]
    );

    world
        .admin
        .edit_queued(chat, queued.id, "New words".into())
        .await
        .unwrap();
    assert_eq!(
        outline(&world.settled(chat).await.feed)[3],
        "user: New words"
    );
    assert!(!world.last_request().await.contains("Old words"));
}

#[tokio::test]
async fn an_attachment_arrives_byte_for_byte_and_outside_the_project() {
    let world = World::new().await;
    let bytes = bytes::Bytes::from_iter((0..=255).cycle().take(70_000));
    let body = stream::iter([Ok(bytes.clone())]);
    let attachment = world
        .admin
        .upload(world.bot, "C:\\tmp\\отчёт 1.png", body)
        .await
        .unwrap();
    assert_eq!(
        (attachment.name.as_str(), &attachment.image),
        ("отчёт 1.png", &None)
    );

    let (chat, mut message) = (
        world.new_chat(Access::NoApprovals),
        script(json!([{"run": "ls -A; cp /attachments/*/* copy"}])),
    );
    message.attachments.push(attachment);
    world.admin.start_chat(chat.clone(), message).await.unwrap();
    let lines = outline(&world.settled(chat.id).await.feed);
    assert_eq!(lines[1], r#"ImageSentAsFile { name: "отчёт 1.png" }"#);
    assert_eq!(std::fs::read(world.file("copy")).unwrap(), bytes);
    let entries = std::fs::read_dir(world.file("")).unwrap().flatten();
    assert_eq!(entries.filter(|it| it.file_name() != ".git").count(), 1);
}

#[tokio::test]
async fn in_a_discussion_the_agent_reads_everything_and_answers_when_addressed() {
    let world = World::new().await;
    let member = world.user("member").await;
    world
        .admin
        .add_member(world.bot, " @Member ".into())
        .await
        .unwrap();
    let chat = NewChat {
        discuss: true,
        agent: AgentId::CODEX.into(),
        ..world.new_chat(Access::Ask)
    };
    world
        .admin
        .start_chat(chat.clone(), draft("Write to me@berth.example"))
        .await
        .unwrap();
    member
        .send(chat.id, draft("@Berth, thoughts?"))
        .await
        .unwrap();

    let page = world.settled(chat.id).await;
    assert_eq!(page.summary.kind, ChatKind::Discuss);
    assert_eq!(
        outline(&page.feed),
        [
            "user: Write to me@berth.example",
            "user: @Berth, thoughts?",
            "This is the scripted model.",
            "Completed"
        ]
    );
    let request = world.last_request().await;
    assert!(
        request.contains("admin: Write to me@berth.example")
            && request.contains("member: @Berth, thoughts?"),
        "{request}"
    );
}
