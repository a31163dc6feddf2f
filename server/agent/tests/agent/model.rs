//! A model service whose every answer is given by the test.

use std::{convert::Infallible, time::Duration};

use axum::{
    Json, Router,
    body::Body,
    extract::DefaultBodyLimit,
    http::{HeaderMap, Response, Uri},
    routing::post,
};
use berth_agent::Model;
use berth_model::Protocol;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

pub const KEY: &str = "dummy-key-0123";
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Service {
    pub url: Url,
    requests: mpsc::UnboundedReceiver<Request>,
    _server: AbortOnDropHandle<()>,
}

pub struct Request {
    pub path: String,
    pub body: Value,
    pub headers: HeaderMap,
    reply: oneshot::Sender<Response<Body>>,
}

pub async fn patiently<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future)
        .await
        .expect("waited in vain")
}

pub fn http_client() -> reqwest::Client {
    #[expect(deprecated, reason = "the server uses ring too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder().no_proxy();
    builder.tls_certs_only([]).build().unwrap()
}

pub async fn listen(router: Router) -> (Url, AbortOnDropHandle<()>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1/", listener.local_addr().unwrap());
    let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
    (url.parse().unwrap(), AbortOnDropHandle::new(server))
}

impl Service {
    pub async fn start() -> Self {
        Self::at("/v1/{*endpoint}").await
    }

    /// Other paths get 404.
    pub async fn at(route: &str) -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let complete = async move |uri: Uri, headers, Json(body)| {
            let (reply, replied) = oneshot::channel();
            let _ = sender.send(Request {
                path: uri.path().into(),
                body,
                headers,
                reply,
            });
            replied.await.unwrap_or_default()
        };
        let router = Router::new().route(route, post(complete));
        let (url, _server) = listen(router.layer(DefaultBodyLimit::disable())).await;
        Self {
            url,
            requests,
            _server,
        }
    }

    pub fn model(&self, id: &str) -> Model {
        Model {
            id: id.into(),
            name: id.to_uppercase(),
            base_url: self.url.clone(),
            protocol: Protocol::ChatCompletions,
            api_key: Some(KEY.into()),
            model: format!("vendor/{id}"),
            context_size: 100_000,
            takes_images: true,
            efforts: Vec::new(),
            default_effort: None,
            client: http_client(),
        }
    }

    /// Every request is held to the order that servers insist on.
    pub async fn next(&mut self) -> Request {
        let request = patiently(self.requests.recv()).await.unwrap();
        if !request.path.ends_with("/chat/completions") {
            return request;
        }
        for pair in request.messages().windows(2) {
            let follows_result = pair[0]["role"] == "tool" && pair[1]["role"] == "user";
            assert!(!follows_result, "{}", request.body);
        }
        let mut open: Vec<&Value> = Vec::new();
        for message in request.messages() {
            if message["role"] == "tool" {
                assert_eq!(&message["tool_call_id"], open.remove(0));
            } else {
                assert!(open.is_empty(), "a call has no result: {}", request.body);
                let calls = message["tool_calls"].as_array().into_iter().flatten();
                open = calls.map(|call| &call["id"]).collect();
            }
        }
        assert!(open.is_empty(), "a call has no result: {}", request.body);
        request
    }
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub fn texts(&self) -> Vec<&str> {
        let messages = self.messages().iter();
        messages
            .map(|message| message["content"].as_str().unwrap_or("(parts)"))
            .collect()
    }

    pub fn last(&self) -> &str {
        self.texts().pop().unwrap()
    }

    pub fn tools(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }

    pub fn say(self, text: &str) {
        self.stream(&[delta(json!({"content": text})), finish("stop"), DONE.into()]);
    }

    pub fn call(self, name: &str, arguments: Value) {
        self.call_all(&[(name, arguments)]);
    }

    pub fn call_all(self, calls: &[(&str, Value)]) {
        let calls = calls.iter().zip(0..).map(|((name, arguments), index)| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"index": index, "id": format!("call_{index}"), "function": function})
        });
        let calls = json!({"tool_calls": calls.collect::<Value>()});
        self.stream(&[delta(calls), finish("tool_calls"), DONE.into()]);
    }

    pub fn refuse(self, words: &str) {
        self.respond(400, &[], json!({"error": {"message": words}}).to_string());
    }

    pub fn events(self, events: &[Value]) {
        self.stream(&Vec::from_iter(events.iter().cloned().map(event)));
    }

    pub fn stream(self, events: &[String]) {
        self.respond(
            200,
            &[("content-type", "text/event-stream")],
            events.concat(),
        );
    }

    /// The response lasts until the sender is dropped.
    pub fn open(self) -> mpsc::UnboundedSender<String> {
        let (sender, mut events) = mpsc::unbounded_channel();
        let events = futures::stream::poll_fn(move |context| {
            events
                .poll_recv(context)
                .map(|event| event.map(Ok::<_, Infallible>))
        });
        self.respond(200, &[], Body::from_stream(events));
        sender
    }

    pub fn respond(self, status: u16, headers: &[(&str, &str)], body: impl Into<Body>) {
        let mut response = Response::builder().status(status);
        for (name, value) in headers {
            response = response.header(*name, *value);
        }
        let _ = self.reply.send(response.body(body.into()).unwrap());
    }
}

pub const DONE: &str = "data: [DONE]\n\n";

pub fn event(data: Value) -> String {
    format!("data: {data}\n\n")
}

pub fn delta(delta: Value) -> String {
    event(json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]}))
}

pub fn finish(reason: &str) -> String {
    event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}))
}
