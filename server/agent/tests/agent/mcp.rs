use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use berth_agent::{Config, McpServer, test_mcp_server};
use serde_json::{Value, json};
use url::Url;

use crate::{
    chat::{Chat, sleeper, until_running},
    model::{http_client, listen},
};

const SERVER: &str = include_str!("mcp_server.sh");

pub fn stdio(name: &str) -> McpServer {
    script(name, SERVER)
}

pub fn script(name: &str, script: &str) -> McpServer {
    McpServer::Stdio {
        name: name.into(),
        command: ["bash", "-c", script].map(String::from).into(),
        env: vec![("NOTE".into(), "noted".into())],
    }
}

fn http(url: &Url, token: &str) -> McpServer {
    McpServer::Http {
        name: "web".into(),
        url: url.to_string(),
        headers: vec![("Authorization".into(), format!("Bearer {token}"))],
        client: http_client(),
    }
}

async fn answer(headers: HeaderMap, Json(request): Json<Value>) -> Response {
    let given = headers["authorization"].to_str().unwrap();
    if given != "Bearer dummy-right" {
        return (StatusCode::UNAUTHORIZED, format!("{given} is unknown")).into_response();
    }
    let result = match request["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
            "serverInfo": {"name": "web", "version": "1"},
        }),
        "tools/list" => json!({"tools": [{"name": "fetch", "inputSchema": {"type": "object"}}]}),
        "tools/call" => {
            let lines = request["params"]["arguments"]["lines"].as_u64().unwrap() as usize;
            json!({"content": [{"type": "text", "text": format!("{}{given}", "line\n".repeat(lines))}]})
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result})).into_response()
}

#[tokio::test]
async fn a_stdio_server_is_asked_for_restarted_and_ended() {
    let mut chat = Chat::new().await;
    let sleep = sleeper();
    let mcp_servers = vec![
        script("my notes", &format!("{sleep} >/dev/null &\n{SERVER}")),
        script("broken", "echo no token >&2; exit 3"),
    ];
    chat.reopen(Config {
        mcp_servers,
        ..chat.bot.config(false)
    })
    .await;
    let (first, second) = ("mcp__my_notes__add_note", "mcp__my_notes__add_note_1");
    assert_eq!(chat.tool(first, json!({})).await, "noted 1");
    assert_eq!(chat.tool(second, json!({})).await, "noted 2");
    assert_eq!(
        chat.wire.next_request().await["params"]["toolCall"]["title"],
        "my notes: add.note"
    );
    assert_eq!(
        chat.wire.meta("warning"),
        ["MCP server broken did not start: It exited with code 3.\nno token"]
    );
    assert!(
        chat.tool(first, json!({"crash": true}))
            .await
            .starts_with("Error: ")
    );
    assert_eq!(chat.tool(first, json!({})).await, "noted 1");
    until_running(&sleep, 1).await;
    chat.wire.close().await;
    until_running(&sleep, 0).await;
}

#[tokio::test]
async fn an_http_server_gets_its_headers_and_a_long_answer_is_kept_in_a_file() {
    let (url, _server) = listen(Router::new().route("/v1/", post(answer))).await;
    let mut chat = Chat::new().await;
    let config = chat.bot.config(false);
    assert_eq!(
        test_mcp_server(&*config.host, &http(&url, "dummy-right"))
            .await
            .unwrap(),
        ["fetch"]
    );
    let why = test_mcp_server(&*config.host, &http(&url, "dummy-wrong"))
        .await
        .unwrap_err();
    assert!(why.contains("401") && !why.contains("rmcp"), "{why}");

    chat.reopen(Config {
        mcp_servers: vec![http(&url, "dummy-right")],
        ..config
    })
    .await;
    assert_eq!(
        chat.tool("mcp__web__fetch", json!({"lines": 0})).await,
        "Bearer dummy-right"
    );
    let long = chat.tool("mcp__web__fetch", json!({"lines": 20_000})).await;
    let path = long
        .split_whitespace()
        .find(|word| word.starts_with("/tmp/"))
        .unwrap();
    let end = chat
        .tool("read", json!({"path": path, "offset": 20_001}))
        .await;
    assert_eq!(
        (long.len() < 41_000, end.as_str()),
        (true, "20001\tBearer dummy-right\n")
    );
}
