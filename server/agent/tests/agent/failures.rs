use axum::{Json, Router, response::Html, routing::get};
use berth_agent::{list_models, test_model};
use berth_model::{ListedModel, Protocol, StopReason};
use serde_json::json;

use crate::{
    chat::Chat,
    model::{DONE, KEY, Service, delta, event, finish, listen},
};

#[tokio::test]
async fn a_lasting_failure_has_its_reason_and_never_the_key() {
    let mut chat = Chat::new().await;
    for (status, body, reason, detail) in [
        (
            401,
            json!({"error": {"message": format!("Bad key {KEY}")}}),
            "credential_rejected",
            "Bad key [hidden]",
        ),
        (
            400,
            json!([{"error": {"message": "API key not valid"}}]),
            "credential_rejected",
            "API key not valid",
        ),
        (
            429,
            json!({"error": {"message": "Pay", "code": "insufficient_quota"}}),
            "quota",
            "Pay",
        ),
        (
            402,
            json!({"error": {"message": "Failed", "metadata": {"raw": "Pay"}}}),
            "quota",
            "Failed: Pay",
        ),
        (429, json!({"detail": "Tomorrow"}), "rate_limit", "Tomorrow"),
        (
            404,
            json!({"error": "model not found"}),
            "provider",
            "model not found",
        ),
    ] {
        let request = chat.ask("Go").await;
        assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
        assert_eq!(
            request.texts()[1..],
            ["Go"],
            "a message that is sent again counts once"
        );
        request.respond(status, &[("retry-after", "86400")], body.to_string());
        let stop = json!({"reason": reason, "detail": format!("HTTP {status}: {detail}")});
        let mut ended = chat.wire.ended().await;
        let resets_at = ended.as_object_mut().unwrap().remove("resets_at");
        assert_eq!((ended, resets_at.is_some()), (stop, reason == "rate_limit"));
    }
    assert!(chat.wire.meta("retry").is_empty());
}

#[tokio::test]
async fn retries_are_visible_and_limited() {
    let mut chat = Chat::new().await;
    let mut request = chat.ask("Go").await;
    for wait in ["1", "0", "Mon, 01 Jan 2001 00:00:00 GMT"] {
        request.respond(503, &[("retry-after", wait)], "<html>");
        request = chat.model.next().await;
    }
    request.respond(429, &[], "Slow down");
    assert_eq!(chat.wire.ended().await["reason"], "rate_limit");
    let retries = chat.wire.meta("retry");
    assert_eq!(retries[0], "HTTP 503 Service Unavailable (1/3, in 1 s)");
    assert_eq!(retries[2], "HTTP 503 Service Unavailable (3/3, in 0 s)");
}

#[tokio::test]
async fn a_broken_answer_repeats_neither_text_nor_effects() {
    let call = json!({"function": {"name": "shell", "arguments": r#"{"command":"touch ran"}"#}});
    let start = delta(json!({"content": "It is ", "tool_calls": [call]}));
    let error = json!({"error": {"code": 502, "message": "Provider disconnected"}});
    let mut chat = Chat::new().await;
    for (ending, second) in [
        (String::new(), "It is done. "),
        (event(error.clone()), "done. "),
        (format!("event: error\n{}", event(error)), "done. "),
        (finish("error"), "It is done. "),
        ("data: {\"choi".into(), "done. "),
    ] {
        chat.ask("Go").await.stream(&[start.clone(), ending]);
        let request = chat.model.next().await;
        assert!(request.last().contains("Go on exactly"));
        chat.answer(request, second).await;
    }
    assert_eq!(
        chat.wire.text("agent_message_chunk").await,
        "It is done. ".repeat(5)
    );
    assert_eq!(chat.ask("And").await.texts()[1..3], ["Go", "It is done. "]);
    assert_eq!(chat.bot.sh("ls").await, b"");
}

#[tokio::test]
async fn cut_refused_and_empty_answers_are_no_success() {
    let mut chat = Chat::new().await;
    let call = json!({"function": {"name": "write", "arguments": r#"{"path":"a","content":"ha"#}});
    chat.ask("Go")
        .await
        .stream(&[delta(json!({"tool_calls": [call]})), finish("length")]);
    assert_eq!(chat.wire.ended().await, "max_tokens");
    chat.ask("Go").await.stream(&[finish("content_filter")]);
    assert_eq!(chat.wire.ended().await, "refusal");
    chat.ask("Go")
        .await
        .stream(&[delta(json!({"refusal": "No."})), finish("stop")]);
    assert_eq!(chat.wire.ended().await, "refusal");
    chat.ask("Go").await.stream(&[finish("stop"), DONE.into()]);
    chat.model
        .next()
        .await
        .stream(&[finish("stop"), DONE.into()]);
    assert_eq!(chat.wire.ended().await["reason"], "provider");
    assert!(chat.wire.requests().is_empty());
}

#[tokio::test]
async fn a_refused_image_does_not_break_the_chat() {
    let mut chat = Chat::new().await;
    chat.wire.prompt(json!([
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "resource_link", "name": "a b", "uri": "file:///attachments/a%20b"},
    ]));
    let request = chat.model.next().await;
    assert_eq!(
        request.messages()[1]["content"][0]["text"],
        "[a b](/attachments/a b)"
    );
    request.respond(400, &[], "Invalid image data");
    let request = chat.model.next().await;
    assert!(request.last().ends_with("refused it.]"));
    chat.answer(request, "I cannot see it.").await;
    assert_eq!(
        chat.wire.meta("warning"),
        ["The model refused an image: HTTP 400: Invalid image data"]
    );
}

#[tokio::test]
async fn testing_a_model_offers_a_tool_and_gives_the_real_cause() {
    let mut service = Service::at("/v1/chat/completions").await;
    let model = service.model("one");
    let (tested, ()) = tokio::join!(test_model(&model), async {
        service.next().await.say("ready")
    });
    assert_eq!(tested, Ok(Protocol::ChatCompletions));
    let (tested, ()) = tokio::join!(test_model(&model), async {
        let request = service.next().await;
        assert_eq!(request.tools(), ["read"]);
        request.respond(
            400,
            &[],
            r#"{"error":{"message":"gemma does not support tools"}}"#,
        );
    });
    assert_eq!(
        tested,
        Err(StopReason::Provider.because("HTTP 400: gemma does not support tools"))
    );

    // A port of our own that nothing listens on.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let mut closed = model.clone();
    closed
        .base_url
        .set_port(Some(socket.local_addr().unwrap().port()))
        .unwrap();
    let stop = test_model(&closed).await.unwrap_err();
    assert!(
        stop.reason == StopReason::Network && stop.detail.contains("refused"),
        "{stop:?}"
    );
}

#[tokio::test]
async fn models_are_listed_with_the_context_that_the_server_tells() {
    let data = json!({"data": [
        {"id": "c", "meta": {"n_ctx_train": 9}}, {"id": "a", "context_length": 1}, {"id": "b", "max_model_len": 2},
    ]});
    let router = Router::new()
        .route("/v1/models", get(Json(data)))
        .route("/models", get(Html("<p>")));
    let (url, _server) = listen(router).await;
    let expected = [("a", Some(1)), ("b", Some(2)), ("c", None)];
    let expected = expected.map(|(id, context_size)| ListedModel {
        id: id.into(),
        context_size,
    });
    let mut model = Service::start().await.model("one");
    model.base_url = url;
    assert_eq!(list_models(&model).await.unwrap(), expected);
    model.base_url.set_path("/");
    let stop = list_models(&model).await.unwrap_err();
    assert!(stop.detail.contains("Check the base URL"));
}
