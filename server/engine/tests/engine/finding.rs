use berth_model::*;
use futures::TryStreamExt;
use serde_json::json;

use crate::harness::*;

#[tokio::test]
async fn search_finds_any_script_and_case_in_archived_chats_too() {
    let world = World::new().await;
    let chat = world.chat(Access::Ask, json!([{"say": "Ready."}])).await;
    world
        .admin
        .send(chat, draft("Проверь ЁЛКУ, Straße und Café 数据库迁移 100%"))
        .await
        .unwrap();
    let entry = world.settled(chat).await.feed.entries[3].key;
    world.admin.rename_chat(chat, "Ärger".into()).await.unwrap();
    world.admin.archive_chat(chat, true).await.unwrap();
    assert_eq!(world.admin.chats(world.bot, None, 10).await, Ok(Vec::new()));
    assert_eq!(
        world
            .admin
            .archived_chats(world.bot, 10)
            .await
            .unwrap()
            .len(),
        1
    );

    let found = async |query: &str| {
        let hits = world.admin.search(world.bot, query.into()).await.unwrap();
        hits.into_iter()
            .map(|hit| hit.passage.map(|passage| (passage.entry, passage.found)))
            .collect::<Vec<_>>()
    };
    for (query, shown) in [
        ("елку", "ЁЛКУ"),
        ("STRASSE", "Straße"),
        ("cafe\u{301}", "Café"),
        ("据库", "据库"),
        (" und  ПРОВЕРЬ ", "Проверь"),
    ] {
        assert_eq!(
            found(query).await,
            [Some((entry, shown.to_owned()))],
            "{query}"
        );
    }
    assert_eq!(found("ärg").await, [None]);
    for query in ["%", "_", "елку missing"] {
        assert_eq!(found(query).await, [], "{query}");
    }
    assert_eq!(
        world
            .admin
            .turns_from(chat, entry)
            .await
            .unwrap()
            .feed
            .entries[0]
            .key,
        entry
    );
}

#[tokio::test]
async fn an_export_holds_the_whole_chat() {
    let world = World::new().await;
    let chat = world
        .chat(
            Access::NoApprovals,
            json!([{"run": "echo '```'"}, {"say": "Printed."}]),
        )
        .await;
    let page = world.settled(chat).await;
    world
        .admin
        .rename_chat(chat, "<b>*Title*".into())
        .await
        .unwrap();
    let export = async |format| {
        world
            .admin
            .export(chat, format)
            .await
            .unwrap()
            .1
            .try_collect::<String>()
            .await
            .unwrap()
    };

    let markdown = export(ExportFormat::Markdown).await;
    assert!(
        markdown.starts_with("# \\<b\\>\\*Title\\*\n\n## User\n\nscript: "),
        "{markdown}"
    );
    assert!(
        markdown.ends_with("## Agent\n\n**Run**\n\n````sh\necho '```'\n````\n\nPrinted.\n"),
        "{markdown}"
    );

    let mut file: serde_json::Value =
        serde_json::from_str(&export(ExportFormat::Json).await).unwrap();
    let mut feed = Feed::default();
    for logged in serde_json::from_value::<Vec<Logged>>(file["events"].take()).unwrap() {
        feed.apply(&logged);
    }
    assert_eq!(feed, page.feed);
}
