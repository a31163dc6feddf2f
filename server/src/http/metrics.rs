//! Prometheus metrics. Labels come from fixed sets: never a chat, a bot, a user or a raw path.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use berth_app::api::request::bearer_token;
use berth_engine::Engine;
use berth_model::{ChatStatus, Problem};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
        histogram::{Histogram, exponential_buckets},
        info::Info,
    },
    registry::{Registry, Unit},
};
use sha2::{Digest, Sha256};

use super::{Failure, Server, spans};

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const CHAT_STATUSES: [(ChatStatus, &str); 6] = [
    (ChatStatus::Idle, "idle"),
    (ChatStatus::Working, "working"),
    (ChatStatus::Waiting, "waiting"),
    (ChatStatus::NeedsYou, "needs_you"),
    (ChatStatus::Done, "done"),
    (ChatStatus::Failed, "failed"),
];

type Labels = Vec<(&'static str, String)>;

struct Metrics {
    token: String,
    responses: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

/// Measures the routes that `router` has so far, and adds `/metrics`.
pub fn measure(router: Router<Server>, token: &str) -> Router<Server> {
    let metrics = Arc::new(Metrics {
        token: token.to_owned(),
        responses: Family::default(),
        durations: Family::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.002, 4.0, 8))
        }),
    });
    let router = router.layer(from_fn_with_state(metrics.clone(), count));
    let scrape = move |State(server): State<Server>, headers: HeaderMap| async move {
        metrics.scrape(&server.engine, &headers).await
    };
    router.route("/metrics", get(scrape))
}

async fn count(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let mut labels = vec![("route", spans::route_of(&request).to_owned())];
    let started = Instant::now();
    let response = next.run(request).await;
    let took = started.elapsed().as_secs_f64();
    metrics.durations.get_or_create(&labels).observe(took);
    labels.push(("status", response.status().as_u16().to_string()));
    metrics.responses.get_or_create(&labels).inc();
    response
}

impl Metrics {
    async fn scrape(&self, engine: &Engine, headers: &HeaderMap) -> Result<Response, Failure> {
        // Comparing digests takes a time that tells nothing of the token.
        if bearer_token(headers).map(Sha256::digest) != Some(Sha256::digest(&self.token)) {
            return Err(Problem::SignedOut.into());
        }
        let totals = engine.metrics().await?;
        let chats = Family::<Labels, Gauge>::default();
        for (status, label) in CHAT_STATUSES {
            let count = totals.chats_by_status.iter().find(|(it, _)| *it == status);
            let gauge = chats.get_or_create(&vec![("status", label.to_owned())]);
            gauge.set(count.map_or(0, |(_, count)| *count));
        }

        let mut registry = Registry::with_prefix("berth");
        let version = Info::new(vec![("version", env!("CARGO_PKG_VERSION"))]);
        registry.register("build", "The running version", version);
        let sandbox_works = usize::from(engine.sandbox_fault().await.is_none());
        for (name, help, value) in [
            ("users", "Users who are not disabled", totals.users),
            ("bots", "Bots", totals.bots),
            ("containers", "Running containers", totals.containers),
            ("sandbox_up", "Whether agents can start", sandbox_works),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        registry.register("chats", "Chats by status", chats);
        registry.register("http_responses", "Responses", self.responses.clone());
        registry.register_with_unit(
            "http_response_time",
            "Time until a response begins",
            Unit::Seconds,
            self.durations.clone(),
        );
        let mut text = String::new();
        encode(&mut text, &registry).map_err(super::api::internal)?;
        Ok(([(header::CONTENT_TYPE, MEDIA_TYPE)], text).into_response())
    }
}
