//! What the gateway sees of an agent's model requests, also while the agent retries in silence.

use std::sync::Arc;

use async_trait::async_trait;
use berth_chat::Report;
use berth_gateway::{Answer, Refusal, Tap};
use berth_model::{Meter, Stop, StopReason};
use berth_provider::{Reply, Used};
use http::HeaderMap;

use crate::now;

const MODEL_PATHS: [&str; 5] = [
    "/messages",
    "/responses",
    "/responses/compact",
    "/chat/completions",
    "enerateContent",
];
const ERROR_BYTES: usize = 16 * 1024;
const DETAIL_CHARS: usize = 500;

#[async_trait]
pub trait ModelWatch: Send + Sync {
    fn report(&self, report: Report);

    fn used(self: Arc<Self>, _used: Used) {}

    fn meters(self: Arc<Self>, _meters: Vec<Meter>) {}

    /// Asked before each request, once all that earlier ones used is counted.
    async fn may_spend(&self) -> Result<(), Stop> {
        Ok(())
    }
}

/// One answer on its way to the agent. It is told of when it is dropped.
struct Passing {
    watch: Arc<dyn ModelWatch>,
    body: Body,
}

enum Body {
    Answer {
        reply: Reply,
        request_bytes: usize,
    },
    Error {
        status: u16,
        headers: HeaderMap,
        start: Vec<u8>,
    },
}

/// `sign_in_outage` is why a sign-in could not be refreshed. A 401 then says nothing about it.
pub fn follow(
    watch: &Arc<dyn ModelWatch>,
    answer: Answer,
    sign_in_outage: Option<String>,
) -> Option<Tap> {
    let path = answer.url.path();
    if answer.method != "POST" || !MODEL_PATHS.iter().any(|it| path.ends_with(it)) {
        return None;
    }
    let ending = |report| {
        watch.report(report);
        None
    };
    let (status, headers) = match (answer.result, sign_in_outage) {
        (Ok((401, _)), None) => {
            return ending(Report::ModelFailed(
                StopReason::CredentialRejected.because("HTTP 401"),
            ));
        }
        (Ok((401, _)), Some(detail)) => {
            return ending(Report::ModelFailed(StopReason::Network.because(detail)));
        }
        (Ok(answered), _) => answered,
        (Err(refusal), _) => {
            let reason = match refusal {
                Refusal::Unreachable { .. } => StopReason::Network,
                _ => StopReason::Provider,
            };
            return ending(Report::ModelRefused(reason.because(refusal.to_string())));
        }
    };
    let meters = berth_provider::meters_in_headers(headers);
    if !meters.is_empty() {
        watch.clone().meters(meters);
    }
    let body = match status {
        200..300 => {
            watch.report(Report::ModelStreams(true));
            Body::Answer {
                reply: Reply::default(),
                request_bytes: answer.request_bytes,
            }
        }
        _ => Body::Error {
            status,
            headers: headers.clone(),
            start: Vec::new(),
        },
    };
    let mut passing = Passing {
        watch: watch.clone(),
        body,
    };
    Some(Box::new(move |piece| passing.push(piece)))
}

impl Passing {
    fn push(&mut self, piece: &[u8]) {
        match &mut self.body {
            Body::Answer { reply, .. } => reply.push(piece),
            Body::Error { start, .. } => start.extend(piece.iter().take(ERROR_BYTES - start.len())),
        }
    }
}

impl Drop for Passing {
    fn drop(&mut self) {
        match &mut self.body {
            Body::Answer {
                reply,
                request_bytes,
            } => {
                self.watch
                    .clone()
                    .used(std::mem::take(reply).finish(*request_bytes));
                self.watch.report(Report::ModelStreams(false));
            }
            Body::Error {
                status,
                headers,
                start,
            } => {
                let mut stop = berth_provider::refusal(
                    *status,
                    headers,
                    &String::from_utf8_lossy(start),
                    now(),
                );
                stop.detail = stop.detail.chars().take(DETAIL_CHARS).collect();
                // The agent's own error tells best of any other, such as a prompt that is too long.
                if stop.reason.passes() || matches!(*status, 402 | 429) {
                    self.watch.report(Report::ModelRefused(stop));
                }
            }
        }
    }
}
