//! What the settings page asks of a model service.

use std::time::Duration;

use berth_model::{ListedModel, Stop, StopReason};
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::time::timeout;
use url::Url;

use crate::{
    Model,
    completions::{self, Failure, Request},
};

const LIST_TIMEOUT: Duration = Duration::from_secs(20);
/// A local server may have to load the model first.
const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Where servers tell the context size. llama.cpp's `n_ctx_train` is not the one that it runs with.
const CONTEXT_SIZES: [&str; 5] = [
    "/context_length",
    "/max_model_len",
    "/context_window",
    "/max_context_length",
    "/meta/n_ctx",
];

/// Sorted by id.
pub async fn list_models(
    client: &reqwest::Client,
    base_url: &Url,
    api_key: Option<&SecretString>,
) -> Result<Vec<ListedModel>, Stop> {
    let request = client.get(completions::endpoint(base_url, "models"));
    let fetch = async {
        let body = completions::read_json(completions::send(request, api_key).await?).await?;
        match body.get("data").unwrap_or(&body) {
            Value::Array(models) => Ok(models.iter().filter_map(listed).collect()),
            // Ollama, before a model is pulled.
            Value::Null => Ok(Vec::new()),
            _ => Err(Failure::of_event(&body)),
        }
    };
    let fetched = timeout(LIST_TIMEOUT, fetch).await;
    let mut models: Vec<ListedModel> = fetched
        .map_err(|_| no_answer(LIST_TIMEOUT))?
        .map_err(|failure| failure.redacted(api_key).stop)?;
    models.sort_by(|one, other| one.id.cmp(&other.id));
    Ok(models)
}

fn listed(model: &Value) -> Option<ListedModel> {
    let mut sizes = CONTEXT_SIZES.iter();
    Some(ListedModel {
        id: model["id"].as_str()?.into(),
        context_size: sizes.find_map(|place| model.pointer(place)?.as_u64()),
    })
}

/// A tool is offered, since a server that takes none is of no use to the agent.
pub async fn test_model(model: &Model) -> Result<(), Stop> {
    let message = json!({"role": "user", "content": "Answer with the one word: ready"});
    let tool = json!({"type": "function", "function": {
        "name": "read",
        "description": "Read a file.",
        "parameters": {"type": "object", "properties": {"path": {"type": "string"}}},
    }});
    let request = Request {
        model,
        effort: model.effort(None),
        messages: &[&message.to_string()],
        tools: &tool.to_string(),
    };
    // The first token is proof enough, and a model may think for minutes.
    let spoke = tokio::sync::Notify::new();
    let reply = completions::stream(model, request.body_prefix().close(&[]), |_| {
        spoke.notify_one()
    });
    tokio::select! {
        biased;
        reply = timeout(TEST_TIMEOUT, reply) => match reply {
            Ok(reply) => reply.map(drop).map_err(|failure| failure.stop),
            Err(_) => Err(no_answer(TEST_TIMEOUT)),
        },
        () = spoke.notified() => Ok(()),
    }
}

fn no_answer(patience: Duration) -> Stop {
    let seconds = patience.as_secs();
    StopReason::Network.because(format!("The service did not answer in {seconds} seconds."))
}
