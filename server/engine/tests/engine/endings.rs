//! What ends an agent's process from outside its chat, and what the chat then says.

use berth_model::*;
use serde_json::json;

use crate::harness::*;

/// A chat whose command has begun, and goes on until the file `go` exists.
async fn running_command(world: &World) -> ChatId {
    let command = "echo begun; until [ -e go ]; do sleep 0.05; done";
    let chat = world
        .chat(Access::NoApprovals, json!([{"run": command}]))
        .await;
    let has_begun =
        |entry: &Entry| matches!(&entry.kind, EntryKind::Tool { output, .. } if !output.is_empty());
    world
        .until(chat, |page| page.feed.entries.iter().any(has_begun))
        .await;
    chat
}

#[tokio::test]
async fn restarting_the_workspace_is_named_as_the_cause() {
    let world = World::new().await;
    let chat = running_command(&world).await;
    world.admin.restart_workspace(world.bot).await.unwrap();
    assert_eq!(
        outline(&world.settled(chat).await.feed),
        [
            "user",
            "Execute Cancelled",
            "RestartedFor(WorkspaceRestarted)",
            "Done.",
            "Completed"
        ]
    );
}

#[tokio::test]
async fn switching_an_mcp_server_off_waits_for_the_next_turn() {
    let world = World::new().await;
    let chat = running_command(&world).await;
    let transport = json!({"stdio": {"command": "false", "variables": []}});
    let server = json!({"id": McpServerId::random(), "name": "tools", "enabled": false, "transport": transport});
    let server: McpServer = serde_json::from_value(server).unwrap();
    world
        .admin
        .save_mcp_server(world.bot, server.clone(), None)
        .await
        .unwrap();
    world
        .admin
        .remove_mcp_server(world.bot, server.id)
        .await
        .unwrap();
    std::fs::write(world.file("go"), "").unwrap();
    assert_eq!(
        outline(&world.settled(chat).await.feed),
        ["user", "Execute Done", "Done.", "Completed"]
    );
}

#[tokio::test]
async fn switching_the_agent_off_ends_its_turns_and_the_requests_that_outlived_a_process() {
    let mut world = World::new().await;
    let waiting = world.chat(Access::Ask, json!([{"run": "touch a"}])).await;
    world.approval(waiting).await;
    world.restart().await;
    let running = running_command(&world).await;

    world
        .admin
        .enable_agent(world.bot, AgentId::BUILT_IN.into(), false)
        .await
        .unwrap();
    for chat in [waiting, running] {
        let page = world.admin.chat_page(chat).await.unwrap();
        assert_eq!(
            outline(&page.feed),
            ["user", "Execute Cancelled", "SwitchedOff"]
        );
    }
    assert_eq!(world.admin.needs_you().await.unwrap(), []);
}

#[tokio::test]
async fn archiving_or_a_new_mount_ends_background_work_and_says_so() {
    let world = World::new().await;
    let detach = "setsid tail -f /dev/null >/dev/null 2>&1 &";
    for archives in [true, false] {
        let chat = world
            .chat(Access::NoApprovals, json!([{"run": detach}]))
            .await;
        world.settled(chat).await;
        let ended = match archives {
            true => world.admin.archive_chat(chat, true).await,
            false => world.admin.set_access(chat, Access::ReadOnly).await,
        };
        let page = world.admin.chat_page(chat).await.unwrap();
        assert_eq!((ended, page.state.agent_live), (Ok(()), false));
        assert_eq!(outline(&page.feed).last().unwrap(), "BackgroundStopped");
    }
}
