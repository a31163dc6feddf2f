use serde_json::json;

use crate::{
    chat::Chat,
    model::{DONE, Request, delta, event},
};

/// Answers requests for a summary, and returns the first other one with the records that were sent.
async fn summarise(chat: &mut Chat, mut request: Request) -> (Request, Vec<String>) {
    let mut records = Vec::new();
    while request.tools().is_empty() {
        records.push(request.last().to_owned());
        request.say("THE SUMMARY");
        request = chat.model.next().await;
    }
    (request, records)
}

#[tokio::test]
async fn a_full_context_is_compacted_in_mid_turn_and_stays_so() {
    let mut chat = Chat::new().await;
    chat.change_model(|model| model.context_size = 8_000);
    chat.bot.sh("seq 1000000 1000200 >a").await;
    let mut request = chat.ask("Remember the walrus").await;
    while !request.tools().is_empty() {
        assert!(request.body.to_string().len() < 32_000);
        request.call("read", json!({"path": "a"}));
        request = chat.model.next().await;
    }
    let (request, records) = summarise(&mut chat, request).await;
    assert!(records[0].contains("Remember the walrus"));
    assert!(request.texts()[1].contains("THE SUMMARY") && request.last().starts_with("1\t1000000"));
    let kept = request.messages().to_vec();
    chat.answer(request, "Done").await;
    assert_eq!(chat.wire.meta("compacted"), [true]);
    assert_eq!(chat.wire.text("agent_message_chunk").await, "Done");
    chat.restart().await;
    assert!(chat.ask("And").await.messages().starts_with(&kept));
}

#[tokio::test]
async fn each_servers_overflow_error_leads_to_a_summary() {
    let mut chat = Chat::new().await;
    for (status, error) in [
        (
            400,
            json!({"error": {"code": "context_length_exceeded", "message": "Too long"}}),
        ),
        (
            400,
            json!({"object": "error", "message": "This model's maximum context length is 4096 tokens."}),
        ),
        (
            400,
            json!({"error": {"message": "the request exceeds the available context size"}}),
        ),
        (
            200,
            json!({"error": "the model is loaded with context length of only 4096 tokens"}),
        ),
        (
            400,
            json!([{"error": {"message": "The input token count exceeds the maximum number of tokens allowed"}}]),
        ),
    ] {
        let request = chat.ask(&"long ".repeat(4_000)).await;
        chat.answer(request, "Yes").await;
        let body = if status == 200 {
            event(error)
        } else {
            error.to_string()
        };
        chat.ask("Next").await.respond(status, &[], body);
        let request = chat.model.next().await;
        let (request, records) = summarise(&mut chat, request).await;
        assert!(
            records.len() > 1 && records[1].contains("THE SUMMARY"),
            "it is taken in pieces"
        );
        assert_eq!(request.texts()[2..], ["Yes", "Next"]);
        chat.answer(request, "Fine").await;
    }
    assert_eq!(chat.wire.meta("compacted").len(), 5);
}

#[tokio::test]
async fn compact_is_a_command_and_a_failed_one_loses_nothing() {
    let mut chat = Chat::new().await;
    let request = chat.ask("First").await;
    chat.answer(request, "Yes").await;
    chat.ask("/compact").await.respond(400, &[], "No");
    assert_eq!(chat.wire.ended().await["reason"], "provider");
    let request = chat.ask(" /compact keep the names").await;
    assert!(request.texts()[0].ends_with("keep the names") && request.last().contains("First"));
    chat.answer(request, "THE SUMMARY").await;
    let request = chat.ask("/compaction?").await;
    assert_eq!(request.messages().len(), 2);
    assert!(
        request
            .last()
            .ends_with("THE SUMMARY\n</notice>\n\n/compaction?")
    );
    let commands = chat.wire.updates("available_commands_update").await;
    assert_eq!(commands[0]["availableCommands"][0]["name"], "compact");
}

#[tokio::test]
async fn a_server_that_cuts_the_prompt_silently_is_noticed_once() {
    let mut chat = Chat::new().await;
    let usage = event(json!({"choices": [], "usage": {"prompt_tokens": 4096}}));
    for _ in 0..2 {
        let request = chat.ask(&"word ".repeat(10_000)).await;
        request.stream(&[delta(json!({"content": "Hi"})), usage.clone(), DONE.into()]);
        chat.wire.ended().await;
    }
    let warnings = chat.wire.meta("warning");
    assert!(warnings.len() == 1 && warnings[0].to_string().contains("OLLAMA_CONTEXT_LENGTH"));
}
