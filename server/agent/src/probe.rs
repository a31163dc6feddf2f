//! What the settings page asks of a model service.

use std::{sync::Arc, time::Duration};

use berth_model::{ListedModel, Protocol, Stop, StopReason};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{
    Model,
    service::{self, Cause, Definition, Failure, Request, Service},
};

const LIST_TIMEOUT: Duration = Duration::from_secs(20);
/// A local server may have to load the model first.
const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// Where servers tell the context size. llama.cpp's `n_ctx_train` is not the one that it runs with.
const CONTEXT_SIZES: [&str; 6] = [
    "/context_length",
    "/max_model_len",
    "/context_window",
    "/max_context_length",
    "/max_input_tokens",
    "/meta/n_ctx",
];

/// The models of `model`'s service, sorted by id.
pub async fn list_models(model: &Model) -> Result<Vec<ListedModel>, Stop> {
    // Anthropic lists twenty unless asked for more.
    let query = (model.protocol == Protocol::Messages).then_some("limit=1000");
    let fetch = async {
        let (client, request) = service::authorized(model, Method::GET, "models").build_split();
        let mut request = request?;
        request.url_mut().set_query(query);
        let request = RequestBuilder::from_parts(client, request);
        let body = service::read_json(service::send(request).await?).await?;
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
        .map_err(|failure| failure.redacted(model.api_key.as_ref()).stop)?;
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

/// Returns the protocol in which the model answers. A service that has one of its own is asked in
/// that first, since in Chat Completions OpenAI and Anthropic answer but lack reasoning or caching.
pub async fn test_model(model: &Model) -> Result<Protocol, Stop> {
    let usual = Protocol::usual_at(model.base_url.as_str());
    let mut protocols = Protocol::ALL;
    protocols.sort_by_key(|it| {
        let is_native = *it == usual && usual != Protocol::ChatCompletions;
        (!is_native, *it != model.protocol)
    });
    let search = async {
        let mut stops = Vec::new();
        for protocol in protocols {
            let failure = match speaks(model, protocol).await {
                Ok(()) => return Ok(protocol),
                Err(failure) => failure,
            };
            // An outage or a limit says nothing of the protocol.
            let is_final = matches!(failure.cause, Cause::Passing(_))
                || failure.stop.reason == StopReason::Quota;
            stops.push(failure.stop);
            if is_final {
                break;
            }
        }
        let is_missing = |stop: &Stop| {
            ["HTTP 404", "HTTP 405"]
                .iter()
                .any(|it| stop.detail.starts_with(it))
        };
        let telling = stops.iter().position(|stop| !is_missing(stop));
        Err(stops.swap_remove(telling.unwrap_or(0)))
    };
    let found = timeout(TEST_TIMEOUT, search).await;
    found.map_err(|_| no_answer(TEST_TIMEOUT))?
}

/// With a tool and reasoning together, as the agent will ask: OpenAI's Chat Completions takes each alone.
async fn speaks(model: &Model, protocol: Protocol) -> Result<(), Failure> {
    let schema = json!({"type": "object", "properties": {"path": {"type": "string"}}});
    let is_on = |effort: &&str| !matches!(*effort, "none" | "off");
    let mut efforts = (model.effort(None).into_iter()).chain(model.efforts.iter().map(|it| &**it));
    let request = Request {
        effort: efforts.find(is_on).or(model.effort(None)),
        tools: &[&Definition::new("read", "Read a file.", &schema)],
        ..Request::default()
    };
    let service = Service {
        model: &Model {
            protocol,
            ..model.clone()
        },
        quirks: Arc::default(),
        on_spent: Box::new(drop),
    };
    service.probe(request, "").await
}

fn no_answer(patience: Duration) -> Stop {
    let seconds = patience.as_secs();
    StopReason::Network.because(format!("The service did not answer in {seconds} seconds."))
}
